"""Reads the GPU code of a build's wheels, with `gpuwhy inspect`."""

from __future__ import annotations

import json
import subprocess
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .table import Row


def variant_of(package: dict[str, Any]) -> str:
    local: str = package["version"].partition("+")[2]
    major = (package["runtime_version"] or "").split(".")[0]
    return local or {"cuda": f"cu{major}", "rocm": f"rocm{major}"}.get(package["backend"], "cpu")


def code_in(group: dict[str, Any], kind: str) -> list[str]:
    return [entry["arch"] for entry in group["code"] if entry["kind"] == kind]


def archs_of(package: dict[str, Any]) -> list[str]:
    """Adds the GPUs served by machine code for the bulk of the kernels, and by PTX for the rest."""
    common: list[str] = package["archs"]
    groups = [
        group
        for library in package["libraries"]
        for group in library["groups"]
        if library["role"] == "primary"
        and not group["stub"]
        and set(common) <= set(code_in(group, "native"))
    ]
    if not common or not groups:
        return common

    def has_ptx(ptx: list[str], arch: str) -> bool:
        return arch.rstrip("af") in ptx

    return common + [
        arch
        for arch in code_in(max(groups, key=lambda group: group["containers"]), "native")
        if arch not in common
        and not has_ptx(package["ptx"], arch)
        and all(arch in code_in(g, "native") or has_ptx(code_in(g, "ptx"), arch) for g in groups)
    ]


def measure(wheels: Iterable[Path], binary: Path) -> Row:
    """The columns that the wheels' contents settle; none if they hold no framework or GPU code."""
    with tempfile.TemporaryDirectory() as folder:
        for wheel in wheels:
            try:
                with zipfile.ZipFile(wheel) as archive:
                    archive.extractall(folder)
            except zipfile.BadZipFile as error:
                raise OSError(f"{wheel.name}: {error}") from error
        done = subprocess.run([binary, "inspect", folder, "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        raise OSError(f"gpuwhy could not inspect {wheel.name}: {done.stderr.strip()}")
    packages: list[dict[str, Any]] = json.loads(done.stdout)["packages"]
    if not packages:
        return {}
    package = packages[0]
    return {
        "package": package["name"],
        "variant": variant_of(package),
        "runtime": package["runtime_version"] or "" if package["backend"] != "cpu" else "",
        "archs": " ".join(archs_of(package)),
        "ptx": " ".join(package["ptx"]),
        "basis": "measured",
        "source": wheel.name,
    }
