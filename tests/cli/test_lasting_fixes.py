"""Where a fix is made, and what trying it uncovers. Real shells, pip and uv run the commands."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.gpuwhy import BINARY, ROOT, STORED, check, codes, document, fix_of, run
from support.machines import CUDA, ROCM, RTX_4090, RX_6700, RX_6800, Machine
from support.shells import gpuwhy_line, printed_commands, shell
from support.software import Environment, bundle, fatbin, library, wheel, write

UV = Path(sys.executable).with_name("uv")
A100 = ("--gpu", "A100@580")


def venv_at(path, *options):
    subprocess.run([sys.executable, "-m", "venv", *options, path], check=True)
    return path


@pytest.fixture
def env(tmp_path):
    """With Python's own activation script, under a name that needs quoting."""
    made = Environment(tmp_path / "it's a $venv")
    shutil.copy(venv_at(tmp_path / "plain", "--without-pip") / "bin/activate", made.path / "bin")
    script = made.path / "bin/activate"
    script.write_text(script.read_text().replace(f'"{tmp_path}/plain"', '"$PREFIX"'))
    return made


def in_new_shell(env, *lines, program="bash", **variables):
    variables["PREFIX"] = env.path
    return shell('. "$PREFIX/bin/activate"', *lines, env=variables, program=program)


def apply_printed(env, *arguments, program="bash", **variables):
    variables["PREFIX"] = env.path
    answer = run("check", env.path, *arguments, env=variables).stdout
    done = shell(*printed_commands(answer), env=variables, program=program)
    assert (bool(printed_commands(answer)), done.returncode) == (True, 0), answer + done.stderr
    return answer


def loads_torch(env):
    module = f'"$PREFIX"/{env.site.relative_to(env.path)}/torch/_C.so'
    return f'{sys.executable} -c "import ctypes, sys; ctypes.CDLL(sys.argv[1])" {module}'


def with_cublas_out_of_reach(env, needs=()):
    cublas = library(env.site / "nvidia/cublas/lib/libcublas.so.12", needs=needs)
    env.add_torch("2.1.0+cu121", needs=[cublas])
    return cublas


@pytest.fixture
def plain(tmp_path):
    made = Environment(tmp_path / "venv")
    write(made.path / "bin/activate", 'export VIRTUAL_ENV="$PREFIX"\n')
    return made


@pytest.mark.parametrize("program", ["bash", "dash", "zsh"])
def test_a_search_path_lasts(plain, program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    with_cublas_out_of_reach(plain)
    assert in_new_shell(plain, loads_torch(plain)).returncode != 0
    assert fix_of(check(plain.path, *A100), "library-not-on-path")["place"] == "environment"
    apply_printed(plain, *A100, program=program)
    done = in_new_shell(plain, loads_torch(plain), gpuwhy_line("check", *A100), program=program)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "activated" not in done.stdout
    assert "once the environment is activated" in run("check", plain.path, *A100).stdout


def test_an_activation_that_has_not_run_is_only_run(plain):
    with_cublas_out_of_reach(plain)
    apply_printed(plain, *A100)
    for target, variables in (
        (plain.path / "bin/python", {}),
        (plain.path, {"VIRTUAL_ENV": plain.path}),
    ):
        fix = fix_of(check(target, *A100, env=variables), "library-not-on-path")
        assert fix["commands"] == [f". {plain.path}/bin/activate"]


@pytest.mark.parametrize("program", ["bash", "dash"])
def test_an_entry_is_taken_off_the_path_of_every_later_shell(env, tmp_path, program):
    right = library(env.site / "torch/lib/libhelper.so", source="int fresh;")
    wrong = library(tmp_path / "old one's/libhelper.so").parent
    user = library(
        env.site / "torch/lib/libuser.so",
        source="extern int fresh; int *p = &fresh;",
        needs=[right],
    )
    env.add_torch(needs=[user])
    assert in_new_shell(env, loads_torch(env), LD_LIBRARY_PATH=wrong).returncode != 0
    apply_printed(env, *A100, program=program, LD_LIBRARY_PATH=wrong)
    later = {"LD_LIBRARY_PATH": f"/a;{wrong}:/b"}
    done = in_new_shell(env, loads_torch(env), "printenv LD_LIBRARY_PATH", program=program, **later)
    assert done.stdout == "/a:/b\n", done.stderr
    assert check(env.path, *A100, env=later)["verdict"] == "runs"


@pytest.mark.parametrize(
    "lines",
    [
        'export LD_LIBRARY_PATH="$VIRTUAL_ENV/{folder}:$LD_LIBRARY_PATH"',
        "LIBS=${{VIRTUAL_ENV}}/'{folder}'\n"
        "export LD_LIBRARY_PATH=${{LD_LIBRARY_PATH:-/none}}:$LIBS # x",
        "if false; then\nexport LD_LIBRARY_PATH=$VIRTUAL_ENV/{folder}\nfi",
        "# export LD_LIBRARY_PATH=$VIRTUAL_ENV/{folder}",
        "LD_LIBRARY_PATH=$VIRTUAL_ENV/{folder}",
        "export LD_LIBRARY_PATH='$VIRTUAL_ENV/{folder}'",
        "export LD_LIBRARY_PATH=$VIRTUAL_ENV/{folder}\nunset LD_LIBRARY_PATH",
        "return 0\nexport LD_LIBRARY_PATH=$VIRTUAL_ENV/{folder}",
        "BASE=$(echo /none)\nexport LD_LIBRARY_PATH=$BASE$VIRTUAL_ENV/{folder}",
    ],
)
def test_an_activation_is_read_as_the_shell_runs_it(plain, lines):
    folder = with_cublas_out_of_reach(plain).parent.relative_to(plain.path)
    script = plain.path / "bin/activate"
    script.write_text(f"export VIRTUAL_ENV={plain.path}\n{lines.format(folder=folder)}\n")
    works = in_new_shell(plain, loads_torch(plain)).returncode == 0
    assert check(plain.path, *A100)["verdict"] == ("runs" if works else "fails")


def test_a_folder_that_only_trying_uncovers_is_added_too(plain):
    inner = library(plain.site / "nvidia/nvjitlink/lib/libnvJitLink.so.12")
    with_cublas_out_of_reach(plain, needs=[inner])
    answer = apply_printed(plain, *A100)
    assert len(printed_commands(answer)) == 1
    assert in_new_shell(plain, loads_torch(plain)).returncode == 0


def test_an_override_is_kept_for_one_machine_and_not_for_a_job(plain, tmp_path):
    plain.add_torch("2.10.0+rocm7.1", bundle("gfx1030"))
    machine = Machine(tmp_path / "root").amd(RX_6700)
    job = machine.save({**machine.host(), "scheduler": "slurm"})
    for hosts in (["--host", job], ["--gpu", "RX 6700 XT", "--gpu", "RX 6800"]):
        assert fix_of(check(plain.path, *hosts), "hsa-override-needed")["place"] == "shell"
    apply_printed(plain, "--host", machine.root)
    assert in_new_shell(plain, "printenv HSA_OVERRIDE_GFX_VERSION").stdout == "10.3.0\n"
    assert check(plain.path, "--host", machine.root)["verdict"] == "runs"


def test_a_mask_is_not_unset_for_good(plain, tmp_path):
    plain.add_torch()
    root = Machine(tmp_path / "root").nvidia(RTX_4090).root
    report = check(plain.path, "--host", root, env={"CUDA_VISIBLE_DEVICES": ""})
    assert fix_of(report, "visible-devices")["commands"] == ["unset CUDA_VISIBLE_DEVICES"]


def test_a_new_build_uncovers_what_the_old_one_hid(plain, tmp_path):
    plain.add_torch()
    root = Machine(tmp_path / "root").amd(RX_6800).root
    stale = {"HSA_OVERRIDE_GFX_VERSION": "11.0.0"}
    fix = fix_of(check(plain.path, "--host", root, env=stale), "wrong-vendor-build")
    assert "another fault" in fix["text"]
    assert "unset HSA_OVERRIDE_GFX_VERSION" in fix["commands"][-1]
    assert (
        "another fault"
        not in fix_of(check(plain.path, "--host", root), "wrong-vendor-build")["text"]
    )


def add_extension(env, name, requires, runtime="libcudart.so.13"):
    cudart = library(env.site / name / runtime)
    needs = [env.site / "torch/lib/libtorch_cpu.so", cudart]
    library(
        env.site / name / "_C.so",
        fatbin(75, 80, 90),
        needs=needs,
        rpath="$ORIGIN:$ORIGIN/../torch/lib",
    )
    env.register(name, "1.0", requires=requires)


def test_torch_is_not_moved_where_that_would_not_help(plain):
    plain.add_torch("2.10.0+cu130")
    assert fix_of(check(plain.path, "--gpu", "A100@570"), "driver-too-old")["commands"]
    add_extension(plain, "engine", ["torch==2.10.0"])
    fix = fix_of(check(plain.path, "--gpu", "A100@570"), "driver-too-old")
    assert (fix["commands"], "engine" in fix["text"]) == ([], True)


def test_what_pins_torch_moves_with_it(plain):
    plain.add_torch("2.6.0+cu124")
    add_extension(plain, "attention", ["torch==2.6.0"], "libcudart.so.12")
    commands = fix_of(check(plain.path, "--gpu", "5090"), "arch-not-in-build")["commands"]
    assert commands[-1].endswith("install 'attention!=1.0' torch==2.7.0+cu128")
    assert not any("uninstall" in command for command in commands)


def test_the_fix_for_one_machine_keeps_the_others_running():
    fix = fix_of(check("torch==2.6.0", "--gpu", "V100", "--gpu", "5090"), "arch-not-in-build")
    (pin,) = re.findall(r"torch==\S+", fix["commands"][0])
    assert check(pin, "--gpu", "V100", "--gpu", "5090")["verdict"] == "runs"


@pytest.mark.parametrize(
    ("build", "host", "place", "words"),
    [(ROCM, "container-no-gpu", "docker", "docker run"), (CUDA, "apptainer", "apptainer", "--nv")],
)
def test_a_container_is_mended_where_it_is_started(build, host, place, words):
    report = check(build, "--host", STORED / f"host-{host}.json")
    fix = fix_of(report, "container-no-gpu")
    assert (fix["place"], words in fix["text"]) == (place, True)


def test_a_text_that_shows_no_system_gets_what_is_right_on_all():
    text = "GPU 0: NVIDIA GeForce RTX 4090\nPyTorch version: 2.10.0+cpu\n"
    text += "AssertionError: Torch not compiled with CUDA enabled"
    for system, names_index in (("", True), ("OS: Ubuntu 24.04\n", False)):
        commands = fix_of(document("explain", input=system + text), "cpu-only-build")["commands"]
        assert ("--index-url" in commands[-1]) == names_index


def torch_wheel(folder, scratch, version, files=()):
    source = Environment(scratch / version)
    source.add_torch(version)
    members = {
        str(path.relative_to(source.site)): path.read_bytes()
        for path in (source.site / "torch").rglob("*")
        if path.is_file()
    }
    return wheel(folder, "torch", version, {**members, **dict(files)})


def index_at(root, *wheels):
    for path in wheels:
        folder = root / path.name.split("-")[0]
        write(folder / path.name, path.read_bytes())
        write(
            folder / "index.html",
            "".join(f'<a href="{p.name}">x</a>' for p in folder.glob("*.whl")),
        )
    return root.as_uri()


@pytest.mark.parametrize("settings", ["", "\n[tool.uv]\npackage = false"])
def test_a_uv_project_keeps_another_index_through_uv_run(tmp_path, settings):
    wheels = tmp_path / "wheels"
    pypi = index_at(
        tmp_path / "pypi",
        torch_wheel(wheels, tmp_path, "2.10.0+cpu"),
        wheel(wheels, "helper", "2", {}),
    )
    own = tmp_path / "pytorch/whl"
    index_at(
        own / "cu126",
        torch_wheel(wheels, tmp_path, "2.10.0+cu126"),
        wheel(wheels, "helper", "1", {}),
    )
    rows = (ROOT / "data/releases.tsv").read_text()
    write(tmp_path / "catalog/releases.tsv", re.sub(r"https://\S+/whl(?=/cu)", own.as_uri(), rows))
    project = tmp_path / "app"
    write(
        project / "pyproject.toml",
        '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\n'
        f'dependencies = ["torch", "helper"]{settings}',
    )
    variables = {"PATH": f"{UV.parent}:/usr/bin:/bin", "HOME": tmp_path, "UV_DEFAULT_INDEX": pypi}
    assert shell(f"uv sync -p {sys.executable}", env=variables, cwd=project).returncode == 0

    arguments = (project / ".venv", "--gpu", "GTX 1080", "--catalog", tmp_path / "catalog")
    fix = fix_of(check(*arguments, env=variables), "cpu-only-build")
    done = shell(*fix["commands"], *fix["commands"], env=variables)  # as after a failed download
    assert (fix["place"], done.returncode) == ("project", 0), done.stderr
    after = shell("uv sync", "uv pip freeze", env=variables, cwd=project)
    assert after.stdout.split() == ["helper==2", "torch==2.10.0+cu126"], after.stderr


def test_an_interrupted_apply_says_so_and_can_be_finished(tmp_path):
    modules = [(f"torch/nn/m{i}.py", b"x = 1\n") for i in range(1500)]
    torch_wheel(tmp_path / "wheels", tmp_path, "2.10.0+cu128", modules)
    venv = venv_at(tmp_path / "venv")
    arguments = ["plan", "torch==2.10.0+cu128", "--env", venv, *A100, "--apply", "--yes"]
    arguments += ["--mirror", tmp_path / "wheels"]
    variables = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    with subprocess.Popen(
        [BINARY, *arguments], env=variables, stderr=subprocess.PIPE, text=True
    ) as apply:
        while apply.poll() is None and not list(venv.glob("lib/*/site-packages/torch/nn/m10.py")):
            time.sleep(0.002)
        os.kill(apply.pid, signal.SIGTERM)
        assert "may be incomplete, so run the same command again" in apply.stderr.read()
    assert codes(check(venv, *A100)) == ["install-damaged"]
    assert run(*arguments, env=variables).stdout.startswith("runs: torch")


def project_with(tmp_path, text):
    env = Environment(tmp_path / "app/.venv")
    config = env.path / "pyvenv.cfg"
    config.write_text(config.read_text() + "uv = 0.9.9\n")
    write(tmp_path / "app/uv.lock", "")
    return env, write(tmp_path / "app/pyproject.toml", text)


PROJECT = '[project]\nname = "app"\n'


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "  [tool.uv]\n  package = false",
        "# [tool.uv]\n[ tool.uv ] # mine\n",
        "[tool.uv]\n  exclude-dependencies = [\n'foo']\n",
        "[tool.uv.sources]\nx = { index = 'y' }\n",
    ],
)
def test_an_exclusion_fits_the_projects_file_and_can_be_repeated(tmp_path, settings):
    env, file = project_with(tmp_path, PROJECT + settings)
    for name, code in (("onnxruntime_gpu", fatbin(80)), ("onnxruntime", None)):
        capi = env.site / "onnxruntime/capi"
        write(capi / "build_and_package_info.py", f"package_name = '{name}'")
        library(capi / "onnxruntime_pybind11_state.so", source=f"char a[{len(name)}000] = {{1}};")
        if code:
            library(capi / "libonnxruntime_providers_cuda.so", code)
        env.register(name, "1.22.0", "onnxruntime")
    edit = fix_of(check(env.path, *A100), "conflicting-packages")["commands"][0]
    assert shell(edit, edit).returncode == 0
    tomllib = pytest.importorskip("tomllib")
    assert "onnxruntime" in tomllib.loads(file.read_text())["tool"]["uv"]["exclude-dependencies"]


@pytest.mark.parametrize(
    "text",
    [
        PROJECT + "[tool.uv]\nindex = [{ name = 'a', url = 'b' }]",
        PROJECT + "[tool]\nuv.package = false",
        PROJECT + "[tool.uv.sources]\ntorch = [{ index = 'a', extra = 'cpu' }]",
        "[tool.uv.workspace]\nmembers = ['a']",
    ],
)
def test_a_projects_file_that_an_edit_would_harm_is_left_alone(tmp_path, text):
    env, _ = project_with(tmp_path, text)
    env.add_torch("2.10.0+cpu")
    fix = fix_of(check(env.path, "--gpu", "1080"), "cpu-only-build")
    assert "uv run undoes this" in fix["text"]
    assert all(command.startswith("uv pip") for command in fix["commands"])


def test_machines_that_no_one_build_serves_get_an_environment_each(plain):
    plain.add_torch("2.10.0+cpu")
    answer = run("check", plain.path, "--gpu", "T4", "--gpu", "gfx1100").stdout
    assert re.findall(r"^Fix for (\S+):", answer, re.M) == ["T4", "gfx1100"]
    assert answer.count("error[") == 1
    made = re.findall(r"-m venv (\S+)", answer)
    assert len(set(made)) == 2
    assert re.findall(r"(\S+)/bin/python -m pip", answer) == made


def test_each_environment_is_mended_even_where_its_script_has_no_last_newline(tmp_path):
    envs = [Environment(tmp_path / name) for name in "ab"]
    for env in envs:
        env.add_torch("2.10.0+rocm7.1", bundle("gfx1030"))
        write(env.path / "bin/activate", "export HF_HOME=/data")
    answer = run("check", *(env.path for env in envs), "--gpu", "gfx1031").stdout
    assert shell(*printed_commands(answer)).returncode == 0
    for env in envs:
        shown = in_new_shell(env, "printenv HF_HOME HSA_OVERRIDE_GFX_VERSION").stdout
        assert shown == "/data\n10.3.0\n"


def test_a_line_that_a_later_one_undid_is_added_again(plain):
    plain.add_torch("2.10.0+rocm7.1", bundle("gfx1030", "gfx1100"))
    for gpu in ("gfx1031", "gfx1100", "gfx1031"):
        apply_printed(plain, "--gpu", gpu)
        assert check(plain.path, "--gpu", gpu)["verdict"] == "runs"


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        ("export M=", "fails"),
        ("export M=$(echo 0)\nexport M=-1 # M=0", "fails"),
        ("export M=$SLURM_LOCALID", "runs"),
        ("export M=-1\nexport M=$(echo 0)", "runs"),
        ("export M=-1\n[ -e /dev/nvidia0 ] && export M=0", "runs"),
        ("export M=-1\n[ -e /dev/nvidia0 ] && unset M", "runs"),
        ('if [ -n "$CI" ]; then\nexport M=\nfi > /dev/null', "runs"),
    ],
)
def test_a_mask_that_cannot_be_worked_out_is_no_fault(plain, lines, verdict):
    plain.add_torch()
    write(plain.path / "bin/activate", re.sub(r"\bM\b", "CUDA_VISIBLE_DEVICES", lines))
    assert check(plain.path, *A100)["verdict"] == verdict
