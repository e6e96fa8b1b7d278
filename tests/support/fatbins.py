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
    fields = (KINDS[kind], 0x101, 64, len(payload), 0, 0, minor, major, int(target.rstrip("af")))
    return struct.pack("<HHIQIIHHIQQQQ", *fields, 0, flags, 0, 0) + payload


def container(entries):
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body
