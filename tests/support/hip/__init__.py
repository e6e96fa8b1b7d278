"""AMD's real runtime, on made-up machines that gpuwhy reads too."""

import ctypes
import os
import struct
import subprocess
import sys
from pathlib import Path

from support.linker import CC, execute
from support.machines import KFD, Amd, Machine
from support.software import library, write

HERE = Path(__file__).parent
WITH_SRAM_ECC = {"gfx906", "gfx908", "gfx90a", "gfx942"}
CAPABILITY, SRAM_ECC = 0x2843A280, 0x04000000


def properties(**values):
    return "\n".join(f"{name} {value}" for name, value in values.items())


def machine(root, gpus):
    """With all that ROCr reads of a topology, which is more than gpuwhy does."""
    versions = [int(g[3:-2]) * 10000 + int(g[-2], 16) * 100 + int(g[-1], 16) for g in gpus]
    made = Machine(root).amd(*(Amd(1, version) for version in versions))
    made.write(f"{KFD}/../generation_id", 1).write(f"{KFD}/0/gpu_id", 0)
    made.write(f"{KFD}/../system_properties", properties(platform_oem=0))
    made.write(
        f"{KFD}/0/properties",
        properties(
            cpu_cores_count=os.cpu_count(),
            simd_count=0,
            mem_banks_count=1,
            io_links_count=len(gpus),
        ),
    )
    made.write(f"{KFD}/0/mem_banks/0/properties", properties(heap_type=0, size_in_bytes=16 << 30))
    for node, (gpu, version) in enumerate(zip(gpus, versions), 1):
        made.write(f"{KFD}/{node}/gpu_id", 1000 + node)
        facts = properties(
            simd_count=24, simd_per_cu=2, cu_per_simd_array=6, array_count=2, lds_size_in_kb=64,
            simd_arrays_per_engine=2, wave_front_size=32 if version >= 100000 else 64, num_xcc=1,
            max_waves_per_simd=16, max_slots_scratch_cu=32, mem_banks_count=1, io_links_count=1,
            num_cp_queues=8, gfx_target_version=version, vendor_id=0x1002, device_id=1,
            location_id=node << 8,
            drm_render_minor=127 + node, unique_id=0xABC0000000000000 + node, fw_version=550,
            capability=CAPABILITY | SRAM_ECC * (gpu in WITH_SRAM_ECC), max_engine_clk_fcompute=2000,
        )  # fmt: skip
        made.write(f"{KFD}/{node}/properties", facts)
        for start, index, end in ((node, 0, 0), (0, node - 1, node)):
            link = properties(type=2, node_from=start, node_to=end, weight=20, flags=1)
            made.write(f"{KFD}/{start}/io_links/{index}/properties", link)
    return made


class Runtime:
    def __init__(self, prefix, folder):
        self.hip, self.folder = prefix / "lib/libamdhip64.so.6", folder
        (folder / "drm").symlink_to(prefix / "include/libdrm")  # which the kernel's header asks for
        self.stand_in = folder / "stand_in.so"
        build = [*CC, "-shared", "-fPIC", "-I", folder, "-o", self.stand_in, HERE / "stand_in.c"]
        subprocess.run([*build, "-ldl"], check=True)

    def ask(self, made, variables, *bundle):
        own = {"LD_PRELOAD": self.stand_in, "STAND_IN_ROOT": made.root, "STAND_IN_GPUS": made.gpus}
        own["HSA_DISABLE_IMAGE"] = 1  # textures need more of the driver than the stand-in has
        done = execute(
            sys.executable, "-IS", HERE / "ask.py", self.hip, *bundle, env=variables | own
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done.stdout.splitlines()

    def listed(self, made, variables):
        """Each GPU's index on the machine, and the processor that it is taken for."""
        return [(int(index), arch) for index, arch in map(str.split, self.ask(made, variables))]

    def accepts(self, made, variables, bundle):
        return "accepted" in self.ask(made, variables, write(self.folder / "bundle", bundle))

    def library(self, name, sections):
        """One that links this runtime."""
        path = self.folder / f"lib{name}.so"
        return library(path, sections, needs=[self.hip], rpath=self.hip.parent)


def compiled_bundle(prefix, target, version):
    """A kernel from AMD's own compiler, in a bundle as clang lays it out."""
    rtc, program, size = (
        ctypes.CDLL(prefix / "lib/libhiprtc.so"),
        ctypes.c_void_p(),
        ctypes.c_size_t(),
    )
    source = b'extern "C" __global__ void put(int* out) { *out = 42; }'
    rtc.hiprtcCreateProgram(ctypes.byref(program), source, b"put.hip", 0, None, None)
    flags = [f"--offload-arch={target}", f"-mcode-object-version={version}", "-nogpulib"]
    options = (ctypes.c_char_p * len(flags))(*map(str.encode, flags))
    assert rtc.hiprtcCompileProgram(program, len(flags), options) == 0
    rtc.hiprtcGetCodeSize(program, ctypes.byref(size))
    code = ctypes.create_string_buffer(size.value)
    rtc.hiprtcGetCode(program, code)
    entries = {"host-x86_64-unknown-linux--": 0, f"hipv4-amdgcn-amd-amdhsa--{target}": size.value}
    table = b"".join(
        struct.pack("<QQQ", 4096, n, len(name)) + name.encode() for name, n in entries.items()
    )
    return (b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", 2) + table).ljust(
        4096, b"\0"
    ) + code.raw
