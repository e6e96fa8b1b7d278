"""What either binary saved is judged alike by both."""

import json

import pytest
from support.gpuwhy import STORED, run
from support.software import fatbin, write
from support.windows_machines import amd_gpu, nvidia_gpu, snapshot
from support.wine import windows_path

MANIFESTS = [path.name for path in sorted(STORED.glob("*.json")) if "host" not in path.name]


def assert_alike(exe, *arguments, cwd=STORED):
    linux, windows = run(*arguments, cwd=cwd), exe(*arguments, cwd=cwd)
    assert linux.returncode != 2, linux.stderr
    assert (windows.returncode, windows.stdout) == (linux.returncode, linux.stdout)
    return linux.stdout


@pytest.mark.parametrize("manifest", MANIFESTS)
def test_linux_manifests_on_every_stored_machine(exe, manifest):
    hosts = [f"--host={path.name}" for path in sorted(STORED.glob("host-*.json"))]
    assert len(json.loads(assert_alike(exe, "check", manifest, *hosts, "--json"))["results"]) > 5


@pytest.mark.parametrize(
    "gpus",
    [[nvidia_gpu()], [nvidia_gpu(problem=43)], [amd_gpu("1002:164e"), amd_gpu()]],
    ids=["healthy", "stopped", "amd"],
)
def test_windows_machines(exe, tmp_path, gpus):
    snapshot(tmp_path / "pc.json", *gpus)
    for command in ("host", "check torch==2.10.0+cu128 -v", "plan torch==2.10.0 --python 3.12"):
        assert_alike(exe, *command.split(), "--host", "pc.json", cwd=tmp_path)


def test_what_the_windows_binary_saves(exe, tmp_path):
    code = write(tmp_path / "k.fatbin", fatbin(86)[".nv_fatbin"])
    exe("host", "--json", "-o", "pc.json", cwd=tmp_path)
    exe("inspect", windows_path(code), "--json", "-o", "k.json", cwd=tmp_path)
    assert "windows, x86_64" in assert_alike(exe, "host", "pc.json", cwd=tmp_path)
    assert "sm_86" in assert_alike(exe, "inspect", "k.json", "-v", cwd=tmp_path)
    for machine in (["--host", "pc.json"], ["--gpu", "3090"], ["--gpu", "T4"]):
        assert_alike(exe, "check", "k.json", *machine, "-v", cwd=tmp_path)
