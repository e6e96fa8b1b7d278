"""Whole outputs. Each file in tests/golden starts with its command, which runs in tests/stored.

`scripts/test --update-goldens` writes them again; read the difference before committing it.
"""

import os
import re
import shlex

import pytest
from support.gpuwhy import ROOT, run

GOLDENS = sorted((ROOT / "tests/golden").iterdir())


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    """Dated in the future, so that no output gains a note on its age."""
    folder = tmp_path_factory.mktemp("catalog")
    text = (ROOT / "data/catalog.tsv").read_text()
    (folder / "catalog.tsv").write_text(re.sub(r"\d{4}-\d\d-\d\d", "2100-01-01", text))
    return folder


@pytest.mark.parametrize("golden", GOLDENS, ids=lambda path: path.stem)
def test_the_output_is_as_recorded(golden, catalog):
    heading = golden.read_text().splitlines()[0]
    arguments = shlex.split(heading.removeprefix("$ gpuwhy "))
    if "--gpu" in arguments and arguments[0] in ("check", "plan") and "torch" in arguments[1]:
        arguments += ["--os", "linux"]  # for gpuwhy.exe, whose own system is the default
    done = run(*arguments, "--catalog", catalog, cwd=ROOT / "tests/stored/schema-1")
    shown = f"{heading}\n{done.stdout}{done.stderr}[exit {done.returncode}]\n"
    if os.environ.get("GPUWHY_UPDATE_GOLDENS"):
        golden.write_text(shown)
    assert shown == golden.read_text()
