"""What gpuwhy.exe is made of, sees of its machine, and refuses."""

import json
import os
import pty
import re
import subprocess

import pytest
from support import wine
from support.gpuwhy import STORED, validator
from support.software import fatbin, library, write

WINDOWS_OWN = {"advapi32", "cfgmgr32", "kernel32", "msvcrt", "setupapi", "shell32"}


def test_it_needs_only_windows_own_libraries(exe):
    table = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", wine.PROGRAM], text=True)
    names = set(re.findall(r"dll name: (.*)\.dll", table.lower()))
    assert "kernel32" in names
    assert names <= WINDOWS_OWN


def test_its_machine_is_windows_and_wine_shows_no_bus(exe):
    variables = {"Cuda_Visible_Devices": "1", "SECRET": "x"}
    host = json.loads(exe("host", "--json", env=variables).stdout)
    validator("host").validate(host)
    assert (host["os"], host["system"]["cpu"], host["system"]["glibc"]) == (
        "windows",
        "x86_64",
        None,
    )
    assert (host["gpus_listed"], host["variables"]) == (None, {"CUDA_VISIBLE_DEVICES": "1"})
    assert re.fullmatch("[0-9a-f]{8}", host["machine_id"])
    assert json.loads(exe("host", "--json").stdout)["machine_id"] == host["machine_id"]
    assert exe("check", "torch==2.10.0+cu128").returncode == 3


@pytest.mark.parametrize(
    "command",
    [
        "verify",
        "configure llama.cpp",
        "plan torch --apply --yes",
        "inspect --run",
        "check pid:4",
        "check ollama.service",
        "check kernel:python3",
        "inspect docker://image",
        "inspect file:///k.whl",
        r"host .\root",
        r"inspect .\root",
        "check libk.so --gpu A100",
    ],
)
def test_what_it_lacks_is_refused_plainly(exe, tmp_path, command):
    for name in ("etc/os-release", "usr/lib/x", "sys/x"):
        write(tmp_path / "root" / name)
    library(tmp_path / "libk.so", fatbin(80))
    done = exe(*command.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "is not available on Windows; " in done.stderr


def test_a_shared_report_hides_the_users_profile(exe, tmp_path):
    saved = (STORED / "library.json").read_text()
    moved = write(tmp_path / "k.json", saved.replace("lib/libkernels.so", "D:/People/Bloggs/k.so"))
    arguments = ["inspect", wine.windows_path(moved), "--format", "markdown"]
    assert "Bloggs" in exe(*arguments).stdout
    hidden = wine.run_with({"USERPROFILE": r"D:\People\Bloggs"}, wine.PROGRAM, *arguments).stdout
    assert ("Bloggs" in hidden, "~/k.so" in hidden) == (False, True)


def test_a_console_gets_characters_and_not_their_bytes(exe, tmp_path):
    host = json.loads((STORED / "host-nvidia.json").read_text()) | {"name": "Жук"}
    command = ["wine", wine.PROGRAM, "host", write(tmp_path / "pc.json", json.dumps(host))]
    wine.start()
    ours, its = pty.openpty()
    environment = wine.environment(NO_COLOR=1)
    subprocess.run(command, stdin=its, stdout=its, stderr=its, env=environment, timeout=60)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(its)
    assert "Жук" in shown
