import json
import os
import pty
import shutil
import subprocess
import sys

import pytest
from support.gpuwhy import ROOT, check, codes, document, fix_of, run
from support.software import Environment, fatbin, library, wheel, write

GUIDE = "torch==2.10.0 torchvision torchaudio faster-whisper opencv-python"
GUIDE += " transformers accelerate numpy scipy"


def plan(packages, gpu, python="3.12", *more):
    return document(
        "plan", *packages.split(), "--gpu", gpu, "--python", python, *more, env={"PATH": "/nowhere"}
    )


def builds(report):
    return {
        p["name"]: f"{p['version']}+{p['variant']}" if p["backend"] else None
        for p in report["plans"][0]["packages"]
    }


def test_the_rx_6800_xt_guide_is_one_plan():
    report = plan(GUIDE, "RX 6800 XT", "3.14")
    chosen = builds(report)
    assert report["status"] == 0
    assert (chosen["torch"], chosen["torchvision"], chosen["torchaudio"]) == (
        "2.10.0+rocm7.1",
        "0.25.0+rocm7.1",
        "2.10.0+rocm7.1",
    )
    assert [name for name, build in chosen.items() if not build] == GUIDE.split()[3:]
    assert codes(report) == ["manual-install"]
    first, second = report["plans"][0]["commands"]
    assert "--index-url" in first
    assert "torch==2.10.0+rocm7.1" in second


def test_python_is_named_when_it_is_the_obstacle():
    report = plan("torch==2.3.1+rocm5.7", "RX 6800 XT", "3.14")
    assert (report["status"], report["plans"], codes(report)) == (1, [], ["no-wheel-for-python"])
    assert "use Python 3.12" in fix_of(report, "no-wheel-for-python")["text"]
    assert plan("torch==2.3.1+rocm5.7", "RX 6800 XT", "3.12")["status"] == 0


def test_an_old_gpu_on_a_new_driver_gets_the_last_build_with_its_code():
    report = plan("torch", "GTX 1080", "3.12", "--driver", "580")
    assert builds(report) == {"torch": "2.14.1+cu126"}
    assert any("no code for sm_61" in note for note in report["plans"][0]["notes"])


def test_it_says_what_an_upgrade_would_gain_and_what_would_make_a_plan():
    assert any(
        "upgrade the NVIDIA driver to 580" in note
        for note in plan("torch", "4090", "3.12", "--driver", "550")["plans"][0]["notes"]
    )
    assert any(
        "use Python 3.11" in note
        for note in plan("torch", "4090", "3.10", "--driver", "580")["plans"][0]["notes"]
    )
    assert (
        "driver to 525"
        in fix_of(plan("torch==2.10.0", "A100", "3.12", "--driver", "470"), "no-plan")["text"]
    )


def test_the_override_is_set_only_where_there_is_no_native_code():
    assert plan("torch", "gfx1031")["plans"][0]["env"] == {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}
    assert plan("torch", "gfx1102")["plans"][0]["env"] == {}


def test_a_radeon_beside_integrated_graphics_is_selected():
    assert plan("torch", "gfx1036,RX 7900 XTX")["plans"][0]["env"] == {"HIP_VISIBLE_DEVICES": "1"}


def test_packages_share_a_cuda_major_and_companions_bind_torch():
    assert (
        "+cu12" in builds(plan("torch faster-whisper", "4090", "3.12", "--driver", "580"))["torch"]
    )
    assert "+cu13" in builds(plan("torch", "4090", "3.12", "--driver", "580"))["torch"]
    assert builds(plan("torchvision==0.21.0", "4090"))["torch"].startswith("2.6.0+")


def test_the_cuda_major_of_what_is_installed_is_kept(env):
    env.add_torch("2.10.0+cu128")
    report = document("plan", "cupy", "--env", env.path, "--gpu", "4090", "--driver", "580")
    assert list(builds(report)) == ["cupy-cuda12x"]
    assert "[ctk]" not in report["plans"][0]["commands"][0]


def test_requirements_bind_what_they_depend_on():
    assert "rocm" in builds(plan("accelerate", "RX 6800 XT"))["torch"]
    assert builds(plan("jax jaxlib==0.6.2", "4090"))["jax"].startswith("0.6.2+")
    assert "vllm[audio]" in plan("vllm[audio]", "4090")["plans"][0]["commands"][-1]
    assert (
        builds(plan("torch==2.5.1 jax", "4090"))["jax"]
        != builds(plan("jax", "4090", "3.12", "--driver", "550"))["jax"]
    )


def test_markers_choose_between_lines(tmp_path):
    lines = [
        'torch==2.5.1; python_version < "3.12" or sys_platform == "win32"',
        'torch==2.10.0; python_version >= "3.12" and platform_machine != "s390x"',
    ]
    write(tmp_path / "r.txt", "\n".join(lines))
    for python, version in (("3.11", "2.5.1"), ("3.12", "2.10.0")):
        assert builds(plan("", "4090", python, "-r", tmp_path / "r.txt"))["torch"].startswith(
            version
        )


def test_the_smallest_driver_change_is_the_one_given():
    report = plan("torch>=2.8", "4090", "3.12", "--driver", "470")
    assert "driver to 525" in fix_of(report, "no-plan")["text"]


def test_a_requirements_file_is_read(tmp_path):
    write(tmp_path / "base.txt", "numpy>=2 ; python_version > '3.9'\n")
    write(
        tmp_path / "all.txt",
        "\ufeff# pinned\r\n-r base.txt\r\n--extra-index-url https://example.org\r\n"
        "Torch >=2.4, \\\r\n <2.6  # why\r\n",
    )
    report = plan("", "4090", "3.12", "-r", tmp_path / "all.txt")
    assert builds(report) == {"torch": "2.5.1+cu124", "numpy": None}
    assert any("--extra-index-url" in note for note in report["plans"][0]["notes"])


@pytest.mark.parametrize(
    ("package", "message"),
    [
        ("troch", "nearest: torch"),
        ("onxruntime", "nearest: onnxruntime"),
        ("tensorflw", "nearest: tensorflow"),
        ("pytorch", "called torch"),
        ("rocm", "placeholder"),
        ("torch==2.10.0+cu99", "only as +cpu"),
        ("torch=2", "needs one of =="),
    ],
)
def test_slips_get_the_nearest_known(package, message):
    done = run("plan", package, "--gpu", "4090")
    assert done.returncode == 2
    assert message in done.stderr


def test_real_packages_with_similar_names_pass_through():
    names = "numpy flux torchx onnx sympy torchao torchdata tensorboard onnxscript jaxtyping"
    assert list(builds(plan(names, "4090"))) == names.split()


def test_the_pyproject_fragment_is_toml_that_keeps_rocm_off_pypi():
    tomllib = pytest.importorskip("tomllib")
    for gpu, explicit in (("RX 6800 XT", False), ("1080", True)):
        project = tomllib.loads(
            run("plan", "torch==2.10.0", "numpy", "--gpu", gpu, "--format", "pyproject").stdout
        )
        (index,) = project["tool"]["uv"]["index"]
        assert project["tool"]["uv"]["sources"] == {"torch": {"index": index["name"]}}
        assert index.get("explicit", False) == explicit


def test_what_conda_installed_gets_a_conda_command(env):
    env.add_torch("2.10.0+cpu")
    (env.path / "pyvenv.cfg").unlink()
    write(env.path / "conda-meta/pytorch-2.10.0-cpu_0.json")
    write(env.site / "torch-2.10.0+cpu.dist-info/INSTALLER", "conda")
    (command,) = fix_of(check(env.path, "--gpu", "4090", "--driver", "550"), "cpu-only-build")[
        "commands"
    ]
    assert command.startswith("env CONDA_OVERRIDE_CUDA=12 conda install")
    assert "pytorch==2.10.0=*cuda*" in command


def test_a_newer_catalog_is_used_and_an_old_one_says_its_date(tmp_path):
    header = next(
        line
        for line in (ROOT / "data/releases.tsv").read_text().splitlines()
        if line.startswith("package")
    )
    write(
        tmp_path / "releases.tsv",
        f"{header}\ntorch\t9.0.0\tcu130\t13.0\t{os.uname().machine}"
        "\t3.9-\t\tsm_89\t\ttorch==9.0.0\t\t\t\tinferred: archs\n",
    )
    write(tmp_path / "catalog.tsv", "date\n2020-01-02\n")
    report = plan("torch", "4090", "3.12", "--catalog", tmp_path)
    assert builds(report) == {"torch": "9.0.0+cu130"}
    notes = " ".join(report["plans"][0]["notes"])
    assert "2020-01-02" in notes
    assert "has not been examined" in notes


@pytest.fixture(params=["pip", "uv"])
def overwritten(request, tmp_path):
    """A venv with onnxruntime installed over onnxruntime-gpu, and a folder with both wheels."""
    wheels = tmp_path / "wheels"
    for name, sections in (("onnxruntime-gpu", fatbin(80)), ("onnxruntime", None)):
        files = {
            "onnxruntime/__init__.py": b"",
            "onnxruntime/capi/build_and_package_info.py": f"package_name = '{name}'".encode(),
        }
        for part in ["onnxruntime_pybind11_state"] + [
            "libonnxruntime_providers_shared",
            "libonnxruntime_providers_cuda",
        ] * bool(sections):
            files[f"onnxruntime/capi/{part}.so"] = library(
                tmp_path / f"{part}.so", sections, source=f"char a[{len(name)}0000] = {{1}};"
            ).read_bytes()
        wheel(wheels, name, "1.22.0", files)
    uv = shutil.which("uv", path=os.path.dirname(sys.executable))
    venv = tmp_path / "venv"
    subprocess.run(
        [uv, "venv", "-q", "-p", sys.executable, venv]
        if request.param == "uv"
        else [sys.executable, "-m", "venv", venv],
        check=True,
    )
    for path in sorted(wheels.iterdir(), reverse=True):
        subprocess.run([uv, "pip", "install", "-q", "--no-cache", "-p", venv, path], check=True)
    catalog = tmp_path / "catalog"
    rows = [
        line
        for line in (ROOT / "data/releases.tsv").read_text().splitlines()
        if line.startswith(("package", "onnxruntime\t1.22.0"))
    ]
    write(
        catalog / "releases.tsv",
        "\n".join(
            row.replace("3.10-3.13", "3.9-").replace("x86_64", os.uname().machine) for row in rows
        ),
    )
    arguments = [
        "plan",
        "onnxruntime-gpu==1.22.0",
        "--env",
        venv,
        "--gpu",
        "A100",
        "--catalog",
        catalog,
        "--apply",
        "--json",
        "--mirror",
    ]
    return (
        venv,
        wheels,
        arguments,
        {"HOME": tmp_path, "PATH": f"{os.path.dirname(uv)}:/usr/bin:/bin"},
    )


def test_apply_repairs_an_environment_and_changes_nothing_until_it_can(overwritten, tmp_path):
    venv, wheels, arguments, variables = overwritten

    def contents():
        return {
            path: path.read_bytes()
            for path in venv.glob("lib/*/site-packages/onnxruntime*/**/*")
            if path.is_file()
        }

    before = contents()
    assert codes(check(venv, "--gpu", "A100")) == ["conflicting-packages"]
    (tmp_path / "empty").mkdir()
    failed = run(*arguments, tmp_path / "empty", "--yes", env=variables)
    assert (failed.returncode, "nothing was changed" in failed.stderr) == (1, True)
    assert "add --yes" in run(*arguments, wheels, env=variables).stderr
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    assert "Nothing was changed" in run(*arguments, wheels, env=variables, stdin=terminal).stderr
    assert contents() == before

    os.write(keyboard, b"y\n")
    done = run(*arguments, wheels, env=variables, stdin=terminal)
    assert done.returncode == 0, done.stderr
    assert (json.loads(done.stdout)["verdict"], json.loads(done.stdout)["findings"]) == ("runs", [])
    assert not list((tmp_path / ".cache/gpuwhy").iterdir())


def test_apply_refuses_a_system_python(tmp_path):
    system = Environment(tmp_path / "system")
    (system.path / "pyvenv.cfg").unlink()
    write(system.site.parent / "EXTERNALLY-MANAGED")
    done = run("plan", "torch", "--env", system.path, "--apply", "--yes", env={"HOME": tmp_path})
    assert (done.returncode, "never changes" in done.stderr) == (2, True)
    assert "-m venv .venv" in run("plan", "torch", "--env", system.path).stdout


def test_apply_is_not_dropped_for_a_fragment(env):
    done = run("plan", "torch", "--env", env.path, "--apply", "--yes", "--format", "pyproject")
    assert (done.returncode, "--format pyproject" in done.stderr) == (2, True)


def test_an_intel_card_is_known_by_its_name(tmp_path):
    gpu = {"vendor": "intel", "name": "Arc A770"}
    snapshot = {"schema": 1, "kind": "host", "name": "box", "gpus_listed": True, "gpus": [gpu]}
    path = write(tmp_path / "box.json", json.dumps(snapshot))
    (plan,) = document("plan", "torch", "--host", path, "--python", "3.12")["plans"]
    assert plan["packages"][0]["backend"] == "xpu"


def test_a_build_with_a_known_fault_is_planned_only_for_want_of_another():
    assert "known fault" not in str(plan("torch", "gfx1151")["plans"][0]["notes"])
    notes = plan("torch==2.10.0", "gfx1151")["plans"][0]["notes"]
    assert "torch 2.10.0+rocm7.1 has a known fault on gfx1151." in notes
