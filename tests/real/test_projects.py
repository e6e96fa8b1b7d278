"""Projects locked by the real uv, pip and Poetry, against what they install; and plans, against
what the real resolver makes of them."""

import shlex
import subprocess
import sys

import pytest
import tomllib
from support.gpuwhy import check, codes, document
from support.packages import CACHE, INSTALLER_VARIABLES, real
from support.projects import AMD, CURRENT, OLD, make_edits, pyproject
from support.software import PYTHON, write

MACHINES = [OLD, CURRENT, AMD]
FILES = {
    "uv": "uv.lock",
    "poetry": "poetry.lock",
    "pip": "pylock.toml",
    "uv-pylock": "pylock.toml",
    "compile": "requirements.txt",
}
LOCKING = {
    "uv": "uv lock -q",
    "poetry": "poetry lock -q",
    "pip": "pip lock -q -r requirements.in",
    "uv-pylock": "uv pip compile -q requirements.in -o pylock.toml",
    "compile": "uv pip compile -q *.in --universal --generate-hashes -o requirements.txt",
}
ORT = "onnxruntime-gpu[cuda,cudnn]"
PROJECTS = [
    pytest.param("uv", "torch==2.10.0 torchvision", marks=pytest.mark.pinned),
    ("uv", "torch==2.5.1"),
    ("uv", "timm torch<2.6"),
    ("uv", "onnxruntime"),
    ("uv", f"{ORT}==1.26.0"),
    ("uv", "cupy-cuda12x[ctk]==14.2.0"),
    ("uv", "jax==0.4.38"),
    ("poetry", "torch==2.5.1 torchvision"),
    ("poetry", "torch==2.10.0"),
    ("poetry", "onnxruntime==1.26.0"),
    ("pip", "onnxruntime==1.22.0"),
    ("pip", "jax"),
    ("uv-pylock", "torch==2.10.0 onnxruntime"),
    ("uv-pylock", "jax[cuda12]==0.4.38"),
    ("compile", "torch==2.5.1 accelerate"),
    ("compile", "torch==2.10.0 cupy-cuda12x==14.2.0"),
]


def shell(command, folder):
    variables = INSTALLER_VARIABLES | {"UV_PYTHON": sys.executable}
    variables["POETRY_CACHE_DIR"] = str(CACHE / "poetry")
    variables["POETRY_VIRTUALENVS_CREATE"] = "false"
    if command.startswith(("poetry", "pip ")):
        variables["PATH"] = f"{real('poetry')}/bin:{variables['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", command], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, (command, done.stderr[-2000:])
    return done.stdout


def lock(tool, requirements, folder):
    if tool in ("uv", "poetry"):
        more = "[tool.poetry]\npackage-mode = false\n" * (tool == "poetry")
        write(folder / "pyproject.toml", pyproject(*requirements.split(), more=more))
    else:
        write(folder / "requirements.in", "\n".join([*requirements.split(), ""]))
    write(folder / ".python-version", PYTHON)
    shell(LOCKING[tool], folder)


def install(tool, folder):
    """By uv, which links its cache's files."""
    name = FILES[tool]
    if tool == "uv":
        return shell("uv sync -q --frozen", folder)
    if tool == "poetry":
        packages = tomllib.loads((folder / name).read_text())["package"]
        lines = (f"{p['name']}=={p['version']};{p.get('markers', '')}" for p in packages)
        name = write(folder / "pins", "\n".join(line.rstrip(";") for line in lines)).name
    return shell(f"uv venv -q; uv pip install -q -p .venv --no-deps -r {name}", folder)


@pytest.mark.parametrize(("tool", "requirements"), PROJECTS)
def test_a_lock_gets_the_verdict_of_what_it_installs(tool, requirements, tmp_path):
    def outcomes(target):
        reports = (check(target, "--gpu", gpu, cwd=tmp_path) for gpu in MACHINES)
        return [(report["verdict"], codes(report, "error")[:1]) for report in reports]

    lock(tool, requirements, tmp_path)
    install(tool, tmp_path)
    assert outcomes(FILES[tool]) == outcomes(".venv")
    shell("rm -rf .venv", tmp_path)


@pytest.mark.parametrize(
    ("tool", "requirements", "gpus"),
    [
        pytest.param(
            "uv", "torch==2.5.1 torchvision", ["T4@535", CURRENT], marks=pytest.mark.pinned
        ),
        ("uv", "timm torch<2.6", [CURRENT]),
        ("uv", "onnxruntime==1.26.0", ["4090@570"]),
        ("uv", f"{ORT}==1.22.0", [OLD]),
        ("uv", "jax==0.4.38", ["4090@570"]),
        ("poetry", "torch==2.5.1 torchvision", [CURRENT]),
        ("poetry", "onnxruntime==1.26.0", ["4090@570"]),
        ("uv-pylock", "torch==2.5.1 numpy", [CURRENT]),
        ("compile", "torch==2.5.1 accelerate", [CURRENT]),
        ("compile", "cupy-cuda13x[ctk]==14.2.0", ["4090@550"]),
    ],
)
def test_an_edit_from_pypi_locks_and_then_passes(tool, requirements, gpus, tmp_path):
    def judged():
        return check(FILES[tool], *(f"--gpu={gpu}" for gpu in gpus), cwd=tmp_path)

    lock(tool, requirements, tmp_path)
    report = judged()
    assert report["verdict"] == "fails"
    fix = report["findings"][0]["fix"]
    if fix["commands"]:
        shell("\n".join(fix["commands"]), tmp_path)
    else:
        make_edits(fix, tmp_path)
        shell(LOCKING[tool], tmp_path)
    assert judged()["verdict"] == "runs"


REQUESTS = [
    pytest.param("ultralytics", "GTX 1060@535", marks=pytest.mark.pinned),
    ("ultralytics", CURRENT),
    ("torch whisperx", "4090@570"),
    ("whisperx", "T4@535"),
    ("sentence-transformers", "T4@535"),
    ("sentence-transformers", AMD),
    ("accelerate transformers peft trl", "A100@550"),
    ("timm lightning", "V100@535"),
    ("easyocr", OLD),
    ("docling", "3060@550"),
    ("openai-whisper", "RX 9070 XT"),
    ("kornia torchmetrics", "H100@590"),
    ("faster-whisper", "4090@570"),
    ("rembg onnxruntime-gpu", "4090@570"),
    ("stable-baselines3", "RTX 2060@535"),
    ("torch==2.5.1 diffusers", "3090@550"),
    ("monai", "A10@535"),
    ("open-clip-torch", "MI300X"),
    ("flax jax", "A100@570"),
    ("speechbrain", "T4@535"),
    ("torch torchvision torchaudio", CURRENT),
    ("unsloth", "T4@535"),
    ("sglang", "A100@550"),
]


def as_resolved(commands, folder):
    """The pins after the commands. PyPI stands in for other indexes, whose pins keep their tags."""
    asked = []
    for words in map(shlex.split, commands):
        if "uninstall" in words:
            asked.append(["-", *words[words.index("-y") + 1 :]])
        elif "install" in words:
            asked.append(
                [w for w in words[words.index("install") + 1 :] if w[0] != "-" and "/" not in w]
            )
    wanted = [word for words in asked if words[0] != "-" for word in words]
    tagged = {word.split("==")[0].split("[")[0]: word for word in wanted if "+" in word}
    write(folder / "asked", "\n".join(word.partition("+")[0] for word in wanted))
    command = "uv pip compile -q asked --no-header --no-annotate --python-version 3.12"
    pins = {line.split("==")[0]: line for line in shell(command, folder).splitlines()}
    if tagged:  # PyPI's NVIDIA wheels would not come with those
        pins = {name: pin for name, pin in pins.items() if not name.startswith("nvidia-")}
    for words in asked:
        if words[0] == "-":
            pins.pop(words[1])
    return write(folder / "requirements.txt", "\n".join((pins | tagged).values()))


@pytest.mark.parametrize(("request_", "gpu"), REQUESTS)
def test_what_the_resolver_makes_of_a_plan_passes(request_, gpu, tmp_path):
    options = ["--gpu", gpu, "--python", "3.12"]
    made = document("plan", *request_.split(), "--resolve", *options, env=INSTALLER_VARIABLES)
    (plan,) = made["plans"]
    report = check(as_resolved(plan["commands"], tmp_path), *options)
    unjudged = [result["package"] for result in report["results"] if result["verdict"] == "unknown"]
    assert not codes(report, "error")
    assert (report["verdict"] == "runs") == ("cannot judge" not in " ".join(plan["notes"])), (
        unjudged
    )


def test_pip_resolves_too(tmp_path):
    words = ["rapidocr-onnxruntime", "--gpu", CURRENT, "--python", "3.12", "--installer", "pip"]
    variables = INSTALLER_VARIABLES | {"PATH": str(real("poetry") / "bin")}
    assert document("plan", *words, "--resolve", env=variables)["plans"]
