"""Arguments as people type them."""

import csv

import pytest
from support.gpuwhy import SHARED, check, codes, document, run
from support.software import Environment, fatbin, library


def archs(typed):
    return [gpu["arch"] for gpu in document("host", "--gpu", typed)["gpus"]]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("2080S", "sm_75"),
        ("rtx 4080 s", "sm_89"),
        ("RTX 2080Ti x4", "sm_75 " * 4),
        ("4×L4", "sm_89 " * 4),  # noqa: RUF001
        ("H100x2, 1x T4", "sm_90 sm_90 sm_75"),
        ("Gigabyte GeForce RTX 5070 Ti Gaming OC 16G", "sm_120"),
        ("ASUS ROG Strix GeForce RTX 3080 V2", "sm_86"),
        ("PNY RTX 4000 SFF Ada Generation", "sm_89"),
        ("PNY Quadro RTX 4000", "sm_75"),
        ("XFX Speedster MERC310 Radeon RX 7900 XTX", "gfx1100"),
        ("TU104GL [Tesla T4]", "sm_75"),
        ("NVIDIA Corporation GA102GL [A10] (rev a1)", "sm_86"),
        ("Advanced Micro Devices, Inc. [AMD/ATI] Navi 21 [Radeon RX 6800/6800 XT]", "gfx1030"),
        ("01:00.0 3D controller [0302]: NVIDIA Corporation Device [10de:2330]", "sm_90"),
        ("GRID V100DX-16Q", "sm_70"),
        ("NVIDIA A16-4Q", "sm_86"),
        ("compute capability 7.5", "sm_75"),
        ("(12, 0)", "sm_120"),
        ("Ryzen 9 7945HX", "gfx1036"),
        ("AMD Ryzen AI 9 HX 370", "gfx1150"),
        ("Radeon RX 6800S", "gfx1032"),
        ("Jetson TX2", "sm_62"),
    ],
)
def test_a_gpus_name(typed, expected):
    assert archs(typed) == expected.split()


@pytest.mark.parametrize(
    "typed",
    [
        "RTX 6000 Rubin",
        "Intel Arc A100",
        "Apple M4",
        "M4 Max",
        "RTX 7090",
        "ASUS TUF",
        "0x H100",
        "99",
        "1.2.3",
    ],
)
def test_a_name_that_only_looks_known_is_refused(typed):
    assert run("host", "--gpu", typed).returncode == 2


def test_the_names_that_people_have_typed():
    path = SHARED / "faults/gpu-names.tsv"
    if not path.exists():
        pytest.skip("needs the shared names")
    for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
        assert set(archs(row["typed"])) <= {"sm_" + row["want"], "gfx" + row["want"]}, row


def test_a_driver_for_one_machine_alone():
    report = check("torch==2.10.0+cu130", "--gpu", "T4@535", "--gpu", "T4", "--driver", "580")
    verdicts = {result["host"]: result["verdict"] for result in report["results"]}
    assert verdicts == {"T4@535": "fails", "T4": "runs"}


@pytest.mark.parametrize("driver", ["55054", "550.", "550.54.14.1", "12.4", "0550", "55"])
def test_an_impossible_driver_is_refused(driver):
    for arguments in (["--gpu", f"T4@{driver}"], ["--gpu", "T4", "--driver", driver]):
        done = run("host", *arguments)
        assert (done.returncode, f"'{driver}' is not one" in done.stderr) == (2, True)


def test_a_driver_that_has_dropped_the_gpu():
    assert codes(check("torch==2.6.0", "--gpu", "GTX 1080@590")) == ["driver-not-loaded"]
    assert codes(check("torch==2.6.0", "--gpu", "GTX 1080@580")) == []


def test_a_bare_word_is_a_package_before_it_is_a_folder(tmp_path):
    Environment(tmp_path / ".venv").add_torch()
    for name in ("torch", "build"):
        library(tmp_path / name / "libk.so", fatbin(80))
    for word, package in (("torch", "torch"), ("build", "libk.so")):
        assert check(word, "--gpu", "A100", cwd=tmp_path)["results"][0]["package"] == package
