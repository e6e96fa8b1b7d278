"""The command line: how targets are found, and what bad input gets."""

import json
import os
import re
import subprocess

import pytest
from support.gpuwhy import BINARY, ROOT, check, codes, document, run
from support.software import Environment, fatbin, library, write

EXAMPLE = ROOT / "examples" / "torch-2.10.0-pypi.json"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chekc"], "did you mean 'gpuwhy check'"),
        (["torch"], "did you mean 'gpuwhy check torch'"),
        (["/no/such/place"], "/no/such/place: no such file or directory"),
        (["check", ""], "a target is empty"),
        (["/dev/null"], "it is empty"),
        ([__file__], "not a library, a program"),
        ([EXAMPLE, "jax"], "no GPU package of that name (it has torch"),
        (["--gpu", "RTX 6000"], "could be several GPUs"),
        (["--gpu", "4090", "--driver", "12.4"], "--driver takes the NVIDIA driver's version"),
        (["--host", EXAMPLE], "'gpuwhy host --json' is needed"),
        (["--ignore", "ptx-jti"], "the nearest: ptx-jit"),
        (["--format", "xml"], "see 'gpuwhy check --help'"),
        (["check", "torch==2.99.0"], "the nearest: 2."),
        (["check", "torch==2.10.0+cu118"], "only as +cpu"),
        (["host", "-o", "/no/such/place"], "cannot write /no/such/place"),
        (["host", "--catalog", "/dev"], "none of the catalog's tables"),
        (["explain", "driver-to-old"], "the nearest: driver-too-old"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(arguments, message):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_example_is_the_headline_case():
    done = run(EXAMPLE, "--gpu", "RX 6800 XT")
    assert done.returncode == 1
    assert "error[wrong-vendor-build]" in done.stdout
    assert "gfx1030" in done.stdout
    assert (
        "--index-url https://download.pytorch.org/whl/rocm7.1 torch==2.10.0+rocm7.1" in done.stdout
    )


def test_a_healthy_result_takes_a_few_lines():
    done = run(EXAMPLE, "--gpu", "4090", "--driver", "550")
    assert done.returncode == 0
    assert len(done.stdout.splitlines()) <= 6


def test_the_active_environment_is_found_in_order(tmp_path):
    places = {
        name: Environment(tmp_path / name) for name in ("active", "conda", ".venv", "on-path")
    }
    (places["on-path"].path / "bin" / "python3").symlink_to("python")
    variables = {
        "VIRTUAL_ENV": tmp_path / "active",
        "CONDA_PREFIX": tmp_path / "conda",
        "PATH": tmp_path / "on-path/bin",
    }

    def found(folder=tmp_path):
        target = document("inspect", env=variables, cwd=folder)["targets"][0]
        return os.path.basename(target["python"]["prefix"]), target["chosen_by"]

    assert found() == ("active", "VIRTUAL_ENV")
    del variables["VIRTUAL_ENV"]
    assert found() == ("conda", "CONDA_PREFIX")
    del variables["CONDA_PREFIX"]
    assert found() == (".venv", "this folder")
    assert found("/") == ("on-path", "python3 on PATH")


def test_every_name_for_an_environment_gives_its_packages(env):
    env.add_torch()
    for target in (
        env.path,
        env.path / "bin/python",
        env.site,
        f"{env.path}/",
        "venv",
        "./venv/../venv",
    ):
        assert [
            p["name"] for p in document("inspect", target, cwd=env.path.parent)["packages"]
        ] == ["torch"]


def test_an_environment_with_nothing_to_judge_is_unknown(env):
    assert check(env.path, "--gpu", "4090")["verdict"] == "unknown"


def test_each_gpu_option_is_a_machine_that_inherits_no_variable():
    report = check(
        EXAMPLE, "torch", "--gpu", "4090", "--gpu", "1080", env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert [(r["host"], r["verdict"]) for r in report["results"]] == [
        ("4090", "runs"),
        ("1080", "fails"),
    ]
    assert any("525.60.13" in line for line in report["assumptions"])


def test_strict_fails_on_a_warning():
    arguments = ["torch==2.10.0+cu130", "--gpu", "sm_130"]
    assert codes(check(*arguments)) == ["ptx-jit"]
    assert run("check", *arguments).returncode == 0
    assert run("check", *arguments, "--strict").returncode == 1


def test_text_from_inputs_stays_text(tmp_path):
    odd = library(tmp_path / "libplain.so", fatbin(80)).rename(
        tmp_path / os.fsdecode(b"lib\x1b[2J\xff\n$(x).so")
    )
    for command in (["check", "--gpu", "1080"], ["inspect", "-v"], ["inspect", "--json"]):
        done = run(*command, odd)
        assert "$(x).so" in done.stdout
        assert "\x1b" not in done.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_manifest_is_read_from_a_file_or_a_pipe_and_written_back_whole(tmp_path, encoding):
    original = json.loads(EXAMPLE.read_text())
    copy = write(tmp_path / "copy.json", json.dumps(original).encode(encoding))
    with copy.open("rb") as stream:
        piped = document("inspect", "-", stdin=stream)
    for again in (piped, document("inspect", copy)):
        assert all(again[key] == original[key] for key in ("targets", "packages", "loads"))


def test_output_goes_to_the_file_and_a_full_disk_is_an_error(tmp_path):
    assert run("host", "--json", "-o", tmp_path / "host.json").stdout == ""
    assert (tmp_path / "host.json").read_text().count("\n") == 1
    with open("/dev/full", "w") as full:
        assert (
            subprocess.run([BINARY, "host"], stdout=full, stderr=subprocess.DEVNULL).returncode == 2
        )


def test_every_finding_has_a_manual():
    page = run("explain", "--format", "markdown").stdout
    table = (ROOT / "src/model/code.cpp").read_text().partition("code_table()")[2]
    assert set(re.findall(r'\s"([a-z-]+)"', table)) == set(re.findall(r"^## (.*)", page, re.M))
