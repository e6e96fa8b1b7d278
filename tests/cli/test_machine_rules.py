"""Each fault of a machine is its one error, and machines that only look faulty have none."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support.gpuwhy import BINARY, after_shell, check, codes, fix_of
from support.machines import (
    CUDA,
    DRIVER,
    GTX_1080,
    H100,
    KFD,
    LIB,
    MI210,
    MI300X,
    PROC,
    RAPHAEL,
    ROCM,
    RTX_4090,
    RX_6700,
    RX_6800,
    RX_7900,
    Machine,
    address,
    nvidia_uuid,
)

COMPAT = "usr/local/cuda/compat/libcuda.so"
STUB = "usr/local/cuda/lib64/stubs/libcuda.so"
OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
NOBODY = 65534
EMPTY_CACHE = b"glibc-ld.so.cache1.1" + bytes(28)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "root")


def assert_healthy(report):
    assert (report["verdict"], report["findings"]) == ("runs", [])


def assert_fails_with(report, code):
    assert (report["verdict"], codes(report, "error")) == ("fails", [code])
    assert report["findings"][0]["code"] == code


def own_build(machine):
    return ROCM if machine.kfd_nodes and not machine.minors else CUDA


def eight(machine):
    return machine.nvidia(*[H100] * 8).nvswitch()


def trim_proc(machine, kept):
    """NVIDIA's container runtime shows only the given GPUs in /proc."""
    return machine.remove(*(f"{PROC}/gpus/{address(i)}" for i in range(8) if i not in kept))


HEALTHY = {
    "one GeForce": lambda m: m.nvidia(RTX_4090),
    "one Radeon": lambda m: m.amd(RX_7900),
    "eight H100": eight,
    "eight MI300X in partitions": lambda m: m.amd(*[MI300X] * 8, partitions=2, cpus=2),
    "laptop": lambda m: m.nvidia(RTX_4090).amd(RAPHAEL),
    "container with one of eight": lambda m: eight(m).container(given=[5]),
    "container that lists one of eight": lambda m: trim_proc(eight(m).container(given=[5]), [5]),
    "container that lists none": lambda m: trim_proc(eight(m).container(given=[5]), []),
    "container with one of eight MI210": lambda m: m.amd(*[MI210] * 8).container(given=[5]),
    "fresh boot": lambda m: m.nvidia(RTX_4090).fresh_boot(),
    "fresh boot on Debian": lambda m: m.nvidia(H100).fresh_boot().modules("nvidia-tesla-uvm"),
    "nodes without nvidia-modprobe": lambda m: m.nvidia(H100).remove("usr/bin/*"),
    "signed module": lambda m: m.nvidia(RTX_4090).secure_boot(),
    "spare card in a virtual machine": lambda m: m.nvidia(GTX_1080, H100).bind(0, "vfio-pci"),
    "NVLink off": lambda m: (
        m.nvidia(H100).nvswitch(False).write(f"{PROC}/params", "NvLinkDisable: 1")
    ),
    "compat on a data-centre GPU": lambda m: m.nvidia(H100).library(f"{COMPAT}.580.65.06"),
    "unused compat and stub": lambda m: m.nvidia(RTX_4090).write(f"{COMPAT}.1").write(STUB),
    "no NVML": lambda m: m.nvidia(RTX_4090).remove(f"{LIB}/libnvidia-ml*"),
    "RDNA 3 without atomics": lambda m: m.amd(RX_7900).write(
        f"{KFD}/1/io_links/0/properties", "type 2\nflags 13"
    ),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy(machine, name):
    assert_healthy(HEALTHY[name](machine).check(own_build(machine)))


# Each is a code, words that its fix has to hold, and how to break the machine.
BROKEN = [
    (
        "driver-not-loaded",
        "modprobe nvidia",
        lambda m: m.nvidia(H100).unload_nvidia().secure_boot(False),
    ),
    (
        "driver-not-loaded",
        "ubuntu-drivers",
        lambda m: m.nvidia(H100).unload_nvidia().secure_boot().modules(),
    ),
    ("driver-not-loaded", "dmesg", lambda m: m.nvidia(H100).bind(0, None).remove(f"{PROC}/gpus")),
    (
        "driver-not-loaded",
        "modprobe amdgpu",
        lambda m: (
            m.amd(RX_7900)
            .bind(0, None)
            .secure_boot()
            .remove("sys/module/*", "sys/devices", "dev/*")
        ),
    ),
    ("driver-not-loaded", "CONFIG_HSA_AMD", lambda m: m.amd(RX_7900).remove(f"{KFD}/1")),
    ("secure-boot", "mokutil", lambda m: m.nvidia(H100).unload_nvidia().secure_boot()),
    ("other-driver-bound", "blacklist nouveau", lambda m: m.nvidia(H100).unload_nvidia("nouveau")),
    (
        "other-driver-bound",
        "virtual machine",
        lambda m: m.nvidia(H100).unload_nvidia("vfio-pci").secure_boot(),
    ),
    (
        "uvm-unavailable",
        "nvidia-uvm module",
        lambda m: m.nvidia(H100).fresh_boot().modules("nvidia"),
    ),
    (
        "uvm-unavailable",
        "nvidia-modprobe -u",
        lambda m: m.nvidia(H100).remove("dev/nvidia-uvm", "usr/bin/*"),
    ),
    (
        "uvm-unavailable",
        "outside the container",
        lambda m: m.nvidia(H100).container().remove("dev/nvidia-uvm"),
    ),
    ("fabric-manager", DRIVER, lambda m: m.nvidia(H100, H100).nvswitch(False)),
    ("pcie-atomics", "slot", lambda m: m.amd(RX_6800).remove(f"{KFD}/1")),
    (
        "device-permission",
        "nvidia-modprobe",
        lambda m: m.nvidia(H100).fresh_boot().remove("usr/bin/*"),
    ),
    ("device-permission", "wsl --update", lambda m: m.wsl().remove("dev/dxg")),
    ("container-no-gpu", "--gpus all", lambda m: eight(m).container().remove("dev/*", f"{LIB}/*")),
    ("container-no-gpu", "--gpus all", lambda m: trim_proc(eight(m).container(given=[]), [])),
    ("container-no-gpu", "--gpus all", lambda m: trim_proc(eight(m).container(given=[]), [5])),
    (
        "container-no-gpu",
        "CAPABILITIES=compute",
        lambda m: m.nvidia(H100).container().remove(f"{LIB}/libcuda*"),
    ),
    (
        "container-no-gpu",
        "--device /dev/kfd",
        lambda m: m.amd(MI210, MI210).container().remove("dev/*"),
    ),
    ("container-no-gpu", "--device /dev/dri", lambda m: m.amd(MI210).container(given=[])),
    ("wsl-runtime", "inside WSL", lambda m: m.wsl().library(f"{LIB}/libcuda.so.{DRIVER}")),
    (
        "driver-library-mismatch",
        "reboot",
        lambda m: m.nvidia(H100).library(f"{LIB}/libcuda.so.570.124.06"),
    ),
    (
        "driver-library-mismatch",
        "cuda-compat",
        lambda m: m.nvidia(RTX_4090).library(f"{COMPAT}.580.65.06"),
    ),
    (
        "driver-library-mismatch",
        "cuda-compat",
        lambda m: m.nvidia(H100).library(f"{COMPAT}.550.54.15"),
    ),
    (
        "driver-library-missing",
        "libnvidia-compute",
        lambda m: m.nvidia(H100).remove(f"{LIB}/libcuda*"),
    ),
    (
        "driver-library-missing",
        "/usr/lib/wsl/lib",
        lambda m: m.wsl().write("etc/ld.so.cache", EMPTY_CACHE),
    ),
    ("stub-libcuda", "ldconfig", lambda m: m.nvidia(H100).library(STUB)),
]


@pytest.mark.parametrize(("code", "advice", "make"), BROKEN, ids=[row[0] for row in BROKEN])
def test_broken(machine, code, advice, make):
    report = make(machine).check(own_build(machine))
    assert_fails_with(report, code)
    assert codes(report, "warning") == []
    fix = fix_of(report, code)
    assert advice in " ".join([fix["text"], *fix["commands"]])


UNTOLD = {
    "no dev": lambda m: m.nvidia(H100).remove("dev"),
    "no usr/lib": lambda m: m.nvidia(H100).remove("usr/lib"),
    "no usr/bin after a boot": lambda m: m.nvidia(H100).fresh_boot().remove("usr/bin"),
    "WSL2, where no file names the GPU": Machine.wsl,
}


@pytest.mark.parametrize("name", UNTOLD)
def test_a_missing_fact_is_no_fault(machine, name):
    report = UNTOLD[name](machine).check(CUDA)
    assert (report["verdict"], codes(report)) == ("unknown", [])


@pytest.mark.parametrize("lost", [f"{KFD}/1/properties", f"{KFD}/*"])
def test_a_topology_read_in_part_does_not_show_that_a_node_is_lacking(machine, lost):
    assert codes(machine.amd(RX_6800).remove(lost).check(ROCM)) == []


WARNED = [
    (
        "pcie-atomics",
        lambda m: m.amd(MI210).write(f"{KFD}/1/io_links/0/properties", "type 2\nflags 13"),
    ),
    (
        "driver-library-mismatch",
        lambda m: m.nvidia(H100).library(f"{LIB}/libnvidia-ml.so.550.54.15", "libnvidia-ml.so.1"),
    ),
]


@pytest.mark.parametrize(("code", "make"), WARNED, ids=[row[0] for row in WARNED])
def test_a_fault_that_breaks_one_feature_is_a_warning(machine, code, make):
    report = make(machine).check(own_build(machine))
    assert (report["verdict"], codes(report)) == ("runs", [code])


def test_a_jetson_container_needs_the_driver_libraries(machine):
    machine.jetson().write(".dockerenv")
    assert "container-no-gpu" not in codes(machine.check(CUDA))
    report = machine.remove(f"{LIB}/libcuda*").check(CUDA)
    assert "--runtime nvidia" in fix_of(report, "container-no-gpu")["text"]


def test_slurm_job(machine):
    eight(machine)
    assert_healthy(check(CUDA, "--host", machine.slurm_job([5], CUDA_VISIBLE_DEVICES="0")))
    by_outer_number = check(CUDA, "--host", machine.slurm_job([5], CUDA_VISIBLE_DEVICES="5"))
    assert_fails_with(by_outer_number, "visible-devices")
    without = check(CUDA, "--host", machine.slurm_job([]))
    assert_fails_with(without, "device-permission")
    assert "--gres" in fix_of(without, "device-permission")["text"]


def test_amd_nodes_that_a_device_cgroup_hides(machine):
    snapshot = machine.amd(RX_6800).remove(f"{KFD}/1").host()
    snapshot["drivers"]["amd"]["kfd_hidden_nodes"] = 1
    assert_fails_with(check(ROCM, "--host", machine.save(snapshot)), "device-permission")


@pytest.fixture
def open_folder():
    """Unlike pytest's own temporary folders, other users may enter it."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)
    os.umask(umask)


@pytest.mark.parametrize("node", ["kfd", "dri/renderD129", "nvidiactl", "nvidia0", "nvidia-uvm"])
def test_device_permission(open_folder, node):
    machine = Machine(open_folder / "root")
    machine.nvidia(H100) if "nvidia" in node else machine.amd(RX_7900, RX_7900)
    path = machine.root / "dev" / node
    machine.write("etc/group", f"render:x:{path.stat().st_gid}:")
    user = {}
    if os.geteuid() == 0:
        copy = shutil.copy(BINARY, open_folder)
        user = {"executable": copy, "user": NOBODY, "group": NOBODY, "extra_groups": []}
    arguments = [own_build(machine), "--host", machine.root]
    try:
        assert_healthy(check(*arguments, cwd=open_folder, **user))
    except OSError as error:
        pytest.skip(f"cannot run as another user: {error}")
    path.chmod(0o060)  # the owner is shut out too, for when that is who runs the test
    report = check(*arguments, cwd=open_folder, **user)
    assert_fails_with(report, "device-permission")
    assert "render" in fix_of(report, "device-permission")["commands"][0]


def masks(**values):
    return {f"{name}_VISIBLE_DEVICES": value for name, value in values.items()}


FIXED_BY_A_VARIABLE = [
    ("visible-devices", lambda m: m.nvidia(H100), masks(CUDA="")),
    ("visible-devices", lambda m: eight(m).container(given=[5]), masks(CUDA="5")),
    ("visible-devices", lambda m: m.nvidia(H100, H100).bind(0, "vfio-pci"), masks(CUDA="1")),
    ("visible-devices", lambda m: m.amd(MI210, MI210).container(given=[1]), masks(ROCR="1")),
    ("visible-devices", lambda m: m.amd(MI210, MI210), masks(ROCR="1", HIP="1")),
    ("visible-devices", lambda m: m.amd(MI210), masks(ROCR="", HIP="", CUDA="")),
    ("hsa-override-needed", lambda m: m.amd(RX_6700), {}),
    ("hsa-override-needed", lambda m: m.amd(RX_6700, RX_7900), {}),
    ("hsa-override-wrong", lambda m: m.amd(RX_7900), {OVERRIDE: "10.3.0"}),
    ("hsa-override-wrong", lambda m: m.amd(RX_6700), {OVERRIDE: "11.0.0"}),
    ("hsa-override-wrong", lambda m: m.amd(RX_6700), {OVERRIDE: "10.3.1"}),
    ("hsa-override-wrong", lambda m: m.amd(RAPHAEL, RX_7900), {OVERRIDE: "11.0.0"}),
    ("hsa-override-wrong", lambda m: m.amd(RX_6700, RX_7900), {OVERRIDE: "11.0.0"}),
    ("hsa-override-wrong", lambda m: m.amd(RX_7900, RX_6700), {OVERRIDE: "10.3.0"}),
    ("hsa-override-wrong", lambda m: m.amd(RX_7900, RX_7900), {f"{OVERRIDE}_2": "11"}),
    *(
        ("hsa-override-wrong", lambda m: m.amd(RX_7900), {OVERRIDE: value})
        for value in ("", "11.0", "gfx1100", "11.0.0 ", "11.0.0.0")
    ),
    ("igpu-selected", lambda m: m.amd(RAPHAEL, RX_7900), {}),
    ("igpu-selected", lambda m: m.amd(RX_7900, RAPHAEL), masks(ROCR="1,0")),
    ("igpu-selected", lambda m: m.amd(RAPHAEL, RX_7900), masks(ROCR="0,1", HIP="0,1")),
]


@pytest.mark.parametrize(
    ("code", "make", "variables"), FIXED_BY_A_VARIABLE, ids=[row[0] for row in FIXED_BY_A_VARIABLE]
)
def test_the_printed_fix_works(machine, code, make, variables):
    report = make(machine).check(own_build(machine), **variables)
    assert_fails_with(report, code)
    fixed = after_shell(fix_of(report, code)["commands"], variables)
    assert_healthy(machine.check(own_build(machine), **fixed))


HARMLESS_VARIABLES = [
    (lambda m: m.nvidia(H100, H100), masks(CUDA="1,7")),
    (lambda m: m.nvidia(H100), {**masks(HIP="", ROCR=""), OVERRIDE: "junk"}),
    (lambda m: m.nvidia(H100, H100).remove("dev/nvidia1"), masks(CUDA="1")),
    (lambda m: m.nvidia(GTX_1080, RTX_4090), masks(CUDA=nvidia_uuid(1))),
    (lambda m: m.nvidia(H100, RTX_4090), {}),
    (lambda m: m.amd(MI210), masks(HIP="0", CUDA="")),
    (lambda m: m.amd(MI210), {OVERRIDE: "9.0.10"}),
    (lambda m: m.amd(RX_7900), {f"{OVERRIDE}_0": "10.3.0"}),
]


@pytest.mark.parametrize(("make", "variables"), HARMLESS_VARIABLES)
def test_harmless_variables(machine, make, variables):
    assert_healthy(make(machine).check(own_build(machine), **variables))


def test_integrated_graphics_behind_the_card_do_not_count(machine):
    report = machine.amd(RX_7900, RAPHAEL).check(ROCM)
    assert (report["verdict"], codes(report, "error")) == ("runs", [])


def test_default_gpu_unknown(machine):
    report = machine.nvidia(GTX_1080, RTX_4090).check(CUDA)
    assert (report["verdict"], codes(report, "error")) == ("unknown", [])
    fixed = after_shell(fix_of(report, "default-gpu-unknown")["commands"], {})
    assert_healthy(machine.check(CUDA, **fixed))


def test_an_intel_gpu_is_mentioned_only_where_it_is_the_only_one(tmp_path):
    machine = Machine(tmp_path).pci("0000:00:02.0", 0x8086, 0x56A0, driver="i915")
    assert codes(machine.check(CUDA)) == ["wrong-vendor-build"]
    assert machine.nvidia(RTX_4090).check(CUDA)["findings"] == []
