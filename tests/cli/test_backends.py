"""Which back end a package would use, and when it can be said to have none."""

import json

import pytest
from support.gpuwhy import STORED, check, codes, document
from support.software import bundle, fatbin, library, write


def outcome(target, gpu, package=None):
    report = check(target, "--gpu", gpu)
    result = next(r for r in report["results"] if package in (None, r["package"]))
    return result["verdict"], result["backend"], codes(report, "error")


def add_llama(env, **backends):
    folder = env.site / "llama_cpp/lib"
    library(folder / "libllama.so")
    for name, code in backends.items():
        library(folder / f"libggml-{name}.so", code)
    env.register("llama-cpp-python", "0.3.16", "llama_cpp")
    return folder


def add_plain(env):
    library(env.site / "solver/_cuda.so", fatbin(80, 90))
    library(env.site / "solver/_hip.so", bundle("gfx1030"))
    env.register("solver", "1.0")


@pytest.mark.parametrize(
    "add", [add_plain, lambda env: add_llama(env, cuda=fatbin(80, 90), hip=bundle("gfx1030"))]
)
def test_one_manifest_with_two_back_ends_is_right_on_both_vendors(env, tmp_path, add):
    add(env)
    saved = document("inspect", env.path)
    assert [(p["backend"], p["backends"]) for p in saved["packages"]] == [
        ("cuda", ["cuda", "rocm"])
    ]
    manifest = write(tmp_path / "manifest.json", json.dumps(saved))
    assert outcome(manifest, "A100") == ("runs", "cuda", [])
    assert outcome(manifest, "RX 6800 XT") == ("runs", "rocm", [])
    assert outcome(manifest, "T4") == ("fails", "cuda", ["arch-not-in-build"])
    assert outcome(manifest, "MI210") == ("fails", "rocm", ["arch-not-in-build"])


def test_what_another_back_end_lacks_does_not_count(env, tmp_path):
    absent = library(tmp_path / "elsewhere/libhipblas.so.3")
    folder = add_llama(env, cuda=fatbin(80))
    library(folder / "libggml-hip.so", bundle("gfx1030"), needs=[absent])
    assert outcome(env.path, "A100") == ("runs", "cuda", [])
    assert outcome(env.path, "RX 6800 XT") == ("fails", "rocm", ["library-missing"])


def test_a_back_end_that_is_not_judged_may_serve_the_other_vendor(env):
    folder = add_llama(env, cuda=fatbin(80))
    assert outcome(env.path, "RX 6800 XT") == ("fails", "cuda", ["wrong-vendor-build"])
    library(folder / "libggml-opencl.so")
    assert outcome(env.path, "RX 6800 XT") == ("unknown", None, [])
    assert outcome(env.path, "A100") == ("runs", "cuda", [])


def test_bitsandbytes_has_another_library_for_older_gpus(env):
    env.add_torch(code=fatbin(60, 80))
    library(env.site / "bitsandbytes/libbitsandbytes_cuda128.so", fatbin(80))
    env.register("bitsandbytes", "0.43.3")
    assert outcome(env.path, "GTX 1080", "bitsandbytes")[0] == "fails"
    library(env.site / "bitsandbytes/libbitsandbytes_cuda128_nocublaslt.so", fatbin(60))
    assert outcome(env.path, "GTX 1080", "bitsandbytes")[0] == "runs"
    assert outcome(env.path, "A100", "bitsandbytes")[0] == "runs"


@pytest.mark.parametrize(
    ("source", "beside", "expected"),
    [
        ("", "libpng16.so", ("fails", "cpu", ["cpu-only-build"])),
        ("", "libfoo_hippo.so", ("fails", "cpu", ["cpu-only-build"])),
        ("", "libggml-cuda.so", ("unknown", None, [])),
        ('const char* opened = "libcuda.so.1";', "libpng16.so", ("unknown", None, [])),
        ('const char* opened = "libvulkan.so.1";', "libpng16.so", ("unknown", None, [])),
    ],
)
def test_a_library_is_cpu_only_unless_it_may_open_a_back_end(tmp_path, source, beside, expected):
    library(tmp_path / "lib" / beside)
    assert outcome(library(tmp_path / "lib/libengine.so", source=source), "A100") == expected


@pytest.mark.parametrize(
    ("variant", "code"), [("cpu", "cpu-only-build"), ("xpu", "wrong-vendor-build")]
)
def test_a_torch_for_another_kind_of_gpu_is_not_cpu_only(env, variant, code):
    env.add_torch(f"2.10.0+{variant}")
    if variant == "xpu":
        library(env.site / "torch/lib/libtorch_xpu.so")
    report = check(env.path, "--gpu", "A100")
    assert codes(report) == [code]


def test_a_windows_install_is_not_cpu_only(env):
    write(env.site / "ctranslate2/_ext.cp311-win_amd64.pyd", b"MZ" + bytes(200))
    write(env.site / "ctranslate2/ctranslate2.dll", b"MZ" + bytes(200))
    env.register("ctranslate2", "4.6.0")
    report = check(env.path, "--gpu", "A100")
    assert (report["verdict"], codes(report, "error")) == ("unknown", [])


def test_with_no_gpu_a_back_end_that_is_not_judged_does_not_matter(tmp_path):
    plugin = library(tmp_path / "libplugin.so", source='const char* opened = "libcuda.so.1";')
    assert check(plugin, "--host", STORED / "host-no-gpu.json")["verdict"] == "no-gpu"
