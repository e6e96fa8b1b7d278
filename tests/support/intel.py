"""Machines with Intel's GPUs, and stand-ins for its runtime and for SYCL libraries."""

import struct
from collections import namedtuple

from support.machines import LIB, PCI, Machine
from support.software import library, write

Intel = namedtuple("Intel", "device driver bar")
A770 = Intel(0x56A0, "i915", 16 << 30)
B580 = Intel(0xE20B, "xe", 16 << 30)
UHD_630 = Intel(0x3E92, "i915", None)
N100 = Intel(0x46D1, "i915", None)
LUNAR_LAKE = Intel(0x64A0, "xe", None)
HASWELL = Intel(0x0412, "i915", None)

OPENCL_DRIVER = f"{LIB}/intel-opencl/libigdrcl.so"
LEVEL_ZERO_DRIVER = f"{LIB}/libze_intel_gpu.so.1"
FILLER = [0x9A49, *range(0x4680, 0x4694)]
SPIRV = b"\x03\x02\x23\x07" + bytes(60)


class IntelMachine(Machine):
    renders = 0

    def intel(self, *gpus, slot=None):
        for gpu in gpus:
            self.gpus += bool(gpu.bar)
            at = slot or (f"0000:{self.gpus:02x}:00.0" if gpu.bar else "0000:00:02.0")
            self.pci(at, 0x8086, gpu.device, driver=gpu.driver)
            regions = [(0xA0000000, 16 << 20), (0, 0), (0x4000000000, gpu.bar or 256 << 20)]
            lines = (f"{a:#018x} {max(a + n - 1, 0):#018x} {0x14220C:#018x}" for a, n in regions)
            self.write(f"{PCI}/{at}/resource", "\n".join(lines))
            if gpu.driver in ("i915", "xe"):
                node = f"renderD{140 + self.renders}"
                self.folders(f"{PCI}/{at}/drm/{node}", f"sys/module/{gpu.driver}")
                self.write(f"dev/dri/{node}")
                self.renders += 1
        return self

    def runtime(self, *gpus, version="25.40.35563", legacy=False):
        """Both loaders, and drivers that list these GPUs."""
        tag = "_legacy1" if legacy else ""
        opencl = OPENCL_DRIVER.replace(".so", f"{tag}.so")
        for path in (opencl, LEVEL_ZERO_DRIVER.replace(".so", f"{tag}.so")):
            compute_driver(self.root / path, [gpu.device for gpu in gpus], version)
        for name in ("libOpenCL.so.1", "libigc.so.2"):
            library(self.root / LIB / name, needs=["-nostdlib"])
        names = 'const char name[] = "libze_intel_gpu_legacy1.so.1";'
        library(self.root / LIB / "libze_loader.so.1", source=names, needs=["-nostdlib"])
        return self.write(f"etc/OpenCL/vendors/intel{tag}.icd", f"/{opencl}")

    def deny(self):
        """A snapshot by a user who is not in the group. Root could open any file."""
        snapshot = self.host()
        for node in snapshot["device_nodes"]:
            node.update(access="denied", group="render", mode="0660")
        return self.save(snapshot)


def compute_driver(path, devices, version="25.40.35563", options=()):
    """The table is declared as compute-runtime declares its own."""
    rows = "".join(f'{{{device}, &hardware, set_up, "GPU"}},' for device in [*FILLER, *devices])
    source = f"""
        static const int hardware = 1;
        static void set_up(void) {{}}
        const char version[] = "{version}", compiler[] = "libigc.so.2";
        const struct {{ unsigned short id; const void* info; void (*f)(void); const char* name; }}
            table[] = {{{rows} {{0}}}};
    """
    return library(path, source=source, needs=["-nostdlib", *options])


def archive(*names):
    header = "{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n".format
    members = (header(f"{name}/", 0, 0, 0, 644, 3).encode() + b"abc\n" for name in names)
    return b"!<arch>\n" + b"".join(members)


def zstd_stored(data):
    """A frame of one raw block."""
    block = struct.pack("<I", len(data) << 3 | 1)[:3]
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data)) + block + data


def sycl_library(path, *images, **options):
    source = "".join(
        f"static const unsigned char image{i}[] = {{{','.join(map(str, image))}}};"
        for i, image in enumerate(images)
    )
    rows = "".join(f"{{image{i}, sizeof image{i}}}," for i in range(len(images)))
    source += '__attribute__((used, section(".tgtimg")))'
    source += f" static struct {{ const void* at; unsigned long size; }} images[] = {{{rows}}};"
    return library(path, source=source, **options)


def add_xpu_torch(env, *images):
    """With the SYCL runtime where pip puts it, which torch reaches by a RUNPATH."""
    folder = env.site / "torch"
    loader = unified_runtime(env.path / "lib", "0.10")
    calls = "void urInit(void); void f(void) { urInit(); }"
    sycl = library(env.path / "lib/libsycl.so.8", source=calls, needs=[loader])
    library(env.path / "lib/libur_adapter_level_zero.so.0")
    images = images or [archive("64.dg2", "64.20.1.0", "64.bmg", "generic_ir")]
    kernels = sycl_library(
        folder / "lib/libtorch_xpu.so", *images, needs=[sycl], rpath="$ORIGIN/../../../.."
    )
    write(folder / "version.py", "__version__ = '2.10.0+xpu'\nxpu = '20250301'\n")
    library(folder / "_C.so", needs=[kernels], rpath="$ORIGIN/lib")
    env.register("torch", "2.10.0+xpu")
    return env.path


def unified_runtime(folder, version):
    script = write(folder / "ur.map", f"LIBUR_LOADER_{version} {{ global: *; }};")
    options = [f"-Wl,--version-script={script}"]
    return library(folder / "libur_loader.so.0", source="void urInit(void) {}", needs=options)


def add_openvino(env):
    folder = env.site / "openvino"
    core = library(folder / "libs/libopenvino.so.2651")
    opencl = library(env.path / "elsewhere/libOpenCL.so.1")
    library(folder / "libs/libopenvino_intel_gpu_plugin.so", needs=[core, opencl])
    library(folder / "_pyopenvino.so", needs=[core], rpath="$ORIGIN/libs")
    env.register("openvino", "2026.5.1")
    return env.path
