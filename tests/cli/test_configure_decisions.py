"""Which backend a source build gets, for each kind of machine and request."""

import base64
import shutil

import pytest
from support import toolkits as kit
from support.gpuwhy import SHARED, codes, document, run
from support.software import write

CUDA_HOME, ROCM = "usr/local/cuda", "opt/rocm"
FORCE = "ALIBUILD_O2_FORCE_GPU"
ON_CUDA, ON_HIP = {"ALIBUILD_ENABLE_CUDA": 1}, {"ALIBUILD_ENABLE_HIP": 1}

# A machine is described by words, each of which adds or removes something.
STEPS = {
    "cuda": lambda r: kit.cudnn(kit.cuda(r / CUDA_HOME)),
    "cuda11": lambda r: kit.cudnn(kit.cuda(r / CUDA_HOME, "11.8")),
    "cuda13": lambda r: kit.cudnn(kit.cuda(r / CUDA_HOME, "13.0")),
    "no-cudnn": lambda r: (r / CUDA_HOME / "include/cudnn.h").unlink(),
    "no-nvcc": lambda r: (r / CUDA_HOME / "bin/nvcc").unlink(),
    "trt": lambda r: kit.tensorrt(r / "usr"),
    "trt-10.11": lambda r: kit.tensorrt(r / "usr", "10.11.0"),
    "stray-trt": lambda r: kit.tensorrt(r / ROCM),
    "rocm": lambda r: kit.rocm(r / ROCM),
    "rocm5": lambda r: kit.rocm(r / ROCM, "5.7.1-98"),
    "rocm-unreadable": lambda r: kit.rocm(r / ROCM, ""),
    "rocm-no-build": lambda r: kit.rocm(r / ROCM, "6.4.1"),
    "no-clang": lambda r: shutil.rmtree(r / ROCM / "llvm"),
    "no-three": lambda r: [
        (r / ROCM / f"lib/lib{n}.so").unlink() for n in ("MIOpen", "rocm_smi64", "roctracer64")
    ],
    "mgx": lambda r: kit.migraphx(r / ROCM),
    "mgx6.4": lambda r: kit.migraphx(r / ROCM, "bf16"),
    "opencl": lambda r: kit.opencl(r / "usr"),
    "alma9": lambda r: write(r / "etc/os-release", "ID=almalinux\nVERSION_ID=9.4\n"),
    "alma8": lambda r: write(r / "etc/os-release", "ID=almalinux\nVERSION_ID=8.10\n"),
    "rocky9": lambda r: write(r / "etc/os-release", "ID=rocky\nVERSION_ID=9.4\n"),
}


@pytest.fixture
def configure(tmp_path):
    def call(machine, *arguments, project="onnxruntime==1.22.0", env=None, text=None):
        for word in machine.split():
            STEPS[word](tmp_path)
        arguments = (project, "--root", tmp_path, *arguments)
        return (
            run("configure", *arguments, "--format", text, env=env)
            if text
            else document("configure", *arguments, env=env)
        )

    return call


def outcome(report):
    """The providers that are on, or "fail"."""
    assert report["status"] == (report["backend"] is None)
    on = [
        name.split("_")[2]
        for name, value in report["cmake"].items()
        if value == "ON" and "PARSER" not in name
    ]
    return "fail" if report["status"] else " ".join(on) or "CPU"


# The row of the decision table, the machine, the variables, the outcome, and words of its reason.
ROWS = [
    (1, "", {}, "CPU", ""),
    (3, "cuda no-nvcc no-cudnn", ON_CUDA, "fail", "nvcc and cuDNN"),
    (3, "", ON_CUDA, "fail", "nvcc"),
    (4, "cuda", ON_HIP, "fail", "ALIBUILD_ENABLE_HIP"),
    (5, "", {FORCE: 1}, "fail", FORCE),
    (6, "cuda rocm", {"DISABLE_GPU": 1}, "CPU", "DISABLE_GPU"),
    (7, "rocm", {"DISABLE_GPU": 1, **ON_HIP}, "ROCM", "ALIBUILD_ENABLE_HIP"),
    (8, "cuda", {"DISABLE_GPU": 1, FORCE: 1}, "CPU", "DISABLE_GPU"),
    (9, "rocm", {"ALIBUILD_ENABLE_CUDA": "ON"}, "fail", ""),
    (9, "", {FORCE: 0, "DISABLE_GPU": "", "ALIBUILD_ENABLE_HIP": ""}, "CPU", ""),
    (10, "cuda11", {}, "CPU", "12.0 or later"),
    (10, "cuda11", ON_CUDA, "fail", "12.0 or later"),
    (11, "rocm5", {}, "CPU", "6.0 or later"),
    (11, "rocm5", ON_HIP, "fail", "6.0 or later"),
    (11, "rocm-unreadable", {}, "CPU", "version cannot be read"),
    (12, "rocm", {"PATH": "/nowhere"}, "ROCM", ""),
    (13, "rocm no-clang", {}, "CPU", "HIP compiler"),
    (14, "rocm", {}, "ROCM", "lacks MIGraphX"),
    (14, "rocm mgx", {}, "MIGRAPHX ROCM", ""),
    (15, "cuda stray-trt", {}, "CUDA", "lacks TensorRT"),
    (16, "cuda trt", {}, "CUDA TENSORRT", ""),
    (17, "cuda rocm", {}, "ROCM", ""),
    (17, "cuda rocm", {FORCE: 1}, "ROCM", ""),
    (18, "cuda rocm", ON_CUDA, "CUDA", ""),
    (19, "cuda rocm", {**ON_CUDA, **ON_HIP}, "fail", "only one"),
    (24, "alma9 cuda", {}, "CUDA", ""),
    (25, "alma8 rocm", {}, "ROCM", ""),
    (25, "rocky9 rocm", {}, "ROCM", ""),
    (26, "rocm no-three", {}, "CPU", "MIOpen, rocm_smi and roctracer"),
    (27, "rocm", {"ORT_CUDA_BUILD": 1}, "fail", "ORT_CUDA_BUILD"),
    (27, "cuda", {"ORT_TENSORRT_BUILD": 1}, "fail", "lacks TensorRT"),
    (27, "cuda trt rocm", {"ORT_TENSORRT_BUILD": 1}, "CUDA TENSORRT", ""),
    (27, "cuda no-cudnn", {"ORT_TENSORRT_BUILD": 1}, "fail", "lacks TensorRT"),
    (17, "cuda rocm", {f"{FORCE}_CUDA": 1, f"{FORCE}_HIP": 1}, "ROCM", ""),
    (37, "cuda", {FORCE: "disable", "ORT_TENSORRT_BUILD": 1}, "CPU", FORCE),
    (30, "cuda", {"CMAKE_PREFIX_PATH": "/sw/microcm:/sw/rocm-notes"}, "CUDA", ""),
    (31, "cuda13", {}, "CUDA", ""),
    (31, "cuda13", {"ALIBUILD_O2_OVERRIDE_CUDA_ARCHS": "61"}, "fail", "cannot compile for sm_61"),
    (37, "cuda", {FORCE: "disable", f"{FORCE}_CUDA": 1}, "CPU", FORCE),
    (38, "rocm mgx", {FORCE: 1, f"{FORCE}_MIGRAPHX": 0}, "ROCM", f"{FORCE}_MIGRAPHX"),
    (43, "cuda trt-10.11", {}, "CUDA", "TensorRT 10.11.0"),
    (44, "rocm-no-build", {}, "CPU", "-build number"),
]


@pytest.mark.parametrize(
    ("row", "machine", "env", "expected", "reason"),
    ROWS,
    ids=lambda v: v if isinstance(v, int) else "",
)
def test_decision_table(configure, row, machine, env, expected, reason):
    report = configure(machine, env=env)
    assert outcome(report) == expected
    assert reason in str(report["findings"] + report["decisions"])
    assert "LD_LIBRARY_PATH" not in configure("", env=env, text="env").stdout  # row 32


@pytest.mark.parametrize(
    ("version", "machine", "env", "expected"),
    [
        ("1.23.0", "rocm mgx6.4", ON_HIP, "MIGRAPHX"),
        ("1.23.0", "rocm", ON_HIP, "fail"),
        ("1.24.1", "rocm mgx6.4", {}, "CPU"),
        ("1.24.1", "rocm mgx6.4", ON_HIP, "fail"),
        ("1.23.0", "cuda trt-10.11", {}, "CUDA TENSORRT"),
        ("1.99.0", "rocm-no-build mgx", {}, "MIGRAPHX"),
    ],
)
def test_rows_39_and_40_newer_releases(configure, version, machine, env, expected):
    report = configure(machine, project=f"onnxruntime=={version}", env=env)
    assert outcome(report) == expected
    assert "onnxruntime_USE_ROCM" not in report["cmake"]
    assert ("newest known" in str(report["decisions"])) == (version == "1.99.0")


@pytest.mark.parametrize(
    ("machine", "arguments", "env", "expected"),
    [
        ("rocm", [], {"ALIBUILD_O2_OVERRIDE_HIP_ARCHS": "gfx90a"}, "gfx90a"),
        ("cuda", [], {"ALIBUILD_O2_OVERRIDE_CUDA_ARCHS": "sm_86,sm_89"}, "86;89"),
        ("cuda", [], {}, "86"),
        ("cuda", [], {f"{FORCE}_CUDA_ARCH": "89"}, "89"),
        ("rocm", [], {}, "gfx906;gfx908"),
        ("cuda", ["--gpu", "4090,4090", "--gpu", "A100"], {}, "80;89"),
        (
            "cuda rocm",
            ["--arch", "8.6 9.0a;RTX 4090,75-virtual"],
            {"ALIBUILD_O2_OVERRIDE_CUDA_ARCHS": "70", **ON_HIP},
            "86;90a;89;75-virtual",
        ),
    ],
)
def test_rows_20_to_23_architectures(configure, machine, arguments, env, expected):
    settings = configure(machine, *arguments, env=env)["cmake"]
    assert [value for name, value in settings.items() if name.endswith("ARCHITECTURES")] == [
        expected
    ]


def test_rows_1_and_34_ort_init_holds_four_digits(configure):
    done = configure("", text="ort-init")
    assert done.stdout.splitlines()[1:] == [
        f"export ORT_{name}_BUILD=0" for name in ("CUDA", "MIGRAPHX", "ROCM", "TENSORRT")
    ]
    assert done.stderr == ""
    assert "export ORT_TENSORRT_BUILD=1\n" in configure("cuda trt", text="ort-init").stdout


@pytest.mark.parametrize("version", ["1.22.0", "1.24.1"])
@pytest.mark.parametrize("backend", ["cpu", "cuda", "rocm"])
def test_its_own_ort_init_gives_the_same_build_again(configure, version, backend):
    project = f"onnxruntime=={version}"
    first = configure(
        "cuda trt rocm mgx", "--backend", backend, project=project, text="ort-init"
    ).stdout
    env = dict(line.split()[1].split("=") for line in first.splitlines()[1:])
    assert configure("", project=project, env=env, text="ort-init").stdout == first


def test_rows_28_and_29_the_root_that_was_found_is_used_everywhere(configure, tmp_path):
    kit.cudnn(kit.cuda(tmp_path / "opt/cuda"))
    kit.rocm(tmp_path / "sw/hip")
    for env, root in (
        ({}, "/opt/cuda"),
        ({"ROCM_PATH": "/sw/hip"}, "/sw/hip"),
        ({"PATH": "/sw/hip/bin"}, "/sw/hip"),
    ):
        paths = [
            value for value in configure("", env=env)["cmake"].values() if value.startswith("/")
        ]
        assert len(paths) >= 3
        assert all(path.startswith(root) for path in paths)


def test_row_35_the_host_compiler_is_used_and_checked(configure, tmp_path):
    for version in ("14.2.0", "15.1.0"):
        write(tmp_path / f"sw/{version}/bin/g++")
        write(tmp_path / f"sw/{version}/lib/gcc/x86_64-pc-linux-gnu/{version}/crtbegin.o")
    assert (
        configure("cuda", env={"GCC_TOOLCHAIN_ROOT": "/sw/14.2.0"})["cmake"][
            "CMAKE_CUDA_HOST_COMPILER"
        ]
        == "/sw/14.2.0/bin/g++"
    )
    assert codes(configure("", env={"PATH": "/sw/15.1.0/bin", **ON_CUDA})) == [
        "build-toolchain-mismatch"
    ]


def test_rows_41_and_42_include_path_and_parser(configure, tmp_path):
    kit.migraphx(tmp_path / ROCM, include="lib/migraphx/include")
    assert (
        configure("rocm")["cmake"]["CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES"]
        == "/opt/rocm/lib/migraphx/include"
    )
    kit.tensorrt(tmp_path / "usr", parser=False)
    assert (
        configure("cuda", env=ON_CUDA)["cmake"]["onnxruntime_USE_TENSORRT_BUILTIN_PARSER"] == "OFF"
    )
    assert configure("trt", env=ON_CUDA)["cmake"]["onnxruntime_USE_TENSORRT_BUILTIN_PARSER"] == "ON"


def test_every_option_is_one_that_the_version_reads(configure):
    table = SHARED / "reference/ort-options.tsv"
    if not table.exists():
        pytest.skip("needs the table of ONNX Runtime's options")
    rows = [line.split("\t") for line in table.read_text().splitlines()[1:]]
    configure("cuda trt rocm mgx")
    for version in {row[0] for row in rows}:
        read = {
            row[1]
            for row in rows
            if row[0] == version and row[2] in ("option", "dependent_option", "cache", "input")
        }
        for backend in ("cpu", "cuda", "rocm"):
            emitted = {
                name
                for name in configure("", "--backend", backend, project=f"onnxruntime=={version}")[
                    "cmake"
                ]
                if name.startswith("onnxruntime_")
            }
            assert len(emitted) >= 3
            assert emitted <= read


ALL = "cuda trt rocm mgx opencl"


@pytest.mark.parametrize(
    ("machine", "env", "features"),
    [
        ("", {}, "none"),
        (ALL, {}, "cuda rocm opencl miopen migraphx cudnn tensorrt"),
        (ALL, {FORCE: "ci"}, "cuda rocm opencl miopen migraphx cudnn tensorrt"),
        (ALL, {"ALIBUILD_VERSION": "1.17.39"}, "none"),
        (ALL, {FORCE: "disable", f"{FORCE}_CUDA": 1}, "none"),
        (ALL, {FORCE: "disable", f"{FORCE}_CUDA_ARCH": "junk"}, "none"),
        (ALL, {FORCE: "onthefly"}, "auto"),
        (ALL, {FORCE: "manual", f"{FORCE}_HIP": 1}, "rocm"),
        ("cuda trt rocm opencl", {FORCE: 1}, "error"),
        (
            "cuda trt rocm opencl",
            {FORCE: 1, f"{FORCE}_MIGRAPHX": 0},
            "cuda rocm opencl miopen cudnn tensorrt",
        ),
        ("rocm5 cuda11", {}, "none"),
        ("", {FORCE: "__what"}, "error"),
    ],
)
def test_rows_36_to_38_gpu_system_keys(configure, machine, env, features):
    done = configure(machine, project="gpu-system", env=env, text="alibuild-key")
    (label, key) = done.stdout.split()
    assert (done.returncode, label, "__" in key) == (0, "alibuild_system_replace:", False)
    names = [part.split("_")[0] for part in key.split("-")]
    assert (names[:1] if features == "error" else names) == features.split()


def test_gpu_system_spells_toolkits_as_alidist_does(configure):
    home = base64.b32encode(b"/usr/local/cuda\n").decode().replace("=", "0")
    key = configure("cuda", project="gpu-system", text="alibuild-key").stdout
    assert key == f"alibuild_system_replace: cuda_12.8_arch@75_virtual@_home_{home}-cudnn\n"
    env = configure("", project="gpu-system", env={f"{FORCE}_CUDA_ARCH": "default"})["env"]
    assert env["O2_GPU_CUDA_AVAILABLE_ARCH"] == "80-real;86-real;89-real;120-real;75-virtual"
    assert (env["O2_GPU_CUDA_HOME"], env["O2_GPU_ROCM_AVAILABLE"]) == ("/usr/local/cuda", "0")
    assert (
        configure("", project="gpu-system", env={FORCE: "onthefly"})["env"]["O2_GPU_ROCM_AVAILABLE"]
        == "auto"
    )


@pytest.mark.parametrize(
    ("name", "value", "accepted"),
    [
        ("DISABLE_GPU", "maybe", "1, ON, true"),
        (FORCE, "2", "onthefly"),
        ("ALIBUILD_O2_OVERRIDE_CUDA_ARCHS", "fast", "sm_86,sm_89"),
        ("ALIBUILD_O2_OVERRIDE_HIP_ARCHS", "sm_86", "gfx90a"),
    ],
)
def test_a_senseless_value_names_its_variable_and_the_accepted_forms(
    configure, name, value, accepted
):
    done = configure("cuda", env={name: value}, text="env")
    assert (done.returncode, name in done.stderr, accepted in done.stderr) == (2, True, True)


@pytest.mark.parametrize(
    ("machine", "project", "env", "expected"),
    [
        ("cuda11", "llama.cpp", {"CUDAARCHS": "86"}, "86"),
        ("cuda", "llama.cpp", {"CMAKE_ARGS": "-DGGML_CUDA=on -DCMAKE_CUDA_ARCHITECTURES=89"}, "89"),
        (
            "cuda13",
            "cmake",
            {"CUDAARCHS": "all-major"},
            "75-real;80-real;90-real;100-real;110-real;120",
        ),
        ("cuda", "cmake", {"CUDAARCHS": "Ampere;RTX 6000 Ada"}, "80;86;89"),
    ],
)
def test_architectures_as_their_own_tools_take_them(configure, machine, project, env, expected):
    report = configure(machine, project=project, env=env)
    assert (report["cmake"]["CMAKE_CUDA_ARCHITECTURES"], codes(report)) == (expected, [])


@pytest.mark.parametrize(("version", "backend"), [("13.0", None), ("13.5", "cuda")])
def test_an_architecture_that_came_late(configure, tmp_path, version, backend):
    kit.cuda(tmp_path / CUDA_HOME, version)
    assert configure("", "--arch", "107", project="llama.cpp")["backend"] == backend


@pytest.mark.parametrize(
    ("project", "options", "found"),
    [
        ("onnxruntime==1.20", "--arch 89", ["build-toolchain-mismatch"]),
        ("onnxruntime==1.24", "--arch 89", []),
        ("onnxruntime==1.32", "--arch 89 --opset 28", []),
        ("onnxruntime==1.30", "--arch 89 --opset 28", ["opset-out-of-range"]),
        ("cmake", "--arch 120f", ["build-toolchain-mismatch"]),
    ],
)
def test_what_builds_only_with_some_releases(configure, project, options, found):
    assert codes(configure("cuda13", *options.split(), project=project)) == found


def test_with_no_toolkit_it_says_what_to_install_and_what_would_be_set(configure):
    (finding,) = configure("", "--gpu", "7900 XTX", project="onnxruntime")["findings"]
    for part in ("Install ROCm 6.0 or later", "onnxruntime_USE_MIGRAPHX=ON", "gfx1100"):
        assert part in finding["fix"]["text"]
