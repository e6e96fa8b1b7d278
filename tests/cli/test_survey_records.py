"""The survey of real installs, from the manifests that it saved."""

import gzip
import json

import pytest
from support import survey
from support.software import write
from support.survey_installs import INSTALLS


def saved_for(name):
    return json.loads(gzip.decompress((survey.RECORDS / f"{name}.json.gz").read_bytes()))


@pytest.mark.parametrize("name", INSTALLS)
def test_the_verdicts_are_true(name, tmp_path):
    saved = saved_for(name)
    manifest = write(tmp_path / "manifest.json", json.dumps(saved["manifest"]))
    found = survey.faults(name, manifest, saved["truth"])
    assert set(found.values()) == ({"unknown"} if INSTALLS[name].unknown else set()), found


def test_few_healthy_installs_are_left_unknown():
    healthy = [name for name in INSTALLS if set(saved_for(name)["truth"].values()) != {"fails"}]
    assert sum(bool(INSTALLS[name].unknown) for name in healthy) <= 0.05 * len(healthy)
