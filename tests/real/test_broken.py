"""Environments broken on purpose. Each really fails, gets its code first, and its fix mends it."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from support.gpuwhy import after_shell, check, codes, run
from support.packages import (
    CACHE,
    INSTALLER_VARIABLES,
    UV,
    install,
    make_venv,
    python,
    real,
    site,
)
from support.survey_installs import OPEN_CUDA_SESSION

TORCH = "torch==2.10.0 numpy pillow"
HAS_CUDA_PROVIDER = """
import onnxruntime
assert 'CUDAExecutionProvider' in onnxruntime.get_available_providers(), 'no CUDA provider'
"""
# With no driver, that error is the one that may remain.
INIT_CUDA = """
import torch
try: torch.cuda.init()
except RuntimeError as error: assert 'no NVIDIA driver' in str(error), error
"""


@pytest.fixture
def venv():
    """Beside uv's cache, so that installing makes hard links and copies nothing."""
    (CACHE / "scratch").mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=CACHE / "scratch"))
    yield folder / "venv"
    shutil.rmtree(folder)


def add(venv, requirement, *options):
    install(UV, "pip", "install", "-q", "--no-deps", "-p", venv, requirement, *options)


def folder_with(venv, requirement, library):
    add(venv, requirement, "--target", venv.parent / "other")
    return next((venv.parent / "other").rglob(library))


def expect(prefix, code, workload, failure, env=None):
    env = {**INSTALLER_VARIABLES, **(env or {})}
    broken = python(prefix, workload, env)
    assert broken.returncode != 0
    assert failure in broken.stderr or failure == f"signal {-broken.returncode}"
    first = check(prefix, "--gpu", "A100", "--driver", "580", env=env)["findings"][0]
    assert first["code"] in code.split()
    assert first["fix"]["commands"]

    env = after_shell(first["fix"]["commands"], env)
    mended = python(prefix, workload, env)
    assert mended.returncode == 0, mended.stderr
    report = check(prefix, "--gpu", "A100", "--driver", "580", env=env)
    assert report["verdict"] == "runs"
    assert set(codes(report)) <= {"import-order"}


def test_old_nvjitlink_on_the_search_path(venv):
    make_venv(venv, "torch==2.5.1")
    old = folder_with(venv, "nvidia-nvjitlink-cu12==12.1.105", "libnvJitLink.so.12")
    expect(
        venv,
        "library-shadowing",
        "import torch",
        "__nvJitLink",
        {"LD_LIBRARY_PATH": f"{old.parent}:/opt/unrelated"},
    )


def test_old_nccl_preloaded(venv):
    make_venv(venv, TORCH)
    old = folder_with(venv, "nvidia-nccl-cu12==2.21.5", "libnccl.so.2")
    expect(venv, "library-shadowing", "import torch", "undefined symbol: nccl", {"LD_PRELOAD": old})


def test_old_nvjitlink_wheel(venv):
    add(make_venv(venv, TORCH), "nvidia-nvjitlink-cu12==12.1.105")
    expect(venv, "symbol-missing", "import torch", "__nvJitLink")


@pytest.mark.pinned
def test_onnxruntime_over_onnxruntime_gpu(venv):
    add(make_venv(venv, "onnxruntime-gpu[cuda,cudnn]==1.22.0"), "onnxruntime==1.22.0")
    expect(venv, "conflicting-packages", HAS_CUDA_PROVIDER, "no CUDA provider")


def test_onnxruntime_removed_from_beside_onnxruntime_gpu(venv):
    add(make_venv(venv, "onnxruntime-gpu[cuda,cudnn]==1.22.0"), "onnxruntime==1.22.0")
    install(UV, "pip", "uninstall", "-q", "-p", venv, "onnxruntime")
    expect(venv, "library-missing", HAS_CUDA_PROVIDER, "AttributeError")


def test_onnxruntime_gpu_without_its_cuda_libraries(venv):
    make_venv(venv, "onnxruntime-gpu==1.26.0")
    expect(
        venv,
        "library-missing runtime-version-mismatch",
        OPEN_CUDA_SESSION,
        "cannot open shared object",
    )


@pytest.mark.pinned
def test_torchvision_from_another_release(venv):
    add(make_venv(venv, TORCH), "torchvision==0.20.1")
    expect(venv, "companion-mismatch", "import torchvision", "torchvision::nms does not exist")


def test_torchaudio_from_another_release(venv):
    add(make_venv(venv, TORCH), "torchaudio==2.5.1")
    expect(venv, "companion-mismatch", "import torchaudio", "undefined symbol")


def test_torchaudio_for_another_cuda_minor_version(venv):
    add(make_venv(venv, "torch==2.16.0"), "torchaudio==2.11.0")
    expect(venv, "companion-mismatch", "import torchaudio", "different CUDA versions")


def test_extension_built_for_another_torch(venv):
    add(make_venv(venv, TORCH), "xformers==0.0.28.post3")
    workload = """
import glob, torch, xformers.ops
for path in glob.glob(xformers.__path__[0] + "/_C.so"): torch.ops.load_library(path)
"""
    expect(venv, "extension-abi-mismatch", workload, "undefined symbol")


def test_cu12_nccl_over_cu13(venv):
    add(make_venv(venv, "torch==2.16.0"), "nvidia-nccl-cu12==2.21.5")
    expect(venv, "conflicting-packages", "import torch", "undefined symbol: nccl")


def test_a_wheel_of_torchs_removed(venv):
    install(UV, "pip", "uninstall", "-q", "-p", make_venv(venv, TORCH), "nvidia-cusparselt-cu12")
    expect(venv, "library-missing", "import torch", "libcusparseLt.so")


def test_cublas_installed_but_not_on_the_path():
    workload = "import ctranslate2, ctypes; ctypes.CDLL('libcublas.so.12')"
    expect(real("whisper"), "library-not-on-path", workload, "libcublas.so.12: cannot open")


def test_old_libstdcxx():
    old = Path("/usr/lib/x86_64-linux-gnu/libstdc++.so.6")
    if not old.exists() or b"CXXABI_1.3.15" in old.read_bytes():
        pytest.skip("the system's libstdc++ is not older than conda-forge's")
    expect(
        real("conda-torch"),
        "libstdcxx-too-old",
        "import torch",
        "CXXABI_1.3.15",
        {"LD_PRELOAD": old},
    )


def test_stub_libcuda(tmp_path):
    shutil.copy(next(real("cuda-stubs").glob("**/stubs/libcuda.so")), tmp_path / "libcuda.so.1")
    expect(
        real("torch-2.10"), "stub-libcuda", INIT_CUDA, "stub library", {"LD_LIBRARY_PATH": tmp_path}
    )


def test_wheel_for_another_python(venv):
    make_venv(venv, "onnxruntime-gpu[cuda,cudnn]==1.22.0")
    other = "3.12" if "3.11" in str(site(venv)) else "3.11"
    add(venv, "onnxruntime-gpu==1.22.0", "--reinstall", "--python-version", other)
    expect(venv, "platform-mismatch", "import onnxruntime", "onnxruntime_pybind11_state")


def test_truncated_library(venv):
    path = site(make_venv(venv, TORCH)) / "torch/lib/libtorch_python.so"
    start = path.read_bytes()[: 1 << 20]
    path.unlink()  # it is a hard link into uv's cache
    path.write_bytes(start)
    expect(venv, "unreadable-file", "import torch", "signal 7")


def test_apply_repairs_onnxruntime_over_onnxruntime_gpu(venv):
    add(make_venv(venv, "onnxruntime-gpu==1.22.0"), "onnxruntime==1.22.0")
    assert python(venv, HAS_CUDA_PROVIDER).returncode != 0
    done = run(
        "plan",
        "onnxruntime-gpu==1.22.0",
        "--env",
        venv,
        "--gpu",
        "A100",
        "--apply",
        "--yes",
        "--json",
        env=INSTALLER_VARIABLES,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["verdict"] == "runs"
    assert python(venv, HAS_CUDA_PROVIDER).returncode == 0


def test_apply_keeps_onnxruntime_gpu_when_faster_whisper_brings_the_cpu_build(venv):
    make_venv(venv, "onnxruntime-gpu[cuda,cudnn]==1.26.0")
    run(
        "plan",
        "faster-whisper",
        "--env",
        venv,
        "--gpu",
        "A100",
        "--apply",
        "--yes",
        env=INSTALLER_VARIABLES,
    )
    assert python(venv, "import faster_whisper" + HAS_CUDA_PROVIDER).returncode == 0
