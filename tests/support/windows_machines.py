"""Snapshots of Windows machines, in the form that gpuwhy.exe writes."""

import json

ABSENT = {"state": "absent", "source": "Device Manager"}
NVCUDA = {"path": "C:/Windows/System32/nvcuda.dll", "version": None, "kind": "driver"}


def nvidia_gpu(pci_id="10de:2684", problem=0, driver=True):
    """An RTX 4090 by default."""
    gpu = {"vendor": "nvidia", "pci_id": pci_id, "problem": problem}
    return gpu | ({"kernel_driver": "nvlddmkm"} if driver else {"facts": {"kernel_driver": ABSENT}})


def amd_gpu(pci_id="1002:744c", problem=0):
    """An RX 7900 XTX by default."""
    return {"vendor": "amd", "pci_id": pci_id, "problem": problem, "kernel_driver": "amdwddmg"}


def snapshot(path, *gpus, driver="581.57", hip_runtimes=("amdhip64_7.dll",), variables=None):
    vendors = {gpu["vendor"] for gpu in gpus}
    working = {"loaded": True, "installed": True}
    drivers = {
        "nvidia": {**working, "version": driver, "libcuda": NVCUDA},
        "amd": {**working, "version": "32.0.21025.10016", "hip_runtimes": hip_runtimes},
    }
    machine = {
        "schema": 1,
        "kind": "host",
        "name": "pc",
        "pasted": False,
        "os": "windows",
        "system": {"cpu": "x86_64", "kernel": "10.0.26100", "distribution": "windows"},
        "gpus_listed": True,
        "gpus": gpus,
        "drivers": {vendor: drivers[vendor] for vendor in vendors},
        "variables": variables or {},
    }
    path.write_text(json.dumps(machine))
    return path
