"""The shape and the words of terminal answers, over every stored build on every stored machine."""

import re

import pytest
from support.gpuwhy import ROOT, STORED, check, run
from support.shells import assert_is_short, printed_commands

BUILDS = ["conda", "image", "installation", "program", "release", "rocm", "venv", "venv-broken"]
HOSTS = sorted(STORED.glob("host-*.json"))
OWN_TERMS = r"catalog|judged|counted|bystander|variant|baseline|loader|cgroup|captured|device node"


@pytest.mark.parametrize("build", BUILDS)
def test_the_verdict_comes_first_and_the_commands_last(build):
    for host in HOSTS:
        arguments = (STORED / f"{build}.json", "--host", host)
        text = run("check", *arguments).stdout
        lines = text.splitlines()
        report = check(*arguments)
        assert lines[0].startswith(report["verdict"] + ": "), text
        assert not re.search(OWN_TERMS, text), text
        assert text.count("Fix: ") <= 1, text
        messages = len(re.findall(r"^\w+\[", text, re.M))
        rows = len(re.findall(r"^  (runs|fails|unknown) ", text, re.M))
        if report["verdict"] == "runs" and not rows:
            assert len(lines) == 2 + messages, text
        elif messages == 1 and not rows and "another fault" not in " ".join(text.split()):
            assert_is_short(text)
        in_json = {line for finding in report["findings"] for line in finding["fix"]["commands"]}
        assert set(printed_commands(text)) <= in_json


def test_verbose_has_the_stages_and_all_that_json_has():
    arguments = (STORED / "venv.json", "--gpu", "T4")
    report = check(*arguments)
    brief = run("check", *arguments).stdout
    full = " ".join(run("check", *arguments, "-v").stdout.split())
    assert len(report["findings"]) > 1
    assert "install backend load driver device code memory" in full
    for text in [f["message"] for f in report["findings"]] + report["assumptions"]:
        assert (text in full, text in brief) == (True, False)


def test_the_driver_that_is_needed_stays_in_view():
    assert "driver 570 or later" in run("check", "torch==2.10.0", "--gpu", "5090").stdout
    assert "or later" not in run("check", "torch==2.10.0", "--gpu", "5090@580").stdout


def test_a_package_that_does_not_count_is_not_named():
    text = run("check", ROOT / "tests/manifests/faster-whisper.json", "--gpu", "4090").stdout
    assert text.startswith("fails: faster-whisper")
    assert "onnxruntime" not in text


def test_with_strict_a_warning_gets_its_fix():
    arguments = ("check", STORED / "image.json", "--host", STORED / "host-nvidia.json")
    assert ["Fix: " in run(*arguments, *more).stdout for more in ([], ["--strict"])] == [
        False,
        True,
    ]


def test_running_out_of_memory_is_not_called_healthy():
    first = run("explain", "CUDA out of memory. Tried to allocate 2.00 GiB").stdout.splitlines()[0]
    assert "failed" in first
    assert "runs" not in first
