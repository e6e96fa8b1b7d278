"""Brings the PyPI rows of the tables of releases up to date.

A line is the successive releases of one kind of build, such as JAX for CUDA 13 on aarch64. The
tables say which lines there are, and a new release is installed as its siblings in the line are.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from . import index
from .index import File, Undecided, Unsatisfiable
from .measure import measure
from .table import Row, Table

# Their one wheel has CUDA code only on x86-64.
CPU_ONLY_ON_AARCH64 = ("tensorflow", "ctranslate2")
WITHOUT_GPU_CODE = ("cpu", "openvino")
# What a build needs when its extras cannot bring NVIDIA's wheels.
WITHOUT_EXTRAS = {
    "onnxruntime": "CUDA {major} and cuDNN 9 on {path}",
    "cupy": "the CUDA {major} toolkit",
}
LISTED = "the wheels listed on PyPI"


@dataclass(eq=False)
class Build:
    row: Row
    platform: str
    is_new: bool = False
    wheels: list[File] = field(default_factory=list)  # that make it up, the main one first

    @property
    def version(self) -> Version:
        return Version(self.row["version"])

    @property
    def distribution(self) -> str:
        return Requirement(self.row["install"].split()[0]).name

    @property
    def line(self) -> tuple[str, str, str]:
        package, variant = self.row["package"], self.row["variant"]
        # PyPI has one torch for a platform, whatever it is built for. JAX has one for each extra.
        kind = {"torch": "", "jax": variant}.get(package, "cpu" if variant == "cpu" else "gpu")
        return self.platform, self.distribution, kind

    @property
    def inferred(self) -> list[str]:
        return re.findall(r"\w+", self.row["basis"].partition(":")[2])

    @property
    def has_known_code(self) -> bool:
        return "archs" not in self.inferred

    @property
    def is_copy(self) -> bool:
        """Its GPU code is a sibling's, which `source` names, or is yet to be."""
        named = self.row["source"].startswith(f"{self.distribution} ")
        return not self.has_known_code and (self.is_new or named)

    def say(self, text: str) -> None:
        print("{package} {version}+{variant}".format(**self.row), f"for {self.platform}: {text}")


def python_range(minors: set[int]) -> str:
    return f"3.{min(minors)}-" + ("" if index.MINORS[-1] in minors else f"3.{max(minors)}")


def glibc_of(wheels: list[File]) -> str:
    return max(filter(None, (wheel.glibc() for wheel in wheels)), key=Version, default="")


def major_of(variant: str) -> str:
    """Gives cu12 for cu12 and cu128."""
    return variant[:4] if variant.startswith("cu") else variant


def nearest_first(siblings: list[Build], version: Version) -> list[Build]:
    """Those of the same minor version come first; of two that are as near, the older."""

    def distance(sibling: Build) -> tuple[list[int], Version]:
        pairs = zip((*sibling.version.release, 0, 0), (*version.release, 0, 0)[:4])
        gaps = [abs(theirs - mine) for theirs, mine in pairs]
        # Across minor versions, the nearest is the last patch before or the first after.
        if any(gaps[:2]):
            gaps[2:] = [sibling.version.micro * (1 if sibling.version > version else -1)]
        return gaps, sibling.version

    return sorted(siblings, key=distance)


def resolve_install(build: Build, minor: int) -> dict[str, Version]:
    row = build.row
    try:
        return index.resolve(row["install"], build.platform, minor)
    except Unsatisfiable:
        plain = re.sub(r"\[.*?\]", "", row["install"])
        if row["package"] not in WITHOUT_EXTRAS or plain == row["install"]:
            raise
    resolved = index.resolve(plain, build.platform, minor)
    path = "PATH" if build.platform == "windows" else "the library search path"
    needs = WITHOUT_EXTRAS[row["package"]].format(major=row["variant"][2:], path=path)
    row.update(install=plain, needs=needs)
    return resolved


def companions_of(build: Build, resolved: dict[str, Version], minor: int) -> str:
    row = build.row

    def beside(pins: str) -> dict[str, Version]:
        return index.resolve(f"{row['install']} {pins}", build.platform, minor)

    if row["package"] == "torch":
        # Several may fit, of which only some are built for the same CUDA, so a row's choice stays.
        with suppress(Unsatisfiable):
            if not build.is_new and beside(row["companions"].replace("=", "==")):
                return row["companions"]
        names = re.findall(r"(\S+)=", row["companions"])
        resolved = beside(" ".join(names))
        return " ".join(f"{name}={resolved[name]}" for name in names)
    if "torch" in resolved:
        return f"torch={resolved['torch']}"
    if build.is_new and row["companions"].startswith("torch=>="):
        oldest = Version(row["companions"].removeprefix("torch=>="))
        for version in sorted(v for v in index.releases("torch") if v >= oldest):
            with suppress(Unsatisfiable):
                beside(f"torch=={version}")
                return f"torch=>={version}"
        return "torch=>99"
    return row["companions"]


def confirm(build: Build) -> Version | None:
    """Sets the columns that the index settles. Gives the CUDA runtime that comes with the build."""
    row, platform = build.row, build.platform
    minors = index.pythons(index.wheels(build.distribution, build.version, platform))
    if not minors:
        raise Unsatisfiable("it has no wheel, or was yanked")
    minor = min(minors, key=lambda each: abs(each - 12))
    resolved = resolve_install(build, minor)

    # JAX, and TensorFlow for Windows, keep their code in other distributions.
    parts = [
        index.wheels(name, version, platform)
        for name, version in resolved.items()
        if name.startswith(row["package"]) and version.release[:2] == build.version.release[:2]
    ]
    minors = minors.intersection(*map(index.pythons, parts))
    if minor not in minors:
        raise Unsatisfiable(f"a part of it has no wheel for Python 3.{minor}")
    wheels = [next(wheel for wheel in part if minor in wheel.pythons()) for part in parts]
    build.wheels = sorted(wheels, key=lambda wheel: ("_pjrt-" in wheel.name, wheel.name))
    glibc = glibc_of([wheel for part in parts for wheel in part])
    row.update(python=python_range(minors), glibc=glibc or row["glibc"])
    row["companions"] = companions_of(build, resolved, minor)
    if build.inferred:
        settled = ("python", "row", "glibc" if glibc else "")
        left = [column for column in build.inferred if column not in settled]
        row["basis"] = f"inferred: {', '.join(left)}" if left else "read"
    return max((v for name, v in resolved.items() if "nvidia-cuda-runtime" in name), default=None)


def stays(build: Build) -> bool:
    try:
        confirm(build)
    except Unsatisfiable as error:
        build.say(f"removed: {error}")
        return False
    except Undecided as error:
        build.say(f"left as written: {error}")
    return True


def draft(siblings: list[Build], version: Version, platform: str) -> Build | None:
    """A release's row, installed as its nearest sibling is, and with no GPU code yet."""
    model = nearest_first(siblings, version)[0].row
    # A sibling that had to do without its extras is no reason for this one to.
    later = (each.row for each in nearest_first(siblings, version) if "[" in each.row["install"])
    if model["package"] in WITHOUT_EXTRAS:
        model = next((row for row in later if row["variant"] == model["variant"]), model)
    row = model | {
        "version": str(version),
        "cpu": "aarch64" if platform == "aarch64" else "x86_64",
        "install": re.sub(
            rf"=={re.escape(model['version'])}(?!\S)", f"=={version}", model["install"]
        ),
        "archs": "",
        "ptx": "",
        "basis": "inferred: archs, ptx",
    }
    build = Build(row, platform, is_new=True)
    if not index.wheels(build.distribution, version, platform):
        return None
    try:
        cuda = confirm(build)
    except Unsatisfiable:
        return None
    except Undecided as error:
        build.say(f"not added: {error}")
        return None
    if row["package"] == "torch":
        runtime = f"{cuda.major}.{cuda.minor}" if cuda else ""
        row.update(variant=f"cu{runtime.replace('.', '')}" if cuda else "cpu", runtime=runtime)
    elif cuda and row["variant"].startswith("cu") and row["variant"] != f"cu{cuda.major}":
        row.update(variant=f"cu{cuda.major}", runtime=str(cuda.major))
    if row["variant"] in WITHOUT_GPU_CODE:
        row.update(basis="read", source=LISTED)
    return build


def missing(builds: list[Build]) -> Iterator[tuple[list[Build], Version, str]]:
    """Each release that a line lacks, from the oldest of its package that the tables have."""
    lines: dict[tuple[str, str, str], list[Build]] = {}
    for build in builds:
        lines.setdefault(build.line, []).append(build)
    for (platform, name, kind), siblings in list(lines.items()):
        if platform == "x86_64" and (kind == "cpu" or name not in CPU_ONLY_ON_AARCH64):
            lines.setdefault(("aarch64", name, kind), siblings)
    for (platform, name, _), siblings in lines.items():
        package = siblings[0].row["package"]
        oldest = min(build.version for build in builds if build.row["package"] == package)
        have = {build.version for build in siblings if build.platform == platform}
        for version in sorted(index.releases(name).keys() - have):
            if version >= oldest:
                yield siblings, version, platform


def fetched(wheels: list[File]) -> Iterator[Path]:
    """Each is deleted when the next is asked for."""
    for wheel in wheels:
        with tempfile.TemporaryDirectory() as folder:
            yield wheel.download(Path(folder))


def measure_some(builds: list[Build], budget: float, binary: Path) -> None:
    """First each line's newest, then whichever is most releases away from one with known code."""
    lines: dict[tuple[str, str, str], list[Build]] = {}
    for build in sorted(builds, key=lambda build: build.version, reverse=True):
        if build.row["variant"] not in WITHOUT_GPU_CODE:
            lines.setdefault(build.line, []).append(build)

    def urgency(build: Build) -> tuple[bool, int, bool, int]:
        line = lines[build.line]
        age = line.index(build)
        gaps = (abs(age - i) for i, sibling in enumerate(line) if sibling.has_known_code)
        return age == 0, min(gaps, default=len(line)), build.platform == "aarch64", -age

    waiting = [
        b for line in lines.values() for b in line if b.wheels and b.row["basis"] != "measured"
    ]
    while waiting:
        build = max(waiting, key=urgency)
        waiting.remove(build)
        size = sum(wheel.size for wheel in build.wheels)
        if size > budget:
            continue
        budget -= size
        found = measure(fetched(build.wheels), binary)
        if found.get("package") == build.row["package"] and (found["archs"] or found["ptx"]):
            if not found["runtime"]:
                del found["runtime"], found["variant"]
            build.row.update(found)
            build.say("measured")
        else:
            build.say("its wheels show no GPU code")


def infer(build: Build, builds: list[Build]) -> bool:
    """GPU code is copied only within a line, and from a build for the same major CUDA."""
    row = build.row
    siblings = [
        other
        for other in builds
        if other.line == build.line
        and major_of(other.row["variant"]) == major_of(row["variant"])
        and not other.is_copy
    ]
    if not siblings:
        return False
    sibling = nearest_first([s for s in siblings if s.has_known_code] or siblings, build.version)[0]
    row.update(archs=sibling.row["archs"], ptx=sibling.row["ptx"])
    row["source"] = f"{sibling.distribution} {sibling.version}"
    row["basis"] = "inferred: archs, ptx"
    if row["package"] != "torch":  # whose metadata names its CUDA
        row.update(runtime=sibling.row["runtime"], basis="inferred: runtime, archs, ptx")
    return True


def update(linux: Table, windows: Table, budget: float, binary: Path) -> None:
    listed = [Build(row, row["cpu"]) for row in linux.rows]
    listed += [Build(row, "windows") for row in windows.rows]
    builds = [build for build in listed if build.row["install"] and not build.row["index"]]
    with ThreadPoolExecutor(3) as pool:
        gone = [build for build, kept in zip(builds, pool.map(stays, builds)) if not kept]
        drafts = list(filter(None, pool.map(lambda gap: draft(*gap), missing(builds))))
    builds = [build for build in builds if build not in gone] + drafts
    measure_some(builds, budget, binary)
    for build in builds:
        if build.is_copy and not infer(build, builds) and build.is_new:
            build.say("not added, as it was not measured and has no sibling to take after")
            drafts.remove(build)

    drafts.sort(key=lambda build: (build.platform == "aarch64", build.row["variant"]))
    for table in (linux, windows):
        packages = [row["package"] for row in table.rows]
        table.rows = [
            build.row
            for build in listed + drafts
            if build not in gone and (build.platform == "windows") == (table is windows)
        ]
        table.rows.sort(key=lambda row: (packages.index(row["package"]), Version(row["version"])))
    print(f"{len(drafts)} rows added, {len(gone)} removed")
