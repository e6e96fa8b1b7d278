"""No false alarm, and the files predicted are the files that the process maps."""

import os
import re

import pytest
from support.gpuwhy import check, codes, document, run
from support.packages import python, real, site
from support.survey_installs import OPEN_CUDA_SESSION

pinned = pytest.mark.pinned
TORCH = [pytest.param("torch-2.10", marks=pinned), "torch-newest", "conda-torch", "torch-ext"]
IMPORTS = {
    "torch-2.10": "import torch, torchvision, torchaudio, triton",
    "torch-newest": "import torch, triton",
    "torch-2.5": "import torch, triton",
    "torch-ext": "import torch, triton, xformers.ops, bitsandbytes",
    "conda-torch": "import torch, triton",
    "ort-gpu": "import onnxruntime",
    "ort-by-pip": "import onnxruntime",
    "jax": "import jax; jax.devices()",
    "tensorflow": "import tensorflow",
    "cupy": "import cupy",
    "whisper": "import faster_whisper, onnxruntime",
    "conda-llama": "import ctypes, sys; ctypes.CDLL(sys.prefix + '/lib/libllama.so')",
}
GPU_LIBRARY = re.compile(
    r"/lib(torch|c10|cu(?!rl)|nv|nccl|onnxruntime|ctranslate2|tensorflow_|ggml|llama|magma)[^/]*\.so"
)


def variables_for(name):
    """CTranslate2's own instructions are to put cuBLAS on the search path."""
    return {"LD_LIBRARY_PATH": site(real(name)) / "nvidia/cublas/lib"} if name == "whisper" else {}


@pytest.mark.parametrize("name", IMPORTS)
def test_no_error_with_a_suitable_gpu(name):
    for gpu in ("A100", "4090", "H100"):
        report = check(real(name), "--gpu", gpu, "--driver", "595", env=variables_for(name))
        assert (report["verdict"], codes(report, "error")) == ("runs", [])
        assert set(codes(report)) <= {"import-order", "ptx-jit"}


@pytest.mark.parametrize("name", TORCH)
def test_healthy_torch_has_no_finding_on_any_recent_gpu(name):
    machines = [
        word for sm in (75, 80, 86, 89, 90, 100, 103, 120) for word in ("--gpu", f"sm_{sm}")
    ]
    report = check(real(name), "torch", *machines, "--driver", "580")
    assert (report["verdict"], report["findings"]) == ("runs", [])


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pinned] * (name == "torch-2.10")) for name in IMPORTS]
)
def test_predicted_files_are_the_mapped_files(name):
    variables = variables_for(name)
    loads = document("inspect", real(name), env=variables)["loads"]
    if (
        name == "conda-llama"
    ):  # it links the driver, so with none only the toolkit's stub lets it load
        variables = {"LD_PRELOAD": next(real("cuda-stubs").glob("**/stubs/libcuda.so"))}
    done = python(real(name), IMPORTS[name] + "\nprint(open('/proc/self/maps').read())", variables)
    assert done.returncode == 0, done.stderr
    mapped = set(re.findall(r" (/\S+)$", done.stdout, re.M))

    def winners(*needs):
        return {
            os.path.realpath(load["winner"])
            for load in loads
            if load["status"] == "loaded" and load["need"] in needs
        }

    assert len(winners("import")) > 5
    assert winners("import") <= mapped
    unpredicted = {path for path in mapped if GPU_LIBRARY.search(path)} - winners(
        "import", "gpu", "feature", "optional"
    )
    assert {
        path
        for path in unpredicted
        if "/stubs/" not in path and not os.path.basename(path).startswith("libcuda.so")
    } == set()


@pytest.mark.parametrize(
    "name", ["cupy-rocm", "jax-rocm", pytest.param("ort-migraphx", marks=pinned), "ort-rocm"]
)
def test_a_rocm_package_without_rocm_gets_one_finding_that_says_what_to_install(name):
    if any(toolkit["backend"] == "rocm" for toolkit in document("host")["toolkits"]):
        pytest.skip("ROCm is installed")
    (finding,) = check(real(name), "--gpu", "MI300X")["findings"]
    assert finding["code"] == "library-missing"
    assert finding["fix"]["text"].startswith("Install ROCm 7")


def test_onnxruntime_works_only_after_its_libraries_are_loaded():
    prefix = real("ort-by-pip")
    if python(prefix, OPEN_CUDA_SESSION).returncode == 0:
        pytest.skip("CUDA 12 is installed system-wide")
    (finding,) = check(prefix, "--gpu", "A100")["findings"]
    assert (
        finding["message"]
        == "onnxruntime-gpu finds its GPU libraries only after `onnxruntime.preload_dlls()`"
    )
    preload = "import onnxruntime; onnxruntime.preload_dlls()"
    assert python(prefix, preload + OPEN_CUDA_SESSION).returncode == 0


@pinned
def test_output_is_the_same_with_one_thread_or_many():
    outputs = {
        run("inspect", real("torch-2.10"), "--json", env={"GPUWHY_THREADS": n}).stdout
        for n in (1, 2, 16)
    }
    assert len(outputs) == 1
    assert "libtorch_cuda.so" in outputs.pop()
