"""The rules on a Windows machine's snapshot. tests/unit has those for each state of a device."""

import pytest
from support.gpuwhy import check, codes, document, fix_of, run
from support.models import gguf, plain_model
from support.windows_machines import amd_gpu, nvidia_gpu, snapshot

CU118, CU128, CU130 = "torch==2.6.0+cu118", "torch==2.10.0+cu128", "torch==2.10.0+cu130"
RTX_3090 = "10de:2204"


@pytest.fixture
def pc(tmp_path):
    return lambda *gpus, **facts: snapshot(tmp_path / "pc.json", *gpus, **facts)


def test_a_healthy_machine_runs_with_no_word_of_linux(pc):
    machine = pc(nvidia_gpu())
    report = check(CU128, "--host", machine)
    assert (report["verdict"], report["findings"]) == ("runs", [])
    shown = run("check", CU128, "--host", machine, "-v").stdout + run("host", machine).stdout
    assert "NVIDIA driver 581.57" in shown
    assert [word for word in ("glibc", "module", "/dev", "libcuda") if word in shown] == []


@pytest.mark.parametrize(
    ("target", "too_old", "needed"),
    [(CU118, "451.82", "452.39"), (CU128, "528.24", "528.33"), (CU130, "577.00", "580")],
)
def test_each_cuda_has_its_own_minimum_on_windows(pc, target, too_old, needed):
    report = check(target, "--host", pc(nvidia_gpu(RTX_3090), driver=too_old))
    assert codes(report) == ["driver-too-old"]
    assert f"needs {needed} or later" in report["findings"][0]["message"]
    assert check(target, "--host", pc(nvidia_gpu(RTX_3090), driver=needed))["verdict"] == "runs"


def test_a_driver_can_be_given_as_device_manager_spells_it(pc):
    for machine in (["--gpu", "4090@32.0.15.6094"], ["--gpu", "4090", "--driver", "32.0.15.6094"]):
        assert document("host", *machine)["drivers"]["nvidia"]["version"] == "560.94"
    report = check(CU130, "--host", pc(nvidia_gpu()), "--driver", "32.0.15.6094")
    assert report["findings"][0]["message"].startswith("driver 560.94 is too old")
    assert run("host", "--gpu", "4090", "--driver", "32.0.21025.10016").returncode == 2


@pytest.mark.parametrize(("driver", "verdict"), [("581.57", "runs"), ("591.44", "fails")])
def test_the_last_branch_for_a_gpu_includes_its_windows_numbers(driver, verdict):
    assert check(CU118, "--gpu", f"GTX 1080@{driver}")["verdict"] == verdict


@pytest.mark.parametrize(
    ("gpu", "message", "fix"),
    [
        (nvidia_gpu(problem=22), "is disabled (code 22)", "Enable device"),
        (nvidia_gpu(problem=22, driver=False), "is disabled (code 22)", "Enable device"),
        (nvidia_gpu(problem=43), "(code 43)", "Install the driver again"),
        (nvidia_gpu(problem=14), "waits for a restart", "Restart Windows"),
        (nvidia_gpu(problem=28, driver=False), "has no driver from NVIDIA", "NVIDIA's website"),
        (nvidia_gpu(driver=False), "has no driver from NVIDIA", "NVIDIA's website"),
    ],
)
def test_a_gpu_that_has_not_started_gets_a_fix_in_words(pc, gpu, message, fix):
    report = check(CU128, "--host", pc(gpu))
    assert codes(report) == ["driver-not-loaded"]
    assert message in report["findings"][0]["message"]
    assert fix in fix_of(report, "driver-not-loaded")["text"]
    assert fix_of(report, "driver-not-loaded")["commands"] == []


@pytest.mark.parametrize(("pci_id", "verdict"), [("1002:164e", "unknown"), ("1002:744c", "fails")])
def test_integrated_graphics_have_more_memory_than_is_shown(pc, tmp_path, pci_id, verdict):
    model = gguf(tmp_path / "m.gguf", *plain_model())
    gpu = amd_gpu(pci_id) | {"memory_bytes": 512 << 20}
    assert check(model, "--host", pc(gpu))["verdict"] == verdict


@pytest.mark.parametrize("gpus", [["1002:73df"], ["1002:164e", "1002:744c"]])
def test_a_plan_sets_no_variable_that_windows_ignores(pc, gpus):
    done = run("plan", "torch", "--python", "3.12", "--host", pc(*map(amd_gpu, gpus)))
    assert done.returncode in (0, 1), done.stderr
    assert "HSA_OVERRIDE" not in done.stdout
    assert "ROCR_" not in done.stdout
    assert ("Set HIP_VISIBLE_DEVICES to the number" in " ".join(done.stdout.split())) == (
        len(gpus) > 1
    )
