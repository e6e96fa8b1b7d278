"""Compose files against the real docker-compose, and images that the real Apptainer makes."""

import json
import shutil
import subprocess

import pytest
from support.compose import PROJECTS, lay_out
from support.gpuwhy import check, codes, run
from support.images import system_root
from support.packages import real
from support.projects import AMD, make_edits
from support.software import Environment, library, write

pytestmark = pytest.mark.pinned
NVIDIA = "4090@590"


def real_service(folder):
    """The one with GPU software, as `docker-compose config` gives it."""
    program = next(
        path for path in real("docker-compose").rglob("docker-compose") if path.is_file()
    )
    done = subprocess.run(
        [program, "config", "--format", "json"], cwd=folder, env={}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    return next(service for name, service in services.items() if name != "server")


def is_given(service, gpu):
    devices = " ".join(device["source"] for device in service.get("devices", []))
    if gpu == AMD:
        return service.get("privileged") or ("/dev/kfd" in devices and "/dev/dri" in devices)
    reserved = service.get("deploy", {}).get("resources", {}).get("reservations", {})
    by_runtime = service.get("runtime") == "nvidia" or "nvidia.com" in devices
    return by_runtime or service.get("gpus") or reserved.get("devices")


@pytest.mark.parametrize("gpu", [NVIDIA, AMD])
@pytest.mark.parametrize("name", PROJECTS)
def test_services_are_read_and_edited_as_compose_reads_them(name, gpu, tmp_path):
    def agreed_report():
        service = real_service(tmp_path)
        report = check("compose.yaml", "--gpu", gpu, cwd=tmp_path)
        assert report["results"][0]["version"] == (service["image"].partition(":")[2] or "latest")
        if codes(report) in ([], ["container-no-gpu"]):
            assert (report["verdict"] == "runs") == bool(is_given(service, gpu))
        return report

    lay_out(name, tmp_path)
    for finding in agreed_report()["findings"][:1]:
        if not any(words in finding["fix"]["text"] for words in ("Add this", "Remove")):
            make_edits(finding["fix"], tmp_path)
            assert agreed_report()["verdict"] == "runs"


def sandbox(root, variables):
    """Its cuBLAS is found only through %environment."""
    cublas = library(root / "opt/cuda/libcublas.so.12")
    venv = Environment(root / "opt/venv")
    venv.add_torch(needs=[cublas])
    system_root(root, *venv.site.rglob("*.so"))
    write(root / ".singularity.d/env/10-docker2singularity.sh", 'export PATH="/opt/venv/bin"\n')
    write(root / ".singularity.d/env/90-environment.sh", f"#!/bin/sh\n\n    {variables}\n")
    return root


@pytest.mark.parametrize(
    ("variables", "verdict"),
    [("export LD_LIBRARY_PATH=/opt/cuda:$LD_LIBRARY_PATH", "runs"), ("export A=b", "fails")],
)
def test_a_sif_file_gets_the_verdict_of_its_folder(variables, verdict, tmp_path):
    if not shutil.which("unsquashfs"):
        pytest.skip("needs squashfs-tools")
    root = sandbox(tmp_path / "root", variables)
    subprocess.run(["mksquashfs", root, tmp_path / "root.sqfs", "-quiet"], check=True)
    # `apptainer build` would need to mount; these two are its last steps.
    sif, image = [real("apptainer") / "bin/apptainer", "sif"], tmp_path / "app.sif"
    subprocess.run([*sif, "new", image], check=True)
    subprocess.run(
        [*sif, "add", "--datatype", "1", image, write(tmp_path / "def", "x")], check=True
    )
    kinds = ["--datatype", "4", "--parttype", "2", "--partfs", "1", "--partarch", "2"]
    subprocess.run([*sif, "add", *kinds, image, tmp_path / "root.sqfs"], check=True)
    reports = [check(target, "--gpu", "T4") for target in (root, image)]
    assert [report["verdict"] for report in reports] == [verdict] * 2
    assert codes(reports[0]) == codes(reports[1])
    assert ("--nv" in run("check", image, "--gpu", "T4").stdout) == (verdict == "runs")
    cut = write(tmp_path / "cut.sif", image.read_bytes()[:-5000])
    assert "its root" in run("check", cut, "--gpu", "T4").stderr
