"""Synthetic installs, for what no package index can supply: ROCm torch, split builds and damage."""

import os
import shutil
import struct

import pytest
from support.gpuwhy import check, codes, document, fix_of, run
from support.software import bundle, fatbin, library, msgpack, write

OLD_SYMBOL = "_ZN3c104impl3oldEv"
NEW_SYMBOL = "_ZN3c104impl3newEv"


def verdicts(report):
    return {result["package"]: result["verdict"] for result in report["results"]}


@pytest.mark.parametrize("threads", [1, 4])
def test_large_libraries_are_judged_alike_when_read_beside_the_loading(env, threads):
    cublas = library(env.site / "torch/lib/libcublas.so.12", fatbin(80, 90, containers=2))
    env.add_torch(needs=[cublas])
    for path in (cublas, cublas.with_name("libtorch_cuda.so")):
        os.truncate(path, 100 << 20)
    for gpu, found in [("A100", []), ("T4", ["arch-not-in-build"])]:
        assert codes(check(env.path, "--gpu", gpu, env={"GPUWHY_THREADS": threads})) == found


def test_faster_whisper_beside_a_rocm_torch_does_not_use_the_gpu(env):
    env.add_torch("2.10.0+rocm7.1")
    core = library(env.site / "ctranslate2.libs/libctranslate2-0a1b2c3d.so.4", fatbin(75, 80))
    library(env.site / "ctranslate2/_ext.so", needs=[core], rpath="$ORIGIN/../ctranslate2.libs")
    env.register("ctranslate2", "4.8.5")
    env.register("faster-whisper", "1.2.1")
    report = check(env.path, "--gpu", "RX 6800 XT")
    assert verdicts(report) == {"torch": "runs", "ctranslate2": "fails", "faster-whisper": "fails"}
    assert codes(report) == ["wrong-vendor-build"]
    assert "releases" in fix_of(report, "wrong-vendor-build")["text"]


def test_a_split_build_needs_the_archive_for_its_gpu(env):
    reference = {
        "kernel_name": "torch_hip",
        "kpack_search_paths": ["../.kpack/torch_@GFXARCH@.kpack"],
    }
    env.add_torch("2.15.0+rocm7.14", {".rocm_kpack_ref": msgpack(reference)})
    assert codes(check(env.path, "--gpu", "gfx1100")) == ["device-package-missing"]
    index = msgpack(
        {
            "toc": {
                "torch_hip#0": {"gfx1100": {"original_size": 9}},
                "other#0": {"gfx1201": {"original_size": 9}},
            }
        }
    )
    write(
        env.site / "torch/.kpack/torch_gfx1100.kpack", b"KPAK" + struct.pack("<IQ", 1, 16) + index
    )
    assert check(env.path, "--gpu", "gfx1100")["verdict"] == "runs"
    assert (
        "amd-torch-device-gfx1201"
        in fix_of(check(env.path, "--gpu", "gfx1201"), "device-package-missing")["text"]
    )


def test_kernel_files_are_listed_and_rocblas_needs_its_own(env):
    lib = env.site / "torch/lib"
    needs = [
        library(lib / name) for name in ("librocblas.so", "libhipblaslt.so", "libaotriton_v2.so")
    ]
    env.add_torch("2.10.0+rocm7.1", bundle("gfx906", "gfx1030"), needs=needs)
    write(lib / "rocblas/library/TensileLibrary_lazy_gfx1030.dat")
    write(lib / "rocblas/library/Kernels.so-000-gfx906-xnack-.hsaco")  # useless with no index
    write(lib / "hipblaslt/library/gfx942/TensileLibrary_lazy_gfx942.dat.zlib")
    write(lib / "aotriton.images/amd-gfx120x/flash.zip")
    libraries = document("inspect", env.path)["packages"][0]["libraries"]
    assert {
        files["kind"]: files["archs"] for each in libraries for files in each["kernel_files"]
    } == {"rocBLAS": ["gfx1030"], "hipBLASLt": ["gfx942"], "AOTriton": ["gfx1200", "gfx1201"]}
    assert codes(check(env.path, "--gpu", "gfx1030")) == []
    assert codes(check(env.path, "--gpu", "gfx906")) == ["blas-kernels-missing"]


@pytest.mark.parametrize(
    ("name", "code"),
    [("torchvision", "companion-mismatch"), ("flash-attn", "extension-abi-mismatch")],
)
def test_a_module_for_another_torch(env, name, code):
    core = env.add_torch(exports=f"void {NEW_SYMBOL}(void) {{}}")
    for symbol, expected in ((NEW_SYMBOL, []), (OLD_SYMBOL, [code])):
        source = f"void {symbol}(void); void f(void) {{ {symbol}(); }}"
        library(
            env.site / name.replace("-", "_") / "_C.so", fatbin(80), source=source, needs=[core]
        )
        env.register(name, "1.0")
        report = check(env.path, "--gpu", "A100")
        assert codes(report) == expected
    assert "c10::impl::old()" in report["findings"][0]["evidence"][0]["fact"]
    assert verdicts(report) == {"torch": "runs", name: "fails"}


def test_a_companion_that_only_declares_another_torch_is_a_warning(env):
    core = env.add_torch()
    library(env.site / "torchvision/_C.so", fatbin(80), needs=[core])
    env.register("torchvision", "0.24.0", requires=["torch (==2.9.0)"])
    report = check(env.path, "--gpu", "A100")
    assert (report["verdict"], codes(report)) == ("runs", ["companion-mismatch"])
    assert fix_of(report, "companion-mismatch")["commands"][-1].endswith(
        "install torchvision==0.25.0"
    )


def test_any_other_package_is_judged_but_its_optional_plug_ins_are_not(env, tmp_path):
    library(env.site / "solver/core.so", fatbin(75, 80), source="char padding[99999] = {1};")
    library(
        env.site / "solver/mpi_plugin.so", fatbin(90), needs=[library(tmp_path / "libmpi.so.99")]
    )
    env.register("solver", "1.0")
    assert codes(check(env.path, "--gpu", "A100")) == []
    assert codes(check(env.path, "--gpu", "1080")) == ["arch-not-in-build"]


def test_an_extension_with_only_fast_paths_for_other_gpus_is_a_note(env):
    core = env.add_torch()
    library(env.site / "quant/_C.cpython-38-x86_64-linux-gnu.so", fatbin(100, 120), needs=[core])
    env.register("quant", "1.0")
    report = check(env.path, "--gpu", "A100")
    assert (report["verdict"], codes(report), codes(report, "note")) == (
        "runs",
        [],
        ["arch-not-in-build"],
    )
    assert check(env.path, "quant", "--gpu", "A100")["verdict"] == "fails"


def test_llama_cpp_python_is_judged_by_its_backend_library(env):
    lib = env.site / "llama_cpp/lib"
    library(lib / "libllama.so")
    env.register("llama-cpp-python", "0.3.16", "llama_cpp")
    assert codes(check(env.path, "--gpu", "A100")) == ["cpu-only-build"]
    library(lib / "libggml-vulkan.so")
    assert codes(check(env.path, "--gpu", "A100")) == ["slow-path"]
    library(lib / "libggml-hip.so", bundle("gfx1100"))
    assert check(env.path, "--gpu", "gfx1100")["verdict"] == "runs"


def test_bitsandbytes_needs_a_library_for_torchs_cuda(env):
    env.add_torch()
    library(env.site / "bitsandbytes/libbitsandbytes_cuda126.so", fatbin(80))
    env.register("bitsandbytes", "0.45.0")
    assert codes(check(env.path, "--gpu", "A100")) == ["runtime-version-mismatch"]
    assert codes(check(env.path, "--gpu", "A100", env={"BNB_CUDA_VERSION": "126"})) == []


@pytest.mark.parametrize("style", ["pth", "finder"])
def test_an_editable_install_is_followed(env, tmp_path, style):
    env.add_torch()
    (tmp_path / "checkout").mkdir()
    shutil.move(env.site / "torch", tmp_path / "checkout")
    write(env.site / "torch-2.10.0.dist-info/RECORD", "torch.pth,,\n")
    if style == "pth":
        write(env.site / "torch.pth", f"# comment\nimport os\n{tmp_path}/checkout\n")
    else:
        write(
            env.site / "__editable___torch_finder.py",
            f"import sys\nMAPPING: dict[str, str] = {{'torch': '{tmp_path}/checkout/torch'}}\n",
        )
    assert check(env.path, "--gpu", "A100")["verdict"] == "runs"


def test_a_damaged_library_is_named_with_its_offset_and_the_rest_is_judged(env):
    env.add_torch()
    library(env.site / "solver/core.so", fatbin(80))
    env.register("solver", "1.0")
    os.truncate(env.site / "torch/lib/libtorch_cuda.so", 5000)
    env.register("torch", "2.10.0")  # so that no record shows it to have been longer
    report = check(env.path, "--gpu", "A100")
    assert verdicts(report) == {"torch": "unknown", "solver": "runs"}
    assert (
        "libtorch_cuda.so could not be read: truncated: the file ends at offset 0x1388"
        in report["findings"][0]["message"]
    )


def test_odd_files_and_damaged_metadata_give_notes_and_the_rest_of_the_answer(env):
    env.add_torch()
    write(env.site / "broken-1.0.dist-info/RECORD", b"\0\xff")
    (env.site / "loop-1.0.dist-info").symlink_to("loop-1.0.dist-info")
    os.mkfifo(env.site / "pipe.pth")
    report = check(env.path, "--gpu", "A100")
    assert report["verdict"] == "runs"
    notes = " ".join(finding["message"] for finding in report["findings"])
    assert "broken-1.0.dist-info/RECORD" in notes
    assert "loop-1.0.dist-info" in notes


def test_a_manifest_and_a_snapshot_give_what_the_live_check_gave(env, tmp_path):
    gone = library(tmp_path / "libcudnn.so.8")
    env.add_torch(needs=[gone])
    gone.unlink()
    variables = {"LD_LIBRARY_PATH": "/nowhere", "SECRET_TOKEN": "hunter2"}
    manifest = write(
        tmp_path / "build.json", run("inspect", env.path, "--json", env=variables).stdout
    )
    snapshot = write(tmp_path / "host.json", run("host", "--json", env=variables).stdout)
    assert "hunter2" not in manifest.read_text() + snapshot.read_text()
    live = check(env.path, env=variables)
    assert live["verdict"] == "fails"
    assert check(manifest, "--host", snapshot) == live


def test_verbose_shows_why_each_file_won(env):
    env.add_torch()
    tree = run("check", env.path, "--gpu", "A100", "--verbose").stdout
    assert any(
        "libtorch_cuda.so => " in line and line.endswith("PATH]") for line in tree.splitlines()
    )


def test_a_package_without_what_it_runs_on_never_runs(env, tmp_path):
    torch = library(tmp_path / "libtorch_cpu.so")
    library(env.site / "torchvision/_C.so", fatbin(80), needs=[torch])
    env.register("torchvision", "0.25.0")
    env.register("torchaudio", "2.10.0")
    report = check(env.path, "--gpu", "A100")
    assert verdicts(report) == {"torchvision": "fails", "torchaudio": "fails"}
    assert "needs torch, which is not installed" in report["findings"][0]["message"]


def test_a_package_for_both_vendors_follows_the_framework_beside_it(env):
    library(env.site / "both/libgreen.so", fatbin(80))
    library(env.site / "both/libred.so", bundle("gfx1030"))
    env.register("both", "1.0")
    assert document("inspect", env.path)["packages"][0]["backends"] == ["cuda", "rocm"]
    env.add_torch("2.10.0+rocm7.1")
    assert document("inspect", env.path)["packages"][1]["backends"] == ["rocm", "cuda"]
    assert verdicts(check(env.path, "--gpu", "gfx1030")) == {"torch": "runs", "both": "runs"}
