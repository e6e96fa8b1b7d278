"""The DLLs of real wheels, against pefile and cuobjdump.exe."""

import json
import re
from collections import Counter

import pefile
import pytest
from support import wine
from support.gpuwhy import document, run_unit_test
from support.pe import dll
from support.windows_installs import unpacked

pefile.MAX_SYMBOL_NAME_LENGTH = pefile.MAX_IMPORT_NAME_LENGTH = 4096  # C++ names are long
WHEELS = [
    "ctranslate2==4.9.5",
    *(
        pytest.param(wheel, marks=pytest.mark.large)
        for wheel in [
            "onnxruntime-gpu==1.26.0",
            "onnxruntime-gpu==1.32.0",
            "cupy-cuda12x==14.3.0",
            "bitsandbytes==0.51.0",
        ]
    ),
]


def binaries(requirement):
    return sorted(p for p in unpacked(requirement).rglob("*") if p.suffix in (".dll", ".pyd"))


def pefiles_lists(path):
    pe = pefile.PE(path, fast_load=True, max_symbol_exports=1 << 20)
    kinds = ["IMPORT", "DELAY_IMPORT", "EXPORT", "RESOURCE"]
    pe.parse_data_directories([pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{k}"] for k in kinds])
    imports = [
        [
            entry.dll.decode(),
            kind == "DELAY_IMPORT",
            [f"#{f.ordinal}" if f.import_by_ordinal else f.name.decode() for f in entry.imports],
        ]
        for kind in kinds[:2]
        for entry in getattr(pe, f"DIRECTORY_ENTRY_{kind}", [])
    ]
    exports = pe.DIRECTORY_ENTRY_EXPORT.symbols if hasattr(pe, "DIRECTORY_ENTRY_EXPORT") else []
    halves = [(v.FileVersionMS, v.FileVersionLS) for v in getattr(pe, "VS_FIXEDFILEINFO", [])[:1]]
    return {
        "imports": imports,
        "exports": sorted(symbol.name.decode() for symbol in exports if symbol.name),
        "version": ".".join(f"{half >> 16}.{half & 0xFFFF}" for pair in halves for half in pair),
    }


def assert_lists_equal_pefiles(paths, scratch):
    lists = {str(path): pefiles_lists(path) for path in paths}
    assert any(each["imports"] and each["exports"] for each in lists.values())
    (scratch / "lists.json").write_text(json.dumps(lists))
    run_unit_test("Pe.ListsWhatPefileDoes", GPUWHY_PEFILE_LISTS=scratch / "lists.json")
    return lists


@pytest.mark.parametrize("requirement", WHEELS)
def test_imports_exports_and_versions_equal_pefiles(requirement, tmp_path):
    assert_lists_equal_pefiles(binaries(requirement), tmp_path)


def test_pefile_reads_the_tests_own_dlls_as_they_are_meant(tmp_path):
    path = dll(
        tmp_path / "a.dll", imports={"b.dll": ["g", 7]}, delayed=["c.dll"], version="1.2.3.4"
    )
    assert assert_lists_equal_pefiles([path], tmp_path)[str(path)] == {
        "imports": [["b.dll", False, ["g", "#7"]], ["c.dll", True, ["f"]]],
        "exports": ["f"],
        "version": "1.2.3.4",
    }


@pytest.mark.parametrize("requirement", WHEELS)
def test_gpu_code_equals_cuobjdumps(requirement):
    """Its list of cubins drops the f suffix, so that is dropped from both sides."""
    if not wine.is_installed():
        pytest.skip("needs Wine; run scripts/test-windows")
    tool = next(unpacked("nvidia-cuda-cuobjdump==13.2.51").rglob("cuobjdump.exe"))
    total = 0
    for path in binaries(requirement):
        if b".nv_fatb" not in path.open("rb").read(4096):
            continue
        theirs, ours = Counter(), Counter()
        for option, kind in (("--list-elf", "native"), ("--list-ptx", "ptx")):
            listing = wine.run(tool, option, wine.windows_path(path), check=True).stdout
            archs = re.findall(r"\.(sm_\d+a?)f?\.(?:cubin|ptx)$", listing, re.M)
            theirs.update((arch, kind) for arch in archs)
        for entry in document("inspect", path)["packages"][0]["libraries"][0]["code"]:
            ours[entry["arch"].rstrip("f"), entry["kind"]] += entry["count"]
        assert ours == theirs, path
        total += ours.total()
    assert total > 10
