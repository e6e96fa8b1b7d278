"""What depends on the release of a vendor's runtime, toolkit or container toolkit."""

import json

import pytest
from support.gpuwhy import check, codes, fix_of
from support.images import system_root
from support.machines import H100, RX_7900, Amd, Machine
from support.software import Environment, bundle, library, write

OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
KRACKAN, STRIX_POINT, RX_6600 = Amd(0x1902, 110503), Amd(0x150E, 110500), Amd(0x73FF, 100302)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "root")


def test_integrated_graphics_that_the_runtime_may_not_count(env, machine):
    machine.amd(KRACKAN, RX_7900)
    env.add_torch("2.7.0+rocm6.3", bundle("gfx1100"))
    assert codes(machine.check(env.path)) == []
    env.add_torch("2.7.0+rocm7.1", bundle("gfx1100"))
    assert fix_of(machine.check(env.path), "igpu-selected")["commands"] == [
        "export ROCR_VISIBLE_DEVICES=1"
    ]


@pytest.mark.parametrize(
    ("release", "per_gpu"), [("2.4.1+rocm6.0", False), ("2.5.1+rocm6.2", True)]
)
def test_an_override_for_one_gpu_needs_a_runtime_that_reads_it(machine, release, per_gpu):
    fix = fix_of(machine.amd(RX_6600, RX_7900).check(f"torch=={release}"), "hsa-override-needed")
    assert (f"export {OVERRIDE}_1=10.3.0" in fix["commands"]) == per_gpu


@pytest.mark.parametrize(("rocm", "verdict"), [("6.3", "fails"), ("6.4", "runs")])
def test_generic_targets(env, rocm, verdict):
    env.add_torch(f"2.7.0+rocm{rocm}", bundle("gfx11-generic"))
    assert check(env.path, "--gpu", "7900 XTX")["verdict"] == verdict


@pytest.mark.parametrize(("claimed", "found"), [("11.0.0", ["hsa-override-wrong"]), ("11.0.2", [])])
def test_a_sibling_with_more_registers(env, machine, claimed, found):
    env.add_torch("2.9.1+rocm6.4", bundle("gfx1100", "gfx1102"))
    report = machine.amd(STRIX_POINT).check(env.path, **{OVERRIDE: claimed})
    assert (report["verdict"], codes(report)) == ("runs", found)


def test_the_sibling_with_as_many_registers_is_preferred(env):
    env.add_torch("2.9.1+rocm6.4", bundle("gfx1100", "gfx1102"))
    fix = fix_of(check(env.path, "--gpu", "780M"), "hsa-override-needed")
    assert fix["commands"] == [f"export {OVERRIDE}=11.0.2"]


@pytest.mark.parametrize(("rocm", "found"), [("7.1", ["known-bad-release"]), ("7.2", [])])
def test_strix_halo_under_an_older_rocm(env, rocm, found):
    env.add_torch(f"2.10.0+rocm{rocm}", bundle("gfx1151"))
    assert codes(check(env.path, "--gpu", "Strix Halo")) == found


@pytest.mark.parametrize(("inner", "verdict"), [("0,1", "fails"), ("0", "runs")])
def test_torch_compares_the_two_masks(machine, inner, verdict):
    masks = {"ROCR_VISIBLE_DEVICES": "0", "HIP_VISIBLE_DEVICES": inner}
    assert (
        machine.amd(RX_7900, RX_7900).check("torch==2.10.0+rocm7.1", **masks)["verdict"] == verdict
    )


@pytest.mark.parametrize(("gpu", "found"), [("sm_107", ["driver-too-old"]), ("sm_103", [])])
def test_a_gpu_that_came_after_the_driver(gpu, found):
    assert codes(check("torch==2.10.0+cu130", "--gpu", gpu, "--driver", "580")) == found


@pytest.fixture
def root(tmp_path):
    made = system_root(tmp_path / "bundle/rootfs")
    Environment(made / "opt/venv").add_torch()
    return made


@pytest.mark.parametrize("variable", ["NVIDIA_REQUIRE_CUDA=cuda>=13.2", "CUDA_VERSION=13.2.0"])
@pytest.mark.parametrize(("mode", "verdict"), [("legacy", "fails"), ("auto", "runs")])
def test_only_the_legacy_mode_refuses_an_image(root, machine, variable, mode, verdict):
    config = {"ociVersion": "1.0", "root": {"path": "rootfs"}, "process": {"env": [variable]}}
    write(root.parent / "config.json", json.dumps(config))
    machine.nvidia(H100).write("etc/nvidia-container-runtime/config.toml", f'mode = "{mode}"')
    report = machine.check(root.parent)
    assert (report["verdict"], codes(report)) == (verdict, ["image-requirement"])


def test_triton_without_a_compiler(root):
    venv = root / "opt/venv"
    (site,) = venv.glob("lib/*/site-packages")
    library(site / "triton/_C/libtriton.so")
    write(site / "triton/__init__.py")
    write(site / "triton-3.6.0.dist-info/RECORD", "triton/__init__.py,,\n")
    report = check(root, "--gpu", "A100")
    assert (report["verdict"], codes(report)) == ("runs", [])
    assert "jit-toolchain-missing" in codes(report, "note")
    assert codes(check(root, "triton", "--gpu", "A100")) == ["jit-toolchain-missing"]
    write(root / "usr/bin/gcc")
    home = (venv / "bin/python").resolve().parents[1].relative_to("/")
    write(root / home / f"include/{site.parent.name}/Python.h")
    assert codes(check(root, "triton", "--gpu", "A100")) == []
