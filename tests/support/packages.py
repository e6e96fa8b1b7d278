"""Real packages, downloaded once into the user's cache folder."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.gpuwhy import clean_environment
from support.images import system_root
from support.software import PYTHON
from support.survey_installs import INSTALLS

CACHE = Path(
    os.environ.get("GPUWHY_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpuwhy"
)
UV = Path(sys.executable).with_name("uv")
INSTALLER_VARIABLES = {
    **{
        name: value
        for name, value in os.environ.items()
        if name.startswith(("UV_", "PIP_", "SSL_", "HF_", "REQUESTS_"))
        or name.lower().endswith("_proxy")
    },
    "HOME": str(Path.home()),
    "PATH": f"{UV.parent}:/usr/bin:/bin",
    "UV_CACHE_DIR": str(CACHE / "uv"),
    "PIP_CACHE_DIR": str(CACHE / "pip"),
}

# The Python that each needs at least, and its requirements.
FROM_PYPI = {
    "torch-newest": ((3, 11), "torch"),
    "torch-2.5": ((3, 9), "torch==2.5.1 numpy setuptools"),
    "ort-gpu": ((3, 11), "onnxruntime-gpu[cuda,cudnn]==1.32.0"),
    "ort-migraphx": ((3, 10), "onnxruntime-migraphx==1.27.1"),
    "ort-rocm": ((3, 10), "onnxruntime-rocm==1.22.2.post3 numpy"),
    "jax": ((3, 12), "jax[cuda13]==0.12.1"),
    "jax-rocm": ((3, 12), "jax==0.12.0 jax-rocm7-pjrt==0.12.0 jax-rocm7-plugin==0.12.0"),
    "whisper": ((3, 10), "faster-whisper==1.2.1 ctranslate2==4.9.4 nvidia-cublas-cu12"),
    "cupy": ((3, 10), "cupy-cuda13x[ctk]==14.2.0"),
    "cupy-rocm": ((3, 10), "cupy-rocm-7-0==14.2.0"),
    "tensorflow": ((3, 10), "tensorflow[and-cuda]==2.22.0"),
    "alibuild": ((3, 9), "alibuild"),
    "gguf": ((3, 10), "gguf"),
    "openvino": ((3, 11), "openvino==2026.5.1"),
    "ort-openvino": ((3, 11), "onnxruntime-openvino==1.24.1"),
    "poetry": ((3, 10), "poetry>=2.1 pip>=25.1"),
    "ort-by-pip": ((3, 11), "onnxruntime-gpu[cuda,cudnn]==1.26.0"),
}
FROM_CONDA = {
    "conda-torch": "pytorch=2.10.0=cuda129*",
    "conda-llama": "llama.cpp=7880=cuda129* python=3.12",
    "llama-vulkan": "llama.cpp=9222=cpu* mesa-lavapipe vulkan-tools",
    "whisper-cpp": "whisper.cpp=1.8.3",
    "ollama-0.9-cpu": "ollama=0.9.0=cpu*",
    "ollama-0.9-cuda": "ollama=0.9.6=cuda*",
    "ollama-0.12-cuda": "ollama=0.12.3=cuda_13*",
    "ollama-0.17-cuda": "ollama=0.17.0=cuda_13*",
    "ollama-0.24-cpu": "ollama=0.24.0=cpu*",
    "cuobjdump": "cuda-cuobjdump>=13",  # 12 drops the suffix of sm_90a in what 13 compiled
    "powershell": "powershell",
    "intel-loaders": "level-zero=1.33.1 ocl-icd ocl-icd-system",
    "docker-compose": "docker-compose",
    "apptainer": "apptainer",
    "cuda-stubs": "cuda-driver-dev cuda-nvml-dev",
    "cuobjdump-12": "cuda-cuobjdump=12.1",
    "python-3.11": "python=3.11",
    "python-3.12": "python=3.12",
    "hip-6.3": "hip-runtime-amd=6.3.3",
    "hip-6.0": "hip-runtime-amd=6.0.2",
    "cuda-compat": "cuda-compat-impl=595.45.04",
    "nvjitlink": "libnvjitlink=13.0 cuda-nvcc-tools=13.0",
    "conda-nvcc": "cuda-nvcc cuda-cudart-dev cuda-version=12.9",
}
WHEELS = {
    "torch-wheel": "torch==2.10.0",
    "torchvision-wheel": "torchvision==0.25.0",
    "xpu-kernels-wheel": "vllm-xpu-kernels==0.1.16.2",
    "mkl-dft-wheel": "onemkl-sycl-dft==2026.2.0",
}
FROM_DEBIAN = {
    "rocsparse": "librocsparse0",
    "intel-runtime": "intel-opencl-icd libigc1 libigdfcl1 libigdgmm12 libopencl-clang14 "
    "libllvmspirvlib14 libllvm14 libclang-cpp14 ocl-icd-libopencl1 libze1 clinfo",
    "debian-hip": "hipcc libamdhip64-dev libamdhip64-5 rocm-device-libs clang-15",
}


FROM_CONDA |= {name: i.requirements for name, i in INSTALLS.items() if i.source == "conda"}
FROM_DEBIAN |= {name: i.requirements for name, i in INSTALLS.items() if i.source == "debian"}


def install(*command):
    subprocess.run(list(map(str, command)), env=INSTALLER_VARIABLES, check=True)


def make_venv(path, requirements, python=sys.executable):
    install(UV, "venv", "-q", "--clear", "-p", python, path)
    resolved, _, forced = requirements.partition(" + ")
    install(UV, "pip", "install", "-q", "-p", path, *resolved.split())
    if forced:
        install(UV, "pip", "install", "-q", "-p", path, "--no-deps", *forced.split())
    return path


def make_conda(path, packages):
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not conda:
        pytest.skip("needs micromamba, mamba or conda")
    variables = {"MAMBA_ROOT_PREFIX": str(CACHE / "mamba"), "CONDA_OVERRIDE_CUDA": "13.2"}
    command = [conda, "create", "-q", "-y", "-p", path, "--override-channels", "-c", "conda-forge"]
    subprocess.run([*command, *packages.split()], env=variables | os.environ, check=True)


def make_image(layout, prefix):
    """An OCI layout, tagged "app", of an environment and the system libraries that it needs."""
    if not shutil.which("umoci"):
        pytest.skip("needs umoci")
    image = ["--image", f"{layout}:app"]
    install("umoci", "init", "--layout", layout)
    install("umoci", "new", *image)
    with tempfile.TemporaryDirectory() as scratch:
        root = system_root(Path(scratch), *site(prefix).rglob("lib*.so*"))
        install("umoci", "insert", "--rootless", *image, root, "/")
    install("umoci", "insert", "--rootless", *image, prefix, prefix)
    install("umoci", "config", *image, "--config.env", f"PATH={prefix}/bin")


def fetch(name, path):
    if name in FROM_CONDA:
        make_conda(path, FROM_CONDA[name])
    elif name in FROM_DEBIAN:
        path.mkdir(parents=True)
        command = ["apt-get", "-qq", "download", *FROM_DEBIAN[name].split()]
        if not shutil.which("apt-get") or subprocess.run(command, cwd=path).returncode:
            pytest.skip(f"needs Debian 12's {FROM_DEBIAN[name]}")
        for package in path.glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, path], check=True)
    elif name in WHEELS:
        install(
            sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", path, WHEELS[name]
        )
    elif name in INSTALLS:
        wanted = INSTALLS[name]
        own = wanted.python == PYTHON
        python = sys.executable if own else real(f"python-{wanted.python}") / "bin/python"
        make_venv(path, wanted.requirements, python)
        if wanted.without:
            install(UV, "pip", "uninstall", "-q", "-p", path, wanted.without)
    elif name == "torch-image":
        make_image(path, real("torch-2.10"))
    elif name == "llama-source":
        only_source = ["--no-deps", "--no-binary", "llama-cpp-python", "llama-cpp-python==0.3.16"]
        install(sys.executable, "-m", "pip", "download", "-q", "-d", path, *only_source)
        subprocess.run(["tar", "-xf", *path.glob("*.tar.gz")], cwd=path, check=True)
    else:
        oldest, requirements = FROM_PYPI[name]
        python = (
            sys.executable
            if oldest <= sys.version_info[:2] <= (3, 12)
            else real("python-3.12") / "bin/python"
        )
        if name.endswith("-by-pip"):
            install(python, "-m", "venv", path)
            install(path / "bin/pip", "install", "-q", *requirements.split())
        else:
            make_venv(path, requirements, python)


def cached(name, make):
    if os.uname().machine != "x86_64":
        pytest.skip("these builds are for x86-64")
    path = CACHE / "real" / name
    if not (path / ".complete").exists():
        shutil.rmtree(path, ignore_errors=True)
        make(path)
        (path / ".complete").touch()
    return path


def real(name):
    return cached(name, lambda path: fetch(name, path))


def site(prefix):
    return next(
        path for path in prefix.glob("lib/python3.*/site-packages") if not path.parent.is_symlink()
    )


def python(prefix, code, env=None):
    return subprocess.run(
        [prefix / "bin/python", "-B", "-c", code],
        env=clean_environment(**(env or {})),
        capture_output=True,
        text=True,
        cwd="/",
    )
