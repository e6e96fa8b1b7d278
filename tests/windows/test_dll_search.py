"""On random graphs of DLLs, in each search mode, gpuwhy must load the files that Wine does.

No graph has what Wine is known to take otherwise than Windows: a DLL that lacks a function or is
for another CPU, or unlike copies in two added folders.
"""

import json
import random
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support import wine
from support.gpuwhy import run_unit_test
from support.pe import dll

COUNT = 5
WINDOWS = wine.PREFIX / "drive_c/windows"
FOLDERS = ["program", "beside", "added", "set", "working", "path1", "path2", "elsewhere"]
# LoadLibraryEx's flags, and the number of our DllSearch.
SAFE, STANDARD, ALTERED = (0x1100, 0), (0, 1), (8, 2)


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    compiler = shutil.which("x86_64-w64-mingw32-gcc-posix")
    if not compiler or not wine.is_installed():
        pytest.skip("needs Wine and mingw-w64; run scripts/test-windows")
    path = tmp_path_factory.mktemp("probe") / "probe.dll"
    subprocess.run([compiler, "-shared", "-s", "-o", path, Path(__file__).with_name("probe.c")])
    wine.start()
    return path


class Graph:
    def __init__(self, root, seed, probe):
        self.root, self.seed, self.random = root, seed, random.Random(seed)
        self.files = {}
        for folder in (WINDOWS, WINDOWS / "system32"):  # what a failed run has left
            for left in folder.glob(f"[gG]????{seed}_?.???"):
                left.unlink()
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True)
        shutil.copy(probe, root / "program")
        places = [*(root / folder for folder in FOLDERS), WINDOWS, WINDOWS / "system32"]
        for index in range(1, COUNT):
            for place in self.random.sample(places, self.random.choice([1, 3, 5, 7])):
                self.add(place, index)
        self.top = self.add(root / "beside", 0)
        dll(root / "program/plain.exe", imports={"probe.dll": ["run"]})
        dll(root / "program/linked.exe", imports={"probe.dll": ["run"], self.name(1): ["f"]})

    def name(self, index):
        return self.random.choice([str.lower, str.upper, str])(f"Graph{self.seed}_{index}.dll")

    def add(self, place, index):
        others = [other for other in range(1, COUNT) if other != index]
        needs = self.random.sample(others, self.random.choice([0, 1, 1, 2]) if index else 2)
        imports = {self.name(other): [self.random.choice(["f", 1])] for other in needs}
        delayed = self.random.choice([[], [], ["absent.dll"]])
        path = dll(place / self.name(index), imports=imports, delayed=delayed)
        self.files[str(path).lower()] = path
        return path

    def modes(self):
        """Each gives the program, whether a folder is set, and what is opened in turn."""
        first = self.random.choice(list(self.files.values()))
        return {
            "start": ("linked", False, []),
            "safe": ("plain", False, [(self.top, SAFE)]),
            "standard": ("plain", False, [(self.top, STANDARD)]),
            "altered": ("plain", False, [(self.top, ALTERED)]),
            "set": ("plain", True, [(self.name(1), STANDARD)]),
            "loaded first": ("plain", False, [(first, ALTERED), (self.top, SAFE)]),
        }

    def under_wine(self, program, is_set, steps):
        def spelt(name):
            return wine.windows_path(name) if isinstance(name, Path) else name

        root = self.root
        program = root / f"program/{program}.exe"
        path = {"WINEPATH": ";".join(spelt(root / folder) for folder in ("path1", "path2"))}
        words = [f"a+{spelt(root / 'added')}", *[f"s+{spelt(root / 'set')}"] * is_set]
        words += [f"{flags}+{spelt(name)}" for name, (flags, _) in steps]
        done = wine.run(program, *words, env=path, cwd=root / "working")
        listed = done.stdout.lower().replace("\\", "/").splitlines()
        drives = {"c:": str(WINDOWS.parent).lower(), "z:": ""}
        mapped = (self.files.get(drives[line[:2]] + line[2:]) for line in listed)
        return {
            "program": str(program),
            "folder": str(root / "working"),
            "variables": {"WINEPREFIX": str(wine.PREFIX), **path},
            "added": [str(root / "added")],
            "set": str(root / "set") if is_set else "",
            "steps": [[str(name), search] for name, (_, search) in steps],
            "loaded": done.returncode == 0,
            "mapped": sorted(str(path) for path in mapped if path),
        }


@pytest.mark.parametrize("graphs", [25, pytest.param(200, marks=pytest.mark.large)])
def test_the_winners_are_wines(graphs, probe, tmp_path):
    cases, made, outcomes, winners = [], [], Counter(), set()
    for seed in range(graphs, 2 * graphs):
        graph = Graph(tmp_path / str(seed), seed, probe)
        made += graph.files.values()
        for mode, arguments in graph.modes().items():
            cases.append(graph.under_wine(*arguments))
            outcomes[mode, cases[-1]["loaded"]] += 1
            winners |= {Path(path).parent.name for path in cases[-1]["mapped"]}
    assert len(outcomes) == 2 * len(graph.modes()), outcomes
    assert winners >= {*FOLDERS, "windows", "system32"} - {"elsewhere"}
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    run_unit_test("DllSearch.*", GPUWHY_WINE_LOADS=tmp_path / "cases.json")
    for path in made:
        path.unlink()
