"""A verdict follows from its stages, and a stage passes only on evidence."""

import json

import pytest
from support.gpuwhy import STORED, check, codes, document, fix_of, stages
from support.machines import DRIVER, H100, LIB, RX_6800, Machine
from support.software import write

JUDGED = ["install", "backend", "load", "driver", "device", "code"]
OLD_CARD = ("torch==2.9.0+cu130", "--gpu", "GTX 1080")


def forget(record, key):
    record[key] = None
    record.get("facts", {}).pop(key, None)


def forget_module(_, host):
    forget(host["drivers"]["nvidia"], "loaded")
    forget(host["gpus"][0], "kernel_driver")


def forget_model(_, host):
    """The catalog would tell the architecture from the id or the name."""
    for key in ("arch", "pci_id", "name"):
        forget(host["gpus"][0], key)


# Each takes one fact from a manifest or a snapshot.
WITHHELD = {
    "install: the machine's CPU": lambda _, host: forget(host["system"], "cpu"),
    "backend: the package's": lambda build, _: forget(build["packages"][0], "backend"),
    "load: what it loads": lambda build, _: build["loads"].clear(),
    "driver: its version": lambda _, host: forget(host["drivers"]["nvidia"], "version"),
    "driver: whether it is loaded": forget_module,
    "driver: its library": lambda _, host: forget(host["drivers"]["nvidia"], "libcuda"),
    "device: its nodes": lambda _, host: host["device_nodes"].clear(),
    "code: the GPU's architecture": forget_model,
    "code: the package's kernels": lambda build, _: build["packages"][0]["libraries"].clear(),
}


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "root").nvidia(H100)


@pytest.fixture
def judge(env, machine, tmp_path):
    """Judges a healthy install on a healthy machine, once a function has changed their records."""
    env.add_torch()

    def judged(change, *options):
        build, host = document("inspect", env.path), machine.host()
        change(build, host)
        manifest = write(tmp_path / "manifest.json", json.dumps(build))
        return check(manifest, "--host", machine.save(host), *options)

    return judged


def test_with_every_fact_no_stage_is_open(judge):
    report = judge(lambda *_: None)
    assert report["verdict"] == "runs"
    assert stages(report) == {
        **dict.fromkeys(JUDGED, "passed"),
        "install": "assumed",  # the made-up machine has no glibc to read
        "memory": "skipped",
    }


def test_each_judged_stage_has_a_case():
    assert {name.partition(":")[0] for name in WITHHELD} == set(JUDGED)


@pytest.mark.parametrize("fact", WITHHELD)
def test_a_required_fact_that_is_withheld_gives_unknown(judge, fact):
    stage = fact.partition(":")[0]
    report = judge(WITHHELD[fact])
    assert (report["verdict"], stages(report)[stage]) == ("unknown", "unknown")
    assert any(f["code"] == "not-checked" and f["fix"]["text"] for f in report["findings"])
    waived = judge(WITHHELD[fact], "--ignore", "not-checked")
    assert (waived["verdict"], stages(waived)[stage]) == ("runs", "assumed")


def test_a_detector_costs_nothing_when_it_cannot_look(judge):
    assert judge(lambda _, host: forget(host["system"], "secure_boot"))["verdict"] == "runs"


def test_what_the_user_described_is_assumed(env):
    env.add_torch()
    found = stages(check(env.path, "--gpu", "H100"))
    assert (found["driver"], found["device"], found["code"]) == ("assumed", "assumed", "passed")
    assert stages(check("torch==2.9.0+cu130", "--gpu", "H100"))["load"] == "assumed"


def test_a_failure_marks_its_own_stage_only(env, tmp_path):
    env.add_torch("2.10.0+rocm7.1")
    machine = Machine(tmp_path / "amd").amd(RX_6800)
    found = stages(machine.check(env.path, ROCR_VISIBLE_DEVICES="5"))
    assert [name for name, state in found.items() if state == "failed"] == ["device"]


def test_an_ignored_finding_hides_no_independent_fault():
    assert codes(check(*OLD_CARD, "--driver", "550"), "error") == ["arch-not-in-build"]
    report = check(*OLD_CARD, "--driver", "550", "--ignore", "arch-not-in-build")
    assert (report["verdict"], codes(report, "error")) == ("fails", ["driver-too-old"])
    assert (stages(report)["driver"], stages(report)["code"]) == ("failed", "assumed")
    assert check(*OLD_CARD, "--driver", "580", "--ignore", "arch-not-in-build")["verdict"] == "runs"


def test_an_ignored_finding_still_hides_what_follows_from_it(env, machine):
    env.add_torch()
    machine.unload_nvidia().remove(f"{LIB}/libcuda.so.1", f"{LIB}/libcuda.so.{DRIVER}")
    assert codes(machine.check(env.path)) == ["driver-not-loaded"]
    report = check(env.path, "--host", machine.root, "--ignore", "driver-not-loaded")
    assert (report["verdict"], codes(report)) == ("runs", [])


def test_an_ignored_unreadable_file_excuses_no_fact_about_the_machine(env, judge):
    write(env.site / "torch/lib/libtorch_cuda.so", b"\x7fELF")
    ignored = ("--ignore", "unreadable-file")
    assert judge(lambda *_: None, *ignored)["verdict"] == "runs"
    assert judge(forget_model, *ignored)["verdict"] == "unknown"


def test_fabric_manager_that_cannot_be_seen_is_not_taken_to_run(env, machine):
    env.add_torch()
    assert machine.nvswitch().check(env.path)["verdict"] == "runs"
    report = machine.remove("proc/900").container().check(env.path)
    assert (report["verdict"], stages(report)["driver"]) == ("unknown", "unknown")
    waived = check(env.path, "--host", machine.root, "--ignore", "fabric-manager")
    assert (waived["verdict"], stages(waived)["driver"]) == ("runs", "assumed")


def test_an_ignored_finding_does_not_make_a_bystander_count():
    saved = (STORED / "venv.json", "--host", STORED / "host-two-vendors.json")
    assert check(*saved)["verdict"] == "runs"
    assert check(*saved, "--ignore", "wrong-vendor-build")["verdict"] == "runs"


def test_a_fix_for_windows_names_no_path_of_an_install_for_linux():
    report = check(STORED / "venv-cpu.json", "--host", STORED / "host-pasted-windows.json")
    assert fix_of(report, "cpu-only-build")["commands"] == []


def test_a_gpu_of_a_vendor_that_only_a_later_version_knows_gives_unknown(judge):
    report = judge(lambda _, host: host["gpus"][0].update(vendor="acme", arch=None))
    assert (report["verdict"], codes(report)) == ("unknown", [])
