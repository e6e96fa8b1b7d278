"""Against Intel's own runtime, compiler, loaders and wheels. None of it needs a GPU."""

import os
import re
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from support.gpuwhy import ROOT, check, codes, document
from support.intel import (
    A770,
    B580,
    LEVEL_ZERO_DRIVER,
    N100,
    OPENCL_DRIVER,
    UHD_630,
    IntelMachine,
    add_openvino,
    compute_driver,
    sycl_library,
)
from support.linker import CC, execute, tool
from support.machines import LIB
from support.packages import real
from support.software import Environment, library, write

pinned = pytest.mark.pinned


def own_libraries():
    return {"LD_LIBRARY_PATH": real("intel-runtime") / LIB}


def with_debians_runtime(machine):
    """Its packages, and the system's libraries that those need."""
    packages = real("intel-runtime")
    for folder in ("etc", "usr/lib"):
        shutil.copytree(packages / folder, machine.root / folder, symlinks=True, dirs_exist_ok=True)
    files = [packages / OPENCL_DRIVER, *(packages / LIB).glob("libig*.so.?")]
    listing = execute("ldd", *files, env=own_libraries()).stdout
    for path in map(Path, set(re.findall(r"(?:=> |\t)(/\S+) \(", listing))):
        if not (machine.root / LIB / path.name).exists():
            shutil.copy(path, machine.root / LIB)
    return machine


@pytest.fixture
def pc(tmp_path):
    yield IntelMachine(tmp_path / "root")
    shutil.rmtree(tmp_path / "root")


@pinned
@pytest.mark.parametrize("software", ["openvino", "ort-openvino"])
@pytest.mark.parametrize(
    ("gpu", "fault", "verdict", "found"),
    [
        (A770, None, "runs", []),
        (N100, None, "runs", []),
        (UHD_630, None, "runs", []),
        (B580, None, "fails", ["driver-too-old"]),
        (A770, "no runtime", "fails", ["compute-runtime-missing"]),
        (A770, "no access", "fails", ["device-permission"]),
        (A770._replace(bar=256 << 20), None, "runs", ["small-bar"]),
        (B580._replace(bar=256 << 20), None, "fails", ["small-bar", "driver-too-old"]),
    ],
)
def test_openvino_with_debians_runtime(pc, software, gpu, fault, verdict, found):
    pc.intel(gpu)
    if fault != "no runtime":
        with_debians_runtime(pc)
    report = check(real(software), "--host", pc.deny() if fault == "no access" else pc.root)
    assert (report["verdict"], codes(report)) == (verdict, found)
    assert report["results"][0]["backend"] == "openvino"


@pinned
def test_the_table_is_what_the_driver_itself_goes_by(pc, tmp_path):
    runtimes = with_debians_runtime(pc.intel(A770)).host()["drivers"]["intel"]
    (level_zero,), (opencl,) = (runtimes[api]["drivers"] for api in ("level_zero", "opencl"))
    assert level_zero["devices"] == opencl["devices"]
    assert runtimes["opencl"]["loader"] == f"/{LIB}/libOpenCL.so.1"
    assert runtimes["level_zero"]["loader"] == f"/{LIB}/libze_loader.so.1"
    assert level_zero["version"] == opencl["version"] == "22.43.24595"
    tool(*CC, "-shared", "-fPIC", "-o", tmp_path / "i915.so", ROOT / "tests/support/i915.c")
    packages = real("intel-runtime")
    env = own_libraries() | {
        "LD_PRELOAD": tmp_path / "i915.so",
        "OCL_ICD_VENDORS": packages / OPENCL_DRIVER,
        "NEOReadDebugKeys": 1,
        "PrintDebugMessages": 1,
    }

    def is_known(device):
        said = execute(packages / "usr/bin/clinfo", "-l", env=env | {"DEVICE": device}).stderr
        assert "Unknown device" in said or "Cannot query" in said, said
        return "Unknown device" not in said

    ours = set(opencl["devices"].split())
    catalog = set(re.findall(r"^8086:(\w+)", (ROOT / "data/pci-ids.tsv").read_text(), re.M))
    assert len(ours) > 200
    assert len(catalog - ours) > 50
    assert set(filter(is_known, ours | catalog)) == ours


def loader_of(name, origin):
    folder = real("intel-runtime") / LIB if origin == "debian" else real("intel-loaders") / "lib"
    return folder / name


def really_opened(loader, call, env):
    """The drivers that the real loader maps, by the dynamic loader's own trace."""
    code = f"import ctypes; ctypes.CDLL('{loader}').{call}"
    trace = execute("python3", "-c", code, env=env | {"LD_DEBUG": "files"}).stderr
    paths = re.findall(r"calling init: (\S*(?:libigdrcl|libze_intel_gpu)\S*)", trace)
    return set(map(os.path.realpath, paths))


def said_to_open(target, api, env):
    drivers = document("inspect", target, env=env)["targets"][0]["intel"][api]["drivers"]
    return {os.path.realpath(d["library"]) for d in drivers if not d["problem"]}


@pytest.fixture
def drivers(tmp_path):
    if Path("/", LEVEL_ZERO_DRIVER).exists() or list(Path("/etc/OpenCL/vendors").glob("intel*")):
        pytest.skip("this machine has Intel's drivers itself")
    for folder in ("a", "b"):
        for name in ("libigdrcl.so", "libze_intel_gpu.so.1"):
            compute_driver(tmp_path / folder / name, [])
        write(tmp_path / folder / "intel.icd", f"{tmp_path}/{folder}/libigdrcl.so\n")
    compute_driver(tmp_path / "old/libze_intel_gpu_legacy1.so.1", [])
    write(tmp_path / "b/by-name.icd", compute_driver(tmp_path / "a/libigdrcl_legacy1.so", []).name)
    write(tmp_path / "a/intel.icd.off", f"{tmp_path}/b/libigdrcl.so\n")
    library(tmp_path / "common/libigc.so.2")
    return tmp_path


def variables_for(case, loader, drivers):
    env = {name: value.format(drivers) for name, value in case.items()}
    (drivers / "common" / loader.name).symlink_to(loader)
    folders = [env.get("LD_LIBRARY_PATH"), f"{drivers}/common"]
    return env | {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}


@pinned
@pytest.mark.parametrize("origin", ["debian", "conda"])
@pytest.mark.parametrize(
    ("case", "fewest"),
    [
        ({}, 0),
        ({"OCL_ICD_VENDORS": "{0}/a"}, 1),
        ({"OCL_ICD_VENDORS": "{0}/b", "LD_LIBRARY_PATH": "{0}/a"}, 2),
        ({"OCL_ICD_VENDORS": "{0}/b/intel.icd"}, 1),
        ({"OCL_ICD_VENDORS": "{0}/a/libigdrcl.so"}, 1),
        ({"OCL_ICD_VENDORS": "{0}/none"}, 0),
        ({"OPENCL_VENDOR_PATH": "{0}/a"}, 1),
        ({"OPENCL_VENDOR_PATH": "{0}/a", "OCL_ICD_VENDORS": ""}, 1),
        ({"OPENCL_VENDOR_PATH": "{0}/a", "OCL_ICD_VENDORS": "{0}/b"}, 1),
        ({"OPENCL_VENDOR_PATH": "{0}/b", "OCL_ICD_VENDORS": "intel.icd"}, 1),
        ({"OPENCL_VENDOR_PATH": "{0}/a", "OCL_ICD_FILENAMES": "{0}/b/libigdrcl.so"}, 1),
    ],
)
def test_opencl_drivers_are_those_of_the_real_loader(drivers, origin, case, fewest):
    loader = loader_of("libOpenCL.so.1", origin)
    env = variables_for(case, loader, drivers)
    theirs = really_opened(loader, "clGetPlatformIDs(0, None, (ctypes.c_uint * 1)())", env)
    assert len(theirs) >= fewest
    assert said_to_open(add_openvino(Environment(drivers / "env")), "opencl", env) == theirs


@pinned
@pytest.mark.parametrize("origin", ["debian", "conda"])
@pytest.mark.parametrize(
    ("case", "fewest"),
    [
        ({}, 0),
        ({"LD_LIBRARY_PATH": "{0}/a"}, 1),
        ({"LD_LIBRARY_PATH": "{0}/b:{0}/a"}, 1),
        ({"LD_LIBRARY_PATH": "{0}/old"}, 0),
        ({"LD_LIBRARY_PATH": "{0}/old:{0}/a"}, 1),
        ({"LD_LIBRARY_PATH": "{0}/a", "ZE_ENABLE_ALT_DRIVERS": ""}, 0),
        ({"LD_LIBRARY_PATH": "{0}/a", "ZE_ENABLE_ALT_DRIVERS": "{0}/b/libze_intel_gpu.so.1"}, 1),
        ({"ZE_ENABLE_ALT_DRIVERS": "{0}/none.so,{0}/old/libze_intel_gpu_legacy1.so.1"}, 1),
    ],
)
def test_level_zero_drivers_are_those_of_the_real_loader(drivers, origin, case, fewest):
    loader = loader_of("libze_loader.so.1", origin)
    env = variables_for(case, loader, drivers)
    theirs = really_opened(loader, "zeInit(0)", env)
    assert len(theirs) >= fewest
    target = sycl_library(drivers / "libk.so", b"\x03\x02\x23\x07" + bytes(12))
    assert said_to_open(target, "level_zero", env) == theirs


def code_in(path):
    (package,) = document("inspect", path)["packages"]
    assert package["backend"] == "xpu"
    return Counter({entry["arch"]: entry["count"] for entry in package["libraries"][0]["code"]})


@pinned
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("devices", ["tgllp,acm-g10", "adl-n,dg1,pvc,acm-g11", "skl,icllp,rkl"])
def test_targets_are_those_given_to_ocloc(tmp_path, devices, packed):
    if packed and not shutil.which("zstd"):
        pytest.skip("needs zstd")
    write(tmp_path / "k.cl", "kernel void k(global int* a) { a[0] = 1; }")
    ocloc = real("intel-runtime") / "usr/bin/ocloc"
    done = execute(ocloc, "-file", "k.cl", "-device", devices, env=own_libraries(), cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    if packed:
        tool("zstd", "-q", tmp_path / "k.ar")
    image = (tmp_path / ("k.ar.zst" if packed else "k.ar")).read_bytes()
    assert set(code_in(sycl_library(tmp_path / "libk.so", image))) == set(devices.split(","))


# By compute-runtime's platforms.h.
MEMBERS = {
    b"64.12.60.7": "pvc",
    b"64.bmg": "bmg",
    b"64.20.1.0": "bmg-g21",
    b"64.20.2.0": "bmg-g31",
    b"64.35.11.0": "cri",
}


def test_targets_of_vllms_kernels(tmp_path):
    """Against every member's header that a search of the whole file finds."""
    with zipfile.ZipFile(next(real("xpu-kernels-wheel").glob("*.whl"))) as wheel:
        names = [name for name in wheel.namelist() if name.endswith(".so")]
        compared = 0
        for name in names:
            path = Path(wheel.extract(name, tmp_path))
            headers = re.findall(rb"(64\.[\w.-]+)/ +0 +0 +0 +644 +\d+ *`\n", path.read_bytes())
            if headers:
                ours = code_in(path)
                assert ours.pop("spir64") > 0
                assert ours == Counter(MEMBERS[header] for header in headers), name
                compared += 1
            path.unlink()
    assert compared == 12


@pinned
def test_compressed_spirv_of_onemkl(tmp_path):
    with zipfile.ZipFile(next(real("mkl-dft-wheel").glob("*.whl"))) as wheel:
        name = next(name for name in wheel.namelist() if name.endswith("libmkl_sycl_dft.so.6"))
        path = Path(wheel.extract(name, tmp_path))
    size = re.search(r"\.tgtimg +PROGBITS +\w+ \w+ (\w+)", tool("readelf", "-SW", path))[1]
    assert code_in(path) == {"spir64": int(size, 16) // 16}
