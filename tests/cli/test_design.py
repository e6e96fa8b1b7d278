"""The checks that keep the source in shape can fail."""

import os
import shutil
import subprocess

import pytest
from support.gpuwhy import ROOT
from support.software import write


@pytest.mark.parametrize(
    ("path", "text", "complaint"),
    [
        ("model/new.h", '#include "base/text.h"', ""),
        ("base/new.h", '#include "model/host.h"', "base may not include model/host.h"),
        ("gather/new.h", 'name == "torch"', ""),
        ("judge/new.h", "package.framework == Framework::file", ""),
        ("judge/new.h", 'name == "jaxlib"', '"jaxlib" belongs in a profile'),
        ("report/new.h", "kind == Framework::cupy", "Framework::cupy belongs in a profile"),
    ],
)
def test_the_layer_check(tmp_path, path, text, complaint):
    for needed in ("CMakeLists.txt", "src/model/profile.h", "data/releases.tsv"):
        shutil.copy(ROOT / needed, write(tmp_path / needed))
    write(tmp_path / "src" / path, text)
    done = subprocess.run([ROOT / "scripts/check-layers", tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        (1, f"src/{path}: {complaint}\n") if complaint else (0, "")
    )


@pytest.mark.parametrize(
    ("code", "compiles"),
    [("Code::driver_too_old", True), ("Code::driver_to_old", False), ('"driver-too-old"', False)],
)
def test_a_misspelt_code_does_not_compile(code, compiles):
    source = f'#include "model/code.h"\nnamespace gpuwhy {{ auto stage = stage_of({code}); }}'
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", "-Isrc", "-xc++", "-"]
    done = subprocess.run(command, input=source, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode == 0) == compiles, done.stderr
