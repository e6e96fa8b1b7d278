"""Each application's own way of choosing a back end, with a case that fires and one that misses."""

import json
import os

import pytest
from support.applications import comfyui, llama, ollama, program, vulkan_driver
from support.gpuwhy import check, codes, document, fix_of, run
from support.machines import LIB, MI210, RTX_4090, RX_6700, Machine
from support.shells import assert_is_short
from support.software import Environment, bundle, fatbin, library, write

EVERY = ("cuda_v12", "cuda_v13", "cuda_jetpack6", "rocm", "vulkan")


def outcome(target, gpu, **variables):
    report = check(target, "--gpu", gpu, env=variables)
    counted = next(result for result in report["results"] if result["counted"])
    return report["verdict"], counted.get("through"), codes(report)


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ollama")
    return {each: ollama(folder / each, *EVERY, version=each) for each in ("0.17", "0.30")}


@pytest.mark.parametrize(
    ("version", "gpu", "variables", "expected"),
    [
        ("0.17", "3060@580", {}, ("runs", "cuda_v13", [])),
        ("0.17", "3060@550", {}, ("runs", "cuda_v12", [])),
        ("0.17", "GTX 1080@580", {}, ("runs", "cuda_v12", [])),
        ("0.17", "3060", {}, ("runs", "CUDA", [])),
        ("0.17", "3060@470", {}, ("fails", "cuda_v12", ["driver-too-old"])),
        ("0.30", "3060@470", {}, ("runs", "vulkan", ["slow-path"])),
        ("0.17", "RX 7900 XTX", {}, ("runs", "rocm", [])),
        ("0.17", "RX 580", {}, ("fails", "vulkan", ["gpu-disabled-by-setting"])),
        ("0.17", "RX 580", {"OLLAMA_VULKAN": "1"}, ("runs", "vulkan", [])),
        ("0.30", "RX 580", {}, ("runs", "vulkan", [])),
        (
            "0.30",
            "RX 580",
            {"OLLAMA_VULKAN": "0"},
            ("fails", "vulkan", ["gpu-disabled-by-setting"]),
        ),
        ("0.17", "3060@580", {"OLLAMA_LLM_LIBRARY": "cuda_v12"}, ("runs", "cuda_v12", [])),
        ("0.17", "780M", {}, ("runs", "rocm", [])),
        ("0.30", "780M", {"OLLAMA_IGPU_ENABLE": "1"}, ("runs", "rocm", [])),
        ("0.30", "8060S", {}, ("runs", "rocm", [])),
        ("0.17", "B300@580", {}, ("runs", "cuda_v13", [])),
        ("0.30", "B300@580", {}, ("runs", "vulkan", ["slow-path"])),
    ],
)
def test_ollama_chooses_a_folder(releases, version, gpu, variables, expected):
    assert outcome(releases[version], gpu, **variables) == expected


@pytest.mark.parametrize(
    ("version", "gpu", "variables", "command"),
    [
        ("0.17", "RX 580", {}, "export OLLAMA_VULKAN=1"),
        ("0.30", "780M", {}, "export OLLAMA_IGPU_ENABLE=1"),
        ("0.17", "3060@580", {"OLLAMA_LLM_LIBRARY": "cpu"}, "unset OLLAMA_LLM_LIBRARY"),
    ],
)
def test_a_switch_of_ollamas_is_named_with_its_fix(releases, version, gpu, variables, command):
    report = check(releases[version], "--gpu", gpu, env=variables)
    assert fix_of(report, "gpu-disabled-by-setting")["commands"] == [command]
    assert_is_short(run("check", releases[version], "--gpu", gpu, env=variables).stdout)


def test_ollama_uses_the_gpus_that_work(tmp_path):
    report = check(ollama(tmp_path, "cuda_v13"), "--gpu", "GTX 1080,3060@580")
    assert (report["verdict"], codes(report, "warning")) == ("runs", ["arch-not-in-build"])


def test_only_a_jetson_takes_the_jetpack_folder(releases, tmp_path):
    report = Machine(tmp_path).jetson().check(releases["0.17"])
    assert (report["verdict"], report["results"][0]["through"]) == ("runs", "cuda_jetpack6")


def test_a_folder_that_lacks_a_library_is_passed_over(tmp_path):
    target = ollama(tmp_path, "cuda_v12", "cuda_v13")
    for version, expected in [
        (13, ("runs", "cuda_v12", [])),
        (12, ("fails", "cuda_v12", ["library-missing"])),
    ]:
        (tmp_path / f"lib/ollama/cuda_v{version}/libhelper.so.{version}").unlink()
        assert outcome(target, "3060@580") == expected
    assert check(target, "--host", Machine(tmp_path / "root").root)["verdict"] == "no-gpu"


@pytest.mark.parametrize(("version", "verdict"), [("0.9", "fails"), ("0.4", "unknown")])
def test_ollama_is_cpu_only_if_its_back_ends_would_show(tmp_path, version, verdict):
    assert outcome(ollama(tmp_path, version=version), "3060")[0] == verdict


def test_ollama_is_found_by_each_of_its_names(releases, tmp_path):
    root = releases["0.17"].parents[1]
    (tmp_path / "ollama").symlink_to(releases["0.17"])
    saved = write(tmp_path / "saved.json", run("inspect", root, "--json").stdout)
    for target in (root, root / "lib/ollama", tmp_path / "ollama", "ollama", saved):
        assert outcome(target, "3060@550", PATH=tmp_path) == ("runs", "cuda_v12", [])
    assert outcome(saved, "RX 580")[2] == ["gpu-disabled-by-setting"]
    assert "'olama' is not a file or an application" in run("check", "olama").stderr


def test_with_no_target_applications_are_listed_and_the_environment_decides(releases, env):
    env.add_torch()
    variables = {"PATH": releases["0.17"].parent, "VIRTUAL_ENV": env.path}
    report = check(env=variables)
    listed = {"name": "ollama", "target": str(releases["0.17"]), "running": False}
    assert listed in report["applications"]
    assert {result["package"] for result in report["results"]} == {"torch"}
    assert f"ollama (gpuwhy check {releases['0.17']})" in run(env=variables).stdout
    del variables["VIRTUAL_ENV"]
    assert "ollama" in [result["package"] for result in check(env=variables, cwd="/")["results"]]


def test_llama_cpp_opens_what_lies_beside_it(tmp_path):
    server = llama(tmp_path / "app")
    assert outcome(server, "3060") == ("fails", None, ["cpu-only-build"])
    assert "Vulkan" in fix_of(check(server, "--gpu", "RX 580"), "cpu-only-build")["text"]
    elsewhere = llama(tmp_path / "other", "cuda_v13").with_name("libggml-cuda.so")
    assert outcome(server, "3060", GGML_BACKEND_PATH=elsewhere) == ("runs", "CUDA", [])
    llama(tmp_path / "app", "cuda_v13", "vulkan")
    for target in (server, server.parent, "llama.cpp", "llama-server"):
        assert outcome(target, "3060", PATH=server.parent) == ("runs", "CUDA", [])
    assert outcome(server, "RX 580") == ("runs", "Vulkan", [])
    # CUDA starts on this GPU, so Vulkan is not tried, and the first kernel fails.
    assert outcome(server, "GTX 1080") == ("fails", "CUDA", ["arch-not-in-build"])
    assert outcome(server, "3060", LLAMA_ARG_N_GPU_LAYERS=0)[2] == ["gpu-disabled-by-setting"]
    assert outcome(server, "3060", LLAMA_ARG_N_GPU_LAYERS=99)[2] == []


def test_a_program_that_is_linked_to_libcuda_cannot_fall_back(tmp_path):
    driver = library(tmp_path / "stub/libcuda.so.1")
    cuda = library(tmp_path / "libggml-cuda.so", fatbin(86), needs=[driver])
    server = program(tmp_path / "llama-cli", needs=[cuda, library(tmp_path / "libggml-vulkan.so")])
    assert outcome(server, "RX 580") == ("fails", "CUDA", ["wrong-vendor-build"])


def test_whisper_cpp(tmp_path):
    assert outcome(llama(tmp_path, "rocm", name="whisper-cli"), "gfx1100") == ("runs", "ROCm", [])


def test_koboldcpp(tmp_path):
    library(tmp_path / "koboldcpp_default.so")
    assert outcome(tmp_path, "3060")[2] == ["cpu-only-build"]
    library(tmp_path / "koboldcpp_cublas.so", fatbin(86))
    library(tmp_path / "koboldcpp_vulkan.so")
    assert [outcome(tmp_path, gpu)[1] for gpu in ("3060", "RX 580")] == ["CUDA", "Vulkan"]
    assert outcome(program(tmp_path / "koboldcpp-linux-x64"), "3060")[0] == "unknown"


def test_lm_studio_uses_the_runtime_that_its_settings_choose(tmp_path):
    rocm, cpu = "llama.cpp-linux-x86_64-amd-rocm-avx2", "llama.cpp-linux-x86_64-avx2"
    folder = tmp_path / ".lmstudio"
    library(folder / f"extensions/backends/{rocm}-1.5.0/libggml-hip.so", bundle("gfx1100"))
    library(folder / f"extensions/backends/{cpu}-1.5.0/libggml-cpu.so")
    assert outcome("lm-studio", "gfx1100", HOME=tmp_path) == ("runs", f"{rocm}-1.5.0", [])
    choice = [{"model_format": "gguf", "name": cpu, "version": "1.5.0"}]
    write(folder / ".internal/backend-preferences-v1.json", json.dumps(choice))
    assert outcome(folder, "gfx1100")[2] == ["cpu-only-build"]


def test_comfyui_is_judged_from_outside_by_its_own_python(tmp_path, env):
    env.add_torch("2.10.0+cpu")
    folder = comfyui(tmp_path / "comfy/ComfyUI")
    Environment(tmp_path / "comfy/venv")
    assert outcome(folder, "3060")[0] == "unknown"
    assert outcome(folder, "3060", VIRTUAL_ENV=env.path)[2] == ["cpu-only-build"]
    own = Environment(folder / ".venv")
    assert outcome(folder, "3060", VIRTUAL_ENV=env.path)[2] == ["python-module-missing"]
    own.add_torch()
    for target in (folder, folder / "main.py", "comfyui"):
        answer = run("check", target, "--gpu", "3060@580", env={"HOME": tmp_path}).stdout
        assert answer.startswith("runs: ComfyUI 0.3.66 can use")
    fix = fix_of(check(folder, "--gpu", "RX 6800 XT"), "wrong-vendor-build")
    assert all(str(own.path) in command for command in fix["commands"])
    assert "+rocm" in fix["commands"][-1]


def test_comfyui_is_slow_on_cuda_12(tmp_path):
    folder = comfyui(tmp_path, wants_cuda_13=True)
    own = Environment(folder / "venv")
    own.add_torch(code=fatbin(60, 80))
    assert "2.10.0+cu130" in fix_of(check(folder, "--gpu", "3060@580"), "slow-path")["commands"][-1]
    assert fix_of(check(folder, "--gpu", "3060@550"), "slow-path")["commands"] == []
    assert outcome(folder, "GTX 1080@580") == ("runs", None, [])
    own.add_torch("2.10.0+cu130")
    assert outcome(folder, "3060@580") == ("runs", None, [])


def add_vllm(env, code):
    library(env.site / "vllm/_C.abi3.so", code)
    write(env.site / "vllm/platforms/__init__.py", "pynvml\nimport amdsmi\nVLLM_TARGET_DEVICE")
    env.register("vllm", "0.36.0", requires=["torch"])


def test_vllm_needs_more_than_torch_does_on_nvidia(env, tmp_path):
    env.add_torch()
    add_vllm(env, fatbin(80))
    machine = Machine(tmp_path / "root").nvidia(RTX_4090)
    assert codes(machine.check(env.path)) == []
    assert codes(machine.check(env.path, VLLM_TARGET_DEVICE="cpu")) == ["gpu-disabled-by-setting"]
    assert codes(machine.remove(f"{LIB}/libnvidia-ml*").check(env.path)) == [
        "driver-library-missing"
    ]


def test_vllm_needs_amdsmi_on_amd(env):
    env.add_torch("2.10.0+rocm7.1")
    add_vllm(env, bundle("gfx1030"))
    assert outcome(env.path, "gfx1030")[2] == ["python-module-missing"]
    write(env.site / "amdsmi/__init__.py")
    assert outcome(env.path, "gfx1030")[2] == []


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the made-up machines are x86-64")
class TestVulkan:
    @pytest.fixture
    def server(self, tmp_path):
        return llama(tmp_path / "app", "vulkan")

    def test_llvmpipe_is_no_driver_for_a_gpu(self, server, tmp_path):
        machine = vulkan_driver(Machine(tmp_path / "root").amd(RX_6700), "lvp", "libvulkan_lvp.so")
        fix = fix_of(machine.check(server), "compute-runtime-missing")
        assert fix["commands"] == ["sudo apt install mesa-vulkan-drivers"]
        for known, verdict in [("gfx1030", "unknown"), ("gfx1031", "runs")]:
            vulkan_driver(machine, "radeon", "libvulkan_radeon.so", f'const char* a = "{known}";')
            assert machine.check(server)["verdict"] == verdict
        assert check(server, "--host", machine.save(machine.host()))["verdict"] == "runs"
        assert codes(machine.remove("dev/kfd").check(server, HIP_VISIBLE_DEVICES="")) == []
        assert codes(machine.check(server, GGML_VK_VISIBLE_DEVICES="")) == ["visible-devices"]
        assert codes(machine.container(given=[]).check(server)) == ["container-no-gpu"]

    def test_a_driver_that_does_not_load_is_none(self, server, tmp_path):
        machine = Machine(tmp_path / "root").nvidia(RTX_4090)
        vulkan_driver(machine, "nvidia_icd", "libGLX_nvidia.so.0")
        assert codes(machine.check(server)) == ["slow-path"]
        assert codes(machine.remove(f"{LIB}/libGLX*").check(server), "error") == [
            "compute-runtime-missing"
        ]

    def test_what_files_cannot_show_is_unknown(self, server, tmp_path):
        assert Machine(tmp_path / "a").amd(MI210).check(server)["verdict"] == "unknown"
        machine = Machine(tmp_path / "b").amd(RX_6700)
        assert "vulkan" not in document("host", machine.root)
        assert machine.check(server)["verdict"] == "unknown"
