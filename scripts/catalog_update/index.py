"""What a package index offers, and what uv resolves from it."""

from __future__ import annotations

import hashlib
import io
import json
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from email import message_from_bytes
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urljoin
from urllib.request import Request, urlopen

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from pip._internal.commands import create_command

# For each platform, uv's name for it and a pattern for the tags of its wheels.
PLATFORMS = {
    "x86_64": ("x86_64-manylinux_2_39", r"manylinux.*_x86_64|any"),
    "aarch64": ("aarch64-manylinux_2_39", r"manylinux.*_aarch64|any"),
    "windows": ("x86_64-pc-windows-msvc", r"win_amd64|any"),
}
OLD_MANYLINUX = {"manylinux2010": "2.12", "manylinux2014": "2.17"}
MINORS = range(40)  # of Python 3; a wheel that serves the last has no limit
TIMEOUT = 300


class Unsatisfiable(Exception):
    """The requirements cannot be installed."""


class Undecided(Exception):
    """The resolver gave no answer, as when it would have to compile a package."""


@dataclass(frozen=True)
class File:
    name: str
    url: str = ""
    size: int = 0
    sha256: str = ""
    requires_python: str = ""

    def serves(self, platform: str) -> bool:
        tags = parse_wheel_filename(self.name)[3] if self.name.endswith(".whl") else frozenset()
        return any(re.fullmatch(PLATFORMS[platform][1], tag.platform) for tag in tags)

    def pythons(self) -> set[int]:
        """The minor versions of Python 3, leaving out the free-threaded builds."""
        minors: set[int] = set()
        for tag in parse_wheel_filename(self.name)[3]:
            if tag.interpreter.startswith("py3"):
                minors.update(MINORS)
            elif tag.interpreter.startswith("cp3") and not tag.abi.endswith("t"):
                minor = int(tag.interpreter[3:])
                minors.update(MINORS[minor:] if tag.abi == "abi3" else [minor])
        return {minor for minor in minors if f"3.{minor}.99" in SpecifierSet(self.requires_python)}

    def glibc(self) -> str:
        """Empty for manylinux1, which GPU wheels claim whatever they need."""
        versions = [f"2.{minor}" for minor in re.findall(r"manylinux_2_(\d+)", self.name)]
        versions += [glibc for tag, glibc in OLD_MANYLINUX.items() if tag in self.name]
        return min(versions, key=Version, default="")

    def download(self, folder: Path) -> Path:
        digest = hashlib.sha256()
        with urlopen(self.url, timeout=TIMEOUT) as source, open(folder / self.name, "wb") as copy:
            while block := source.read(1 << 20):
                digest.update(block)
                copy.write(block)
        if self.sha256 and digest.hexdigest() != self.sha256:
            raise OSError(f"{self.name} does not have the hash that the index lists")
        return folder / self.name

    def requirements(self) -> list[Requirement]:
        if self.name.endswith(".whl"):
            with zipfile.ZipFile(io.BufferedReader(Remote(self), 1 << 16)) as wheel:
                names = (n for n in wheel.namelist() if re.fullmatch(r"[^/]+-info/METADATA", n))
                text = wheel.read(next(names))
        else:
            with tarfile.open(fileobj=urlopen(self.url, timeout=TIMEOUT), mode="r|*") as source:
                infos = (m for m in source if re.fullmatch(r"[^/]+/PKG-INFO", m.name))
                text = (source.extractfile(next(infos)) or io.BytesIO()).read()
        return [Requirement(line) for line in message_from_bytes(text).get_all("Requires-Dist", [])]


class Remote(io.RawIOBase):
    """Reads parts of a file without downloading the rest."""

    def __init__(self, file: File) -> None:
        self.file, self.place = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.place = (0, self.place, self.file.size)[whence] + offset
        return self.place

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self.file.size - self.place)
        if count <= 0:
            return 0
        wanted = {"Range": f"bytes={self.place}-{self.place + count - 1}"}
        with urlopen(Request(self.file.url, headers=wanted), timeout=TIMEOUT) as reply:
            if reply.status != 206:
                reply.read(self.place)
            buffer[:count] = reply.read(count)
        self.place += count
        return count


@cache
def address() -> str:
    """The index that pip would use."""
    url: str = create_command("download").parse_args([])[0].index_url
    return url.rstrip("/")


@cache
def releases(name: str) -> dict[Version, list[File]]:
    """The final releases, with the files that are not yanked."""
    page = f"{address()}/{name}/"
    request = Request(page, headers={"Accept": "application/vnd.pypi.simple.v1+json"})
    try:
        with urlopen(request, timeout=TIMEOUT) as reply:
            entries = json.load(reply)["files"]
    except (OSError, ValueError) as error:
        raise OSError(f"the index gave no list of {name}'s files in JSON: {error}") from error
    found: dict[Version, list[File]] = {}
    for entry in entries:
        try:
            is_wheel = entry["filename"].endswith(".whl")
            version = (parse_wheel_filename if is_wheel else parse_sdist_filename)(
                entry["filename"]
            )[1]
        except ValueError:  # an egg, or a name from before the standards
            continue
        if not version.is_prerelease and not entry.get("yanked"):
            found.setdefault(version, []).append(
                File(
                    entry["filename"],
                    urljoin(page, entry["url"]),
                    entry["size"],
                    entry["hashes"].get("sha256", ""),
                    entry.get("requires-python") or "",
                )
            )
    return found


def wheels(name: str, version: Version, platform: str) -> list[File]:
    files = releases(name).get(version, [])
    return [file for file in files if file.serves(platform) and file.pythons()]


def pythons(files: list[File]) -> set[int]:
    return {minor for file in files for minor in file.pythons()}


@cache
def resolve(requirements: str, platform: str, minor: int) -> dict[str, Version]:
    """All that uv would install. The requirements are separated by spaces."""
    command = ["uv", "pip", "compile", "-", "--no-config", "--no-annotate"]
    command += ["--no-header", "--default-index", address(), "--python", sys.executable]
    command += ["--python-platform", PLATFORMS[platform][0], "--python-version", f"3.{minor}"]
    with tempfile.TemporaryDirectory() as folder:
        # A source package that needs torch in order to build is about to compile something.
        (Path(folder) / "build.txt").write_text("torch<0\n")
        try:
            done = subprocess.run(
                [*command, "--build-constraints", "build.txt"],
                input="\n".join(requirements.split()),
                cwd=folder,
                capture_output=True,
                text=True,
                timeout=TIMEOUT,
            )
        except subprocess.TimeoutExpired as error:
            raise Undecided(f"uv took more than {TIMEOUT} seconds") from error
    said = " ".join(done.stderr.split())
    # To uv, an extra that does not exist is only worth a warning.
    for wanted in map(Requirement, requirements.split()):
        if lack := re.search(rf"`{wanted.name}==\S+` does not have an extra named \S+", said):
            raise Unsatisfiable(lack[0])
    if done.returncode != 0:
        said = said[max(said.find("error:"), 0) :]
        certain = said.startswith("error: No solution found")
        raise (Unsatisfiable if certain else Undecided)(said[:300])
    return {name: Version(v) for name, v in re.findall(r"^(\S+)==(\S+)", done.stdout, re.M)}
