"""Dockerfiles and Compose files. tests/real/test_containers.py compares with the real tools."""

import pytest
from support.compose import OLLAMA, PROJECTS, RADEON, lay_out
from support.gpuwhy import check, codes
from support.projects import AMD, CURRENT, make_edits
from support.software import write

INDEX = "https://download.pytorch.org/whl"
NVIDIA = "4090@590"
PYTORCH = "FROM pytorch/pytorch:2.4.1-cuda12.1-cudnn9-runtime"


def judged(folder, gpu=NVIDIA):
    return check(".", "--gpu", gpu, cwd=folder)


@pytest.mark.parametrize("name", PROJECTS)
def test_services_get_their_verdict_and_the_edit_cures_it(name, tmp_path):
    for gpu, code in zip((NVIDIA, AMD), PROJECTS[name][1:]):
        folder = lay_out(name, tmp_path / gpu)
        report = judged(folder, gpu)
        assert (report["verdict"], codes(report)) == (("fails", [code]) if code else ("runs", []))
        fix = report["findings"][0]["fix"] if code else None
        if fix and "Add this" not in fix["text"]:
            assert fix["place"] == "compose"
            make_edits(fix, folder)
            after = judged(folder, gpu)
            if "Remove" in fix["text"]:  # the other vendor's GPU, which is asked for in words
                assert "cannot start" in after["findings"][0]["message"]
            else:
                assert after["verdict"] == "runs"


@pytest.mark.parametrize(
    "own", ["", "    environment:\n      - A=b\n", "    environment:\n      A: b\n"]
)
def test_an_override_goes_in_the_services_environment(own, tmp_path):
    write(tmp_path / "compose.yaml", OLLAMA % ":rocm" + RADEON + own)
    report = judged(tmp_path, "6700 XT")
    assert codes(report) == ["hsa-override-needed"]
    make_edits(report["findings"][0]["fix"], tmp_path)
    assert judged(tmp_path, "6700 XT")["verdict"] == "runs"


@pytest.mark.parametrize(
    ("text", "gpu"),
    [
        (OLLAMA % "" + "    gpus: all\n", "GTX 980"),
        (OLLAMA % "" + "    gpus: all\n", "4090@535"),
        (OLLAMA % ":rocm" + RADEON, "gfx803"),
        (OLLAMA % ":mine" + "    gpus: all\n", NVIDIA),
        (OLLAMA % ":0.1.32" + "    gpus: all\n", CURRENT),
        (OLLAMA % "" + "    environment: [NVIDIA_VISIBLE_DEVICES=all]\n", NVIDIA),
        ("services:\n  a:\n    image: example/own\n    gpus: all\n", NVIDIA),
        ("services:\n  a:\n    image: postgres\n", NVIDIA),
    ],
)
def test_a_tag_earns_no_more_than_it_shows(text, gpu, tmp_path):
    write(tmp_path / "compose.yaml", text)
    assert judged(tmp_path, gpu)["verdict"] == "unknown"


def test_of_profiles_the_one_for_the_machine_is_taken(tmp_path):
    service = "  {0}:\n    profiles: [{0}]\n    image: ollama/ollama{1}\n{2}".format
    services = service("cpu", "", "") + service("nv", "", "    gpus: all\n")
    write(tmp_path / "compose.yaml", "services:\n" + services + service("amd", ":rocm", RADEON))
    for gpu, name in [(NVIDIA, "nv"), (AMD, "amd")]:
        (result,) = judged(tmp_path, gpu)["results"]
        assert (result["verdict"], result["target"].split()[-1]) == ("runs", name)


def test_a_service_that_is_built_takes_its_dockerfile_and_arguments(tmp_path):
    lines = f"ARG CUDA=cpu\nRUN pip install torch==2.10.0 -i {INDEX}/$CUDA\n"
    write(tmp_path / "app/Dockerfile", f"FROM python:3.12 AS work\n{lines}FROM busybox\n")
    build = "    build: {context: app, target: work, args: [CUDA=cu126]}\n"
    write(tmp_path / "compose.yaml", "services:\n  app:\n" + build)
    report = judged(tmp_path)
    assert (report["results"][0]["version"], codes(report)) == (
        "2.10.0+cu126",
        ["container-no-gpu"],
    )


@pytest.mark.parametrize(
    ("text", "version"),
    [
        (
            f"{PYTORCH}\nRUN pip install torch timm\n",
            "2.4.1+cu121",
        ),
        (
            f"{PYTORCH}\nRUN pip install torch==2.9.1\n",
            "2.9.1+cu128",
        ),
        (
            "ARG V=2.9.1\nFROM python\nARG V\nRUN :;python -m pip install torch==${V} >a\n",
            "2.9.1+cu128",
        ),
        (
            "FROM python\nCOPY requirements.txt /tmp/r.txt\nRUN pip install -r /tmp/r.txt\n",
            "2.5.1+cu124",
        ),
        (
            f"FROM python\nRUN pip install torch -i {INDEX}/cu118\nRUN pip install torch peft\n",
            "2.7.1+cu118",
        ),
        (
            f"FROM python\nRUN pip install torch==2.5.1 -i {INDEX}/cpu;pip install torch==2.5.1",
            "2.5.1+cpu",
        ),
        (
            "FROM python\nRUN pip install torch==2.9.1\nRUN pip install -r requirements.txt\n",
            "2.5.1+cu124",
        ),
        (
            "FROM python\nRUN <<E\n:\nuv pip install 'torch<2.11' --torch-backend cu126\nE\n",
            "2.10.0+cu126",
        ),
        (
            f'FROM python\nENV PIP_INDEX_URL={INDEX}/cu121\nRUN ["pip", "install", "torch"]\n',
            "2.5.1+cu121",
        ),
        (
            "FROM python AS x\nRUN pip install torch==2.9.1\nFROM a\nCOPY --from=x /venv/ /venv/\n",
            "2.9.1+cu128",
        ),
        (
            "FROM python AS x\nRUN pip install torch==2.9.1\nFROM a\nCOPY --from=x /m.onnx /\n",
            "",
        ),
        ("FROM python\nRUN pip install torch==2.9.1 && pip uninstall -y torch\n", ""),
    ],
)
def test_what_a_dockerfile_installs(text, version, tmp_path):
    write(tmp_path / "requirements.txt", "torch==2.5.1\n")
    report = check(write(tmp_path / "Dockerfile", text), "--gpu", CURRENT)
    assert (report["results"][0]["version"] or "") == version


@pytest.mark.parametrize(
    "line",
    [
        f'if [ "$X" = 1 ]; then pip install torch -i {INDEX}/cpu; else pip install torch; fi',
        "pip install torch==2.10.0 --index-url $WHERE",
        f'[ "$X" = 1 ] && pip install torch -i {INDEX}/cpu || pip install torch',
        "pip install torch==2.6.0 && pip install vllm==0.11.0",
        "true\nFROM example/pytorch:2.4\nRUN pip install accelerate",
        "pip install torch==2.10.0 && pip install -r absent.txt",
    ],
)
def test_an_install_line_that_cannot_be_told_gives_no_verdict(line, tmp_path):
    write(tmp_path / "Dockerfile", f"FROM python:3.12\nRUN {line}\n")
    assert judged(tmp_path)["verdict"] == "unknown"


def test_nvidias_base_image_supplies_libraries_and_asks_for_a_driver(tmp_path):
    def with_base(tag, gpu):
        text = f"FROM nvidia/cuda:{tag}-ubuntu24.04\nRUN pip install onnxruntime-gpu==1.26.0\n"
        report = check(write(tmp_path / "Dockerfile", text), "--gpu", gpu)
        return [report["verdict"], *codes(report)]

    assert with_base("12.8.1-cudnn-runtime", NVIDIA) == ["runs"]
    assert with_base("12.8.1-cudnn-runtime", "4090@550") == ["runs", "image-requirement"]
    assert with_base("12.8.1-runtime", NVIDIA) == ["unknown", "library-missing"]


def test_a_client_of_another_service_needs_no_gpu(tmp_path):
    client = "  pull:\n    image: ollama/ollama\n    command: pull a\n"
    client += "    environment: [OLLAMA_HOST={}]\n"
    for host, verdict in [("llm:11434", "runs"), ("0.0.0.0", "fails")]:
        write(tmp_path / "compose.yaml", OLLAMA % "" + "    gpus: all\n" + client.format(host))
        assert judged(tmp_path)["verdict"] == verdict


def test_a_file_that_adds_to_the_usual_one_is_read_with_it(tmp_path):
    base = write(tmp_path / "compose.yaml", OLLAMA % "")
    more = write(tmp_path / "compose.gpu.yaml", "services:\n  llm:\n    gpus: all\n")
    reports = [check(*files, "--gpu", NVIDIA) for files in ([base], [more], [base, more])]
    assert [report["verdict"] for report in reports] == ["fails", "runs", "runs"]
