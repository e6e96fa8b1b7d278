"""Files that earlier versions saved. Those in tests/stored are never edited or made again."""

import json

import pytest
from support.fleets import verdicts
from support.gpuwhy import ROOT, check, codes, document, run
from support.software import write

FOLDER = ROOT / "tests/stored/schema-1"
FILES = sorted(path.name for path in FOLDER.glob("*.json"))
VERDICTS = [
    line.split("\t") for line in FOLDER.with_name("schema-1-verdicts.tsv").read_text().splitlines()
][1:]
# By machine: that release took a Fabric Manager that it could not see to be running.
CORRECTED = {("host-nvswitch-container", "runs"): "unknown"}
# By build and machine: with no GPU, it does not matter which back end would be used.
CORRECTED |= {("venv-both-vendors", "host-no-gpu"): "no-gpu"}
# An Arc card was taken for no GPU. These builds are for other vendors, or for the CPU.
ON_ARC = dict.fromkeys(("program-no-gpu-code", "venv-cpu"), "fails cpu-only-build")
ON_ARC |= dict.fromkeys(("folder", "wheels"), "fails wrong-vendor-build wrong-vendor-build")
ON_ARC |= dict.fromkeys(("venv-both-vendors", "venv-empty"), "unknown")
PARTLY_KNOWN = {"host-unknown-gpu", "host-nvswitch-container", "host-partial", "host-gvisor"}


def corrected(build, host, was):
    if host == "host-intel":
        return ON_ARC.get(build, "fails wrong-vendor-build")
    if "image-requirement" in was:  # only the container toolkit's legacy mode refuses an image
        rest = was.replace(" image-requirement", "")
        return ("unknown" if host in PARTLY_KNOWN else "runs") if rest == "fails" else rest
    return CORRECTED.get((host, was)) or CORRECTED.get((build, host), was)


# A later version stamps its own, and works these out from a later catalog.
NOT_STORED = {"tool_version", "catalog_date"}


def command_for(name):
    return "host" if name.startswith("host") else "inspect"


def leaves(value, path=()):
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


@pytest.mark.parametrize("name", FILES)
def test_everything_that_was_saved_is_read(name):
    saved = json.loads((FOLDER / name).read_text())
    left_out = NOT_STORED | ({"gpus"} if saved["kind"] == "inspect" else set())
    expected = {path: value for path, value in leaves(saved) if path[0] not in left_out}
    if name == "host-intel.json":  # the catalog has learnt its GPU
        learnt = {"name", "arch", "memory_bytes", "judged"}
        expected = {p: v for p, v in expected.items() if p[0] != "gpus" or not learnt & set(p)}
    again = dict(leaves(document(command_for(name), FOLDER / name)))
    assert len(expected) > 15
    # A GPU that the catalog lacked is looked up again, in one of a later date.
    dates = (saved.get("catalog_date", ""), again["catalog_date",])
    for path, value in expected.items():
        if isinstance(value, str) and f"the catalog of {dates[0]} does not know" in value:
            expected[path] = value.replace(*dates)
    assert {path: again.get(path, "lost") for path in expected} == expected


@pytest.mark.parametrize("build", sorted({row[0] for row in VERDICTS}))
def test_they_are_judged_as_they_were(build):
    expected = {host: corrected(name, host, was) for name, host, was in VERDICTS if name == build}
    found = {}
    for host in expected:
        report = check(FOLDER / f"{build}.json", "--host", FOLDER / f"{host}.json")
        found[host] = " ".join([report["verdict"], *codes(report, "error")])
    assert found == expected


def test_a_saved_fleet_is_read_node_by_node():
    report = check(FOLDER / "release.json", "--host", FOLDER / "fleet.jsonl", "--driver", "580")
    assert verdicts(report) == {
        **{f"gpu0{n}": ["runs"] for n in (1, 2, 3)},
        "gpu04": ["fails"],
        "gpu05": "gpus-hidden",
    }


@pytest.mark.parametrize("name", FILES)
def test_unknown_keys_are_ignored_and_a_newer_schema_is_refused(name, tmp_path):
    def with_new_key(entry):
        # Maps of variables and settings hold whatever they are given.
        is_record = {"schema", "path", "vendor", "state", "soname"} & set(entry)
        return {**entry, "from_the_future": {"a": [1]}} if is_record else entry

    later = json.loads((FOLDER / name).read_text(), object_hook=with_new_key)
    command = command_for(name)
    path = write(tmp_path / name, json.dumps(later))
    assert document(command, path) == document(command, FOLDER / name)
    done = run(command, write(path, json.dumps({**later, "schema": 99})))
    assert (done.returncode, "schema 99" in done.stderr) == (2, True)


@pytest.mark.parametrize(("key", "value"), [("kind", "native"), ("status", "loaded")])
def test_a_value_that_only_a_later_version_knows_is_not_taken_for_a_pass(tmp_path, key, value):
    saved = FOLDER / "image.json"
    later = saved.read_text().replace(f'"{key}": "{value}"', f'"{key}": "new"')
    assert check(saved, "--gpu", "A100")["verdict"] == "runs"
    assert check(write(tmp_path / "later.json", later), "--gpu", "A100")["verdict"] == "unknown"
