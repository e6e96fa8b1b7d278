"""Project files that people write. tests/real/test_projects.py has those that tools write."""

import pytest
from support.gpuwhy import ROOT, check, codes, document, fix_of, run
from support.projects import AMD, CURRENT, OLD, make_edits, pyproject
from support.software import Environment, write

INDEX = "https://download.pytorch.org/whl"
WHEEL = f"{INDEX}/cu126/torch-2.10.0%2Bcu126-cp312-cp312-manylinux_2_28_x86_64.whl"
BY_EXTRA = """
[project.optional-dependencies]
cpu = ["torch==2.10.0"]
cu126 = ["torch==2.10.0"]
cu130 = ["torch==2.10.0"]
[tool.uv.sources]
torch = [
  { index = "cpu", extra = "cpu" },
  { index = "old", extra = "cu126" },
  { index = "new", extra = "cu130" },
]
""" + "".join(
    f'[[tool.uv.index]]\nname = "{name}"\nurl = "{INDEX}/{variant}"\nexplicit = true\n'
    for name, variant in [("cpu", "cpu"), ("old", "cu126"), ("new", "cu130")]
)
POETRY = f"""[tool.poetry.dependencies]
python = "^3.11"
torch = {{ version = "~2.9", source = "pt" }}
[[tool.poetry.source]]
name = "pt"
url = "{INDEX}/cu126"
priority = "explicit"
"""
CONDA = "name: x\nchannels: [conda-forge]\ndependencies:\n  - python=3.11\n"


@pytest.fixture
def judge(tmp_path):
    def judged(name, text, *gpus, options=()):
        if text is not None:
            write(tmp_path / name, text)
        machines = [word for gpu in gpus or [CURRENT] for word in ("--gpu", gpu)]
        return check(name, *machines, *options, cwd=tmp_path)

    return judged


def builds(report):
    return [f"{result['package']} {result['version']}" for result in report["results"]]


@pytest.mark.parametrize(
    ("text", "build"),
    [
        ("torch==2.10.0\n", "2.10.0+cu128"),
        (f"--index-url {INDEX}/cu126\ntorch==2.10.0\n", "2.10.0+cu126"),
        (f"torch==2.10.0\n-i{INDEX}/cpu/\n", "2.10.0+cpu"),
        (f"--extra-index-url={INDEX}/cu126\nTorch (==2.10)\n", "2.10.0+cu126"),
        (f"--extra-index-url {INDEX}/cu121\ntorch<2.11\n", "2.10.0+cu128"),
        (f"-i {INDEX}/cu121\ntorch\n", "2.5.1+cu121"),
        (f"torch==2.10.0 --index-url {INDEX}/cu126\n", "2.10.0+cu128"),
        (f"torch @ {WHEEL} ; os_name == 'posix'\n", "2.10.0+cu126"),
        (f"{WHEEL}\n", "2.10.0+cu126"),
        ("# see C:\\tools\\\ntorch>=2.4,\\\n  <2.6  # why\n", "2.5.1+cu124"),
        ("torch==2.9.1 \\\n  --hash=sha256:0 \\\n  --hash=sha256:1\n", "2.9.1+cu128"),
        ("torchvision==0.20.1\n", "2.5.1+cu124"),
        ("vllm==0.11.0\n", "2.8.0+cu128"),
        ("torch==2.10.7\n", "2.10.7+cu128"),
        (
            "torch==2.2.2; sys_platform == 'darwin' and (os_name == 'nt' or os_name == 'posix')\n"
            "torch==2.9.1; sys_platform == 'linux'\n",
            "2.9.1+cu128",
        ),
    ],
)
def test_requirements_give_the_build_that_pip_takes(judge, text, build):
    assert builds(judge("requirements.txt", text))[0] == f"torch {build}"


def test_includes_and_constraints(judge, tmp_path):
    write(tmp_path / "more/base.txt", "-c limits.txt\nultralytics\n")
    write(tmp_path / "more/limits.txt", "torch<2.6\ntensorflow==2.20.0\n")
    report = judge("requirements.txt", "-r more/base.txt\n")
    assert builds(report) == ["torch 2.5.1+cu124", "torchvision 0.20.1+cu124"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", f"-i {INDEX}/cu126\ntorch==2.10.0\n"),
        ("pyproject.toml", pyproject("torch==2.5.1")),
        ("environment.yml", CONDA + "  - pip:\n    - torch==2.5.1\n"),
        ("Dockerfile", "FROM python:3.12\nRUN pip install \\\n  torch==2.5.1\n"),
        ("compose.yaml", "services:\n  llm:\n    image: ollama/ollama\n"),
    ],
)
def test_files_as_people_save_them(judge, name, text):
    def answer(report):
        return builds(report), codes(report)

    clean = answer(judge(name, text))
    assert clean[1]
    for other, saved in [
        (name, text.replace("\n", "\r\n")),
        (name, text.encode("utf-8-sig")),
        (name, text.encode("utf-16")),
        (name, f"# caf\u00e9\n\n{text.rstrip()}"),
        (name.upper(), text.replace("torch==", "Torch==").replace("RUN", "run")),
        ("saved", text),
    ]:
        assert answer(judge(other, saved)) == clean, saved


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("requirements.txt", "numpy\ntorch==2.10.0 torchvision\n", "requirements.txt, line 2"),
        ("requirements.txt", "-r absent.txt\n", "absent.txt"),
        ("requirements.txt", "-r requirements.txt\n", "in a loop"),
        ("requirements.txt", "torch; platform == 'x'\n", "not a marker"),
        ("pyproject.toml", "[project]\nname = \n", "line 2 is not valid TOML"),
        ("pyproject.toml", "a." * 9000 + "a = 1\n", "limit"),
        ("uv.lock", "version = 9\n", "not a lock file"),
        ("compose.yaml", "services:\n  a: [\n", "not valid YAML"),
        ("compose.yaml", "services: &a\n  b: *a\n", "limit"),
        ("compose.yaml", "services:\n  a:\n    extends: a\n", "extends itself"),
        ("Dockerfile", "RUN true\n", "no FROM"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, text, cause):
    done = run("check", write(tmp_path / name, text), "--gpu", "T4")
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("torch==2.10.0\nxformers\n", "xformers"),
        ("torch==2.99.0\n", "torch"),
        ("torch @ git+https://example.org/pytorch\n", "torch"),
        (f"-f {INDEX}/torch_stable.html\ntorch==2.3.0\n", "torch"),
        ("onnxruntime-gpu==1.26.0\n", "onnxruntime-gpu"),
        ("onnxruntime\nonnxruntime-gpu[cuda,cudnn]==1.26.0\n", "onnxruntime"),
    ],
)
def test_what_cannot_be_judged_is_named(judge, text, named):
    report = judge("requirements.txt", text, "4090@590")
    assert report["verdict"] == "unknown"
    assert named in report["findings"][0]["message"]


def test_packages_that_only_sound_like_it_change_nothing(judge):
    text = "torch==2.10.0\ngpustat\nnvidia-ml-py\nfaiss-cpu\nollama\nonnxruntime\n"
    assert judge("requirements.txt", text)["verdict"] == "runs"


def test_nvidias_pins_settle_cuda_and_cudnn(judge):
    newer = "torch==2.99.0\nnvidia-cuda-runtime==13.4.1\n"
    assert codes(judge("requirements.txt", newer, "4090@550")) == ["driver-too-old"]
    assert codes(judge("requirements.txt", newer, "GTX 1080")) == ["arch-not-in-build"]
    assert judge("requirements.txt", newer)["verdict"] == "unknown"
    ort = "onnxruntime-gpu[cuda,cudnn]==1.22.0\nnvidia-cudnn-cu12=={}\n".format
    assert codes(judge("requirements.txt", ort("9.11.0.98"), OLD)) == ["arch-not-in-build"]
    assert judge("requirements.txt", ort("9.10.2.21"), OLD)["verdict"] == "runs"


def test_markers_follow_the_machine_and_the_python(judge, tmp_path):
    text = "torch==2.10.0+cu130; os_name == 'nt'\ntorch==2.5.1; python_version < '3.11'\n"
    text += "torch==2.9.1; os_name != 'nt' and python_version >= '3.11'\n"
    for options, build in [
        ((), "2.9.1+cu128"),
        (("--os", "windows"), "2.10.0+cu130"),
        (("--python", "3.10"), "2.5.1+cu124"),
    ]:
        assert builds(judge("requirements.txt", text, options=options)) == [f"torch {build}"]
    write(tmp_path / ".python-version", "3.10.4\n")
    assert builds(judge("requirements.txt", text)) == ["torch 2.5.1+cu124"]


def test_each_machine_gets_its_extra_unless_one_is_named(judge, tmp_path):
    report = judge("pyproject.toml", pyproject(more=BY_EXTRA), OLD, CURRENT)
    assert builds(report) == ["torch 2.10.0+cu126", "torch 2.10.0+cu130"]
    assert "with its extra cu126" in run("check", ".", "--gpu", OLD, cwd=tmp_path).stdout
    assert codes(judge(".[cpu]", None)) == ["cpu-only-build"]
    assert "it has cpu, cu126" in run("check", "pyproject.toml[gpu]", cwd=tmp_path).stderr


def test_poetrys_own_tables(judge):
    assert builds(judge("pyproject.toml", POETRY)) == ["torch 2.9.1+cu126"]


@pytest.mark.parametrize(
    ("lines", "gpu", "expected"),
    [
        (["pytorch", "cpuonly"], CURRENT, ["fails", "cpu-only-build"]),
        (["pytorch::pytorch=2.4.1", "pytorch-cuda=12.1"], CURRENT, ["fails", "arch-not-in-build"]),
        (["pytorch=2.4.1", "torchvision", "pytorch-cuda=12.1"], OLD, ["runs"]),
        (["pytorch-gpu", "cuda-version=13.0"], "4090@550", ["fails", "driver-too-old"]),
        (["pytorch-gpu"], AMD, ["fails", "wrong-vendor-build"]),
        (["pytorch=2.10.0"], CURRENT, ["unknown"]),
    ],
)
def test_conda_files(judge, lines, gpu, expected):
    report = judge("environment.yml", CONDA + "".join(f"  - {line}\n" for line in lines), gpu)
    assert [report["verdict"], *codes(report, "error")] == expected


@pytest.mark.parametrize(
    ("name", "text", "gpus"),
    [
        ("requirements.txt", "numpy\ntorch==2.10.0  # why\ntorchvision\n", [OLD]),
        ("requirements.txt", f"-i {INDEX}/cu126\ntorch==2.10.0\n", ["T4@535", CURRENT]),
        ("requirements.txt", f"-i {INDEX}/cpu\ntorch==2.10.0\n", [AMD]),
        ("requirements.txt", "ultralytics\n", [OLD]),
        (
            "requirements.txt",
            "torch==2.5.1\nnvidia-cublas-cu12==12.4.5.8\ntriton==3.1.0\n",
            [CURRENT],
        ),
        ("requirements.txt", "onnxruntime==1.26.0\n", ["4090@570"]),
        ("pyproject.toml", pyproject("numpy", "torch==2.5.1"), [CURRENT]),
        ("environment.yml", CONDA + "  - pip:\n    - torch==2.10.0\n", [OLD]),
        ("Dockerfile", "FROM python:3.12\nRUN pip install numpy \\\n  'torch==2.10.0'\n", [OLD]),
        ("Dockerfile", f"FROM ubuntu\nRUN pip3 install torch -i {INDEX}/cu121\n", [CURRENT]),
    ],
)
def test_one_edit_serves_all_the_machines(judge, tmp_path, name, text, gpus):
    report = judge(name, text, *gpus)
    assert report["verdict"] == "fails"
    make_edits(report["findings"][0]["fix"], tmp_path)
    assert judge(name, None, *gpus)["verdict"] == "runs"
    after = (tmp_path / name).read_text()
    assert all(word in after for word in ("numpy", "# why", "ultralytics") if word in text)
    assert "nvidia-cublas-cu12==12.4" not in after


def test_a_generated_file_is_changed_where_it_is_made(judge, tmp_path):
    text = "torch==2.5.1\n    # via -r requirements.in\n"
    fix = judge("requirements.txt", text)["findings"][0]["fix"]
    assert "edits" not in fix
    write(tmp_path / "requirements.in", "torch<2.6\n")
    fix = judge("requirements.txt", text)["findings"][0]["fix"]
    assert [edit["file"] for edit in fix["edits"]] == ["requirements.in"]


def test_a_folder_gives_its_best_evidence_and_says_which(tmp_path):
    def checked():
        return run("check", ".", "--gpu", "T4", cwd=tmp_path).stdout.splitlines()[-1].split()[1]

    write(tmp_path / "Dockerfile", "FROM ollama/ollama\n")
    write(tmp_path / "pyproject.toml", "[tool.ruff]\n")
    assert checked() == "Dockerfile"
    write(tmp_path / "requirements.txt", "torch\n")
    venv = Environment(tmp_path / ".venv")
    assert checked() == "requirements.txt"
    venv.add_torch()
    assert checked() == ".venv"


def plan(*words, gpu="4090@590", **options):
    report = document("plan", *words, "--gpu", gpu, "--python", "3.12", **options)
    return " ".join(report["plans"][0]["commands"]), " ".join(report["plans"][0]["notes"])


def test_plans_know_what_well_known_packages_bring():
    assert "torchvision==" in plan("ultralytics", gpu=OLD)[0]
    assert "torch==2.8.0" in plan("torch", "whisperx")[0]
    commands, notes = plan("unsloth", gpu="T4@535")
    assert "cu13" not in commands
    assert "torch==" in commands
    assert "cannot judge" in notes


def test_a_release_that_the_catalog_lacks_never_stops_a_plan():
    commands, notes = plan("torch==2.10.7", "torchvision", gpu=OLD)
    assert "torch==2.10.7+cu126 torchvision" in commands
    assert "takes it to be like 2.10.0" in notes
    assert "vllm==0.99.0" in plan("vllm==0.99.0")[0]


def test_no_client_is_planned_for_an_application(tmp_path):
    done = run("plan", "ollama", "--gpu", "4090")
    assert (done.returncode, "an application" in done.stderr) == (2, True)
    assert "ollama" in plan("-r", write(tmp_path / "r.txt", "ollama\ntorch\n"))[0]


def test_plans_from_a_freeze_and_from_a_wheels_url(tmp_path):
    frozen = write(tmp_path / "r.txt", "torch==2.10.0\nnvidia-cublas-cu12==12.8.4.1\nsix==1.17.0\n")
    commands, notes = plan("-r", frozen, gpu=AMD)
    assert ("nvidia" in commands, "six" in commands, "left out" in notes) == (False, True, True)
    assert run("plan", "-r", write(frozen, f"torch @ {WHEEL}\n"), "--gpu", AMD).returncode == 1


def test_a_copied_row_gives_a_verdict_only_between_like_ones(tmp_path):
    header = "package version variant runtime cpu python glibc archs ptx install index companions"
    lines = [f"{header} needs basis source".replace(" ", "\t")]
    for minor, archs in enumerate(["sm_75", "", "sm_75", "", "sm_80", ""], start=1):
        basis = "measured" if archs else "inferred: runtime, archs, ptx"
        row = ["vllm", f"0.{minor}.0", "cu12", "12.8", "x86_64", "3.9-", "", archs or "sm_75", ""]
        lines.append("\t".join([*row, f"vllm==0.{minor}.0", "", "", "", basis, "made up"]))
    folder = write(tmp_path / "releases.tsv", "\n".join([*lines, ""])).parent
    reports = [check(f"vllm==0.{n}.0", "--gpu", "T4", "--catalog", folder) for n in (2, 4, 6)]
    assert [report["verdict"] for report in reports] == ["runs", "unknown", "unknown"]


def test_a_freeze_of_a_plans_pins_has_no_mismatch():
    def found(torch, vision):
        text = f"torch=={torch}\ntorchvision=={vision}\n"
        return codes(check("-", "--gpu", CURRENT, input=text))

    assert found("2.16.0", "0.29.2") == []
    assert found("2.10.0", "0.24.1") == ["companion-mismatch"]


def test_on_windows_a_torch_that_nobody_chose_for_the_cpu_counts(judge):
    text = "onnxruntime-gpu[cuda,cudnn]==1.26.0\ntorch==2.10.0{}\n".format
    windows = ("--os", "windows")
    assert codes(judge("requirements.txt", text(""), "4090", options=windows)) == ["cpu-only-build"]
    assert judge("requirements.txt", text("+cpu"), "4090", options=windows)["verdict"] == "runs"


@pytest.mark.parametrize(
    "text",
    [
        "-i https://me:SECRET@example.org/whl/cu124\ntorch==2.6.0\n",
        "-i https://example.org/whl/cu124?token=SECRET\ntorch==2.6.0\n",
        "torch==2.6.0 https://me:SECRET@example.org/a\n",
    ],
)
def test_an_indexs_password_is_never_shown(tmp_path, text):
    done = run("check", write(tmp_path / "requirements.txt", text), "--gpu", CURRENT, "--json")
    assert done.returncode in (1, 2)
    assert "SECRET" not in done.stdout + done.stderr


def test_what_is_compiled_for_one_torch_moves_with_it(judge, tmp_path):
    report = judge("requirements.txt", "torch==2.6.0\nxformers==0.0.29.post3\nsympy==1.13.1\n")
    fix = report["findings"][0]["fix"]
    make_edits(fix, tmp_path)
    assert (tmp_path / "requirements.txt").read_text().split()[1:] == ["xformers", "sympy==1.13.1"]
    assert "Other pins" in fix["text"]


def test_uvs_other_settings(judge, tmp_path):
    override = '[tool.uv]\noverride-dependencies = ["torch==2.8.0"]\n'
    assert builds(judge("pyproject.toml", pyproject("torch==2.6.0", more=override))) == [
        "torch 2.8.0+cu128"
    ]
    dated = pyproject("torch", more='[tool.uv]\nexclude-newer = "2025-02-01"\n')
    assert judge("pyproject.toml", dated)["verdict"] == "unknown"
    write(tmp_path / "uv.toml", f'[[index]]\nurl = "{INDEX}/cpu"\n')
    assert codes(judge("pyproject.toml", pyproject("torch"))) == ["cpu-only-build"]


def test_a_driver_that_only_one_machine_needs_is_said_of_that_one():
    def advice(*gpus):
        report = check(ROOT / "examples/requirements.txt", *(f"--gpu={gpu}" for gpu in gpus))
        return fix_of(report, "arch-not-in-build")["text"]

    assert "On 5090, it needs NVIDIA driver 570" in advice("T4@535", "5090")
    assert "On 5090 and 5080, it needs" in advice("T4@535", "5090", "5080")
    assert "It needs NVIDIA driver 570" in advice("T4@580", "5090")
    line = run("check", "torch==2.10.0", "--gpu", "T4@535", "--gpu", "5090").stdout.splitlines()[0]
    assert line.endswith("with driver 570 or later on 5090")
