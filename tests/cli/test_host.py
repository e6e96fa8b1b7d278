"""What `gpuwhy host` reads from a machine's files."""

import json

import pytest
from support.gpuwhy import check, codes, run
from support.machines import (
    CUDA,
    DRIVER,
    GTX_1080,
    H100,
    KFD,
    LIB,
    MI210,
    MI300X,
    PCI,
    PROC,
    RAPHAEL,
    ROCM,
    RTX_4090,
    RX_6700,
    RX_7900,
    Machine,
    address,
    amd_uuid,
    nvidia_uuid,
)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "root")


def pick(record, *keys):
    return tuple(record[key] for key in keys)


def visible(host, backend):
    return [device["gpu"] for device in host["visible"][backend]["devices"]]


def test_nvidia(machine):
    host = machine.nvidia(RTX_4090).host()
    (gpu,) = host["gpus"]
    assert pick(gpu, "vendor", "name", "arch") == ("nvidia", RTX_4090.name, "sm_89")
    assert pick(gpu, "pci", "uuid", "minor") == (address(0), nvidia_uuid(0), 0)
    driver = host["drivers"]["nvidia"]
    assert pick(driver, "version", "loaded", "open_module") == (DRIVER, True, True)
    assert driver["libcuda"]["path"] == f"/{LIB}/libcuda.so.{DRIVER}"
    assert [node["access"] for node in host["device_nodes"]] == ["ok"] * 3
    assert f"{RTX_4090.name} (sm_89)" in run("host", machine.root).stdout


@pytest.mark.parametrize("version", ["535.54.03", "550.120"])
def test_proprietary_module(machine, version):
    banner = f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {version}  Tue Jun  6 2023"
    driver = machine.nvidia(H100).write(f"{PROC}/version", banner).host()["drivers"]["nvidia"]
    assert pick(driver, "version", "open_module") == (version, False)


@pytest.mark.parametrize(
    ("module", "installed"),
    [
        ("nvidia", True),
        ("nvidia-current", True),
        ("nvidia-tesla-470", True),
        ("nvidia-wmi-ec-backlight", False),
        ("i2c-nvidia-gpu", False),
    ],
)
def test_no_driver(machine, module, installed):
    host = machine.nvidia(RTX_4090).unload_nvidia().modules(module).host()
    assert pick(host["gpus"][0], "arch", "kernel_driver") == ("sm_89", None)
    assert pick(host["drivers"]["nvidia"], "loaded", "installed") == (False, installed)
    assert visible(host, "cuda") == []


def test_nodes_left_by_a_removed_card_are_no_gpu(machine):
    assert machine.write("dev/nvidia0").write("dev/nvidiactl").host()["gpus"] == []


def test_fabric_manager_version(machine):
    packages = [
        ("535", "deinstall ok config-files", "535.54.03-1"),
        ("dev-550", "install ok installed", "550.54.15-1"),
        ("570", "install ok installed", "570.124.06-1"),
    ]
    entry = "Package: nvidia-fabricmanager-{}\nStatus: {}\nVersion: {}\n"
    machine.write("var/lib/dpkg/status", "\n".join(entry.format(*row) for row in packages))
    driver = machine.nvidia(H100).nvswitch().host()["drivers"]["nvidia"]
    assert pick(driver, "fabric_manager_running", "fabric_manager_version") == (True, "570.124.06")


def test_amd(machine):
    card, integrated = machine.amd(MI210, RAPHAEL).host()["gpus"]
    assert pick(card, "arch", "memory_bytes", "uuid") == ("gfx90a", 16 << 30, amd_uuid(0))
    assert pick(card, "integrated", "pcie_atomics") == (False, True)
    assert pick(card["devices"][0], "render_minor", "compute_units") == (128, 48)
    assert pick(integrated, "arch", "integrated", "uuid") == ("gfx1036", True, None)


def test_intels_graphics_are_listed(machine):
    machine.pci("0000:00:02.0", 0x8086, 0x46A6, driver="i915")
    assert [pick(gpu, "arch", "integrated") for gpu in machine.host()["gpus"]] == [("adl-p", True)]
    assert "no driver of Intel's" in run("host", machine.root).stdout
    assert machine.check(CUDA)["verdict"] == "no-gpu"


def test_partitions(machine):
    host = machine.amd(MI300X, MI300X, partitions=8).host(ROCR_VISIBLE_DEVICES="8,7")
    assert [len(gpu["devices"]) for gpu in host["gpus"]] == [8, 8]
    assert visible(host, "rocm") == [1, 0]


def test_mig(machine):
    machine.nvidia(H100, H100)
    machine.folders(*(f"{PROC}/capabilities/gpu1/mig/gi{n}/ci0" for n in (1, 2, 13)))
    assert [len(gpu["devices"]) for gpu in machine.host()["gpus"]] == [0, 3]
    assert "3 MIG instances" in run("host", machine.root).stdout


@pytest.mark.parametrize(
    ("path", "text", "kind"),
    [
        (".dockerenv", "", "docker"),
        ("run/.containerenv", "", "podman"),
        (".singularity.d/Singularity", "", "apptainer"),
        ("proc/1/cgroup", "0::/kubepods/pod1", "kubernetes"),
        ("proc/1/cgroup", "0::/init.scope", None),
        ("run/systemd/container", "wsl", None),
    ],
)
def test_containers(machine, path, text, kind):
    assert machine.write(path, text).host()["system"]["container"] == kind


def test_wsl(machine):
    host = machine.wsl().host()
    assert host["system"]["wsl"]
    assert [pick(gpu, "vendor", "arch") for gpu in host["gpus"]] == [("nvidia", None)]
    assert host["drivers"]["nvidia"]["libcuda"]["kind"] == "wsl"
    assert [node["path"] for node in host["device_nodes"]] == ["/dev/dxg"]


def test_gvisor(machine):
    machine.nvidia(H100).remove("sys/bus", "sys/module/*", f"{PROC}/*", "proc/sys")
    machine.write("proc/version", "Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016")
    machine.write(f"{PROC}/params").write("lib64/ld-linux-x86-64.so.2")
    host = machine.host()
    assert host["system"]["gvisor"]
    assert [gpu["minor"] for gpu in host["gpus"]] == [0]
    assert host["drivers"]["nvidia"]["version"] == DRIVER
    report = machine.check(CUDA)
    assert (report["verdict"], codes(report)) == ("unknown", [])


def test_jetson(machine):
    host = machine.jetson().host()
    assert host["system"]["jetson"] == "R36"
    assert [pick(gpu, "arch", "integrated") for gpu in host["gpus"]] == [("sm_87", True)]


def test_a_tegra_processor_with_a_pci_gpu_is_no_jetson(machine):
    machine.write("sys/devices/soc0/family", "Tegra")
    assert machine.host()["system"]["jetson"] == "Tegra"
    assert machine.nvidia(H100).host()["system"]["jetson"] is None


ROCM_HEADER = "\n".join(f"#define ROCM_VERSION_{p}" for p in ("MAJOR 7", "MINOR 1", "PATCH 0"))
HIP_HEADER = "#define HIP_VERSION_MAJOR 5\n#define HIP_VERSION_MINOR 7"
SDK = "opt/nvidia/hpc_sdk/Linux_x86_64/24.7/cuda/12.5"


@pytest.mark.parametrize(
    ("folder", "file", "text", "found"),
    [
        ("usr/local/cuda-12.8", "version.json", '{"cuda": {"version": "12.8.1"}}', "cuda 12.8.1"),
        ("usr/local/cuda-10.2", "version.txt", "CUDA Version 10.2.89", "cuda 10.2.89"),
        ("usr/local/cuda-12.4", "lib64/libcudart.so.12.4.127", "", "cuda 12.4.127"),
        (
            "opt/cuda",
            "targets/x86_64-linux/include/cuda.h",
            "#define CUDA_VERSION 13000",
            "cuda 13.0",
        ),
        (SDK, "include/cuda.h", "#define CUDA_VERSION 12050", "cuda 12.5"),
        ("usr", "include/cuda.h", "#define CUDA_VERSION 11080", "cuda 11.8"),
        ("opt/rocm-6.4.1", ".info/version", "6.4.1-83", "rocm 6.4.1"),
        ("opt/rocm", "include/rocm-core/rocm_version.h", ROCM_HEADER, "rocm 7.1.0"),
        ("usr", "include/hip/hip_version.h", HIP_HEADER, "rocm 5.7"),
    ],
)
def test_toolkits(machine, folder, file, text, found):
    machine.write(f"{folder}/{file}", text).link("usr/local/cuda", f"/{folder}")
    machine.write("usr/local/cuda-13.0/compat/libcuda.so.580.65.06")
    toolkits = [pick(each, "path", "backend", "version") for each in machine.host()["toolkits"]]
    assert toolkits == [(f"/{folder}", *found.split())]


@pytest.mark.parametrize(
    ("mask", "left"),
    [
        ("2,0", [2, 0]),
        ("", []),
        ("-1", []),
        ("3", []),
        ("all", []),
        ("1,7,2", [1]),
        ("0,2,-1,1", [0, 2]),
        ("1, 2", [1, 2]),
        ("1;2", [1]),
        ("0,0", []),
        (nvidia_uuid(2), [2]),
        ("GPU-abcdef01", [1]),
        ("GPU-abcdef", []),
        ("GPU-99", []),
        ("MIG-1234", [0, 1, 2]),
    ],
)
def test_cuda_mask(machine, mask, left):
    host = machine.nvidia(H100, H100, H100).host(CUDA_VISIBLE_DEVICES=mask)
    assert visible(host, "cuda") == left
    assert host["visible"]["cuda"]["hidden_by"] == (None if left else "CUDA_VISIBLE_DEVICES")


@pytest.mark.parametrize(
    ("variables", "left", "order_known"),
    [
        ({}, [0, 1], False),
        ({"NVIDIA_VISIBLE_DEVICES": "none"}, [0, 1], False),
        ({"CUDA_VISIBLE_DEVICES": "1"}, [0, 1], False),
        ({"CUDA_VISIBLE_DEVICES": "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, [1], True),
        ({"CUDA_VISIBLE_DEVICES": nvidia_uuid(1)}, [1], True),
    ],
)
def test_cuda_puts_the_fastest_first(machine, variables, left, order_known):
    host = machine.nvidia(GTX_1080, RTX_4090).host(**variables)
    assert (visible(host, "cuda"), host["visible"]["cuda"]["order_known"]) == (left, order_known)


@pytest.mark.parametrize(
    ("masks", "left"),
    [
        ({"ROCR": "3,1"}, [3, 1]),
        ({"ROCR": ""}, []),
        ({"ROCR": "1,x,2"}, [1]),
        ({"ROCR": "1,1,2"}, [1]),
        ({"ROCR": amd_uuid(2).upper()}, [2]),
        ({"ROCR": "1,GPU-abcdef,2"}, [1]),
        ({"ROCR": "GPU-99"}, []),
        ({"HIP": "1,1,2"}, [1, 2]),
        ({"HIP": "1,9,2"}, [1]),
        ({"HIP": ""}, []),
        ({"HIP": "1;2"}, []),
        ({"CUDA": "2"}, [2]),
        ({"CUDA": "MIG-1234"}, []),
        ({"HIP": "1", "CUDA": ""}, [1]),
        ({"ROCR": "2,3", "HIP": "1"}, [3]),
        ({"ROCR": "2,3", "HIP": "2,3"}, []),
    ],
)
def test_rocm_masks(machine, masks, left):
    variables = {f"{name}_VISIBLE_DEVICES": value for name, value in masks.items()}
    host = machine.amd(MI210, MI210, MI210, RAPHAEL).host(GPU_DEVICE_ORDINAL="0", **variables)
    assert visible(host, "rocm") == left


def test_rocm_numbers_only_the_nodes_that_it_can_reach(machine):
    machine.amd(MI210, RX_6700, MI210, cpus=2).container(given=[1, 2])
    host = machine.host(HSA_OVERRIDE_GFX_VERSION_2="10.3.0", ROCR_VISIBLE_DEVICES="0")
    assert host["visible"]["rocm"]["devices"] == [{"gpu": 1, "arch": "gfx1030"}]


def test_the_override_for_one_node_beats_the_general_one(machine):
    machine.amd(RX_6700, RX_7900)
    host = machine.host(HSA_OVERRIDE_GFX_VERSION="9.0.10", HSA_OVERRIDE_GFX_VERSION_1="10.3.0")
    assert [each["arch"] for each in host["visible"]["rocm"]["devices"]] == ["gfx1030", "gfx90a"]
    assert [gpu["arch"] for gpu in host["gpus"]] == ["gfx1031", "gfx1100"]


@pytest.mark.parametrize("prefix", ["", "../" * 20])
def test_links_stay_in_the_root(machine, tmp_path, prefix):
    outside = tmp_path / "os-release"
    outside.write_text("ID=outside")
    machine.link("etc/os-release", f"{prefix}{outside}")
    machine.link(f"{PCI}/{address(5)}", address(5))
    assert machine.host()["system"]["distribution"] is None
    machine.write(outside.relative_to("/"), "ID=inside")
    assert machine.host()["system"]["distribution"] == "inside"


def test_a_snapshot_holds_only_device_variables(machine):
    allowed = {"CUDA_VISIBLE_DEVICES": "0", "HSA_OVERRIDE_GFX_VERSION_1": "10.3.0"}
    others = ["HF_TOKEN", "CUDA_KEY", "HSA_OVERRIDE_GFX_VERSION_X", "LD_LIBRARY_PATH", "CUDA_HOME"]
    host = machine.nvidia(H100).host(**allowed, **dict.fromkeys(others, "/private-text"))
    assert host["variables"] == allowed
    assert "private-text" not in json.dumps(host)


REPLAYED = {
    "nvidia": (CUDA, lambda m: m.nvidia(H100, H100).nvswitch(), {}),
    "amd": (ROCM, lambda m: m.amd(MI300X, partitions=4), {}),
    "secure boot": (CUDA, lambda m: m.nvidia(H100).unload_nvidia().secure_boot(), {}),
    "no fabric manager": (CUDA, lambda m: m.nvidia(H100).nvswitch(False), {}),
    "upgraded": (CUDA, lambda m: m.nvidia(H100).library(f"{LIB}/libcuda.so.580.65.06"), {}),
    "container": (CUDA, lambda m: m.nvidia(H100).container(given=[]), {}),
    "unlike cards": (CUDA, lambda m: m.nvidia(GTX_1080, RTX_4090), {}),
    "wsl": (CUDA, Machine.wsl, {}),
    "hidden": (ROCM, lambda m: m.amd(MI210), {"HIP_VISIBLE_DEVICES": ""}),
    "override": (ROCM, lambda m: m.amd(RAPHAEL, RX_7900), {"HSA_OVERRIDE_GFX_VERSION": "11.0.0"}),
    "no compute": (ROCM, lambda m: m.amd(RX_6700).remove(f"{KFD}/1"), {}),
}


@pytest.mark.parametrize("name", REPLAYED)
def test_a_snapshot_is_judged_like_its_machine(machine, name):
    build, make, variables = REPLAYED[name]
    snapshot = machine.save(make(machine).host(**variables))
    replayed = check(build, "--host", snapshot, env={"CUDA_VISIBLE_DEVICES": "-1"})
    assert replayed == machine.check(build, **variables)
