"""Fat binaries in the layout that nvcc writes, which the driver loads."""

import struct

KINDS = {"ptx": 1, "cubin": 2}
FLAGS = {"a": 0x100000, "f": 0x200000}
FOR_64_BIT_LINUX = 0x11


def entry(kind, target, version="0.0", payload=b"kernels!"):
    """A payload that is neither ELF nor PTX counts as having kernels."""
    payload += bytes(-len(payload) % 8)
    major, minor = map(int, version.split(".")) if kind == "ptx" else (1, 7)
    flags = FOR_64_BIT_LINUX | FLAGS.get(target[-1], 0)
    options = struct.pack("<QQ", 72, 0) if kind == "ptx" else b""  # where they lie, and none
    start = struct.pack("<HHIQ", KINDS[kind], 0x101, 64 + len(options), len(payload))
    version_and_target = struct.pack("<HHI", minor, major, int(target.rstrip("af")))
    rest = struct.pack("<II8sQQQQ", 0, 64 if options else 0, version_and_target, 0, flags, 0, 0)
    return start + rest + options + payload


def container(entries):
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body
