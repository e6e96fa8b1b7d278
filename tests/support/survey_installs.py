"""The survey's real installs.

`probe` does all that a program would, short of launching a kernel; SM stands for the GPU's number.
`code` names the libraries whose kernels it computes with. For Debian, `probe` is the library to
judge. Requirements after a + are forced in afterwards, with no regard to the others.
"""

from collections import namedtuple

Install = namedtuple(
    "Install", "source requirements probe code without true_warnings", defaults=((), "", ())
)
CUDNN = ("libcudnn_ops.so.9", "libcudnn_cnn.so.9")
TORCH = ("libtorch_cuda.so",)
# A provider that fails to load is only logged. With no GPU, the driver's own error may remain.
OPEN_CUDA_SESSION = """
import os, tempfile, onnxruntime, onnxruntime.datasets
log, stderr = tempfile.TemporaryFile("w+"), os.dup(2)
os.dup2(log.fileno(), 2)
model = onnxruntime.datasets.get_example("mul_1.onnx")
onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider"])
os.dup2(stderr, 2)
log.seek(0)
text = log.read()
assert "Failed to load library" not in text, text
"""
ORT = "import onnxruntime; onnxruntime.preload_dlls()" + OPEN_CUDA_SESSION
ORT_CODE = ("libonnxruntime_providers_cuda.so", *CUDNN)
JAX = """
import jax, jax_plugins.xla_cuda12 as plugin
plugin._load_nvidia_libraries()
from jax_cuda12_plugin import _versions as v
assert v.cudnn_get_version() // 100 >= v.cudnn_build_version() // 100
"""
NUMBA = """
from numba import cuda, float32
def put(a): a[0] = 1
assert "sm_SM" in cuda.compile_ptx(put, (float32[:],), cc=divmod(SM, 10))[0] or SM > 90
"""
CUPY = """
import cupy
from cupy_backends.cuda.libs import nvrtc
assert min(nvrtc.getSupportedArchs()) <= SM
"""
CUPY_HEADERS = CUPY + "cupy._core.core.assemble_cupy_compiler_options(())"
CUB = ("cupy/cuda/cub.*.so",)
XGBOOST = ("import xgboost", ("libxgboost.so",))
LIGHTGBM = ("import lightgbm", ("lib_lightgbm.so",))
FAISS = ("import faiss", ("libfaiss*.so",))
BNB = "import bitsandbytes"


def pypi(requirements, probe, code=(), **more):
    return Install("pypi", requirements, probe, code, **more)


def conda(requirements, probe, code=(), **more):
    return Install("conda", requirements, probe, code, **more)


def debian(packages, judged, code):
    return Install("debian", packages, f"usr/lib/*/{judged}", (f"usr/lib/*/{code}",))


INSTALLS = {
    "torch-2.10": pypi(
        "torch==2.10.0 torchvision==0.25.0 torchaudio==2.10.0",
        "import torch, torchvision, torchaudio, triton",
        TORCH + CUDNN,
    ),
    "torch-ext": pypi(
        "torch==2.10.0 bitsandbytes==0.50.2 xformers==0.0.34",
        "import torch, xformers.ops, bitsandbytes",
        TORCH,
    ),
    "torch-2.1": pypi("torch==2.1.2 numpy==1.26.4", "import torch", TORCH),
    "bnb-0.41": pypi(
        "torch==2.1.2 bitsandbytes==0.41.3 numpy==1.26.4 scipy==1.11.4",
        BNB,
        (*TORCH, "libbitsandbytes_cuda121_nocublaslt.so"),
    ),
    "bnb-too-new": pypi(
        "torch==2.1.2 numpy==1.26.4 packaging==25.0 + bitsandbytes==0.50.2", BNB, TORCH
    ),
    "vllm": pypi(
        "vllm==0.36.0",
        "import torch, vllm, torchcodec, torch_c_dlpack_ext, flashinfer",
        (*TORCH, "_C_stable_libtorch.abi3.so"),
    ),
    "ort-1.23": pypi(
        "onnxruntime-gpu[cuda,cudnn]==1.23.2", ORT, ORT_CODE, true_warnings=["import-order"]
    ),
    "ort-pinned-cudnn": pypi(
        "onnxruntime-gpu[cuda,cudnn]==1.23.2 nvidia-cudnn-cu12==9.10.2.21",
        ORT,
        ORT_CODE,
        true_warnings=["import-order"],
    ),
    "ort-bare": pypi("onnxruntime-gpu==1.23.2", ORT, ORT_CODE[:1]),
    "ort-cpu": pypi("onnxruntime==1.23.2", "import onnxruntime", ("onnxruntime_pybind11*.so",)),
    "sherpa": pypi("sherpa-onnx==2.0.4", "import sherpa_onnx", ("libonnxruntime.so",)),
    "jax12": pypi("jax[cuda12]==0.12.1", JAX, ("xla_cuda_plugin.so", *CUDNN)),
    "jax-old-cudnn": pypi(
        "jax[cuda12]==0.12.1 + nvidia-cudnn-cu12==9.1.0.70", JAX, ("xla_cuda_plugin.so",)
    ),
    "jax-cpu": pypi("jax==0.12.1", "import jax", ("jaxlib/_jax.so",)),
    "cupy12-bare": pypi("cupy-cuda12x==14.3.0", CUPY, CUB),
    "cupy12": pypi("cupy-cuda12x[ctk]==14.3.0", CUPY_HEADERS, CUB),
    "cupy-13.6": pypi("cupy-cuda12x==13.6.0", CUPY, CUB),
    "xgboost": pypi("xgboost==3.5.0", *XGBOOST),
    "xgboost-cu12": pypi("xgboost-cu12==3.4.1", *XGBOOST),
    "xgboost-1.7": pypi("xgboost==1.7.6", *XGBOOST),
    "xgboost-cpu": pypi("xgboost-cpu==3.4.1", *XGBOOST),
    "lightgbm": pypi("lightgbm==4.7.0", *LIGHTGBM),
    "catboost": pypi("catboost==1.2.10", "import catboost", ("_catboost.so",)),
    "faiss-cpu": pypi("faiss-cpu==1.16.1", *FAISS),
    "faiss-gpu": pypi("faiss-gpu==1.15.1", *FAISS),
    "faiss-no-runtime": pypi("faiss-gpu==1.15.1", *FAISS, without="nvidia-cuda-runtime-cu12"),
    "faiss-cu12": pypi("faiss-gpu-cu12==1.14.1.post1", *FAISS),
    "numba-cuda": pypi("numba-cuda[cu12]==0.30.4", NUMBA),
    "numba-cuda-13": pypi("numba-cuda[cu13]==0.30.4", NUMBA),
    "taichi": pypi("taichi==1.7.4", "import taichi; assert taichi._lib.core.with_cuda"),
    "warp": pypi("warp-lang==1.20.1", "import warp; warp.init()", ("warp/bin/warp.so",)),
    "paddle": pypi("paddlepaddle==3.3.1", "import paddle", ("libphi_core.so",)),
    "tensorrt-bare": pypi("tensorrt-cu12-bindings==11.4.0.106", "import tensorrt_bindings"),
    "cudf": pypi("cudf-cu12==26.10.2", "import libcudf, pylibcudf", ("libcudf.so",)),
    "conda-xgboost": conda("py-xgboost=3.1.2=cuda129* python=3.12", *XGBOOST),
    "conda-lightgbm": conda("lightgbm=4.6.0 liblightgbm=4.6.0=cuda* python=3.12", *LIGHTGBM),
    "conda-faiss": conda("faiss=1.9.0=*cuda* python=3.12", *FAISS),
    "conda-cupy": conda("cupy=13.6.0 cuda-version=12.9 python=3.12", CUPY, CUB),
    "debian-rocrand": debian("librocrand1", "librocrand.so.1", "librocrand.so.1"),
    "debian-hiprand": debian("libhiprand1 librocrand1", "libhiprand.so.1", "librocrand.so.1"),
}
