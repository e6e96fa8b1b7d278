"""An install or archive that is not whole never runs, and one that was only trimmed still does."""

import os
import shutil
import zipfile

import pytest
from support.gpuwhy import check, codes, fix_of, run
from support.images import layer, member, oci
from support.software import PYTHON, fatbin, library, wheel, write

A100 = ("--gpu", "A100")
INIT = '''"""As in:
import torch.nn.layer3
"""
from . import nn
try:
    from .nn import layer3
except ImportError:
    pass
'''


def outcome(target, *options):
    report = check(target, *A100, *options)
    return report["verdict"], codes(report)


@pytest.fixture
def torch(env):
    folder = env.site / "torch"
    for number in range(4):
        write(folder / f"nn/layer{number}.py", "size = 1\n" * 600)
    write(folder / "tests/test_layers.py", "size = 1")
    write(folder / "__init__.py", INIT)
    write(
        folder / "nn/__init__.py",
        "from .. import (  # (both)\n    version,\n)\nimport torch.nn.layer1 as one",
    )
    library(folder / "lib/libextra.so")
    env.add_torch()
    env.register("other", "1.0")
    return folder


CHANGES = {
    "no __init__.py": (lambda t: (t / "__init__.py").unlink(), "fails"),
    "no version.py": (lambda t: (t / "version.py").unlink(), "fails"),
    "most modules gone": (lambda t: shutil.rmtree(t / "nn"), "fails"),
    "an imported module gone": (lambda t: (t / "nn/layer1.py").unlink(), "fails"),
    "an empty module": (lambda t: write(t / "nn/layer3.py"), "unknown"),
    "a loaded library cut short": (lambda t: os.truncate(t / "lib/libtorch_cpu.so", 999), "fails"),
    "another library gone": (lambda t: (t / "lib/libextra.so").unlink(), "unknown"),
    "no metadata": (lambda t: shutil.rmtree(*t.parent.glob("torch-*")), "unknown"),
    "no metadata for any": (lambda t: [*map(shutil.rmtree, t.parent.glob("*-info"))], "runs"),
    "no record yet": (lambda t: next(t.parent.glob("torch-*/RECORD")).unlink(), "unknown"),
    "a module cut at a block": (lambda t: os.truncate(t / "nn/layer1.py", 4096), "fails"),
    "a stale second record": (
        lambda t: write(t.parent / "torch-2.1.2.dist-info/RECORD", "torch/old.py,,9"),
        "runs",
    ),
    "tests removed": (lambda t: shutil.rmtree(t / "tests"), "runs"),
    "a module edited": (lambda t: write(t / "nn/layer3.py", "x=1"), "runs"),
    "only bytecode": (lambda t: (t / "nn/layer3.py").rename(t / "nn/layer3.pyc"), "runs"),
    "a library stripped": (lambda t: os.system(f"strip {t}/lib/libtorch_cpu.so"), "runs"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_an_install_that_differs_from_its_record(env, torch, name):
    change, verdict = CHANGES[name]
    change(torch)
    assert outcome(env.path) == (verdict, [] if verdict == "runs" else ["install-damaged"])
    assert (run("inspect", env.path, "--require", "sm_80").returncode == 0) == (verdict == "runs")


def test_the_code_that_it_had_before_still_ignores_it(env, torch):
    os.truncate(torch / "lib/libtorch_cuda.so", 999)
    for code in ("install-damaged", "unreadable-file"):
        assert outcome(env.path, "--ignore", code) == ("runs", [])


def test_a_lost_library_is_supplied_by_the_package_that_lists_it(env):
    bundled = library(env.site / "solver/libblas-1a2b.so.3")
    library(env.site / "solver/core.so", fatbin(80), needs=[bundled])
    env.register("solver", "1.0")
    bundled.unlink()
    report = check(env.path, *A100)
    assert report["verdict"] == "fails"
    assert fix_of(report, "library-missing")["commands"][-1].endswith("install solver==1.0")


@pytest.mark.parametrize(
    ("requires", "source", "verdict"),
    [
        (["helper"], "from helper import fast", "fails"),
        (["helper"], "", "unknown"),
        ([], "", "runs"),
    ],
)
def test_a_damaged_dependency(env, requires, source, verdict):
    write(env.site / "solver/__init__.py", source)
    library(env.site / "solver/core.so", fatbin(80))
    env.register("solver", "1.0", requires=requires)
    lost = library(env.site / "helper/fast.so")
    env.register("helper", "1.0")
    lost.unlink()
    assert outcome(env.path)[0] == verdict


def test_a_required_module_of_one_file(env):
    library(env.site / "solver/core.so", fatbin(80))
    write(env.site / "solver/__init__.py", "import helper")
    env.register("solver", "1.0", requires=["helper"])
    write(env.site / "helper-1.0.dist-info/RECORD", "helper.py,,9")
    assert outcome(env.path) == ("fails", ["install-damaged"])


def test_a_build_that_no_index_has_is_not_removed(env, torch):
    (torch / "version.py").unlink()
    assert fix_of(check(env.path, *A100), "install-damaged")["commands"]
    write(env.site / "torch-2.10.0.dist-info/direct_url.json", "{}")
    assert not fix_of(check(env.path, *A100), "install-damaged")["commands"]


def test_a_free_threaded_python_has_left_nothing_behind(env, torch):
    env.site.parent.rename(env.site.parent.with_name(f"python{PYTHON}t"))
    assert outcome(env.path) == ("runs", [])


def test_packages_that_an_upgrade_of_python_left_behind(env, torch):
    env.site.parent.rename(env.site.parent.with_name("python3.6"))
    (finding,) = check(env.path, *A100)["findings"]
    assert (finding["code"], finding["severity"]) == ("install-damaged", "error")
    assert f"for python3.6, and the environment now has Python {PYTHON}" in finding["message"]


@pytest.mark.parametrize(
    ("content", "status"),
    [(b"", 3), (b"\x7fELF\2\1\1" + bytes(33), 3), (bytes(9000), 3), (b"INPUT(libgood.so)", 0)],
    ids=["empty", "a header", "zeros", "a linker script"],
)
def test_a_wreck_in_a_folder(tmp_path, content, status):
    library(tmp_path / "libgood.so", fatbin(80))
    write(tmp_path / "a/b/c/d/e/libother.so", content)
    assert run("check", tmp_path, *A100).returncode == status
    assert run("inspect", tmp_path, "--require", "sm_80").returncode == status


@pytest.fixture
def packed(tmp_path):
    core = library(tmp_path / "core.so", fatbin(80)).read_bytes()
    files = {"solver/core.so": core, "solver/spare.so": core, "solver/a.py": b"unique = 1"}
    return wheel(tmp_path / "dist", "solver", "1.0", files)


@pytest.mark.parametrize("text", [b"unique", b"kernels!"])
def test_a_wheel_with_a_wrong_checksum(packed, text):
    assert outcome(packed) == ("runs", [])
    packed.write_bytes(packed.read_bytes().replace(text, text.upper()))
    done = run("check", packed, *A100)
    assert (done.returncode, "checksum" in done.stderr) == (2, True)


@pytest.mark.parametrize("lost", ["solver/spare.so", "solver/a.py"])
def test_a_wheel_without_a_member_that_it_lists(packed, lost):
    with zipfile.ZipFile(packed) as whole:
        kept = {name: whole.read(name) for name in whole.namelist() if name != lost}
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in kept.items():
            archive.writestr(name, data)
    assert outcome(packed) == ("fails", ["install-damaged"])


@pytest.mark.parametrize("zeroed", [slice(None), slice(1024, 1536)], ids=["all", "a header"])
def test_a_zeroed_layer(tmp_path, zeroed):
    whole = layer(member("etc/a", b"a"), member("etc/b", b"b"))
    image = oci(tmp_path / "image", [whole])
    assert run("inspect", image).returncode == 0
    (blob,) = (path for path in image.glob("blobs/*/*") if path.read_bytes() == whole)
    data = bytearray(whole)
    data[zeroed] = bytes(len(data[zeroed]))
    blob.write_bytes(data)
    done = run("inspect", image)
    assert (done.returncode, "zero" in done.stderr) == (2, True)
