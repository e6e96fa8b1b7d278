"""The survey of real installs, from the manifests that it saved."""

import gzip
import json

import pytest
from support import survey
from support.software import write
from support.survey_installs import INSTALLS


@pytest.mark.parametrize("name", INSTALLS)
def test_the_verdicts_are_true(name, tmp_path):
    saved = json.loads(gzip.decompress((survey.RECORDS / f"{name}.json.gz").read_bytes()))
    manifest = write(tmp_path / "manifest.json", json.dumps(saved["manifest"]))
    truth = saved["truth"]
    assert survey.faults(name, manifest, truth) == survey.known_shortfalls(name, truth)
