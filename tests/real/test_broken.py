"""Environments broken on purpose. Each really fails and gets its code first. The commands that are
printed are run as they stand; then, in a new shell, the import works and `check` passes."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from support.gpuwhy import codes, run
from support.installers import Conda, Pip, Project, Uv
from support.packages import CACHE, python, real, site
from support.pastes import explain
from support.shells import assert_is_short, gpuwhy_line, printed_commands, shell
from support.survey_installs import OPEN_CUDA_SESSION, ORT

TORCH = ("torch==2.10.0", "numpy", "pillow")
ORT_GPU = "onnxruntime-gpu[cuda,cudnn]==1.22.0"
WHISPER = ("faster-whisper==1.2.1", "ctranslate2==4.9.4")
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
OPEN_CUBLAS = "import faster_whisper, ctypes; ctypes.CDLL('libcublas.so.12')"
# The runtime's own version is all that tells builds apart where there is no driver.
LINKS_CUDA_12 = """
import ctypes, glob, sys
ctypes.CDLL("{stub}", ctypes.RTLD_GLOBAL)
ctypes.CDLL(glob.glob(sys.prefix + "/*/libggml-cuda.so")[0])
assert "libcudart.so.12" in open("/proc/self/maps").read(), "not CUDA 12"
"""
# The failures whose own words must lead `explain` to the cause.
TELLING = (
    "__nvJitLink",
    "cannot open shared object",
    "different CUDA versions",
    "torchvision::nms does not exist",
)
ALL = pytest.mark.parametrize("made", [Pip, Uv, Project], indirect=True)
IN_CONDA = pytest.mark.parametrize("made", [Conda], indirect=True)


@pytest.fixture
def made(request):
    """Beside uv's cache, so that installing makes hard links and copies nothing."""
    (CACHE / "scratch").mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=CACHE / "scratch"))
    yield getattr(request, "param", Uv)(folder)
    shutil.rmtree(folder)


def folder_with(made, requirement, library):
    made.force(requirement, "--target", made.folder / "other")
    return next((made.folder / "other").rglob(library))


def expect(made, code, workload, failure, env=None, machine="A100@580"):
    """Gives the commands. `env` is in every shell, as if a start-up file set it."""
    broken = python(made.prefix, workload, env)
    assert broken.returncode != 0
    assert failure in broken.stderr or failure == f"signal {-broken.returncode}"
    if failure in TELLING:
        assert set(code.split()) & set(codes(explain(broken.stderr))[:3]), broken.stderr
    variables = {**made.variables, **(env or {})}
    answer = run("check", made.prefix, "--gpu", machine, env=variables).stdout
    assert any(f"[{each}]" in answer.splitlines()[2] for each in code.split()), answer
    assert_is_short(answer)
    commands = printed_commands(answer)
    done = shell(*commands, env=variables)
    assert (bool(commands), done.returncode) == (True, 0), answer + done.stderr
    expect_working(made, workload, env, machine)
    return "\n".join(commands)


def expect_working(made, workload, env=None, machine="A100@580"):
    mended = made.new_shell(made.python(workload), env=env)
    assert mended.returncode == 0, mended.stderr
    again = made.new_shell(gpuwhy_line("check", "--gpu", machine, "--json"), env=env)
    assert again.returncode == 0, again.stdout[-3000:] + again.stderr
    report = json.loads(again.stdout)
    assert report["verdict"] == "runs"
    assert set(codes(report)) <= {"import-order"}


def test_old_nvjitlink_on_the_search_path(made):
    old = folder_with(made.fill("torch==2.5.1"), "nvidia-nvjitlink-cu12==12.1.105", "libnvJitLink*")
    env = {"LD_LIBRARY_PATH": f"{old.parent}:/opt/unrelated"}
    expect(made, "library-shadowing", "import torch", "__nvJitLink", env)
    assert made.new_shell("printenv LD_LIBRARY_PATH", env=env).stdout == "/opt/unrelated\n"


def test_old_nccl_preloaded(made):
    old = folder_with(made.fill(*TORCH), "nvidia-nccl-cu12==2.21.5", "libnccl.so.2")
    expect(made, "library-shadowing", "import torch", "undefined symbol: nccl", {"LD_PRELOAD": old})


def test_old_nvjitlink_wheel(made):
    made.fill(*TORCH).force("nvidia-nvjitlink-cu12==12.1.105")
    expect(made, "symbol-missing", "import torch", "__nvJitLink")


@pytest.mark.parametrize(
    "made", [Pip, Uv, pytest.param(Project, marks=pytest.mark.pinned), Conda], indirect=True
)
def test_onnxruntime_over_onnxruntime_gpu(made):
    made.fill(ORT_GPU, "onnxruntime==1.22.0").force("--reinstall", "onnxruntime==1.22.0")
    expect(made, "conflicting-packages", HAS_CUDA_PROVIDER, "no CUDA provider")


@pytest.mark.parametrize("made", [Project], indirect=True)
def test_a_dependency_that_brings_onnxruntime_over_onnxruntime_gpu(made):
    made.fill(ORT_GPU, *WHISPER).force("--reinstall", "onnxruntime")
    answer = run("check", made.prefix, "onnxruntime", "--gpu", "A100", env=made.variables).stdout
    assert shell(*printed_commands(answer), env=made.variables).returncode == 0
    done = made.new_shell("uv sync", made.python("import faster_whisper" + HAS_CUDA_PROVIDER))
    assert done.returncode == 0, done.stderr


def test_onnxruntime_removed_from_beside_onnxruntime_gpu(made):
    made.fill(ORT_GPU).force("onnxruntime==1.22.0").take_out("onnxruntime")
    expect(made, "library-missing install-damaged", HAS_CUDA_PROVIDER, "AttributeError")


@ALL
def test_the_cpu_build_of_onnxruntime(made):
    expect(
        made.fill("onnxruntime==1.22.0"), "cpu-only-build", HAS_CUDA_PROVIDER, "no CUDA provider"
    )


def test_onnxruntime_gpu_without_its_cuda_libraries(made):
    made.fill("onnxruntime-gpu==1.26.0")
    code = "library-missing runtime-version-mismatch"
    expect(made, code, OPEN_CUDA_SESSION, "cannot open shared object")


@ALL
def test_onnxruntime_gpu_without_cudnn_loses_no_healthy_wheel(made):
    made.fill("onnxruntime-gpu[cuda]==1.23.2")  # with no driver, 1.22.0 crashes even when whole
    commands = expect(
        made, "library-missing runtime-version-mismatch", ORT, "cannot open shared object"
    )
    assert "uninstall" not in commands


@pytest.mark.parametrize(
    "made", [Pip, pytest.param(Uv, marks=pytest.mark.pinned), Project], indirect=True
)
def test_torchvision_from_another_release(made):
    made.fill(*TORCH).force("torchvision==0.20.1")
    expect(made, "companion-mismatch", "import torchvision", "torchvision::nms does not exist")


def test_torchaudio_from_another_release(made):
    made.fill(*TORCH).force("torchaudio==2.5.1")
    expect(made, "companion-mismatch", "import torchaudio", "undefined symbol")


def test_torchaudio_for_another_cuda_minor_version(made):
    made.fill("torch==2.16.0").force("torchaudio==2.11.0")
    expect(made, "companion-mismatch", "import torchaudio", "different CUDA versions")


def test_extension_built_for_another_torch(made):
    made.fill(*TORCH).force("xformers==0.0.28.post3")
    workload = """
import glob, torch, xformers.ops
for path in glob.glob(xformers.__path__[0] + "/_C.so"): torch.ops.load_library(path)
"""
    expect(made, "extension-abi-mismatch", workload, "undefined symbol")


def test_cu12_nccl_over_cu13(made):
    made.fill("torch==2.16.0").force("nvidia-nccl-cu12==2.21.5")
    expect(made, "conflicting-packages", "import torch", "undefined symbol: nccl")


def test_a_wheel_of_torchs_removed(made):
    made.fill(*TORCH).take_out("nvidia-cusparselt-cu12")
    expect(made, "library-missing", "import torch", "libcusparseLt.so")


@pytest.mark.parametrize("made", [Pip, Uv, Project, Conda], indirect=True)
def test_faster_whisper_without_cublas(made):
    code = "library-missing runtime-version-mismatch"
    expect(made.fill(*WHISPER), code, OPEN_CUBLAS, "libcublas.so.12: cannot open")


def test_cublas_installed_but_not_on_the_path(made):
    made.fill(*WHISPER, "nvidia-cublas-cu12")
    expect(made, "library-not-on-path", OPEN_CUBLAS, "libcublas.so.12: cannot open")


@ALL
def test_a_library_that_the_wheel_bundled_is_deleted(made):
    next(
        site(made.with_python("3.12").fill("xgboost==3.5.0").prefix).glob("xgboost.libs/libgomp*")
    ).unlink()
    expect(made, "library-missing install-damaged", "import xgboost", "libgomp")


@ALL
def test_xgboost_for_a_newer_driver(made):
    workload = "import xgboost; assert xgboost.build_info()['CUDA_VERSION'][0] == 12, 'not CUDA 12'"
    expect(
        made.with_python("3.12").fill("xgboost==3.5.0"),
        "driver-too-old",
        workload,
        "not CUDA 12",
        None,
        "A100@550",
    )


def test_vllm_moves_with_its_torch(made):
    workload = "import torch; assert torch.version.cuda < '13', 'not CUDA 12'; import vllm"
    expect(made.fill("vllm==0.36.0"), "driver-too-old", workload, "not CUDA 12", None, "A100@570")


def test_old_libstdcxx(made):
    old = Path("/usr/lib/x86_64-linux-gnu/libstdc++.so.6")
    if not old.exists() or b"CXXABI_1.3.15" in old.read_bytes():
        pytest.skip("the system's libstdc++ is not older than conda-forge's")
    conda = Conda(made.folder).make("pytorch=2.10.0=cuda129*")
    expect(conda, "libstdcxx-too-old", "import torch", "CXXABI_1.3.15", {"LD_PRELOAD": old})


def stub_driver(folder):
    return shutil.copy(
        next(real("cuda-stubs").glob("**/stubs/libcuda.so")), folder / "libcuda.so.1"
    )


def test_stub_libcuda(made, tmp_path):
    stub_driver(tmp_path)
    env = {"LD_LIBRARY_PATH": tmp_path}
    expect(made.fill(*TORCH), "stub-libcuda", INIT_CUDA, "stub library", env)


def test_wheel_for_another_python(made):
    made.fill(ORT_GPU)
    other = "3.12" if "3.11" in str(site(made.prefix)) else "3.11"
    made.force("onnxruntime-gpu==1.22.0", "--reinstall", "--python-version", other)
    expect(made, "platform-mismatch", "import onnxruntime", "onnxruntime_pybind11_state")


def test_truncated_library(made):
    path = site(made.fill(*TORCH).prefix) / "torch/lib/libtorch_python.so"
    start = path.read_bytes()[: 1 << 20]
    path.unlink()  # it is a hard link into uv's cache
    path.write_bytes(start)
    expect(made, "install-damaged", "import torch", "signal 7")


@pytest.mark.parametrize("made", [Pip, Uv], indirect=True)
def test_an_install_that_never_finished(made):
    folder = site(made.with_python("3.12").fill("xgboost==3.5.0").prefix)
    for path in ("xgboost-*/RECORD", "xgboost-*/INSTALLER", "xgboost/core.py"):
        next(folder.glob(path)).unlink()
    expect(made, "install-damaged", "import xgboost", "xgboost.core")


@IN_CONDA
@pytest.mark.parametrize(
    ("build", "code", "failure"),
    [("7700=cuda130*", "driver-too-old", "not CUDA 12"), ("7880=cpu*", "cpu-only-build", "Index")],
)
def test_condas_llama_cpp(made, build, code, failure, tmp_path):
    made.make(f"llama.cpp={build} python=3.12")
    workload = LINKS_CUDA_12.format(stub=stub_driver(tmp_path))
    expect(made, code, workload, failure, None, "4090@550")


@IN_CONDA
def test_condas_ollama_for_the_cpu(made):
    stub = next(real("cuda-stubs").rglob("stubs/libcuda.so"))
    workload = f"""
import ctypes, glob, sys
ctypes.CDLL("{stub}", ctypes.RTLD_GLOBAL)
for base in glob.glob(sys.prefix + "/lib/ollama/**/libggml-base.so", recursive=True):
    ctypes.CDLL(base, ctypes.RTLD_GLOBAL)
ctypes.CDLL(glob.glob(sys.prefix + "/lib/ollama/**/libggml-cuda.so", recursive=True)[0])
"""
    made.make("ollama=0.24.0=cpu* python=3.12")
    expect(made, "cpu-only-build", workload, "IndexError")


@IN_CONDA
def test_condas_cupy_without_nvrtc(made):
    made.make("cupy=13.6.0 cuda-version=12.9 python=3.12")
    removal = f"micromamba remove -q -y --force -p {made.prefix} cuda-nvrtc"
    assert shell(removal, env=made.variables).returncode == 0
    workload = "from cupy_backends.cuda.libs import nvrtc; nvrtc.getVersion()"
    expect(made, "library-missing runtime-version-mismatch", workload, "libnvrtc")


def apply(made, *packages):
    arguments = ["plan", *packages, "--env", made.prefix, "--gpu", "A100@580", "--apply", "--yes"]
    done = run(*arguments, env=made.variables)
    assert (done.returncode, done.stdout[:5]) == (0, "runs:"), done.stdout + done.stderr


def test_apply_repairs_onnxruntime_over_onnxruntime_gpu(made):
    made.fill("onnxruntime-gpu==1.22.0").force("onnxruntime==1.22.0")
    assert python(made.prefix, HAS_CUDA_PROVIDER).returncode != 0
    apply(made, "onnxruntime-gpu==1.22.0")
    expect_working(made, HAS_CUDA_PROVIDER)


@pytest.mark.parametrize("made", [Pip, Uv, Project, Conda], indirect=True)
def test_apply_leaves_faster_whisper_working_in_a_new_shell(made):
    apply(made.fill("six"), "faster-whisper")
    expect_working(made, OPEN_CUBLAS)


@pytest.mark.parametrize("made", [Uv, Project], indirect=True)
def test_apply_keeps_onnxruntime_gpu_when_faster_whisper_brings_the_cpu_build(made):
    apply(made.fill("onnxruntime-gpu[cuda,cudnn]==1.26.0"), "faster-whisper")
    expect_working(made, "import faster_whisper" + HAS_CUDA_PROVIDER)
