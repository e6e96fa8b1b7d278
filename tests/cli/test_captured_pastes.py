"""Real bug reports and real tool output, where they are at hand. The causes are model-labelled."""

import json
import subprocess
from functools import cache

import pytest
from support.gpuwhy import ROOT, SHARED, codes, document
from support.pastes import MANGLINGS, causes

REPORTS = sorted(SHARED.glob("reports/*/"))
PASTES = SHARED / "hosts" / "pastes"
pytestmark = pytest.mark.skipif(not REPORTS, reason="the captured reports are not here")


@cache
def explained(folder):
    return document("explain", folder / "input.txt")


@pytest.mark.parametrize(
    ("folder", "least", "most"),
    [
        ("reports", {"cause first": 46}, {"false alarm": 0, "false runs": 0}),
        ("reports-2", {"cause first": 19, "useful fix": 4}, {"false alarm": 1, "false runs": 2}),
    ],
)
def test_the_score_does_not_fall(folder, least, most):
    command = [ROOT / "scripts/score-explain", "--json", SHARED / folder]
    score = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert all(score[measure][0] >= count for measure, count in least.items()), score
    assert all(score[measure][0] <= count for measure, count in most.items()), score


@pytest.mark.parametrize("folder", sorted(SHARED.glob("reports*/*/")), ids=lambda path: path.name)
def test_the_verdict_on_a_report_follows_from_its_findings(folder):
    report = explained(folder)
    assert (report["verdict"] == "fails") == bool(codes(report, "error")) == (report["status"] == 1)


def test_a_mangled_report_has_the_same_causes(tmp_path):
    for index, folder in enumerate(REPORTS):
        name = list(MANGLINGS)[index % len(MANGLINGS)]
        clean = folder / "input.txt"
        (tmp_path / "paste").write_bytes(MANGLINGS[name](clean.read_text()))
        found = causes(document("explain", tmp_path / "paste"))
        assert found == causes(explained(folder)), (folder.name, name)


def facts_in(path):
    """By the names that the list of expected values has."""
    facts = {}
    if path.parent.name.startswith("torch"):
        torch = next(p for p in document("inspect", path)["packages"] if p["name"] == "torch")
        facts |= {"built_cuda": torch["runtime_version"], "cuda": torch["runtime_version"]}
        facts |= {"torch": torch["version"], "code": ",".join(torch["archs"])}
    if path.parent.name == "torch-config":
        return facts | {"torch": facts["torch"].partition("+")[0]}
    if path.parent.name == "torch-collect-env":
        facts["available"] = document("explain", path)["verdict"] == "runs"
    host = document("host", path)
    nvidia = host["drivers"]["nvidia"]
    source = nvidia.get("facts", {}).get("libcuda", {}).get("source", "")
    return facts | {
        "driver": nvidia["version"],
        "cuda_max": source.partition("supports CUDA ")[2],
        "gpus": str(len(host["gpus"])),
        "gpus_listed": str(len(host["gpus"])),
        "targets": ",".join({(gpu["arch"] or "").partition(":")[0] for gpu in host["gpus"]}),
        "any": host["gpus"] or nvidia["version"] or nvidia["libcuda"] or host["system"]["jetson"],
    }


@pytest.mark.parametrize("path", sorted(PASTES.glob("*/*")), ids=lambda path: path.name)
def test_every_captured_output_is_read(path):
    rows = dict(line.split("\t") for line in (PASTES / "expected.tsv").read_text().splitlines())
    facts = facts_in(path)
    row = rows.get(f"{path.parent.name}/{path.name}")
    if not row:
        assert facts.get("any") or facts.get("torch")
        return
    for key, value in (pair.split("=") for pair in row.split("; ")):
        assert facts[key] == (value == "True" if key == "available" else value), key
