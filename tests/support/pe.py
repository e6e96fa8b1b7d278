"""Small Windows DLLs and programs, which Wine loads and pefile reads."""

import struct

from support.software import write

MACHINES = {"x86_64": 0x8664, "aarch64": 0xAA64}
PAGE = 0x1000
SECTION_NAMES = {".nv_fatbin": ".nv_fatb", ".hip_fatbin": ".hip_fat"}
RETURN_FAILURE = bytes.fromhex("b805400080c3")  # mov eax, E_FAIL; ret
EXPORTS, IMPORTS, RESOURCES, RELOCATIONS, DELAYED = 0, 1, 2, 5, 13


class Section:
    """The first, which holds the code and all the tables."""

    def __init__(self):
        self.data = bytearray()
        self.directories = {}
        self.slots = []

    def add(self, data):
        address = PAGE + len(self.data)
        self.data += data + bytes(-len(data) % 8)
        return address

    def string(self, text):
        return self.add(text.encode() + b"\0")

    def directory(self, index, data):
        self.directories[index] = (self.add(data), len(data))

    def function_table(self, functions):
        entries = [
            1 << 63 | name if isinstance(name, int) else self.string("\0\0" + name)
            for name in functions
        ]
        return struct.pack(f"<{len(entries) + 1}Q", *entries, 0)

    def add_imports(self, imports):
        descriptors = b""
        for name, functions in imports.items():
            table = self.function_table(functions)
            self.slots.append(self.add(table))
            descriptors += struct.pack("<I8xII", self.add(table), self.string(name), self.slots[-1])
        self.directory(IMPORTS, descriptors + bytes(20))

    def add_delayed(self, imports):
        descriptors = b""
        for name, functions in imports.items():
            table = self.function_table(functions)
            places = [self.string(name), self.add(bytes(8)), self.add(table), self.add(table)]
            descriptors += struct.pack("<5I12x", 1, *places)
        self.directory(DELAYED, descriptors + bytes(32))

    def add_exports(self, own_name, names):
        count = len(names)
        tables = [
            self.add(struct.pack(f"<{count}I", *[self.add(RETURN_FAILURE)] * count)),
            self.add(struct.pack(f"<{count}I", *map(self.string, sorted(names)))),
            self.add(struct.pack(f"<{count}H", *range(count))),
        ]
        header = struct.pack("<12x7I", self.string(own_name), 1, count, count, *tables)
        self.directory(EXPORTS, header)

    def add_version(self, version):
        a, b, c, d = map(int, version.split("."))
        key = "VS_VERSION_INFO\0".encode("utf-16-le")
        fixed = struct.pack("<II4H36x", 0xFEEF04BD, 0x10000, b, a, d, c)
        data = struct.pack("<HHH", 92, len(fixed), 0) + key + bytes(2) + fixed
        levels = [(16, 1 << 31 | 24), (1, 1 << 31 | 48), (1033, 72)]  # type, name, language
        tree = b"".join(struct.pack("<14xHII", 1, *level) for level in levels)
        self.directory(RESOURCES, tree + struct.pack("<II8x", self.add(data), len(data)))


def image(
    name="a.dll",
    sections=None,
    *,
    imports=None,
    delayed=None,
    exports=("f",),
    strings=(),
    version="",
    linker=(14, 29),
    cpu="x86_64",
):
    """`imports` maps DLLs to their functions' names or numbers. A program calls the first."""
    first = Section()
    first.add(bytes(16))
    for text in strings:
        first.string(text)
    for add, table in [(first.add_imports, imports), (first.add_delayed, delayed)]:
        if table:
            add(table if isinstance(table, dict) else {each: ["f"] for each in table})
    if exports:
        first.add_exports(name, exports)
    if version:
        first.add_version(version)
    first.directory(RELOCATIONS, struct.pack("<II4x", PAGE, 12))
    is_program = name.lower().endswith(".exe")
    if is_program and first.slots:  # sub rsp, 40; call [first import]
        first.data[:10] = b"\x48\x83\xec\x28\xff\x15" + struct.pack(
            "<i", first.slots[0] - PAGE - 10
        )

    parts = {".rdata": bytes(first.data)}
    parts |= {SECTION_NAMES.get(key, key): data for key, data in (sections or {}).items()}
    table = body = b""
    for key, data in parts.items():
        padded, at = data + bytes(-len(data) % PAGE), PAGE + len(body)
        table += struct.pack("<8s4I12xI", key.encode(), len(data), at, len(padded), at, 0xE0000060)
        body += padded
    optional = struct.pack("<HBB12xII", 0x20B, *linker, PAGE if is_program else 0, PAGE)
    optional += struct.pack("<QII6H4x", 0x180000000, PAGE, 0x200, 6, 0, 0, 0, 6, 0)
    optional += struct.pack("<II4xHH", PAGE + len(body), PAGE, 3, 0x160)
    optional += struct.pack("<4Q4xI", 1 << 20, PAGE, 1 << 20, PAGE, 16)
    optional += b"".join(struct.pack("<II", *first.directories.get(i, (0, 0))) for i in range(16))
    flags = 0x22 if is_program else 0x2022
    coff = struct.pack("<4sHH12xHH", b"PE", MACHINES[cpu], len(parts), len(optional), flags)
    return (struct.pack("<2s58xI", b"MZ", 64) + coff + optional + table).ljust(PAGE, b"\0") + body


def dll(path, sections=None, **options):
    return write(path, image(path.name, sections, **options))
