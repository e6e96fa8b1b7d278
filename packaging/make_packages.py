"""Makes every package from one static binary. scripts/package builds that binary first."""

from __future__ import annotations

import argparse
import email.utils
import gzip
import hashlib
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CPUS = {62: "x86_64", 183: "aarch64"}  # by ELF's e_machine
DEBIAN_CPUS = {"x86_64": "amd64", "aarch64": "arm64"}
PT_INTERP = 3
# A static binary needs nothing of the C library, so these are only the oldest that installers know.
PLATFORMS = ["manylinux2014", "manylinux_2_17", "musllinux_1_1"]
CONTROL = """\
Package: gpuwhy
Version: {version}
Architecture: {cpu}
Maintainer: {maintainer}
Installed-Size: {kibibytes}
Section: utils
Priority: optional
Description: tells whether ML software will use a GPU, why not, and the fix
 gpuwhy reads the GPU code, build settings and link tables inside PyTorch,
 ONNX Runtime, JAX and their kin, and the machine's own system files, for
 NVIDIA, AMD and Intel. It does not import or run what it checks.
"""
LINTIAN_OVERRIDES = """\
# One package serves every release of Debian and Ubuntu, and machines whose libraries are broken.
gpuwhy: statically-linked-binary *
gpuwhy: embedded-library *
# It reads other machines' roots, where dpkg cannot be run.
gpuwhy: uses-dpkg-database-directly *
"""


@dataclass
class Program:
    path: Path
    cpu: str
    version: str
    emulator: list[str]

    def cmake_settings(self) -> list[str]:
        emulator = ";".join(self.emulator)
        return [f"GPUWHY_BINARY={self.path}", f"CMAKE_CROSSCOMPILING_EMULATOR={emulator}"]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def cpu_of_static_binary(path: Path) -> str:
    data = path.read_bytes()
    if not data.startswith(b"\x7fELF\2\1"):
        sys.exit(f"{path} is not a 64-bit little-endian ELF program")
    machine, table, size, count = struct.unpack_from("<18xH12xQ14xHH", data)
    if machine not in CPUS:
        sys.exit(f"{path} is for neither {' nor '.join(CPUS.values())}")
    if any(struct.unpack_from("<I", data, table + i * size)[0] == PT_INTERP for i in range(count)):
        sys.exit(
            f"{path} is linked dynamically, so it cannot be packaged for any Linux. Build it where "
            "the static archives are installed, as on Debian, or run 'pip install .' for this "
            "machine alone."
        )
    return CPUS[machine]


def stripped_program(binary: Path, work: Path) -> Program:
    cpu = cpu_of_static_binary(binary)
    native = cpu == os.uname().machine
    path = Path(shutil.copy(binary, work / "gpuwhy"))
    path.chmod(0o755)
    run("strip" if native else f"{cpu}-linux-gnu-strip", path)
    emulator = [] if native else [shutil.which(f"qemu-{cpu}") or f"qemu-{cpu}"]
    version = run(*emulator, path, "--version").split()[-1]
    if f"project(gpuwhy VERSION {version} " not in (ROOT / "CMakeLists.txt").read_text():
        sys.exit(f"{binary} is version {version}, which this source is not; build it again")
    return Program(path, cpu, version, emulator)


def install(program: Program, prefix: Path, *settings: str) -> None:
    with tempfile.TemporaryDirectory() as build:
        settings = (*settings, *program.cmake_settings(), f"Python_EXECUTABLE={sys.executable}")
        run(
            "cmake", "-GNinja", "-S", ROOT / "packaging", "-B", build, *(f"-D{s}" for s in settings)
        )
        run("cmake", "--build", build)
        run("cmake", "--install", build, "--prefix", prefix)


def make_archive(program: Program, work: Path, made: Path) -> None:
    name = f"gpuwhy-{program.version}-linux-{program.cpu}"
    install(program, work / name)
    run(
        "tar",
        "-C",
        work,
        "--owner=0",
        "--group=0",
        "--sort=name",
        "-czf",
        made / f"{name}.tar.gz",
        name,
    )
    shutil.copy(program.path, made / name)
    for notice in (work / name / "share/doc/gpuwhy").iterdir():
        shutil.copy(notice, made)


def changelog(program: Program, maintainer: str) -> bytes:
    day = email.utils.formatdate(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()), True)
    return (
        f"gpuwhy ({program.version}) stable; urgency=medium\n\n"
        f"  * Release {program.version}.\n\n -- {maintainer}  {day}\n"
    ).encode()


def make_deb(program: Program, work: Path, made: Path, maintainer: str) -> None:
    root = work / "deb"
    install(program, root / "usr", "GPUWHY_ZSH_FOLDER=vendor-completions")
    page = root / "usr/share/man/man1/gpuwhy.1"
    page.with_suffix(".1.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
    page.unlink()
    docs = root / "usr/share/doc/gpuwhy"
    (docs / "copyright").write_text(
        "LICENSE and LGPL-2.1, named below, are /usr/share/common-licenses/Apache-2.0\n"
        "and /usr/share/common-licenses/LGPL-2.1.\n\n" + (docs / "NOTICE").read_text("utf-8"),
        "utf-8",
    )
    for name in ("LICENSE", "LGPL-2.1", "NOTICE"):
        (docs / name).unlink()

    (docs / "changelog.gz").write_bytes(gzip.compress(changelog(program, maintainer), mtime=0))
    (root / "usr/share/lintian/overrides").mkdir(parents=True)
    (root / "usr/share/lintian/overrides/gpuwhy").write_text(LINTIAN_OVERRIDES)

    files = sorted(path for path in root.rglob("*") if path.is_file())
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/md5sums").write_text(checksums("md5", files, root))
    (root / "DEBIAN/control").write_text(
        CONTROL.format(
            version=program.version,
            cpu=DEBIAN_CPUS[program.cpu],
            maintainer=maintainer,
            kibibytes=sum(path.stat().st_size // 1024 + 1 for path in files),
        ),
        "utf-8",
    )
    run("dpkg-deb", "--root-owner-group", "-Zxz", "--build", root, made)


def make_wheel(program: Program, made: Path, platforms: list[str]) -> None:
    settings = [
        "cmake.source-dir=packaging",
        *(f"cmake.define.{setting}" for setting in program.cmake_settings()),
        "wheel.tags=" + ";".join(f"py3-none-{name}" for name in platforms),
    ]
    options = [f"--config-setting={setting}" for setting in settings]
    uv = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
    run(
        uv,
        "build",
        "--sdist",
        "--wheel",
        "--no-create-gitignore",
        "-p",
        sys.executable,
        "-o",
        made,
        *options,
        ROOT,
    )


def make_for_linux(binary: Path, work: Path, made: Path, maintainer: str) -> None:
    program = stripped_program(binary, work)
    make_archive(program, work, made)
    make_wheel(program, made, [f"{name}_{program.cpu}" for name in PLATFORMS])
    if shutil.which("dpkg-deb"):
        make_deb(program, work, made, maintainer)
    else:
        print("No .deb was made, as dpkg-deb is not installed.", file=sys.stderr)


def make_for_windows(binary: Path, work: Path, made: Path) -> None:
    version = (ROOT / "CMakeLists.txt").read_text().partition("gpuwhy VERSION ")[2].split()[0]
    name = f"gpuwhy-{version}-windows-x86_64"
    folder = work / name
    folder.mkdir()
    program = Program(folder / "gpuwhy.exe", "x86_64", version, [])
    run("x86_64-w64-mingw32-strip", "-o", program.path, binary)
    for notice in ("LICENSE", "NOTICE"):
        shutil.copy(ROOT / notice, folder)
        shutil.copy(ROOT / notice, made)
    shutil.make_archive(str(made / name), "zip", folder)
    shutil.copy(program.path, made / f"{name}.exe")
    make_wheel(program, made, ["win_amd64"])


def checksums(algorithm: str, files: list[Path], folder: Path) -> str:
    return "".join(
        f"{hashlib.new(algorithm, path.read_bytes()).hexdigest()}  {path.relative_to(folder)}\n"
        for path in files
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path, help="where the packages go")
    arguments = parser.parse_args()
    maintainer = "{} <{}>".format(
        os.environ.get("DEBFULLNAME") or "gpuwhy maintainers",
        os.environ.get("DEBEMAIL") or "maintainers@gpuwhy.invalid",
    )
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as temporary:
        work, made = Path(temporary), Path(temporary, "made")
        made.mkdir()
        if arguments.binary.suffix == ".exe":
            make_for_windows(arguments.binary, work, made)
        else:
            make_for_linux(arguments.binary, work, made, maintainer)
        arguments.folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(made.iterdir()):
            print(shutil.copy(path, arguments.folder))
    packages = sorted(path for path in arguments.folder.glob("gpuwhy[-_]*") if path.is_file())
    (arguments.folder / "SHA256SUMS").write_text(checksums("sha256", packages, arguments.folder))


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
