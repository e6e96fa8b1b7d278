"""Tiny libraries with GPU code, and environments that hold them."""

import base64
import hashlib
import os
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

from support.fatbins import container, entry

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def fatbin(*sms, containers=1):
    """Containers with a cubin for each."""
    return {".nv_fatbin": container(entry("cubin", str(sm)) for sm in sms) * containers}


def bundle(*targets):
    ids = [f"hipv4-amdgcn-amd-amdhsa--{target}".encode() for target in targets]
    end = 32 + sum(24 + len(name) for name in ids)
    table = b"".join(struct.pack("<QQQ", end, 4, len(name)) + name for name in ids)
    return {
        ".hip_fatbin": b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(ids)) + table + b"code"
    }


def msgpack(value):
    if isinstance(value, dict):
        return bytes([0x80 + len(value)]) + b"".join(
            msgpack(k) + msgpack(v) for k, v in value.items()
        )
    if isinstance(value, list):
        return bytes([0x90 + len(value)]) + b"".join(map(msgpack, value))
    return bytes([value]) if isinstance(value, int) else bytes([0xD9, len(value)]) + value.encode()


def write(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def library(path, sections=None, *, source="", needs=(), rpath="$ORIGIN"):
    """Compiles a real shared library with these sections, linked against the files in `needs`."""
    for name, data in (sections or {}).items():
        values = ",".join(map(str, data))
        source += f'\n__attribute__((used, section("{name}")))'
        source += f" static const unsigned char {name[1:]}[] = {{{values}}};"
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [
        os.environ.get("CC", "cc"),
        "-shared",
        "-fPIC",
        "-o",
        path,
        "-x",
        "c",
        "-",
        "-x",
        "none",
    ]
    command += [f"-Wl,-soname,{path.name},-rpath,{rpath},--no-as-needed", *needs]
    subprocess.run(command, input=source + "\n", text=True, check=True)
    return path


def metadata_files(name, version, files, requires=()):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata = {
        f"{info}/METADATA": "\n".join(
            lines + [f"Requires-Dist: {each}" for each in requires]
        ).encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = ""
    for path, data in {**files, **metadata}.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{path},sha256={digest},{len(data)}\n"
    return {**metadata, f"{info}/RECORD": f"{record}{info}/RECORD,,\n".encode()}


def wheel(folder, name, version, files):
    folder.mkdir(exist_ok=True)
    path = folder / f"{name.replace('-', '_')}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in {**files, **metadata_files(name, version, files)}.items():
            archive.writestr(member, data)
    return path


class Environment:
    """A working venv of this Python, with no pip."""

    def __init__(self, path):
        self.path = path
        python = Path(sys.executable).resolve()
        write(path / "pyvenv.cfg", f"home = {python.parent}\nversion = {PYTHON}.0\n")
        (path / "bin").mkdir()
        (path / "bin" / "python").symlink_to(python)
        self.site = path / "lib" / f"python{PYTHON}" / "site-packages"
        self.site.mkdir(parents=True)

    def register(self, name, version, module=None, requires=()):
        """Gives the module, as it is on disk now, the metadata that an installer would."""
        folder = self.site / (module or name.replace("-", "_"))
        if not (folder / "__init__.py").exists():
            write(folder / "__init__.py")
        files = {
            str(p.relative_to(self.site)): p.read_bytes() for p in folder.rglob("*") if p.is_file()
        }
        for path, data in metadata_files(name, version, files, requires).items():
            write(self.site / path, data)

    def add_torch(self, version="2.10.0+cu128", code=None, exports="", needs=()):
        folder = self.site / "torch"
        variant = version.partition("+")[2]
        text = f"__version__ = '{version}'\n"
        core = library(folder / "lib" / "libtorch_cpu.so", source=exports)
        parts = [core]
        if variant.startswith("cu"):
            text += f"cuda = '{variant[2:4]}.{variant[4:]}'\n"
            parts.append(
                library(
                    folder / "lib" / "libtorch_cuda.so", code or fatbin(75, 80, 90), needs=needs
                )
            )
        elif variant.startswith("rocm"):
            text += f"hip = '{variant[4:]}.25424'\n"
            parts.append(
                library(folder / "lib" / "libtorch_hip.so", code or bundle("gfx1030"), needs=needs)
            )
        write(folder / "version.py", text)
        library(folder / "_C.so", needs=parts, rpath="$ORIGIN/lib")
        self.register("torch", version if "cu128" not in version else version.partition("+")[0])
        return core
