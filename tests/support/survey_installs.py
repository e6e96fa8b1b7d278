"""The survey's real installs.

`probe` does all that a program would, short of launching a kernel; SM stands for the GPU's number.
`code` names the libraries whose kernels it computes with. For Debian, `probe` is the library to
judge. Requirements after a + are forced in afterwards, with no regard to the others. `unknown`
says why no verdict can be given.
"""

from collections import namedtuple

Install = namedtuple(
    "Install",
    "source requirements probe code python without true_warnings unknown links_driver",
    defaults=((), "3.11", "", (), "", False),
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
assert nvrtc.getVersion()[0] == 12 and min(nvrtc.getSupportedArchs()) <= SM
"""
CUPY_HEADERS = CUPY + "cupy._core.core.assemble_cupy_compiler_options(())"
CUB = ("cupy/cuda/cub.*.so",)
XGBOOST = ("import xgboost", ("libxgboost.so",))
LIGHTGBM = ("import lightgbm", ("lib_lightgbm.so",))
FAISS = ("import faiss", ("libfaiss*.so",))
NO_TRITON = ["arch-not-in-build"]  # Triton cannot compile for Pascal
LOAD = "import ctypes, pathlib, sys; ctypes.CDLL(next(pathlib.Path(sys.prefix).rglob({!r})))"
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
        (*TORCH, "xformers/_C.so"),
    ),
    "torch-2.1": pypi("torch==2.1.2 numpy==1.26.4", "import torch", TORCH, true_warnings=NO_TRITON),
    "bnb-0.41": pypi(
        "torch==2.1.2 bitsandbytes==0.41.3 numpy==1.26.4 scipy==1.11.4 setuptools==75.0.0",
        BNB,
        (*TORCH, "libbitsandbytes_cuda121_nocublaslt.so"),
        true_warnings=NO_TRITON,
    ),
    "bnb-too-new": pypi(
        "torch==2.1.2 numpy==1.26.4 packaging==25.0 + bitsandbytes==0.50.2", BNB, TORCH
    ),
    "vllm": pypi(
        "vllm==0.36.0",
        "import torch, vllm, torchcodec, torch_c_dlpack_ext, flashinfer",
        (*TORCH, "_C_stable_libtorch.abi3.so"),
        python="3.12",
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
    "jax12": pypi("jax[cuda12]==0.12.1", JAX, ("xla_cuda_plugin.so", *CUDNN), python="3.12"),
    "jax-old-cudnn": pypi(
        "jax[cuda12]==0.12.1 + nvidia-cudnn-cu12==9.1.0.70",
        JAX,
        ("xla_cuda_plugin.so",),
        python="3.12",
    ),
    "jax-cpu": pypi("jax==0.12.1", "import jax", ("jaxlib/_jax.so",), python="3.12"),
    "cupy12-bare": pypi(
        "cupy-cuda12x==14.3.0", CUPY, CUB, unknown="it may take another CUDA's NVRTC"
    ),
    "cupy12": pypi("cupy-cuda12x[ctk]==14.3.0", CUPY_HEADERS, CUB),
    "cupy-13.6": pypi("cupy-cuda12x==13.6.0", CUPY, CUB),
    "xgboost": pypi("xgboost==3.5.0", *XGBOOST, python="3.12"),
    "xgboost-cu12": pypi("xgboost-cu12==3.4.1", *XGBOOST, python="3.12"),
    "xgboost-1.7": pypi("xgboost==1.7.6", *XGBOOST),
    "xgboost-cpu": pypi("xgboost-cpu==3.4.1", *XGBOOST, python="3.12"),
    "lightgbm": pypi("lightgbm==4.7.0", *LIGHTGBM, unknown="it has no CUDA, but has OpenCL"),
    "catboost": pypi("catboost==1.2.10", "import catboost", ("_catboost.so",)),
    "faiss-cpu": pypi("faiss-cpu==1.16.1", *FAISS),
    "faiss-gpu": pypi("faiss-gpu==1.15.1", *FAISS),
    "faiss-no-runtime": pypi("faiss-gpu==1.15.1", *FAISS, without="nvidia-cuda-runtime-cu12"),
    "faiss-cu12": pypi("faiss-gpu-cu12==1.14.1.post1", *FAISS),
    "numba-cuda": pypi("numba-cuda[cu12]==0.30.4 numpy==2.4.6", NUMBA),
    "numba-cuda-13": pypi("numba-cuda[cu13]==0.30.4 numpy==2.4.6", NUMBA),
    "taichi": pypi("taichi==1.7.4", "import taichi; assert taichi._lib.core.with_cuda"),
    "warp": pypi("warp-lang==1.20.1", "import warp; warp.init()", ("warp/bin/warp.so",)),
    "paddle": pypi("paddlepaddle==3.3.1", "import paddle", ("libphi_core.so",)),
    "tensorrt-bare": pypi("tensorrt-cu12-bindings==11.4.0.106", "import tensorrt_bindings"),
    "cudf": pypi("cudf-cu12==26.10.2", "import libcudf, pylibcudf", ("libcudf.so",), python="3.12"),
    "cuml": pypi("cuml-cu12==26.10.0", "import libcuml, cuml", ("libcuml*.so",), python="3.12"),
    "dali": pypi(
        "nvidia-dali-cuda120==2.4.0", "import nvidia.dali.fn", ("dali/libdali_operators.so",)
    ),
    "open3d": pypi("open3d==0.20.0", "import open3d", ("open3d/**/*.so*",)),
    "implicit": pypi("implicit==0.7.3", "import implicit.gpu._cuda", ("implicit/gpu/*.so",)),
    "pycolmap": pypi("pycolmap-cuda12==4.2.1", "import pycolmap", ("pycolmap/*.so",)),
    "aer": pypi("qiskit-aer-gpu==0.18.2", "import qiskit_aer", ("qiskit_aer/**/*.so",)),
    "spconv": pypi("spconv-cu120==2.3.6", "import spconv.core_cc", ("spconv/*.so",)),
    "astra": pypi("astra-toolbox==2.5.0", "import astra", ("libastra*.so*",)),
    "cvcuda": pypi("cvcuda-cu12==0.19.0", "import cvcuda", ("libcvcuda*.so*",), links_driver=True),
    "fbgemm": pypi(
        "torch==2.10.0 fbgemm-gpu==1.5.0",
        "import fbgemm_gpu",
        (*TORCH, "fbgemm_gpu/*.so"),
        links_driver=True,
    ),
    "mlx": pypi("mlx[cuda12]==0.32.5", LOAD.format("libmlx.so"), ("libmlx.so",), links_driver=True),
    "openmm": pypi(
        "openmm[cuda12]==8.6.1",
        "from openmm import Platform\n"
        "assert 'libOpenMMCUDA' not in str(Platform.getPluginLoadFailures())",
        links_driver=True,
    ),
    "cucim": pypi(
        "cucim-cu12==26.10.0",
        "import cucim, cucim.clara._cucim",
        ("cupy/cuda/cub.*.so",),
        links_driver=True,
    ),
    "lightning": pypi(
        "pennylane-lightning-gpu==0.45.0",
        "import pennylane_lightning.lightning_gpu_ops",
        ("lightning_gpu_ops*.so", "libcustatevec.so*"),
        links_driver=True,
    ),
    "mxnet": pypi("mxnet-cu117==1.9.1", "import mxnet", ("libmxnet.so",), links_driver=True),
    "gpt4all": pypi(
        "gpt4all[cuda]==2.8.2",
        "import gpt4all; " + LOAD.format("libllamamodel-mainline-cuda.so"),
        ("libllamamodel-mainline-cuda.so",),
        links_driver=True,
    ),
    "ctransformers": pypi(
        "ctransformers[cuda]==0.2.27",
        "import ctypes, ctransformers.lib as c; c.load_cuda(); "
        "ctypes.CDLL(c.find_library(gpu=True))",
        ("cuda/libctransformers.so",),
        links_driver=True,
    ),
    "gpu4pyscf": pypi(
        "gpu4pyscf-cuda12x==1.9.4 cupy-cuda12x[ctk]==14.3.0",
        LOAD.format("libgint.so"),
        ("gpu4pyscf/lib/*.so",),
        unknown="some of its kernels have PTX",
    ),
    "torchao": pypi("torch==2.10.0 torchao==0.16.0", "import torchao", TORCH),
    "cuequivariance": pypi(
        "cuequivariance-ops-cu12==0.14.0",
        "import cuequivariance_ops",
        ("libcue_ops.so",),
        links_driver=True,
    ),
    "pymarian": pypi("pymarian==1.12.42", "import pymarian", ("_pymarian*.so",), links_driver=True),
    "cupoch": pypi("cupoch==0.2.11.0", LOAD.format("cupoch.*.so"), ("cupoch/*.so",)),
    "nvcomp": pypi(
        "nvidia-nvcomp-cu12==6.0.0.12",
        "import nvidia.nvcomp",
        ("libnvcomp.so.6",),
        unknown="its kernels are in a wheel that only carries libraries",
        links_driver=True,
    ),
    "nixl": pypi("nixl-cu12==1.5.2", "import torch, nixl_cu12", TORCH, links_driver=True),
    "cuquantum": pypi(
        "cuquantum-python-cu12==26.9.0",
        "import cuquantum",
        ("libcustatevec.so.1", "libcutensor.so.2"),
        unknown="it brings a bare CuPy",
    ),
    "rtk": pypi(
        "itk-rtk-cuda124==2.7.0.post1",
        "import itk; itk.CudaFDKConeBeamReconstructionFilter",
        ("_RTKPython.abi3.so",),
        links_driver=True,
    ),
    "mooncake": pypi(
        "mooncake-transfer-engine==0.3.14",
        "import mooncake.engine",
        ("libmooncake_pg_device.so",),
        links_driver=True,
    ),
    "tsnecuda": pypi("tsnecuda==3.0.1", LOAD.format("libtsnecuda.so"), ("libtsnecuda.so",)),
    "wholegraph": pypi(
        "pylibwholegraph-cu12==26.10.0",
        "import pylibwholegraph.binding.wholememory_binding",
        ("libwholegraph.so",),
        links_driver=True,
    ),
    "deepmd": pypi(
        "deepmd-kit==3.2.0", LOAD.format("libdeepmd_op_cuda.so"), ("libdeepmd_op_cuda.so",)
    ),
    "sglang": pypi(
        "sglang==0.5.23",
        "import torch, sglang, sgl_kernel, flashinfer",
        (*TORCH, "sgl_kernel/**/common_ops*.so"),
        python="3.12",
        links_driver=True,
    ),
    "conda-xgboost": conda("libxgboost=2.0.3=cuda118* py-xgboost=2.0.3 python=3.11", *XGBOOST),
    "conda-lightgbm": conda("lightgbm=4.4.0=cuda* python=3.11", *LIGHTGBM),
    "conda-faiss": conda("faiss=1.10.0 libfaiss=1.10.0=cuda129_o* python=3.12", *FAISS),
    "conda-cupy": conda("cupy=13.6.0 cuda-version=12.9 python=3.12", CUPY, CUB),
    "debian-rocrand": debian("librocrand1", "librocrand.so.1", "librocrand.so.1"),
    "debian-hiprand": debian("libhiprand1 librocrand1", "libhiprand.so.1", "librocrand.so.1"),
}
