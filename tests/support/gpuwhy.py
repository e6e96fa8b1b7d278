"""Runs the binary as a user would, and checks every JSON document against its schema."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

import jsonschema

from support import comparison

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("GPUWHY", ROOT / "build" / "gpuwhy"))
SHARED = ROOT.parent / "shared"
STORED = ROOT / "tests" / "stored" / "schema-1"
STATUS_OF = {"runs": 0, "no-gpu": 0, "fails": 1, "unknown": 3}


def clean_environment(**variables):
    """Nothing of the developer's shell, such as LD_LIBRARY_PATH, reaches a test."""
    return {"PATH": "/usr/bin:/bin", **{name: str(value) for name, value in variables.items()}}


def run(*arguments, env=None, **options):
    command = [str(BINARY), *map(str, arguments)]
    options.setdefault("timeout", 900)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.update(env=clean_environment(**(env or {})), capture_output=True, text=True)
    done = subprocess.run(command, **options)
    comparison.repeat_with_baseline(done, options)
    return done


@cache
def validator(kind):
    schema = json.loads((ROOT / "schemas" / f"{kind}.schema.json").read_text())
    return jsonschema.Draft202012Validator(schema)


def document(command, *arguments, **options):
    """The command's JSON, with its exit status under "status"."""
    done = run(command, *arguments, "--json", **options)
    assert done.returncode in (0, 1, 3), done.stderr
    result = json.loads(done.stdout)
    validator(command).validate(result)
    return {**result, "status": done.returncode}


def check(*arguments, **options):
    report = document("check", *arguments, **options)
    if "--strict" not in arguments:
        assert report["status"] == STATUS_OF[report["verdict"]]
    return report


def codes(report, *severities):
    """The findings' codes in order; by default those of errors and warnings."""
    wanted = severities or ("error", "warning")
    return [finding["code"] for finding in report["findings"] if finding["severity"] in wanted]


def stages(report):
    """The states of the first result's stages, by name."""
    return {stage["name"]: stage["state"] for stage in report["results"][0]["stages"]}


def fix_of(report, code):
    return next(finding["fix"] for finding in report["findings"] if finding["code"] == code)


def after_shell(commands, env):
    """Runs a printed fix in a real shell, and gives the environment that it leaves."""
    script = "\n".join(["set -e", "{", ":", *commands, "} >&2", "env -0"])
    done = subprocess.run(
        ["bash", "-c", script], env=clean_environment(**env), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return dict(entry.split("=", 1) for entry in done.stdout.split("\0") if entry)


def run_unit_test(name, **variables):
    """For those that compare an inner part with what an oracle has left in files."""
    command = [BINARY.parent / "tests/unit/unit_tests", f"--gtest_filter={name}"]
    done = subprocess.run(
        command, env=clean_environment(**variables), capture_output=True, text=True
    )
    assert (done.returncode, "[       OK ]" in done.stdout) == (0, True), done.stdout[-3000:]
