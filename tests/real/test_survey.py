"""Real installs, judged against really importing them and against cuobjdump."""

import gzip
import json
import os
import sys

import pytest
from support import survey
from support.gpuwhy import run
from support.packages import CACHE
from support.software import write
from support.survey_installs import INSTALLS

PINNED = {"torch-2.10", "xgboost", "xgboost-cpu", "faiss-cpu", "taichi", "sherpa", "debian-hiprand"}


def record(name, manifest, truth):
    """Without the libraries that are only listed, and with nothing of this machine."""
    own_python = sys.base_prefix if sys.base_prefix != "/usr" else "/opt/python"
    manifest = json.loads(
        manifest.replace(str(CACHE / "real"), "/srv").replace(own_python, "/opt/python")
    )
    for package in manifest["packages"]:
        package["libraries"] = [each for each in package["libraries"] if each["role"] != "other"]
    manifest["targets"][0]["machine_id"] = None
    text = json.dumps({"truth": truth, "manifest": manifest}, separators=(",", ":"))
    write(survey.RECORDS / f"{name}.json.gz", gzip.compress(text.encode(), mtime=0))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.pinned] * (name in PINNED)) for name in INSTALLS]
)
def test_the_verdicts_are_true(name, tmp_path):
    truth = survey.truth_of(name)
    saved = run("inspect", survey.target_of(name), "--json", env=survey.variables_for(name)).stdout
    if os.environ.get("GPUWHY_UPDATE_SURVEY"):
        record(name, saved, truth)
    manifest = write(
        tmp_path / "manifest.json", saved.replace('"machine_id": "', '"machine_id": "x')
    )
    allowed = {"unknown"} if INSTALLS[name].unknown else set()
    found = survey.faults(name, manifest, truth)
    assert set(found.values()) <= allowed, found
