"""Texts with their causes. They are made up, around programs' own messages."""

SITE = "/srv/env/lib/python3.12/site-packages"
INSUFFICIENT = "CUDA error: CUDA driver version is insufficient for CUDA runtime version\n"
NO_FUNCTION = "RuntimeError: HIP error: invalid device function\n"
UNAVAILABLE = "Is CUDA available: False\n"
NO_CUDNN = "OSError: libcudnn.so.9: cannot open shared object file: No such file or directory\n"
WINDOWS = "OS: Microsoft Windows 11 Pro\n"
TF_LACKS = (
    "Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: cannot open "
    "shared object file\n"
)
OLLAMA_TRIES = 'level=INFO source=gpu.go:90 msg="cuda driver library init failure: 803"\n'
OLLAMA_FINDS = 'level=INFO source=types.go:9 msg="inference compute" id=0 library=cuda\n'
ON_CPU = "load_tensors: layer 0 assigned to device CPU\n"
TF_NO_DEVICE = "failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected\n"
VLLM_WARNS = (
    "Failed to import from vllm._C with ImportError('libcuda.so.1: cannot open shared object "
    "file: No such file or directory')\n"
)
BNB_WARNS = "The installed version of bitsandbytes was compiled without GPU support.\n"
NO_FFMPEG = "OSError: libavutil.so.58: cannot open shared object file\n"
BAD_SHAPES = "InvalidArgumentError: Incompatible shapes: [8,2] vs. [8,3]\n"
NO_DRIVER = "RuntimeError: Found no NVIDIA driver on your system.\n"
OLD_CUBLAS = "RuntimeError: cublas runtime error : the GPU program failed to execute\n"
MAC = "OS: macOS 15.1 (arm64)\n"


def smi(driver, name="NVIDIA GeForce RTX 3090"):
    return (
        f"| NVIDIA-SMI {driver}     Driver Version: {driver}     CUDA Version: 12.2 |\n"
        f"|   0  {name}    Off | 00000000:01:00.0 Off |   N/A |\n"
    )


def agent(gfx, name):
    return f"  Name:                    {gfx}\n  Marketing Name:          AMD {name}\n"


def torch(version):
    return f"PyTorch version: {version}\n"


def too_new(name, capability):
    return (
        f"Found GPU0 {name} which is of cuda capability {capability}.\n"
        "Minimum and Maximum cuda capability supported by this version of PyTorch is\n"
        "(8.0) - (12.0)\n"
    )


def incompatible(code):
    return (
        "NVIDIA H100 with CUDA capability sm_90 is not compatible with the current PyTorch "
        f"installation.\nThe current PyTorch install supports CUDA capabilities {code}.\n"
    )


# A message with different facts beside it. The list is all that is reported, unless it ends in ...
CASES = {
    "old driver": (INSUFFICIENT + smi("470.82.01"), ["driver-too-old"]),
    "old driver for this torch": (
        "RuntimeError: " + INSUFFICIENT + smi("550.54.14") + torch("2.10.0+cu130"),
        ["driver-too-old"],
    ),
    "an AMD card": (INSUFFICIENT + agent("gfx1100", "Radeon RX 7900 XT"), ["wrong-vendor-build"]),
    "an AMD card in prose": (INSUFFICIENT + "on my RX 7600\n", ["wrong-vendor-build?", ...]),
    "nouveau": (
        INSUFFICIENT + "01:00.0 3D controller: NVIDIA Corporation GA102GL [A10] (rev a1)\n"
        "\tKernel driver in use: nouveau\n",
        ["other-driver-bound"],
    ),
    "no facts": (INSUFFICIENT, ["driver-too-old?", "driver-not-loaded?", ...]),
    "a warning that is fatal": (too_new("Tesla V100", "7.0"), ["arch-not-in-build"]),
    "the same warning, harmless": (too_new("NVIDIA GB10", "12.1"), ["harmless-warning"]),
    "no code": (incompatible("sm_70 sm_80 sm_86"), ["arch-not-in-build"]),
    "only PTX": (incompatible("sm_70 sm_80 compute_80"), ["ptx-jit"]),
    "a sibling's code": (
        NO_FUNCTION + torch("2.5.1+rocm6.2") + agent("gfx1031", "Radeon RX 6700 XT"),
        ["hsa-override-needed"],
    ),
    "no sibling": (
        NO_FUNCTION + torch("2.5.1+rocm6.2") + agent("gfx1201", "Radeon RX 9070"),
        ["arch-not-in-build"],
    ),
    "an override across families": (
        NO_FUNCTION + agent("gfx1030", "Radeon RX 7900 XTX"),
        ["hsa-override-wrong"],
    ),
    "an override within one": (
        NO_FUNCTION + agent("gfx1030", "Radeon RX 6700 XT"),
        ["arch-not-in-build"],
    ),
    "integrated graphics beside a card": (
        NO_FUNCTION + agent("gfx1100", "Radeon RX 7900 XT") + agent("gfx1036", "Radeon Graphics"),
        ["igpu-selected?", "arch-not-in-build?"],
    ),
    "a CPU build": (UNAVAILABLE + torch("2.6.0+cpu") + smi("550.54.14"), ["cpu-only-build"]),
    "conda's CPU build": (
        UNAVAILABLE + "pytorch  2.5.1  py3.12_cpu_0  pytorch\n" + smi("550.54.14"),
        ["cpu-only-build"],
    ),
    "PyPI's build on AMD": (
        UNAVAILABLE + "torch  2.8.0\n" + agent("gfx1100", "Radeon RX 7900 XT"),
        ["wrong-vendor-build"],
    ),
    "an empty mask": (
        UNAVAILABLE + torch("2.6.0+cu124") + 'export CUDA_VISIBLE_DEVICES=""\n',
        ["visible-devices"],
    ),
    "a mask past the last GPU": (
        UNAVAILABLE + torch("2.6.0+cu124") + smi("550.54.14") + "CUDA_VISIBLE_DEVICES=2 python a\n",
        ["visible-devices"],
    ),
    "a mask beside a driver that answers": (
        NO_DRIVER + smi("580.65.06") + "CUDA_VISIBLE_DEVICES=1\n",
        ["driver-not-loaded?", ...],
    ),
    "a mask that worked": (
        "CUDA_VISIBLE_DEVICES=2\nIs CUDA available: True\n" + torch("2.6.0+cu124") + smi("550.90"),
        [],
    ),
    "cuDNN in a wheel": (NO_CUDNN + "nvidia-cudnn-cu12  9.1.0.70\n", ["library-not-on-path"]),
    "another cuDNN": (NO_CUDNN + "nvidia-cudnn-cu12==8.9.2.26\n", ["runtime-version-mismatch"]),
    "another cuDNN on disk": (
        NO_CUDNN + "/usr/lib/x86_64-linux-gnu/libcudnn.so.8.9.7\n",
        ["runtime-version-mismatch"],
    ),
    "a cuDNN that was replaced": (
        NO_CUDNN + "nvidia-cudnn-cu12  8.9.2.26\nSuccessfully installed nvidia-cudnn-cu12-9.5.1.17",
        ["library-not-on-path"],
    ),
    "a system library": (
        "ImportError: libGL.so.1: cannot open shared object file: No such file or directory",
        ["library-missing?", "library-not-on-path?"],
    ),
    "TensorFlow finds no driver": (
        "Could not find cuda drivers on your machine, GPU will not be used.",
        ["library-missing?", "library-not-on-path?", ...],
    ),
    "and then the GPU": (
        "Could not find cuda drivers on your machine, GPU will not be used.\nNum GPUs: 1\n",
        ["harmless-warning"],
    ),
    "nvidia-smi is missing": ("bash: nvidia-smi: command not found", ["driver-not-loaded?", ...]),
    "as it is on AMD": ("bash: nvidia-smi: command not found\n" + agent("gfx942", "MI300X"), []),
    "Secure Boot on": (
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n"
        "SecureBoot enabled\n",
        ["secure-boot?", "driver-not-loaded?"],
    ),
    "Secure Boot off": (
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n"
        "SecureBoot disabled\n",
        ["driver-not-loaded"],
    ),
    "a module for other kernels only": (
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n"
        "$ uname -r\n6.8.0-50-generic\nnvidia/550.120, 6.8.0-49-generic, x86_64: installed\n",
        ["driver-not-loaded"],
    ),
    "a system library on AMD": (
        "libGL.so.1: cannot open shared object file\nctranslate2==4.5.0\nGPU: AMD Radeon RX 6800",
        ["library-missing?", "library-not-on-path?"],
    ),
    "an old driver that was got past": (
        "Is CUDA available: True\n" + torch("2.10.0+cu130") + smi("550.54.14", "NVIDIA H100"),
        [],
    ),
    "WSL in prose": (
        "On WSL2 I get:\nROCk module is NOT loaded, possibly no GPU devices\n",
        ["wsl-runtime?", "driver-not-loaded?"],
    ),
    "rocminfo's last words": (
        "Unable to open /dev/kfd read-write: Permission denied\n"
        "Call returned HSA_STATUS_ERROR_OUT_OF_RESOURCES: The runtime failed to allocate",
        ["device-permission"],
    ),
    "collect_env without nvidia-smi": (
        UNAVAILABLE + torch("2.6.0+cu124") + "Nvidia driver version: Could not collect\n",
        ["container-no-gpu?", "driver-not-loaded?", "no-gpu?", "wrong-vendor-build?"],
    ),
    "Python's prompt": (
        ">>> torch.cuda.is_available()\nFalse\n>>> torch.__version__\n'2.4.0+cpu'\n",
        ["cpu-only-build"],
    ),
    "a companion for another CUDA": (
        "libcudart.so.13: cannot open shared object file\n"
        "torch 2.9.0+cu128\ntorchaudio 2.9.0+cu130",
        ["companion-mismatch"],
    ),
    "memory, while counting GPUs": (
        "Unexpected error from cudaGetDeviceCount(). Error 2: out of memory",
        ["gpu-fault?", ...],
    ),
    "the ROCm provider": (
        "Specified provider 'ROCMExecutionProvider' is not in available provider names."
        "Available providers: 'MIGraphXExecutionProvider, CPUExecutionProvider'",
        ["provider-removed"],
    ),
    "a harmless line before an error": (
        "amdgpu.ids: No such file or directory\n"
        "Unable to open /dev/kfd read-write: Permission denied",
        ["device-permission"],
    ),
    "memory, though the override is not shown": (
        "HIP out of memory. Tried\n" + torch("2.5.1+rocm6.2") + "GPU: AMD Radeon RX 6700 XT\n",
        ["out-of-memory"],
    ),
    "cuBLAS after an assertion": (
        "Assertion `srcIndex < srcSelectDimSize` failed.\n"
        "CUDA error: CUBLAS_STATUS_NOT_INITIALIZED",
        ["application-bug"],
    ),
    "TensorFlow's warning": (TF_LACKS, ["runtime-version-mismatch?", ...]),
    "the same, beside torch's error": (TF_LACKS + "CUDA out of memory.", ["out-of-memory"]),
    "torchvision's warning beside it": (
        "Failed to load image Python extension: a.so: undefined symbol: b\nCUDA out of memory.",
        ["out-of-memory"],
    ),
    "a library that Ollama passed over": (OLLAMA_TRIES + OLLAMA_FINDS, []),
    "one that failed later": (OLLAMA_FINDS + OLLAMA_TRIES, ["driver-library-mismatch"]),
    "the driver does not start": (
        "cuda driver library init failure: 201",
        ["uvm-unavailable?", ...],
    ),
    "layers on the CPU": (ON_CPU, ["cpu-only-build?", "application-bug?"]),
    "only the first ones": (ON_CPU + "load_tensors: layer 1 assigned to device CUDA0\n", []),
    "no layer asked for": (
        "offloaded 0/29 layers to GPU",
        ["gpu-disabled-by-setting?", "out-of-memory?"],
    ),
    "a product whose wheel is listed": (
        "RuntimeError: Unable to load cuSPARSE. Is it installed?\nnvidia-cusparse-cu12 12.5.9.5",
        ["library-shadowing?", "library-not-on-path?"],
    ),
    "a Mac, and the GPU of a server": (
        MAC
        + OLD_CUBLAS
        + torch("1.5.0")
        + "CUDA used to build PyTorch: 10.2\nGPU 0: NVIDIA A100\n",
        ["arch-not-in-build?", ...],
    ),
    "an override in a list": (
        NO_FUNCTION + 'env="[A=1 HSA_OVERRIDE_GFX_VERSION=10.3.0]"',
        ["arch-not-in-build?", ...],
    ),
    "an override at a sentence's end": (
        NO_FUNCTION + "I set HSA_OVERRIDE_GFX_VERSION=10.3.0.",
        ["arch-not-in-build?", ...],
    ),
    "an override left open": (
        NO_FUNCTION + "export HSA_OVERRIDE_GFX_VERSION=...",
        ["arch-not-in-build?", ...],
    ),
    "a malformed override": (
        NO_FUNCTION + "I set HSA_OVERRIDE_GFX_VERSION=10.3.",
        ["hsa-override-wrong"],
    ),
    "no module, so no nvidia_uvm": (
        "FATAL: Module nvidia not found.\nFATAL: Module nvidia-uvm not found.\n",
        ["driver-not-loaded"],
    ),
    "a library with one name in every toolkit": (
        "libcurand.so.10: cannot open shared object file",
        ["library-not-on-path?", "library-missing?"],
    ),
    "conda's list of another environment": (
        torch("2.6.0+cu124") + smi("550.54.14") + "[pip3] torchvision==0.21.0\n"
        "[conda] torchvision 0.18.0 pypi_0 pypi\n",
        [],
    ),
    "a torchvision that is too new": (
        "AttributeError: module 'torch.library' has no attribute 'register_fake'",
        ["companion-mismatch?", "extension-abi-mismatch?"],
    ),
    "pip's complaint": (
        "torchaudio 2.4.0 requires torch==2.4.0, but you have torch 2.7.0 which is incompatible.",
        ["companion-mismatch"],
    ),
    "half of ONNX Runtime": (
        "AttributeError: module 'onnxruntime' has no attribute 'get_device'",
        ["conflicting-packages?"],
    ),
    "providers in a result": ("['CPUExecutionProvider']", ["cpu-only-build?", ...]),
    "providers in a program": ("providers = ['CPUExecutionProvider']", []),
    "a message in a program": ('    print("CUDA is not available")', []),
    "JAX lists the CPU": (">>> jax.devices()\n[CpuDevice(id=0)]", ["cpu-only-build?", ...]),
    "PTX that does not compile": ("CUDA_ERROR_INVALID_PTX", ["arch-not-in-build?", "ptx-too-new?"]),
    "CTranslate2's int8": (
        "RuntimeError: cuBLAS failed with status CUBLAS_STATUS_NOT_SUPPORTED",
        ["known-bad-release?", ...],
    ),
    "a kernel that does not compile": (
        "HIPRTC_ERROR_COMPILATION\n/tmp/comgr-1/input/a.cpp:3:10: error: unknown type name",
        ["known-bad-release?", ...],
    ),
    "cuInit fails": (TF_NO_DEVICE, ["visible-devices?", ...]),
    "cuInit beside a shape bug": (TF_NO_DEVICE + BAD_SHAPES, ["application-bug"]),
    "TensorFlow without a driver, beside one": (
        "Could not load dynamic library 'libcuda.so.1'; dlerror: libcuda.so.1: cannot open shared "
        "object file\nfailed call to cuInit: UNKNOWN ERROR (303)\n"
        "kernel driver does not appear to be running on this host\n" + BAD_SHAPES,
        ["application-bug"],
    ),
    "cuInit beside a missing file": (TF_NO_DEVICE + "FileNotFoundError: 'a.csv'", []),
    "cuInit, and no first GPU": (
        TF_NO_DEVICE + "IndexError: list index out of range",
        ["visible-devices?", ...],
    ),
    "cuInit, and a count of none": (
        TF_NO_DEVICE + "Num GPUs: 0\nKeyError: 'a'",
        ["visible-devices?", ...],
    ),
    "vLLM's warning": (VLLM_WARNS, ["container-no-gpu?", ...]),
    "vLLM's warning beside a bad name": (VLLM_WARNS + "OSError: a/b is not a local folder", []),
    "vLLM's warning, and its sequel": (
        VLLM_WARNS + "RuntimeError: Failed to infer device type",
        ["container-no-gpu?", ...],
    ),
    "torchaudio looks for FFmpeg": (
        "Failed to load FFmpeg6 extension.\n" + NO_FFMPEG,
        ["harmless-warning", "harmless-warning"],
    ),
    "a program needs FFmpeg": (NO_FFMPEG, ["library-missing?", "library-not-on-path?"]),
    "a container in prose": (INSUFFICIENT + "I run it in docker", ["container-no-gpu?", ...]),
    "a container with an old driver": (
        INSUFFICIENT + "I run it in docker\n" + smi("470.82.01"),
        ["driver-too-old"],
    ),
    "an Apptainer command": (
        "$ apptainer exec --nv a.sif nvidia-smi\nnvidia-smi: not found",
        ["container-no-gpu?", ...],
    ),
    "AMD in prose": (NO_DRIVER + "I have an AMD GPU", ["wrong-vendor-build?", ...]),
    "an AMD processor": (NO_DRIVER + "AMD Ryzen with Radeon Graphics", ["driver-not-loaded?", ...]),
    "a CUDA older than the GPU": (
        OLD_CUBLAS + torch("1.5.0") + "CUDA used to build PyTorch: 10.2\nGPU 0: NVIDIA A100\n",
        ["arch-not-in-build?", ...],
    ),
    "one that is not": (
        OLD_CUBLAS + torch("1.5.0") + "CUDA used to build PyTorch: 10.2\nGPU 0: Tesla T4\n",
        ["application-bug?", ...],
    ),
    "cuDNN's internal error": ("CUDNN_STATUS_INTERNAL_ERROR", ["out-of-memory?", ...]),
    "cuSOLVER's, in JAX's words": ("failed: cuSolver internal error", ["out-of-memory?", ...]),
    "XLA has no cuDNN": ("UNIMPLEMENTED: DNN library is not found.", ["library-missing?", ...]),
    "XLA cannot compile": ("UNKNOWN: JIT compilation failed.", ["build-prerequisite-missing?"]),
    "NCCL's error by number": ("NCCL Error 2: unhandled system error", ["gpu-communication?", ...]),
    "the container hook finds no driver": (
        "nvidia-container-cli: initialization error: driver error: failed to process request",
        ["driver-not-loaded?", ...],
    ),
    "bitsandbytes finds no runtime": (
        "WARNING: No libcudart.so found! Install CUDA or the cudatoolkit package",
        ["library-not-on-path?", "library-missing?"],
    ),
    "no BLAS": ("it prints BLAS=0", ["cpu-only-build?", ...]),
    "a build option": ("make USE_BLAS=0", []),
    "no torch while building": (
        "ModuleNotFoundError: No module named 'torch'\n[end of output]",
        ["build-prerequisite-missing"],
    ),
    "no torch at all": ("ModuleNotFoundError: No module named 'torch'", []),
    "bitsandbytes' warning": (BNB_WARNS, ["cpu-only-build?", ...]),
    "bitsandbytes' warning beside a bad key": (BNB_WARNS + "KeyError: 'text'", []),
    "too few GPUs for vLLM": (
        "ValueError: The number of required GPUs exceeds the total number of available GPUs",
        ["application-bug?", ...],
    ),
    "memory on a MIG slice": (
        'NVML_SUCCESS == r INTERNAL ASSERT FAILED at "../c10/cuda/CUDACachingAllocator.cpp":830',
        ["out-of-memory?"],
    ),
    "facts alone": (torch("2.4.1+cu121") + "GPU 0: NVIDIA RTX 5080\n", ["arch-not-in-build"]),
    "a notebook's source lines": (
        "    284 if _is_in_bad_fork():\n    285     raise RuntimeError(\n"
        '    286         "Cannot re-initialize CUDA in forked subprocess. To use CUDA with "\n'
        '    289     raise AssertionError("Torch not compiled with CUDA enabled")\n'
        "--> 293 torch._C._cuda_init()\n\nRuntimeError: CUDA error: system not yet initialized\n",
        ["fabric-manager"],
    ),
}

MESSAGES = """
application-bug | RuntimeError: Expected all tensors to be on the same device, but found at least
application-bug | RuntimeError: Cannot re-initialize CUDA in forked subprocess.
application-bug | CUDA error: invalid configuration argument
application-bug | CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
application-bug | INVALID_ARGUMENT : Invalid rank for input: pixels Got: 3 Expected: 4
application-bug | InvalidArgumentError: Incompatible shapes: [8,2] vs. [8,3]
application-bug | Total number of attention heads (28) must be divisible by tensor parallel size (8).
arch-not-in-build | cudaErrorNoKernelImageForDevice
blas-kernels-missing | rocBLAS error: Cannot read /r/TensileLibrary.dat: Illegal seek for GPU arch : gfx1010
build-prerequisite-missing | OSError: CUDA_HOME environment variable is not set.
build-prerequisite-missing | INTERNAL: bitcode module not found at ./ocml.bc
build-toolchain-mismatch | #error -- unsupported GNU version! gcc versions later than 12
build-toolchain-mismatch | c++: error: unrecognized command-line option '--offload-arch=gfx1100'
companion-mismatch | OSError: /e/torchaudio/lib/libtorchaudio.so: undefined symbol: _ZN2at4_ops5zeros
container-no-gpu | could not select device driver "" with capabilities: [[gpu]]
cpu-only-build | AssertionError: Torch not compiled with CUDA enabled
cpu-only-build | ValueError: This CTranslate2 package was not compiled with CUDA support
device-permission | Failed to initialize NVML: Insufficient Permissions
driver-library-mismatch | Failed to initialize NVML: Driver/library version mismatch
driver-library-mismatch | cuInit err: 804
driver-library-missing | CUDA error: PTX JIT compiler library not found
driver-not-loaded | modprobe: FATAL: Module nvidia not found in directory /lib/modules/6.8.0-45
dkms-build-failed | DKMS module 'nvidia-550.78' failed to build
driver-too-old | The NVIDIA driver on your system is too old (found version 11040).
image-requirement | requirement error: unsatisfied condition: cuda>=12.8, please update your driver
executable-stack | libctranslate2-d3638643.so.4.4.0: cannot enable executable stack as shared object
extension-abi-mismatch | WARNING[XFORMERS]: xFormers can't load C++/CUDA extensions.
fabric-manager | cudaErrorSystemNotReady
feature-unsupported | RuntimeError: FlashAttention only supports Ampere GPUs or newer.
feature-unsupported | not supported for ', 'the current GPU. Min capability: 89. '
gpu-busy | CUDA error: MPS client failed to connect to the MPS control daemon or the MPS server
gpu-communication | Error while creating shared memory segment /dev/shm/nccl-Ab3 (size 9637888)
gpu-fault | NVRM: Xid (PCI:0000:3b:00): 79, pid=0, GPU has fallen off the bus.
gpu-fault | hipErrorECCNotCorrectable
harmless-warning | Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file
harmless-warning | UserWarning: Attempting to use hipBLASLt on an unsupported architecture!
harmless-warning | libibverbs: Warning: couldn't load driver 'librxe.so': librxe.so: cannot open shared object file
harmless-warning | Failed to import from amdsmi with ModuleNotFoundError
jit-headers-missing | /tmp/comgr-1/input/a.cpp:3:10: fatal error: 'cmath' file not found
jit-headers-missing | /tmp/comgr-1/a.hpp:4:10: fatal error: 'hip/hip_fp16.h' file not found
library-invalid | ImportError: /e/lib/libtorch_cuda.so: file too short
libstdcxx-too-old | /lib64/libstdc++.so.6: version `CXXABI_1.3.15' not found (required by a.so)
linalg-not-in-build | Calling torch.linalg.eig on a CUDA tensor requires compiling PyTorch with MAGMA.
no-wheel-for-python | ERROR: No matching distribution found for onnxruntime-gpu==1.15.0
out-of-memory | cudaMalloc failed: out of memory
out-of-memory | ValueError: No available memory for the cache blocks.
out-of-memory | allocateMemory: ErrorOutOfDeviceMemory
out-of-memory | model requires more system memory (9.1 GiB) than is available
pcie-atomics | kfd kfd: amdgpu: skipped device 1002:67df, PCI rejects atomics
platform-mismatch | /lib64/libm.so.6: version `GLIBC_2.29' not found (required by libx.so)
platform-mismatch | bin D:\\env\\bitsandbytes\\libbitsandbytes_cuda117.so
ptx-too-new | CUDA_ERROR_UNSUPPORTED_PTX_VERSION
secure-boot | Lockdown: modprobe: unsigned module loading is restricted; see man kernel_lockdown.7
stub-libcuda | CUDA failure 34: CUDA driver is a stub library
uvm-unavailable | modprobe: ERROR: could not insert 'nvidia_uvm': Unknown symbol in module
wsl-runtime | Failed to initialize NVML: GPU access blocked by the operating system
"""  # noqa: E501
