"""NVIDIA's own linker choosing from a fat binary, and its own compatibility library."""

import ctypes
import subprocess

import pytest
from support.fatbins import container, entry
from support.gpuwhy import check, codes
from support.images import system_root
from support.packages import real
from support.software import Environment, write

KERNEL = """.version 9.0
.target sm_{}
.address_size 64
.visible .entry put() {{ ret; }}
"""
GPUS = ["75", "80", "86", "89", "90", "100", "103", "110", "120", "121"]
TARGETS = [*GPUS, "90a", "100a", "100f", "103f", "120a", "120f", "121f"]
FATBIN_INPUT = 4


def links(linker, path, gpu):
    options = (ctypes.c_char_p * 2)(f"-arch=sm_{gpu}".encode(), b"-no-cache")
    handle, size = ctypes.c_void_p(), ctypes.c_size_t()
    assert linker.nvJitLinkCreate(ctypes.byref(handle), 2, options) == 0
    if linker.nvJitLinkAddFile(handle, FATBIN_INPUT, bytes(path)) or linker.nvJitLinkComplete(
        handle
    ):
        return False
    linker.nvJitLinkGetLinkedCubinSize(handle, ctypes.byref(size))
    cubin = ctypes.create_string_buffer(size.value)
    linker.nvJitLinkGetLinkedCubin(handle, cubin)
    return b".text.put" in cubin.raw


@pytest.mark.parametrize("kind", ["elf", "ptx"])
def test_the_code_that_nvjitlink_chooses(kind, tmp_path):
    prefix = real("nvjitlink")
    linker = ctypes.CDLL(prefix / "lib/libnvJitLink.so.13")
    theirs, ours, packed = {}, {}, tmp_path / "put.fatbin"
    for target in TARGETS:
        code = write(tmp_path / "put.ptx", KERNEL.format(target))
        if kind == "elf":
            command = [
                prefix / "bin/ptxas",
                "-c",
                f"-arch=sm_{target}",
                code,
                "-o",
                tmp_path / "put",
            ]
            subprocess.run(command, check=True)
            code = tmp_path / "put"
        image = f"--image3=kind={kind},sm={target},file={code}"
        subprocess.run(
            [prefix / "bin/fatbinary", "-64", "--device-c", f"--create={packed}", image], check=True
        )
        for gpu in GPUS:
            # A GPU from Hopper on takes its own "a" code too, which the linker has to be asked for.
            spellings = [gpu, f"{gpu}a"] if int(gpu) >= 90 else [gpu]
            theirs[target, gpu] = (
                "runs" if any(links(linker, packed, each) for each in spellings) else "fails"
            )
            ours[target, gpu] = check(packed, "--gpu", f"sm_{gpu}")["verdict"]
    assert ours == theirs
    assert set(theirs.values()) == {"runs", "fails"}


@pytest.mark.parametrize(
    ("driver", "enabled"),
    [("535.104", True), ("550.144", False), ("570.86", True), ("575.51", False)],
)
def test_the_drivers_that_a_real_compatibility_library_is_for(tmp_path, driver, enabled):
    compat = next(real("cuda-compat").glob("**/libcuda.so.595.*"))
    root = system_root(tmp_path / "root")
    Environment(root / "opt/venv").add_torch("2.10.0+cu130")
    write(root / "usr/local/cuda/compat" / compat.name, compat.read_bytes())
    write(root / "etc/os-release", "ID=debian")
    report = check(root, "--gpu", "A100", "--driver", driver)
    assert (report["verdict"], codes(report)) == (
        ("runs", []) if enabled else ("fails", ["driver-too-old"])
    )


@pytest.mark.parametrize("target", ["90", "90a", "100f"])
def test_the_fat_binaries_that_the_tests_make_are_read_by_nvidias_code(tmp_path, target):
    linker = ctypes.CDLL(real("nvjitlink") / "lib/libnvJitLink.so.13")
    ptx = entry("ptx", target, "9.0", KERNEL.format(target).encode() + b"\0")
    path = write(tmp_path / "put.fatbin", container([ptx]))
    assert [links(linker, path, gpu) for gpu in (target, "80")] == [True, False]
