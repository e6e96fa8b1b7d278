"""What is done only for the live machine: a synthetic one, mounted in a private namespace."""

import shlex
import shutil
import subprocess

import pytest
from support.gpuwhy import BINARY, check, document
from support.machines import (
    CUDA,
    DRIVER,
    H100,
    PROC,
    Machine,
    Nvidia,
    address,
    empty_library,
    nvidia_uuid,
)

UNLISTED = Nvidia(0xFFF0, "Unknown")
ANSWER = f"00000000:01:00.0, NVIDIA Future, {nvidia_uuid(0)}, {DRIVER}, 81559"


class LiveMachine(Machine):
    def __init__(self, folder):
        super().__init__(folder / "root")
        self.folders("tools").write("dev/null")
        root = shlex.quote(str(self.root))
        mount = f"""set -e
            mount --bind {root}/sys /sys
            mount --bind {root}/proc/driver /proc/driver
            mount --bind /dev/null {root}/dev/null
            mount --rbind {root}/dev /dev
            PATH={root}/tools exec {shlex.quote(str(BINARY))} "$@"
        """
        unshare = "unshare --map-root-user --mount --propagation private"
        self.launcher = self.script("launch", f'exec {unshare} sh -c {shlex.quote(mount)} sh "$@"')

    def script(self, path, text):
        self.write(path, f"#!/bin/sh\n{text}")
        (self.root / path).chmod(0o755)
        return self.root / path

    def nvidia_smi(self, text):
        self.script("tools/nvidia-smi", text)
        return self

    def host(self, **variables):
        return document("host", executable=self.launcher, env=variables)


@pytest.fixture
def machine(tmp_path):
    machine = LiveMachine(tmp_path)
    trial = subprocess.run([machine.launcher, "--version"], capture_output=True, text=True)
    if trial.returncode != 0 and ("unshare" in trial.stderr or "mount" in trial.stderr):
        pytest.skip(f"no private mount namespace: {trial.stderr.strip()}")
    return machine


def test_nvidia_smi_tells_what_files_do_not(machine):
    host = machine.nvidia(UNLISTED).nvidia_smi(f"echo '{ANSWER}, 12.0'").host()
    (gpu,) = host["gpus"]
    assert (gpu["pci"], gpu["name"], gpu["arch"]) == (address(0), "NVIDIA Future", "sm_120")
    assert (gpu["memory_bytes"], host["notes"]) == (81559 << 20, [])


def test_an_old_driver_is_asked_again_without_the_capability(machine):
    machine.nvidia(UNLISTED).nvidia_smi(f"case $1 in *compute_cap) exit 2;; esac; echo '{ANSWER}'")
    (gpu,) = machine.host()["gpus"]
    assert (gpu["name"], gpu["arch"]) == ("NVIDIA Future", None)


@pytest.mark.parametrize(
    ("script", "note"),
    [
        ("echo 'Failed to initialize NVML'; exit 18", "Failed to initialize NVML"),
        ("exit 9", "it failed without a message"),
        ("echo 'a, b'", "its answer lists no GPU"),
    ],
)
def test_a_failure_is_a_note(machine, script, note):
    host = machine.nvidia(H100).nvidia_smi(script).host()
    assert (host["gpus"][0]["arch"], host["notes"]) == ("sm_90", [f"nvidia-smi: {note}"])


def test_a_hang_is_cut_short(machine):
    calls = machine.root / "calls"
    machine.nvidia(UNLISTED).nvidia_smi(f"echo $PPID >> {calls}; exec {shutil.which('sleep')} 60")
    assert machine.host()["notes"] == ["nvidia-smi: no answer within 5 seconds"]
    callers = calls.read_text().split()
    assert len(callers) == len(set(callers)), "it was asked again"


@pytest.mark.parametrize(("card", "needed"), [(H100, False), (UNLISTED, True)])
def test_nvidia_smi_is_needed_only_for_what_files_do_not_settle(machine, card, needed):
    assert bool(machine.nvidia(card).host()["notes"]) == needed
    mark = machine.root / "asked"
    machine.nvidia_smi(f": > {shlex.quote(str(mark))}")
    check(CUDA, "--host", machine.root, executable=machine.launcher)
    assert not mark.exists()
    check(CUDA, executable=machine.launcher)
    assert mark.exists() == needed


def test_a_sandbox_with_more_nodes_than_gpus(machine):
    machine.nvidia(H100, H100).remove("sys/bus/pci", f"{PROC}/*")
    host = machine.nvidia_smi(f"echo '{ANSWER}, 9.0'").host()
    assert [gpu["arch"] for gpu in host["gpus"]] == ["sm_90"]
    assert host["drivers"]["nvidia"]["version"] == DRIVER


def test_a_driver_that_only_the_library_path_supplies(machine):
    version = "999.1"  # so that no driver of the real machine fits the module
    machine.nvidia(H100).write(f"{PROC}/version", f"NVRM version: Kernel Module  {version}")
    machine.write(f"libs/libcuda.so.{version}", empty_library())
    machine.link("libs/libcuda.so.1", f"libcuda.so.{version}")
    host = machine.host(LD_LIBRARY_PATH=machine.root / "libs")
    if host["system"]["cpu"] != "x86_64":
        pytest.skip("the synthetic library is for x86-64")
    assert host["drivers"]["nvidia"]["libcuda"]["version"] == version


@pytest.mark.parametrize(("answer", "running"), [("Completed, Success", True), ("N/A, N/A", None)])
def test_nvidia_smi_tells_of_a_fabric_manager_that_cannot_be_seen(machine, answer, running):
    machine.nvidia(H100).nvswitch(manager_running=False)
    machine.nvidia_smi(f"case $1 in *fabric*) echo '{answer}';; *) echo '{ANSWER}, 9.0';; esac")
    # In a namespace of its own it sees no other process, as in a container.
    text = machine.launcher.read_text().replace("--mount ", "--mount --pid --fork --mount-proc ", 1)
    machine.launcher.write_text(text)
    if subprocess.run([machine.launcher, "--version"], capture_output=True).returncode:
        pytest.skip("no private process namespace")
    assert machine.host()["drivers"]["nvidia"]["fabric_manager_running"] is running
