"""A package answers for what it would load and compute with, and for nothing else that it ships."""

import gzip

import pytest
from support.gpuwhy import SHARED, check, codes, document, fix_of, run
from support.software import fatbin, library, write


def outcome(target, gpu="A100", *options, **more):
    report = check(target, "--gpu", gpu, *options, **more)
    return report["verdict"], codes(report)


def add_cudnn(env, version, oldest):
    folder = env.site / "nvidia/cudnn/lib"
    graph = library(folder / "libcudnn_graph.so.9")
    for part in ("ops", "cnn"):
        library(folder / f"libcudnn_{part}.so.9", fatbin(oldest, 80), needs=[graph])
    library(folder / "libcudnn_engines_precompiled.so.9", fatbin(50, 60, 80))
    library(folder / "libcudnn_engines_runtime_compiled.so.9", fatbin(80))
    library(folder / "libcudnn_heuristic.so.9")
    cudnn = library(folder / "libcudnn.so.9")
    env.register("nvidia-cudnn-cu12", version, "nvidia/cudnn")
    return cudnn


def add_torch_with(env, cudnn, requires=()):
    env.add_torch(code=fatbin(60, 80))
    library(
        env.site / "torch/lib/libtorch_cuda.so", fatbin(60, 80), needs=[cudnn], rpath=cudnn.parent
    )
    env.register("torch", "2.10.0", requires=requires)


def test_each_part_of_cudnn_needs_code_for_the_gpu(env):
    add_torch_with(env, add_cudnn(env, "9.29.0.40", 75))
    report = check(env.path, "--gpu", "GTX 1080")
    assert fix_of(report, "arch-not-in-build")["commands"][0].endswith("'nvidia-cudnn-cu12<9.11'")
    assert outcome(env.path) == ("runs", [])


def test_an_engine_of_cudnn_need_not_serve_every_gpu_but_has_to_be_there(env):
    cudnn = add_cudnn(env, "9.10.2.21", 60)
    add_torch_with(env, cudnn)
    assert outcome(env.path, "GTX 1080") == ("runs", [])
    write(cudnn.with_name("libcudnn_heuristic.so.9"), cudnn.read_bytes()[:999])
    assert outcome(env.path)[0] == "unknown"


@pytest.mark.parametrize(
    ("version", "found"), [("9.1.0.70", ["runtime-version-mismatch"]), ("9.10.0.1", [])]
)
def test_a_cudnn_older_than_the_one_that_it_was_built_with(env, version, found):
    add_torch_with(env, add_cudnn(env, version, 60), ["nvidia-cudnn-cu12==9.10.2.21"])
    assert outcome(env.path) == ("runs", found)


@pytest.mark.parametrize("package", ["onnxruntime", "jax", "tensorflow", "ctranslate2==4.5.0"])
@pytest.mark.parametrize(("gpu", "pinned"), [("GTX 1080", True), ("T4", False)])
def test_a_plan_holds_cudnn_back_for_a_gpu_that_it_has_dropped(package, gpu, pinned):
    plan = run("plan", package, "--gpu", gpu, "--driver", "570", "--python", "3.12").stdout
    assert ("nvidia-cudnn-cu12<9.11" in plan) == pinned


@pytest.mark.parametrize(
    ("main", "helper", "verdict"),
    [
        (fatbin(80, containers=800), fatbin(50, 60, 70, 80, containers=2), "fails"),
        (fatbin(75, 80, containers=46), fatbin(50, 60, 70, 80, containers=3), "fails"),
        (fatbin(80, 90, containers=150), fatbin(60, 70, 80, 90, containers=8), "runs"),
    ],
    ids=["a tiny helper", "a third party's code", "a large fast path"],
)
def test_the_bulk_of_the_kernels_speaks_for_the_package(env, main, helper, verdict):
    library(env.site / "solver/main.so", main)
    library(env.site / "solver/helper.so", helper)
    env.register("solver", "1.0")
    assert outcome(env.path, "GTX 1080")[0] == verdict


@pytest.mark.parametrize(("release", "found"), [("29", []), ("210", ["extension-abi-mismatch"])])
def test_a_library_for_another_release_of_torch_is_never_loaded(env, release, found):
    source = "void _ZN3c104goneEv(void); void (*use)(void) = _ZN3c104goneEv;"
    library(
        env.site / f"addon/libaddon_torch{release}-cuda.so", source=source, needs=[env.add_torch()]
    )
    env.register("addon", "1.0")
    assert outcome(env.path)[1] == found


def test_bundled_libraries_that_only_their_importer_finds(env):
    folder = env.site / "solver/libs"
    inner = library(folder / "libinner.so", rpath="/nowhere")
    outer = library(folder / "libouter.so", needs=[inner], rpath="/nowhere")
    library(folder / "libsolver.so", fatbin(80), needs=[outer], rpath="/nowhere")
    env.register("solver", "1.0")
    assert outcome(env.path) == ("runs", [])


@pytest.mark.parametrize(
    ("installed", "requires", "verdict"),
    [
        (True, ["nvidia-nccl-cu12"], "runs"),
        (True, [], "unknown"),
        (False, ["nvidia-nccl-cu12"], "fails"),
    ],
)
def test_a_wheel_counts_as_found_only_if_it_is_required(env, installed, requires, verdict):
    needed = library(env.site / "nvidia/nccl/lib/libnccl.so.77")
    library(env.site / "solver/core.so", fatbin(80), needs=[needed])
    env.register("solver", "1.0", requires=requires)
    if installed:
        env.register("nvidia-nccl-cu12", "77.0", "nvidia/nccl")
    else:
        needed.unlink()
    assert outcome(env.path)[0] == verdict


@pytest.mark.parametrize(
    ("named", "verdict"),
    [
        ("libcudnn.so.77 libcublas.so.77", "fails"),
        ("libcudnn.so.77", "unknown"),
        ("libcufile.so.77", "runs"),
    ],
)
def test_what_an_unknown_package_opens_by_name(env, named, verdict):
    source = "const char* names[] = {" + ", ".join(f'"{name}"' for name in named.split()) + "};"
    library(env.site / "solver/core.so", fatbin(80), source=source)
    env.register("solver", "1.0")
    assert outcome(env.path)[0] == verdict


def test_a_release_whose_landmarks_are_gone_is_unknown(env):
    for module in ("cupy_backends/cuda/api/runtime", "cupy/_core/core"):
        library(env.site / f"{module}.so")
    library(env.site / "cupy/cuda/cub.so", fatbin(80))
    env.register("cupy-cuda12x", "19.0.0", "cupy")
    assert outcome(env.path)[0] == "unknown"


@pytest.mark.parametrize(
    ("needs", "verdict"), [("torch>=2.11,<3", "fails"), ("torch>=2.10.1", "runs")]
)
def test_the_oldest_torch_that_a_package_declares(env, needs, verdict):
    env.add_torch()
    library(env.site / "bitsandbytes/libbitsandbytes_cuda128.so", fatbin(80))
    env.register("bitsandbytes", "0.50.2", requires=[needs])
    assert outcome(env.path)[0] == verdict


def test_a_cpu_build_of_listed_software_is_named_unless_it_is_a_bystander(env):
    library(env.site / "xgboost/lib/libxgboost.so")
    env.register("xgboost-cpu", "3.4.1", "xgboost")
    assert "install xgboost" in fix_of(check(env.path, "--gpu", "A100"), "cpu-only-build")["text"]
    env.add_torch()
    assert outcome(env.path) == ("runs", [])


def test_numba_excuses_no_framework_and_fails_none(env):
    library(env.site / "numba/_dispatcher.so")
    env.register("numba", "0.68.1")
    env.add_torch("2.10.0+cpu")
    assert outcome(env.path) == ("fails", ["cpu-only-build"])


def test_the_distribution_for_an_older_driver_is_named(env):
    runtime = library(env.site / "xgboost/lib/libcudart.so.13")
    library(env.site / "xgboost/lib/libxgboost.so", fatbin(80), needs=[runtime])
    env.register("xgboost", "3.5.0")
    commands = fix_of(check(env.path, "--gpu", "A100", "--driver", "550"), "driver-too-old")[
        "commands"
    ]
    assert [line.split()[-1] for line in commands] == ["xgboost", "xgboost-cu12"]
    assert not fix_of(check(env.path, "--gpu", "A100", "--driver", "470"), "driver-too-old")[
        "commands"
    ]


def test_wheels_that_share_only_a_namespace_do_not_conflict(env):
    for name in ("one", "two"):
        write(env.site / "space/__init__.py", f"# {name}")
        library(env.site / f"space/{name}.so", fatbin(80))
        env.register(name, "1.0", "space")
    assert outcome(env.path) == ("runs", [])


def test_the_manifests_that_were_misjudged(tmp_path):
    if not (SHARED / "faults/manifests").exists():
        pytest.skip("needs the shared manifests")
    ort, vllm = (
        write(tmp_path / path.stem, gzip.decompress(path.read_bytes()))
        for path in sorted(SHARED.glob("faults/manifests/*.gz"))
    )
    assert [outcome(ort, gpu)[0] for gpu in ("GTX 1080", "V100", "T4")] == [
        "fails",
        "fails",
        "runs",
    ]
    assert [outcome(vllm, gpu) for gpu in ("A100", "H100", "5090")] == [("runs", [])] * 3


@pytest.mark.parametrize(
    ("files", "required", "options", "status"),
    [
        ({"core": (75, 80), "hopper": (90,)}, "sm_75,sm_80", [], 0),
        ({"core": (75, 80), "hopper": (90,)}, "sm_75,sm_80", ["--every-library"], 1),
        ({"core": (75, 80, 120), "flash": (80,)}, "sm_75", [], 0),
        ({"core": (75, 80, 120), "flash": (80,)}, "sm_120", [], 1),
        ({"core": (75, 80, 120), "flash": (80,)}, "sm_120", ["--ignore", "libflash*"], 0),
        ({"core": (60, 75), "more": (75,)}, "sm_60", [], 1),
        ({"k_cuda118": (80,), "k_cuda128": (80, 120)}, "sm_120", [], 0),
        ({"k_cuda118": (80,), "k_cuda121": (80,)}, "sm_120", [], 1),
        ({"part1": (80,), "part2": (80, 120)}, "sm_120", [], 1),
    ],
)
def test_the_gate_passes_over_fast_paths_and_alternatives(env, files, required, options, status):
    for name, archs in files.items():
        library(env.site / f"solver/lib{name}.so", fatbin(*archs))
    env.register("solver", "1.0")
    assert document("inspect", env.path, "--require", required, *options)["status"] == status


def test_the_gate_takes_no_main_library_for_a_fast_path(env):
    library(env.site / "solver/main.so", fatbin(90, containers=200))
    library(env.site / "solver/helper.so", fatbin(75, 80, 90))
    env.register("solver", "1.0")
    assert document("inspect", env.path, "--require", "sm_80")["status"] == 1


@pytest.mark.parametrize(
    ("route", "verdict"), [("libvulkan.so.1", "unknown"), ("libm.so", "fails")]
)
def test_listed_software_with_a_way_to_other_gpus(env, route, verdict):
    library(
        env.site / "taichi/_lib/core/taichi_python.so", source=f'const char* opened = "{route}";'
    )
    env.register("taichi", "1.7.4")
    assert (outcome(env.path)[0], outcome(env.path, "7900 XTX")[0]) == ("runs", verdict)
