"""Faults made in a real Windows CPython under Wine: what really happens, the verdict, and the fix.

Wine has no GPU driver, so a package works here if it gets as far as asking for one.
"""

import re
import shutil

import pytest
from support.gpuwhy import codes
from support.windows_installs import WindowsVenv, in_powershell

SESSION = """
import onnxruntime
from onnxruntime.datasets import get_example
onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=["CUDAExecutionProvider"])
"""
# What to run, and what shows that it worked.
# Release 1.22 asks as its DLL starts, which then ends in a C++ exception, 0xE06D7363.
ORT = (SESSION, r"CUDA failure \d+|Error 3765269347")
PRELOADED = (f"import onnxruntime; onnxruntime.preload_dlls(){SESSION}", ORT[1])
CTRANSLATE2 = (
    "import ctranslate2; print('devices', ctranslate2.get_cuda_device_count())",
    "devices 0",
)
CUBLAS = (
    "import ctranslate2, ctypes; print('loaded', ctypes.CDLL('cublas64_12.dll', winmode=0))",
    "loaded <",
)
CUPY = ("import cupy; print('NVRTC', cupy.cuda.nvrtc.getVersion())", r"NVRTC \(12")
TORCH = ("import torch; print('sum', torch.ones(2).sum())", "sum tensor")
WITH_CUBLAS = "ctranslate2==4.9.5 nvidia-cublas-cu12"


def as_it_is(venv):
    pass


def remove(name):
    return lambda venv: (venv.site / name).unlink()


def cut_short(name):
    def damage(venv):
        start = (venv.site / name).read_bytes()[:100_000]
        (venv.site / name).unlink()
        (venv.site / name).write_bytes(start)

    return damage


def overlay(requirement, *options):
    return lambda venv: venv.add(requirement, "--no-deps", "--reinstall", *options)


def for_python_3_11(venv):
    venv.add("ctranslate2==4.9.5", "--no-deps", "--reinstall", python="3.11")


def fault(name, requirements, probe, code, damage=as_it_is, *, gpu=True, marks=pytest.mark.large):
    return pytest.param(requirements, damage, probe, code, gpu, id=name, marks=marks)


FAULTS = [
    fault("ort-without-cuda-12", "onnxruntime-gpu==1.22.0", ORT, "library-missing"),
    fault("ort-without-cuda-13", "onnxruntime-gpu==1.32.0", ORT, "library-missing"),
    fault(
        "ort-with-the-wrong-cuda",
        "onnxruntime-gpu==1.32.0 nvidia-cublas-cu12",
        ORT,
        "runtime-version-mismatch",
    ),
    fault("ort-for-the-cpu", "onnxruntime==1.32.0", PRELOADED, "cpu-only-build"),
    fault(
        "ort-under-the-cpu-build",
        "onnxruntime-gpu[cuda,cudnn]==1.32.0",
        PRELOADED,
        "conflicting-packages",
        overlay("onnxruntime==1.32.0"),
    ),
    fault(
        "ort-provider-quarantined",
        "onnxruntime-gpu[cuda,cudnn]==1.32.0",
        PRELOADED,
        "library-missing",
        remove("onnxruntime/capi/onnxruntime_providers_cuda.dll"),
    ),
    fault("ctranslate2-without-cublas", "ctranslate2==4.9.5", CUBLAS, "library-missing"),
    fault("ctranslate2-cublas-off-path", WITH_CUBLAS, CUBLAS, "library-not-on-path"),
    fault(
        "ctranslate2-openmp-quarantined",
        "ctranslate2==4.9.5",
        CTRANSLATE2,
        "library-missing",
        remove("ctranslate2/libiomp5md.dll"),
        gpu=False,
        marks=(),
    ),
    fault(
        "ctranslate2-cut-short",
        "ctranslate2==4.9.5",
        CTRANSLATE2,
        "install-damaged",
        cut_short("ctranslate2/ctranslate2.dll"),
        gpu=False,
    ),
    fault(
        "ctranslate2-for-another-python",
        "ctranslate2==4.9.5",
        CTRANSLATE2,
        "platform-mismatch",
        for_python_3_11,
        gpu=False,
    ),
    fault("cupy-13-without-nvrtc", "cupy-cuda12x==13.6.0", CUPY, "library-missing"),
    fault(
        "cupy-13-nvrtc-off-path",
        "cupy-cuda12x==13.6.0 nvidia-cuda-nvrtc-cu12 nvidia-cublas-cu12",
        CUPY,
        "library-not-on-path",
    ),
    fault("cupy-14-without-nvrtc", "cupy-cuda12x==14.3.0", CUPY, "library-missing"),
    fault(
        "torch-dll-quarantined",
        "torch==2.4.1",
        TORCH,
        "library-missing",
        remove("torch/lib/fbgemm.dll"),
        gpu=False,
    ),
]


def works(venv, probe):
    code, sign = probe
    done = venv.python(code)
    return bool(re.search(sign, (done.stdout + done.stderr).replace("\0", "")))


@pytest.mark.parametrize(("requirements", "damage", "probe", "code", "gpu"), FAULTS)
def test_the_verdict_is_what_happens_and_the_fix_cures_it(
    requirements, damage, probe, code, gpu, tmp_path
):
    venv = WindowsVenv(tmp_path / "my venv", requirements)
    damage(venv)
    assert not works(venv, probe)
    report = venv.check(gpu)
    assert (report["verdict"], codes(report)[0]) == ("fails", code)
    in_powershell(report["findings"][0]["fix"]["commands"])
    assert works(venv, probe)
    assert venv.check(gpu)["verdict"] == ("runs" if gpu else "no-gpu")
    shutil.rmtree(venv.path)
