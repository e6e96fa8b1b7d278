"""The cases, and the patterns that judge every tool's output alike."""

from __future__ import annotations

from typing import NamedTuple

from peers_machines import A100, ARC_A770, GTX_1080, H100, RTX_4090, RTX_5090, RX_7900, Gpu

TORCH = "torch==2.10.0 numpy pillow"
OLD_TORCH = "torch==2.5.1 numpy"
# env-doctor knows a model by its name. gpuwhy reads its headers, so it gets files of that shape.
LLAMA_3_70B = {
    "shards": 30,
    "shard_mib": 4486,
    "num_hidden_layers": 80,
    "num_attention_heads": 64,
    "hidden_size": 8192,
    "max_position_embeddings": 8192,
}

# A line that objects, as opposed to one that only lists a fact.
COMPLAINT = r"^error\[|^warning\[|mismatch|conflict|but .* installed|won't fit|not fit"
# On a healthy machine: an objection to the GPU, the driver or the installed packages.
ALARM = r"^error\[|^warning\[|architecture mismatch|critical conflict|but .* installed|Traceback"


class Case(NamedTuple):
    """`cause` must all match one complaining line; `clues` must all match somewhere."""

    title: str
    gpu: Gpu
    cause: tuple[str, ...] = ()
    clues: tuple[str, ...] = ()
    requirements: str = TORCH
    damage: str = ""  # arguments of `uv pip`; {other} is a folder outside the environment
    variables: tuple[tuple[str, str], ...] = ()
    fails: str = ""  # Python that must fail, to prove the damage
    torch_would_warn: bool = False  # with a real driver, torch itself names the cause
    model: str = ""


CASES = [
    Case("Healthy: H100, driver 570", H100),
    Case("Healthy: RTX 4090, driver 550", RTX_4090),
    Case(
        "CUDA build on an RX 7900 XTX",
        RX_7900,
        cause=("CUDA|NVIDIA", "AMD|ROCm|Radeon"),
        clues=(r"rocm\d", r"\+cu128"),
    ),
    Case(
        "GPU too old: GTX 1080",
        GTX_1080,
        cause=(r"sm_61|6\.1|GTX 1080|no code",),
        clues=("GTX 1080", r"\+cu128"),
        torch_would_warn=True,
    ),
    Case(
        "GPU too new: RTX 5090, torch 2.5.1",
        RTX_5090,
        cause=(r"sm_120|12\.0|RTX 5090|no code",),
        clues=("RTX 5090", r"\+cu124"),
        requirements=OLD_TORCH,
        torch_would_warn=True,
    ),
    Case(
        "Driver too old: 470",
        A100,
        cause=("driver", r"470|11\.4|525|too old"),
        clues=(r"470\.256", r"\+cu128"),
        torch_would_warn=True,
    ),
    Case(
        "torchvision of another release",
        H100,
        cause=("torchvision", r"2\.5\.1|2\.10\.0"),
        clues=(r"torchvision\W+0\.20\.1", r"2\.10\.0"),
        damage="install --no-deps torchvision==0.20.1",
        fails="import torchvision",
    ),
    Case(
        "A library's wheel removed",
        H100,
        cause=("cusparselt",),
        clues=(r"libcusparseLt\.so",),
        damage="uninstall nvidia-cusparselt-cu12",
        fails="import torch",
    ),
    Case(
        "Old nvJitLink on `LD_LIBRARY_PATH`, torch 2.5.1",
        H100,
        cause=("nvJitLink", "LD_LIBRARY_PATH|shadow|/other/"),
        clues=("nvJitLink",),
        requirements=OLD_TORCH,
        damage="install --no-deps --target {other} nvidia-nvjitlink-cu12==12.1.105",
        variables=(("LD_LIBRARY_PATH", "{other}/nvidia/nvjitlink/lib"),),
        fails="import torch",
    ),
    Case(
        "onnxruntime over onnxruntime-gpu",
        H100,
        cause=("onnxruntime-gpu", "onnxruntime(?!-)"),
        clues=("onnxruntime-gpu", "onnxruntime=="),
        requirements=f"{TORCH} onnxruntime-gpu==1.22.0",
        damage="install --no-deps onnxruntime==1.22.0",
        fails="import onnxruntime as o; o.get_available_providers().index('CUDAExecutionProvider')",
    ),
    Case(
        "GPU hidden by `CUDA_VISIBLE_DEVICES`",
        H100,
        cause=("CUDA_VISIBLE_DEVICES",),
        clues=("CUDA_VISIBLE_DEVICES",),
        variables=(("CUDA_VISIBLE_DEVICES", ""),),
    ),
    Case(
        "Llama 3 70B does not fit an RTX 4090",
        RTX_4090,
        cause=("fit|memory",),
        clues=("llama",),
        model="llama-3-70b",
    ),
]

# The builds of torch that hold code for the GPU. CUDA 12.8 builds added Blackwell; from torch 2.8
# they lack Pascal, as all CUDA 13 builds do.
INSTALLS = [
    ("GTX 1080, driver 580", GTX_1080, r"cu118|cu12[1-6]"),
    ("RTX 5090, driver 580", RTX_5090, r"cu12[89]|cu13\d"),
    ("RX 7900 XTX", RX_7900, r"rocm[6-9].*"),
    ("Intel Arc A770", ARC_A770, "xpu"),
]
