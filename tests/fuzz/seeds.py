"""Writes small valid inputs for each parser: python -m fuzz.seeds FOLDER."""

import io
import json
import struct
import sys
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path
from unittest import mock

from support.compose import PROJECTS
from support.gpuwhy import ROOT, run
from support.images import configuration, layer, member, zipped
from support.intel import (
    A770,
    SPIRV,
    IntelMachine,
    archive,
    compute_driver,
    sycl_library,
    zstd_stored,
)
from support.machines import MI300X, RAPHAEL, RTX_4090, RX_6700, Machine
from support.models import gguf_header, plain_model
from support.pe import image
from support.projects import pyproject
from support.software import bundle, fatbin, library, metadata_files, msgpack, write

MODEL_FAMILIES = ["llama", "gemma3", "deepseek2", "qwen35", "jamba"]
LAUNCHES = [
    "target\na-b@c.service\fetc/systemd/system/a-b@.service\n[Service]\n"
    "User=u\nDeviceAllow=char-drm rw\n"
    'Environment="A=%i\\x41" \\\n B=c\nEnvironmentFile=-/e\nExecStart=-/s $A ${B}\fe\nC="d"\n'
    '\fs\n#!/env sh\ncd /; . v/bin/activate\nexport D=$A\nE=f p "$@"\f'
    "env\n\fbin/sh\n\fv/pyvenv.cfg\n",
    'target\n/kernel.json\fkernel.json\n{"argv":["/sh","-c","a"],"env":{"A":"${B}"}}\fsh\n',
    "target\npid:2\fproc/2/status\nUid: 1 1\nGroups: 2\fproc/2/stat\n2 (a) S 1\fproc/2/cmdline\n/a"
    "\fproc/2/environ\nA=b\fproc/2/cwd -> /\fproc/2/exe -> /a\fproc/2/maps\n0 /libcuda.so.1\fa\n",
]
FOLDERS = [
    'a/.internal/backend-preferences-v1.json\n[{"model_format":"gguf","name":"llama.cpp-nvidia",'
    '"version":"1"}]\fa/extensions/backends/llama.cpp-nvidia-1/libggml-cuda.so\n',
    "a/koboldcpp_cublas.so\n",
    'a/main.py\n\fa/comfyui_version.py\n__version__ = "0.3"\fa/comfy/quant_ops.py\ncu130\f'
    "a/.venv/pyvenv.cfg\nuv = 0.9\fa/.venv/bin/activate\nexport LD_LIBRARY_PATH=/b:$A\f"
    'a/uv.lock\n\fa/pyproject.toml\n[project]\n[[tool.uv.index]]\nname = "b"\n',
    "a/conda-meta/history\n# cmd: mamba install\fa/lib/python3.12/site-packages/b.pth\n\f"
    "a/etc/conda/activate.d/b.sh\nif c; then\nfi\nunset CUDA_VISIBLE_DEVICES\n",
    "variables\nWINEPREFIX=/w\nWINEPATH=C:\\b\fw/dosdevices/c: -> /\fWindows/System32/b.dll\n\f"
    "a/pyvenv.cfg\nhome = C:\\p\fa/Scripts/python.exe\n\fa/Lib/site-packages/zz-gpuwhy.pth\n"
    '[sitedir] ["C:/b", "c"]))\fa/Lib/site-packages/torch/version.py\ncuda = \'12.8\'\n',
    'a/config.json\n{"model_type":"llama"}\fa/model.safetensors.index.json\n{"weight_map":'
    '{"t":"b.safetensors"}}\fa/b.safetensors\n\x1c\0\0\0\0\0\0\0{"t":{"data_offsets":[0,1]}}w',
    's/manifests/registry.ollama.ai/library/m/latest\n{"layers":[{"mediaType":".model","digest":'
    '"a:b"},{"mediaType":".params","digest":"c"}]}\fs/blobs/c\n{"num_ctx":8}\fs/blobs/a-b\n'
    + gguf_header({"general.architecture": "llama"}, {})[0].decode(),
    ".singularity.d/env/90-environment.sh\nexport PATH=/v/bin:$PATH\fv/pyvenv.cfg\n",
]
SMALL_ELF = ["-nostdlib", "-s", "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16"]
SOURCE = """
int puts(const char*); int own(void) { return puts("libcublas.so.12"); }
const char* table[] = {"CUDAExecutionProvider", 0, "CPUExecutionProvider", 0};
"""
CONFIG = (
    "PyTorch built with:\n - GCC 9.3\n - C++ Version: 201703\n - CUDA Runtime 12.4\n"
    " - NVCC architecture flags: -gencode;arch=compute_80,code=sm_80\n"
    " - Build settings: CXX_FLAGS= -O2 -Wall, TORCH_VERSION=2.5.1, USE_CUDA=ON, \n"
)
REQUIREMENT = "cuda>=12.8 brand=tesla,driver>=535,driver<536"


def elf_files(scratch):
    for index, (code, style) in enumerate([(fatbin(80), "gnu"), (bundle("gfx90a"), "sysv")]):
        script = write(scratch / "versions", "V1 { global: *; };")
        flags = [*SMALL_ELF, f"-Wl,--hash-style={style},--version-script={script}", "-lc"]
        yield library(scratch / f"lib{index}.so", code, source=SOURCE, needs=flags).read_bytes()
    images = SPIRV, archive("64.12.55.8", "generic_ir"), zstd_stored(archive("64.bmg"))
    yield sycl_library(scratch / "libsycl.so", *images, needs=SMALL_ELF).read_bytes()
    yield compute_driver(scratch / "libigdrcl.so", [], options=SMALL_ELF).read_bytes()


def dlls():
    # With sections at whole pages they would be longer than the fuzzer's longest input.
    with mock.patch("support.pe.PAGE", 0x200):
        return [
            image(sections=fatbin(80), imports={"b.dll": ["g", 7]}, version="1.2.3.4"),
            image(sections=bundle("gfx1100"), delayed=["c.dll"], strings=["CPUExecutionProvider"]),
        ]


def sif():
    header = struct.pack("<32x9s47xQQ", b"SIF_MAGIC", 1, 104)
    return header + struct.pack("<I13xQQ168xII376x", 0x4004, 689, 4, 1, 2) + b"hsqs"


def gpu_code():
    (plain,) = bundle("gfx90a:xnack-", "gfx11-generic", "amdgcnspirv").values()
    packed = zlib.compress(plain)
    index = msgpack({"toc": {"torch_hip#0": {"gfx1100": {"original_size": 9}}}})
    entry = struct.Struct("<HHIQIIHHIQQQQ")
    cubin = b"\x7fELF\2\1\1" + bytes(57)
    lz4 = bytes([0xF0, len(cubin) - 15]) + cubin
    zstd = (
        b"\x28\xb5\x2f\xfd\x20"
        + bytes([len(cubin)])
        + (len(cubin) << 3 | 1).to_bytes(3, "little")
        + cubin
    )
    for kind, flags, data in [
        (2, 0x11, cubin),
        (2, 0x2011, lz4),
        (2, 0x8011, zstd),
        (1, 0x11, b".version 8.7\n.target sm_90a\n.entry k"),
    ]:
        body = (
            entry.pack(kind, 0x101, 64, len(data), len(data), 0, 7, 8, 90, 0, flags, 0, 64) + data
        )
        yield struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body
    yield from [*fatbin(75, 80).values(), plain + bytes(8) + plain]
    yield b"CCOB" + struct.pack("<HHIQ", 1, 0, len(plain), 0) + packed
    yield b"CCOB" + struct.pack("<HHIIQ", 2, 0, 24 + len(packed), len(plain), 0) + packed
    yield b"CCOB" + struct.pack("<HHQQQ", 3, 0, 32 + len(packed), len(plain), 0) + packed
    yield b"KPAK" + struct.pack("<IQ", 1, 16) + index
    yield msgpack({"kernel_name": "torch_hip", "kpack_search_paths": ["../@GFXARCH@.kpack"]})


def archives():
    links = [
        member("a/" + "é" * 60, b"text"),
        member("a/.wh..wh..opq"),
        member("b", kind=tarfile.SYMTYPE, link="../a"),
        member("b/c", kind=tarfile.LNKTYPE, link="a/" + "é" * 60),
    ]
    saved = layer(
        member("manifest.json", b'[{"Config": "c", "Layers": ["l"], "RepoTags": ["a:1"]}]'),
        member("c", b"{}"),
        member("l", zipped(layer(member("x", b"y")))),
    )
    yield layer(*links).rstrip(b"\0") + bytes(512)
    yield zipped(layer(*links, tar_format=tarfile.GNU_FORMAT))
    yield saved.rstrip(b"\0") + bytes(8)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in metadata_files("a", "1", {}).items():
            with wheel.open(name, "w", force_zip64=True) as file:
                file.write(content)
    yield data.getvalue()


def flattened(root, variables):
    files = [f"variables\n{variables}".encode()]
    for path in sorted(root.rglob("*")):
        name = str(path.relative_to(root))
        if path.is_symlink():
            files.append(f"{name} -> {path.readlink()}".encode())
        elif path.is_file():
            files.append(name.encode() + b"\n" + path.read_bytes())
    return b"\f".join(files)


def environment(root):
    site = root / "v/lib/python3.11/site-packages"
    write(root / "v/pyvenv.cfg", "home = /usr/bin\nversion = 3.11.0\n")
    files = {
        "torch/__init__.py": b'{"cublas": "libcublas.so.*[0-9]"} global_deps',
        "torch/version.py": b"__version__ = '2.10.0+cu128'\ncuda = '12.8'\n",
        "torch/include/ATen/Config.h": b"#define AT_BUILD_WITH_LAPACK() 0\n",
        "onnxruntime/__init__.py": b"__version__ = '1.22.0'",
        "more.pth": b"../extra\n",
    }
    for name, data in {**files, **metadata_files("torch", "2.10.0", files, ["triton==3"])}.items():
        write(site / name, data)
    return root


def small():
    strings = b"libc.so\0/lib/libc.so\0"
    yield (
        b"glibc-ld.so.cache1.1"
        + struct.pack("<IIB3xI12xiIIIQ", 1, len(strings), 2, 0, 0x303, 72, 80, 0, 0)
        + strings
    )
    yield from map(
        str.encode,
        [
            "Name: a\nVersion: 1\nRequires-Dist: b[c]>=1; sys_platform == 'linux'\n",
            '"a/lib.so",sha256=x,12\n',
            "a: str = 'b' # c\n_load('d', ['libe.so.1'])",
            '#define A() 1\n#define CAFFE2_BUILD_STRINGS { {"K", "v"}, }',
            "2.5.1rc1+cu1 >=2.4,!=2.5.*,~=2.1",
            "python_version < '3.12' and os_name == 'posix' or extra == 'x'",
            "gfx90a:sramecc+:xnack-",
            "sm_90a",
            "?Radeon RX6800XT",
            "gpu[001-004,7],r[1-2]n[3-4]",
            REQUIREMENT,
        ],
    )
    for table in sorted(ROOT.glob("data/*.tsv")):
        rows = [row for row in table.read_text().splitlines() if not row.startswith("#")]
        if table.name in ("releases.tsv", "amd-targets.tsv", "known-bad.tsv", "cuda-toolkits.tsv"):
            yield "\n".join([table.name, *rows[:2]]).encode()


def pastes():
    yield from map(
        str.encode,
        [
            CONFIG + "# Other\n" + repr(CONFIG.replace("9.3", "11")),
            "PyTorch version: 2.4.0+cu121\nIs CUDA available: False\n"
            "GPU 0: NVIDIA GeForce RTX 5090\n"
            "Nvidia driver version: 470.82\n[pip3] torchvision==0.19.0\n",
            "| NVIDIA-SMI 550.54 Driver Version: 550.54 CUDA Version: 12.4 |\n"
            "|   0  Tesla T4   Off | 00000000:00:04.0 Off | 0 |\n"
            "> [rank0]: \x1b[31mRuntimeError: CUDA error: no kernel image is available for "
            "execution on the device\r\n",
            "Agent 2\n  Name: gfx1031\n  Marketing Name: AMD Radeon RX 6700 XT\n"
            "HSA_OVERRIDE_GFX_VERSION=11.0.0\n"
            "HIP error: invalid device function\n"
            "03:00.0 VGA compatible controller [0300]: AMD [1002:73df]\n",
            "ImportError: /a/site-packages/b/_C.so: undefined symbol: _ZN3c104impl3oldEv\n"
            "libcudnn.so.8: cannot open shared object file: No such file or directory\n",
            '<gpu id="0:1:0.0"><product_name>Tesla T4</product_name></gpu>\n'
            "name, driver_version\nTesla T4, 535.1\n",
        ],
    )
    yield "CUDA out of memory.\r\n".encode("utf-16")


def projects():
    for files, *_ in list(PROJECTS.values())[::3]:
        ordered = sorted(files.items(), key=lambda entry: entry[0] != "compose.yaml")
        yield "\f".join(f"{name}\n{text}" for name, text in ordered)
    own = pyproject("torch>=2", more='[tool.uv.sources]\ntorch = [{index = "a", extra = "b"}]\n')
    package = '[[package]]\nname = "torch"\nversion = "2.10.0"\n'
    yield from [
        "requirements.txt\n-i a/cu126\n-r b\ntorch[c]~=2.1; os_name == 'posix'\fb\nvllm\n-e .",
        f"pyproject.toml\n{own}[tool.poetry.dependencies]\njax = '^0.4'",
        f'uv.lock\nversion = 1\n{package}[[package]]\nname = "a"\nsource = {{virtual = "."}}\n'
        f'dependencies = [{{name = "torch", extra = ["b"]}}]\fpyproject.toml\n{own}',
        f'poetry.lock\n{package}optional = true\n[metadata]\ncontent-hash = "0"',
        f'pylock.toml\nlock-version = "1.0"\n{package.replace("package", "packages")}',
        "environment.yml\ndependencies:\n- pytorch=2.4=*cuda*\n- pip: [onnxruntime-gpu]",
        "Dockerfile\nARG A=b\nFROM nvidia/cuda:12.8 AS c\nRUN pip install 'torch' -i ${A:-d} \\\n"
        " && uv sync\nFROM c\nCOPY --from=c /e /f\nRUN <<G\nconda install pytorch\nG",
    ]


def all_seeds(scratch):
    machines = [
        Machine(scratch / "nvidia").nvidia(RTX_4090).secure_boot(),
        Machine(scratch / "amd").amd(RX_6700, RAPHAEL),
        Machine(scratch / "split").amd(MI300X, partitions=2),
        IntelMachine(scratch / "intel")
        .intel(A770)
        .write("etc/OpenCL/vendors/intel.icd", "/b.so")
        .write("usr/share/vulkan/icd.d/a.json", '{"ICD":{"library_path":"../b.so"}}'),
    ]
    masks = (
        "CUDA_VISIBLE_DEVICES=GPU-ab,0\nROCR_VISIBLE_DEVICES=1,0\nHSA_OVERRIDE_GFX_VERSION=10.3.0"
    )
    snapshots = [run("host", machine.root, "--json").stdout.strip() for machine in machines[:2]]
    manifest = run(
        "inspect", environment(scratch / "image") / "v", "torch==2.10.0", "--json"
    ).stdout
    node = '{"schema":1,"kind":"host","name":"n1","gpus":[]}'
    descriptor = {"digest": "sha256:0", "size": 1, "platform": {"os": "linux"}}
    return {
        "elf": elf_files(scratch),
        "pe": dlls(),
        "gpu-code": gpu_code(),
        "archive": archives(),
        "root": [
            *(flattened(machine.root, masks) for machine in machines),
            flattened(scratch / "image", f"VIRTUAL_ENV=/v\nNVIDIA_REQUIRE_CUDA={REQUIREMENT}"),
            *map(str.encode, LAUNCHES + FOLDERS),
        ],
        "small": small(),
        "project": [*map(str.encode, projects()), sif()],
        "model": [
            *(gguf_header(*plain_model(1, name, 2))[0] for name in MODEL_FAMILIES),
            b'{"model_type":"llama","num_hidden_layers":2,"num_attention_heads":4,"head_dim":8,'
            b'"architectures":["AForCausalLM"],"sliding_window":9,"layer_types":["full_attention","sliding_attention"]}',
        ],
        "documents": map(
            str.encode,
            [
                *snapshots,
                json.dumps(json.loads(manifest), separators=(",", ":")),
                json.dumps(
                    {"manifests": [descriptor], "config": descriptor, "layers": [descriptor]}
                ),
                json.dumps(configuration(["A=b"], Cmd=["c"])),
            ],
        ),
        "fleet": map(
            str.encode,
            [
                f" 0: {node[:20]}\n 1: {node}\n 0: {node[20:]}\n"
                "srun: error: n3: task 2: Exited with exit code 1\n",
                f"n1: {node}\nn2: bash: gpuwhy: command not found\n"
                "pdsh@a: n2: ssh exited with exit code 127\n",
                f"---------------\nn[1-2] (2)\n---------------\n{node}\n",
            ],
        ),
        "paste": pastes(),
        "typed": map(
            str.encode,
            [
                "rtorch[a]==2.10.0+cu128 # b\n-r c\n"
                "jax[cuda12]>=0.4; os_name == 'posix' \\\n --hash=d",
                "s(a) b@c:~$ /home/d/e 'https://f:g@h/t/i?j' GPU-1b2c C:\\Users\\k l\\m <script>",
                "_ZN3c104impl1fIJiS0_EEEvDpRKT_@V1",
                "g2x ASUS RTX 4060 Ti 16GB,gfx90a",
                'vexport A="${B:-c}:$A" D=e\nunset D\nf "$A" > g',
                "a8.6;9.0+PTX 75-real,gfx90a,T4",
                "n00000000:3B:00.0, Tesla T4, GPU-1b, 535.1, 15360, 7.5\n",
            ],
        ),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for parser, seeds in all_seeds(Path(scratch)).items():
            for number, seed in enumerate(seeds):
                write(Path(sys.argv[1], parser, f"seed-{number}"), seed)
