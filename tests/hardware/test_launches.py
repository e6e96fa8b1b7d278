"""scripts/test-gpu: on this machine's GPU, on a stand-in for the driver, and from its records."""

import json
import subprocess
import sys

import pytest
from support.fatbins import container, entry
from support.gpuwhy import BINARY, ROOT, check, document
from support.machines import H100, Machine, nvidia_uuid
from support.software import library, write

# It takes any code, and a mask only if that is "0". So most of gpuwhy's refusals disagree with it.
LENIENT_DRIVER = """
#include <stdlib.h>
#include <string.h>
int cuInit() { char* mask = getenv("CUDA_VISIBLE_DEVICES"); return mask && strcmp(mask, "0"); }
int cuDeviceComputeCapability(int* major, int* minor) { *major = 9; return *minor = 0; }
int cuLinkComplete(void* link, char** code, long* size) { *code = "kernels!"; return !(*size = 8); }
int cuMemcpyDtoH_v2(int* out) { return !(*out = 42); }
"""
SILENT = """cuDeviceGet cuDevicePrimaryCtxRetain cuCtxSetCurrent cuLinkCreate_v2 cuLinkAddData_v2
cuModuleLoadData cuModuleGetFunction cuMemAlloc_v2 cuLaunchKernel"""


def compare(gpuwhy, record, **variables):
    command = [sys.executable, ROOT / "scripts/test-gpu", "--gpuwhy", gpuwhy, "-o", record]
    return subprocess.run(command, env=variables or None, capture_output=True, text=True)


def replayed(record, folder):
    """Today's verdict on each launch."""
    for launch in record["launches"]:
        code = write(folder / "kernel.fatbin", container(entry(**each) for each in launch["code"]))
        host = write(
            folder / "host.json", json.dumps(record["host"] | {"variables": launch["variables"]})
        )
        yield check(code, "--host", host)["verdict"]


def test_on_this_gpu(tmp_path):
    if not any(gpu["vendor"] == "nvidia" for gpu in document("host")["gpus"]):
        pytest.skip("no nvidia GPU")
    done = compare(BINARY, tmp_path / "record.json")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/hardware/records/*.json")), ids=lambda path: path.stem
)
def test_on_a_recorded_gpu(path, tmp_path):
    record = json.loads(path.read_text())
    launched = ["runs" if each["launch"] == "runs" else "fails" for each in record["launches"]]
    assert list(replayed(record, tmp_path)) == launched


def test_a_disagreement_is_reported_and_its_record_names_no_machine(tmp_path):
    source = LENIENT_DRIVER + "".join(f"int {name}() {{ return 0; }}" for name in SILENT.split())
    driver = library(tmp_path / "driver/libcuda.so.1", source=source)
    root = Machine(tmp_path / "root").nvidia(H100).write("proc/sys/kernel/hostname", "secret").root
    gpuwhy = write(tmp_path / "gpuwhy", f'#!/bin/sh\nexec "{BINARY}" "$@" --host "{root}"\n')
    gpuwhy.chmod(0o755)
    done = compare(gpuwhy, tmp_path / "record.json", LD_LIBRARY_PATH=driver.parent)
    assert done.returncode == 1, done.stderr
    assert '"target": "120", "version": "8.7"}], "variables": {}, "launch": "runs"' in done.stdout
    text = (tmp_path / "record.json").read_text()
    assert "secret" not in text
    assert nvidia_uuid(0)[:8].lower() not in text.lower()
    record = json.loads(text)
    assert list(replayed(record, tmp_path)) == [each["verdict"] for each in record["launches"]]
