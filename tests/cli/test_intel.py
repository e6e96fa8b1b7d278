"""Intel's GPUs: the machine, the runtime, the software and the plans."""

import json

import pytest
from support.applications import llama, ollama, program
from support.gpuwhy import STORED, check, codes, document, fix_of, run, stages
from support.images import layer, oci, system_root
from support.intel import (
    A770,
    B580,
    HASWELL,
    LEVEL_ZERO_DRIVER,
    LUNAR_LAKE,
    N100,
    OPENCL_DRIVER,
    SPIRV,
    UHD_630,
    IntelMachine,
    add_openvino,
    add_xpu_torch,
    archive,
    compute_driver,
    sycl_library,
    unified_runtime,
    zstd_stored,
)
from support.machines import CUDA, LIB, RTX_4090, RX_6800
from support.software import Environment, library, write

XPU = "torch==2.10.0+xpu"
CPU = "torch==2.10.0+cpu"
ORT = "onnxruntime-openvino==1.24.1"
RUNS = ("runs", [])


@pytest.fixture
def pc(tmp_path):
    return IntelMachine(tmp_path / "root")


@pytest.fixture
def env(tmp_path):
    return Environment(tmp_path / "env")


def outcome(report):
    return report["verdict"], codes(report)


def fails(*causes):
    return "fails", list(causes)


@pytest.mark.parametrize("build", [XPU, ORT])
@pytest.mark.parametrize("gpu", [A770, B580, LUNAR_LAKE])
def test_a_healthy_machine(pc, build, gpu):
    report = pc.intel(gpu).runtime(gpu).check(build)
    assert outcome(report) == RUNS
    assert (stages(report)["driver"], stages(report)["device"]) == ("passed", "passed")
    assert outcome(check(build, "--host", pc.save(pc.host()))) == RUNS


@pytest.mark.parametrize(
    ("system", "build", "gpu", "commands"),
    [
        ("ubuntu", ORT, A770, ["sudo apt install intel-opencl-icd ocl-icd-libopencl1"]),
        ("ubuntu", XPU, A770, ["sudo apt install libze-intel-gpu1 libze1"]),
        ("debian", XPU, A770, ["sudo apt install intel-opencl-icd libze1"]),
        ("debian", XPU, B580, []),
        ("arch", XPU, B580, ["sudo pacman -S intel-compute-runtime level-zero-loader"]),
        ("fedora", ORT, N100, ["sudo dnf install intel-compute-runtime ocl-icd"]),
    ],
)
def test_no_runtime(pc, system, build, gpu, commands):
    report = pc.write("etc/os-release", f"ID={system}").intel(gpu).check(build)
    assert outcome(report) == fails("compute-runtime-missing")
    assert fix_of(report, "compute-runtime-missing")["commands"] == commands


@pytest.mark.parametrize(
    ("lost", "broken", "whole"),
    [
        (LEVEL_ZERO_DRIVER, XPU, ORT),
        (f"{LIB}/libze_loader.so.1", XPU, ORT),
        (OPENCL_DRIVER, ORT, XPU),
        (f"{LIB}/libOpenCL.so.1", ORT, XPU),
        ("etc/OpenCL/vendors/intel.icd", ORT, XPU),
    ],
)
def test_each_back_end_needs_its_own_half(pc, lost, broken, whole):
    pc.intel(A770).runtime(A770).remove(lost)
    assert outcome(pc.check(broken)) == fails("compute-runtime-missing")
    assert outcome(pc.check(whole)) == RUNS


def test_a_driver_without_its_compiler(pc):
    report = pc.intel(A770).runtime(A770).remove(f"{LIB}/libigc.so.2").check(XPU)
    assert outcome(report) == fails("compute-runtime-missing")
    assert "libigc.so.2 is not installed" in report["findings"][0]["message"]


def test_a_runtime_that_is_too_old(pc):
    report = pc.intel(B580).runtime(A770, version="23.43.27642").check(XPU)
    assert outcome(report) == fails("driver-too-old")
    assert "23.43.27642" in json.dumps(report["findings"][0]["evidence"])
    assert "ppa:kobuk-team/intel-graphics" in fix_of(report, "driver-too-old")["commands"][0]


def test_an_old_chip_needs_the_legacy_packages(pc):
    report = pc.intel(UHD_630).runtime(A770).check(ORT)
    assert outcome(report) == fails("compute-runtime-missing")
    assert "intel-opencl-icd-legacy1" in fix_of(report, "compute-runtime-missing")["text"]
    assert outcome(pc.runtime(UHD_630, version="24.35.30872", legacy=True).check(ORT)) == RUNS


def test_a_chip_that_no_runtime_serves(pc):
    report = pc.intel(HASWELL).check(ORT)
    assert fix_of(report, "compute-runtime-missing")["text"] == "Run it on the CPU."


def test_an_unfamiliar_driver_is_unknown(pc):
    pc.intel(A770).runtime(A770)
    library(pc.root / LEVEL_ZERO_DRIVER, needs=["-nostdlib"])
    report = pc.check(XPU)
    assert (outcome(report), stages(report)["driver"]) == (("unknown", []), "unknown")


def test_a_table_with_packed_relocations(pc):
    pc.intel(B580).runtime()
    packed = ["-Wl,-z,pack-relative-relocs,-Ttext-segment=0x100000"]
    compute_driver(pc.root / LEVEL_ZERO_DRIVER, [B580.device], options=packed)
    assert outcome(pc.check(XPU)) == RUNS


def test_a_gpu_that_only_the_driver_knows(pc):
    future = B580._replace(device=0xE2FF)
    assert outcome(pc.intel(future).runtime(future).check(ORT)) == RUNS
    assert outcome(pc.check(XPU)) == RUNS
    assert outcome(pc.runtime(B580).check(ORT)) == fails("driver-too-old")


def test_an_old_snapshot_says_nothing_of_the_runtime():
    assert check(XPU, "--host", STORED / "host-intel.json")["verdict"] == "unknown"


@pytest.mark.parametrize("gpu", [A770, N100])
def test_no_access(pc, gpu):
    report = check(ORT, "--host", pc.intel(gpu).runtime(gpu).deny())
    assert outcome(report) == fails("device-permission")
    assert fix_of(report, "device-permission")["commands"] == ['sudo usermod -aG render "$USER"']


def test_a_container_without_the_gpu(pc):
    pc.intel(N100).runtime(N100).container()
    assert outcome(pc.check(ORT)) == RUNS
    report = pc.remove("dev/dri").check(ORT)
    assert outcome(report) == fails("container-no-gpu")
    assert "--device /dev/dri" in fix_of(report, "container-no-gpu")["text"]
    assert "kfd" not in fix_of(report, "container-no-gpu")["text"]


@pytest.mark.parametrize(
    ("gpu", "version", "verdict"),
    [
        (B580, "25.40.35563", "fails"),
        (B580, "24.52.32224", "unknown"),
        (A770, "25.18.33578", "unknown"),
        (A770, "25.40.35563", "runs"),
    ],
)
def test_a_small_bar(pc, gpu, version, verdict):
    pc.intel(gpu._replace(bar=256 << 20)).runtime(gpu, version=version)
    assert outcome(pc.check(XPU)) == (verdict, ["small-bar"])


@pytest.mark.parametrize(
    ("gpu", "gibibytes"), [(A770, 16), (A770._replace(bar=8 << 30), 8), (B580, 12)]
)
def test_memory_follows_from_the_name_and_the_bar(pc, gpu, gibibytes):
    assert pc.intel(gpu).runtime(gpu).host()["gpus"][0]["memory_bytes"] == gibibytes << 30
    assert outcome(pc.check(XPU)) == RUNS


def test_a_kernel_that_is_too_old(pc):
    # The processor's graphics would work, and are not what the card was bought for.
    report = pc.intel(N100, B580._replace(driver=None)).runtime(N100, B580).check(ORT)
    assert (outcome(report), len(report["results"])) == (fails("driver-not-loaded"), 1)
    assert "6.12" in report["findings"][0]["message"]
    report = pc.write("proc/sys/kernel/osrelease", "6.14.0-35-generic").check(ORT)
    assert "sudo modprobe xe" in fix_of(report, "driver-not-loaded")["commands"]


@pytest.mark.parametrize(("driver", "verdict"), [("vfio-pci", "fails"), ("xe", "unknown")])
def test_another_kernel_driver(pc, driver, verdict):
    report = pc.intel(A770._replace(driver=driver)).runtime(A770).check(XPU)
    assert outcome(report) == (verdict, ["other-driver-bound"])


@pytest.mark.parametrize(
    ("name", "value", "gpu"),
    [
        ("ZE_AFFINITY_MASK", "", 1),
        ("ZE_AFFINITY_MASK", "0", 1),
        ("ZE_AFFINITY_MASK", "1", 0),
        ("ZE_AFFINITY_MASK", "7,0", 1),
        ("ZE_AFFINITY_MASK", "2", None),
        ("ONEAPI_DEVICE_SELECTOR", "level_zero:1", 0),
        ("ONEAPI_DEVICE_SELECTOR", "*:gpu", 1),
        ("ONEAPI_DEVICE_SELECTOR", "!opencl:*", 1),
        ("ONEAPI_DEVICE_SELECTOR", "level_zero:*;!level_zero:0", 0),
        ("ONEAPI_DEVICE_SELECTOR", "level_zero:2", None),
        ("ONEAPI_DEVICE_SELECTOR", "opencl:gpu", None),
        ("ONEAPI_DEVICE_SELECTOR", "*:cpu", None),
        ("CUDA_VISIBLE_DEVICES", "", 1),
    ],
)
def test_masks(pc, name, value, gpu):
    pc.intel(LUNAR_LAKE, B580).runtime(LUNAR_LAKE, B580)
    report = pc.check(XPU, **{name: value})
    if gpu is None:
        assert outcome(report) == fails("visible-devices")
        assert fix_of(report, "visible-devices")["commands"] == [f"unset {name}"]
    else:
        assert (outcome(report), [r["gpu"] for r in report["results"]]) == (RUNS, [gpu])


def test_sycls_selector_means_nothing_to_openvino(pc):
    pc.intel(A770).runtime(A770)
    assert outcome(pc.check(ORT, ONEAPI_DEVICE_SELECTOR="*:cpu")) == RUNS
    assert outcome(pc.check(ORT, ZE_AFFINITY_MASK="1")) == fails("visible-devices")


@pytest.mark.parametrize("build", [CUDA, CPU])
@pytest.mark.parametrize("slot", [None, "0000:06:10.0"])
def test_an_ordinary_laptop_has_no_gpu(pc, build, slot):
    report = pc.intel(N100, slot=slot).check(build)
    assert (report["verdict"], report["findings"]) == ("no-gpu", [])
    text = " ".join(run("check", build, "--host", pc.root).stdout.split())
    assert "could be used by OpenVINO or a Vulkan build" in text


def test_ollama_on_an_ordinary_laptop_has_no_gpu(pc, tmp_path):
    server = ollama(tmp_path / "ollama", "cuda_v12", "vulkan", version="0.30")
    assert outcome(pc.intel(N100).check(server)) == ("no-gpu", [])


@pytest.mark.parametrize("intel", [N100, A770])
@pytest.mark.parametrize("vendor", ["nvidia", "amd"])
def test_beside_another_vendors_card_nothing_is_added(pc, intel, vendor):
    pc.nvidia(RTX_4090) if vendor == "nvidia" else pc.amd(RX_6800)
    build = CUDA if vendor == "nvidia" else "torch==2.10.0+rocm7.1"

    def said():
        return [[f["message"] for f in pc.check(each)["findings"]] for each in (build, CPU)]

    alone = said()
    pc.intel(intel)
    assert said() == alone
    assert "xpu" not in str(fix_of(pc.check(CPU), "cpu-only-build")["commands"])


@pytest.mark.parametrize(
    ("version", "found"), [("2.10.0+cu128", []), ("2.10.0+cpu", ["cpu-only-build"])]
)
def test_openvino_beside_torch_is_left_out_on_an_nvidia_laptop(pc, env, version, found):
    env.add_torch(version)
    report = pc.nvidia(RTX_4090).intel(N100).check(add_openvino(env))
    assert codes(report, "error", "warning", "note") == found


@pytest.mark.parametrize("gpu", [N100, A770])
@pytest.mark.parametrize("version", ["2.10.0+cu128", "2.10.0+cpu"])
def test_torch_beside_openvino_is_a_bystander_on_intel(pc, env, gpu, version):
    env.add_torch(version)
    assert outcome(pc.intel(gpu).runtime(gpu).check(add_openvino(env))) == RUNS


@pytest.mark.parametrize(
    ("version", "code"), [("2.10.0+cu128", "wrong-vendor-build"), ("2.10.0+cpu", "cpu-only-build")]
)
def test_an_arc_owner_is_sent_to_the_xpu_build(pc, env, version, code):
    env.add_torch(version)
    report = pc.intel(A770).runtime(A770).check(env.path)
    assert outcome(report) == fails(code)
    command = fix_of(report, code)["commands"][-1]
    assert "torch==2.10.0+xpu" in command
    assert "/whl/xpu" in command


def test_no_build_is_promised_where_none_is_known():
    report = check("ctranslate2==4.9.4", "--gpu", "A770")
    assert "knows no build" in fix_of(report, "wrong-vendor-build")["text"]


def test_the_xpu_build_on_other_machines(env):
    path = add_xpu_torch(env)
    assert outcome(check(path, "--gpu", "4090")) == fails("wrong-vendor-build")
    assert outcome(check(path, "--gpu", "A770")) == RUNS
    assert outcome(check(path, "--gpu", "Arc 140V")) == RUNS
    assert outcome(check(path, "--gpu", "Arc 140T")) == ("runs", ["ptx-jit"])
    assert outcome(check(path, "--gpu", "UHD 770")) == ("unknown", ["arch-not-in-build"])


def test_oneapis_runtime_shadows_pips(env, tmp_path):
    other = unified_runtime(tmp_path / "oneapi/compiler/2025.1/lib", "0.11").parent
    report = check(add_xpu_torch(env), "--gpu", "A770", env={"LD_LIBRARY_PATH": other})
    assert outcome(report) == fails("library-shadowing")
    assert fix_of(report, "library-shadowing")["commands"] == ["unset LD_LIBRARY_PATH"]


def test_torch_without_its_adapter(env):
    (add_xpu_torch(env) / "lib/libur_adapter_level_zero.so.0").unlink()
    assert outcome(check(env.path, "--gpu", "A770")) == ("unknown", ["library-missing"])


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        ([SPIRV], RUNS),
        ([zstd_stored(SPIRV)], RUNS),
        ([archive("pad_0", "64.12.55.8")], RUNS),
        ([zstd_stored(archive("64.20.1.0", "64.dg2"))], RUNS),
        ([archive("64.12.56.5", "generic_ir")], ("runs", ["ptx-jit"])),
        ([archive("64.12.56.5"), SPIRV], ("runs", ["ptx-jit"])),
        ([archive("64.12.56.5", "64.99.1.0")], fails("arch-not-in-build")),
        ([b"BC\xc0\xde" + bytes(12)], ("unknown", ["unreadable-file"])),
        ([archive("64.12.55.8")[:-20] + b"x" * 20], ("unknown", ["unreadable-file"])),
    ],
)
def test_sycl_images(tmp_path, images, expected):
    assert outcome(check(sycl_library(tmp_path / "libk.so", *images), "--gpu", "A770")) == expected


def test_inspect_names_the_back_end_and_the_targets(tmp_path):
    path = sycl_library(tmp_path / "libk.so", archive("64.12.60.7", "64.bmg", "generic_ir"))
    (package,) = document("inspect", path)["packages"]
    assert (package["backend"], sorted(package["archs"])) == ("xpu", ["bmg", "pvc"])
    assert run("inspect", path, "--require", "bmg-g21").returncode == 0
    assert run("inspect", path, "--require", "acm-g10", "--no-ptx").returncode == 1


def test_llama_cpp_through_sycl(pc, tmp_path):
    folder = tmp_path / "llama"
    sycl_library(folder / "libggml-sycl.so", SPIRV)
    server = program(folder / "llama-server", needs=[library(folder / "libggml.so.0")])
    assert outcome(pc.intel(A770).check(server)) == fails("compute-runtime-missing")
    report = pc.runtime(A770).check(server)
    assert (outcome(report), report["results"][0]["through"]) == (RUNS, "SYCL")
    # Unlike torch, it may do with OpenCL.
    assert pc.check(server, ONEAPI_DEVICE_SELECTOR="opencl:gpu")["verdict"] == "unknown"
    assert pc.remove(LEVEL_ZERO_DRIVER).check(server)["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("gpu", "api", "verdict"),
    [
        (A770, "1.3.230", "runs"),
        (N100, "1.3.230", "runs"),
        (B580, "1.3.230", "unknown"),
        (B580, "1.4.305", "runs"),
    ],
)
def test_llama_cpp_through_vulkan(pc, tmp_path, gpu, api, verdict):
    server = llama(tmp_path / "llama", "vulkan")
    pc.folders("usr/share")
    assert outcome(pc.intel(gpu).check(server)) == fails("compute-runtime-missing")
    manifest = {"ICD": {"library_path": f"/{LIB}/libvulkan_intel.so", "api_version": api}}
    write(pc.root / "usr/share/vulkan/icd.d/intel_icd.x86_64.json", json.dumps(manifest))
    library(pc.root / LIB / "libvulkan_intel.so", needs=["-nostdlib"])
    assert outcome(pc.check(server)) == (verdict, [])


@pytest.mark.parametrize(
    ("typed", "family"),
    [
        ("A770", "acm-g10"),
        ("Intel(R) Arc(TM) A770 Graphics", "acm-g10"),
        ("arc a380 6gb", "acm-g11"),
        ("Intel Arc B580", "bmg-g21"),
        ("Intel Corporation DG2 [Arc A750] (rev 08)", "acm-g10"),
        ("8086:e20b", "bmg-g21"),
        ("Intel UHD 630", "cfl"),
        ("N100", "adl-n"),
        ("lnl-m", "lnl-m"),
    ],
)
def test_names(typed, family):
    assert f"({family})" in check(ORT, "--gpu", typed)["results"][0]["gpu_name"]


@pytest.mark.parametrize("system", ["linux", "windows"])
@pytest.mark.parametrize(
    ("package", "variant"), [("torch", "xpu"), ("onnxruntime", "openvino"), ("jax", "cpu")]
)
def test_plans(system, package, variant):
    (plan,) = document("plan", package, "--gpu", "Arc A770", "--os", system)["plans"]
    assert plan["packages"][0]["variant"] == variant


def test_plans_for_real_machines(pc):
    def variant():
        return document("plan", "torch", "--host", pc.root)["plans"][0]["packages"][0]["variant"]

    pc.intel(LUNAR_LAKE)
    assert variant() == "cpu"
    pc.intel(B580)
    assert variant() == "xpu"
    pc.amd(RX_6800)
    assert variant().startswith("rocm")


def service(tmp_path, image, devices="[/dev/dri]"):
    text = f"services:\n  app:\n    image: {image}\n    devices: {devices}\n"
    return write(tmp_path / "compose.yaml", text)


@pytest.mark.parametrize(
    ("image", "backend"),
    [
        ("ghcr.io/immich-app/immich-machine-learning:release-openvino", "openvino"),
        ("ghcr.io/blakeblackshear/frigate:stable", "openvino"),
        ("ghcr.io/ggml-org/llama.cpp:server-intel", "xpu"),
        ("ollama/ollama", "vulkan"),
    ],
)
def test_a_tag_does_not_show_the_images_runtime(pc, tmp_path, image, backend):
    report = pc.intel(A770).runtime(A770).check(service(tmp_path, image))
    assert (outcome(report), report["results"][0]["backend"]) == (("unknown", []), backend)
    assert outcome(pc.check(service(tmp_path, image, "[]"))) == fails("container-no-gpu")


def test_immich_is_sent_to_its_openvino_image(pc, tmp_path):
    path = service(tmp_path, "ghcr.io/immich-app/immich-machine-learning:release")
    assert "release-openvino" in str(fix_of(pc.intel(A770).check(path), "cpu-only-build"))


@pytest.mark.parametrize("has_runtime", [True, False])
def test_an_image_has_its_own_runtime(pc, tmp_path, has_runtime):
    inside = IntelMachine(system_root(tmp_path / "inside"))
    (inside if has_runtime else pc).runtime(N100)
    add_openvino(Environment(inside.root / "opt/venv"))
    image = oci(tmp_path / "layout", [layer(folder=inside.root)], ["PATH=/opt/venv/bin"])
    report = pc.intel(N100).check(image)
    assert outcome(report) == (RUNS if has_runtime else fails("compute-runtime-missing"))


def test_openvino_without_a_runtime_does_not_fail_a_laptop(pc, env):
    assert outcome(pc.intel(N100).check(add_openvino(env))) == fails("compute-runtime-missing")
    env.add_torch()
    assert outcome(pc.check(env.path)) == ("no-gpu", ["compute-runtime-missing"])


@pytest.mark.parametrize(
    ("loader", "problem", "expected"),
    [
        ("C:/Windows/System32/ze_loader.dll", 0, RUNS),
        (None, 0, fails("compute-runtime-missing")),
        (None, 22, fails("driver-not-loaded")),
    ],
)
def test_windows(pc, loader, problem, expected):
    snapshot = pc.intel(A770).host() | {"os": "windows", "device_nodes": []}
    snapshot["system"].update(distribution="windows", kernel="10.0.26100")
    snapshot["gpus"][0].update(kernel_driver="igfxn", problem=problem, render_minor=None)
    snapshot["drivers"]["intel"]["level_zero"]["loader"] = loader
    assert outcome(check(XPU, "--host", pc.save(snapshot))) == expected


def test_an_arc_is_not_given_the_memory_of_nvidias_namesake():
    sizes = [
        document("host", "--gpu", name)["gpus"][0]["memory_bytes"] for name in ("Arc A40", "B580")
    ]
    assert sizes == [None, 12 << 30]
