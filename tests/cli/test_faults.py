"""Whatever goes wrong around it, gpuwhy ends with a message or a partial answer."""

import contextlib
import json
import os
import resource
import shutil
import signal
import string
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.gpuwhy import BINARY, ROOT, check, codes, run
from support.machines import CUDA, ROCM, RTX_4090, RX_6800, Machine
from support.software import Environment, fatbin, library, msgpack, write

EXAMPLE = ROOT / "examples/torch-2.10.0-pypi.json"
FAULTS = {
    "FIFO": os.mkfifo,
    "device": lambda path: path.symlink_to("/dev/zero"),
    "link loop": lambda path: path.symlink_to(path.name),
    "folder": Path.mkdir,
    "empty": Path.touch,
    "noise": lambda path: path.write_bytes(bytes(range(256)) * 4),
}


@contextlib.contextmanager
def replaced(path, make):
    with tempfile.TemporaryDirectory(dir=path.parents[-3]) as aside:
        path.rename(Path(aside, "kept"))
        make(path)
        yield
        path.rmdir() if path.is_dir() else path.unlink()
        Path(aside, "kept").rename(path)


def files_of(folder):
    return [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink()]


@pytest.mark.parametrize("fault", FAULTS)
def test_each_file_of_an_environment_in_turn(env, fault):
    env.add_torch()
    for path in files_of(env.path):
        with replaced(path, FAULTS[fault]):
            report = check(env.path, "--gpu", "A100", timeout=60)
        assert report["verdict"] != "runs" or path.suffix != ".so", path
        assert report["verdict"] == "runs" or report["findings"], path


@pytest.mark.parametrize("fault", ["FIFO", "link loop", "noise"])
def test_each_file_of_a_machine_in_turn(tmp_path, fault):
    machine = Machine(tmp_path / "root").nvidia(RTX_4090).amd(RX_6800)
    for path in files_of(machine.root):
        with replaced(path, FAULTS[fault]):
            report = check(CUDA, ROCM, "--host", machine.root, timeout=60)
        assert report["verdict"] == "runs" or report["findings"], path


@pytest.mark.parametrize("command", [["check"], ["host"], ["explain"], ["plan", "-r"]])
@pytest.mark.parametrize("fault", ["device", "link loop", "empty", "noise"])
def test_a_named_input_that_is_no_input(tmp_path, command, fault):
    FAULTS[fault](tmp_path / "input")
    done = run(*command, tmp_path / "input", timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("gpuwhy: ")


@pytest.mark.parametrize(
    ("target", "closed"),
    [
        ("venv", "torch/lib/libtorch_cuda.so"),
        ("venv", "torch/lib"),
        ("venv", "torch/version.py"),
        ("venv", "solver/kernels"),
        ("folder", "solver/kernels"),
    ],
)
def test_what_a_user_may_not_read_is_not_taken_for_empty(target, closed):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        env = Environment(Path(folder, "venv"))
        env.add_torch()
        library(env.site / "solver/first.so", fatbin(80))
        library(env.site / "solver/kernels/second.so", fatbin(80))
        env.register("solver", "1.0")
        (env.site / closed).chmod(0)
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
        path = env.path if target == "venv" else env.site / "solver"
        command = [shutil.copy(BINARY, folder), path, "--gpu", "A100"]
        done = subprocess.run(command, env={}, capture_output=True, text=True, **nobody)
    assert done.returncode == 3, done.stdout
    assert "permission denied" in done.stdout


@pytest.mark.parametrize("command", ["check", "host", "inspect", "plan torch", "configure cmake"])
def test_with_no_variables_and_no_working_folder(tmp_path, command):
    script = f'cd "$1" && rmdir "$1" && exec env -i "$0" {command}'
    done = subprocess.run(["sh", "-c", script, BINARY, tmp_path], capture_output=True, text=True)
    assert done.returncode in (0, 1, 2, 3)
    assert done.stdout or done.stderr.startswith("gpuwhy: ")


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html"])
def test_names_that_are_not_utf8_give_output_that_is(tmp_path, form):
    library(tmp_path / "lib.so", fatbin(80)).rename(tmp_path / os.fsdecode(b"lib\xff\xfe.so"))
    for command in (["inspect"], ["check", "--gpu", "T4"]):
        assert ".so" in run(*command, tmp_path, "--format", form).stdout


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


CAPPED = limit(resource.RLIMIT_AS, 300 << 20)


def test_a_write_that_fails_halfway_leaves_the_old_file(tmp_path):
    old = write(tmp_path / "manifest.json", "old")
    done = run(
        "inspect", EXAMPLE, "--json", "-o", old, preexec_fn=limit(resource.RLIMIT_FSIZE, 999)
    )
    assert (done.returncode, "cannot write" in done.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([BINARY, "inspect", EXAMPLE], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_an_interruption_leaves_no_output_file(tmp_path):
    command = [BINARY, "explain", "-", "-o", tmp_path / "answer"]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=restore) as child:
        child.stdin.write(b"more than a pipe holds\n" * 10_000)
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert child.wait() == -signal.SIGINT
    assert list(tmp_path.iterdir()) == []


def test_too_little_memory_is_said_whichever_thread_runs_out(tmp_path):
    for name in "abcd":
        path = library(tmp_path / f"lib{name}.so", fatbin(80))
        data = bytearray(path.read_bytes())
        names = int.from_bytes(data[40:48], "little") + 64 * int.from_bytes(data[62:64], "little")
        data[names + 32 : names + 40] = (400 << 20).to_bytes(8, "little")  # the size of .shstrtab
        path.write_bytes(data)
        os.truncate(path, 500 << 20)
    done = run("inspect", tmp_path, preexec_fn=CAPPED, env={"GPUWHY_THREADS": 4})
    assert (done.returncode, done.stderr) == (2, "gpuwhy: out of memory\n")
    assert check(EXAMPLE, "--gpu", "A100", preexec_fn=CAPPED)["verdict"] == "runs"


def test_wildcards_in_a_library_cannot_multiply_the_search(env):
    reference = {"kernel_name": "k", "kpack_search_paths": ["*/../" * 12 + "@GFXARCH@.kpack"]}
    env.add_torch("2.15.0+rocm7.14", {".rocm_kpack_ref": msgpack(reference)})
    for number in range(20):
        (env.site / f"torch/lib/{number}").mkdir()
    report = check(env.path, "--gpu", "gfx1100", preexec_fn=CAPPED, timeout=120)
    assert codes(report) == ["device-package-missing"]


def doubling_symbol():
    """Each argument names the one before it twice."""
    return "_Z1f1AIiiE" + "".join(f"S_IS{d}_S{d}_E" for d in string.digits + string.ascii_uppercase)


@pytest.mark.parametrize(
    "symbol", [doubling_symbol(), "_Z1fIJ" + "i" * 200 + "EEv" + "Dp1AIT_" * 6 + "E" * 6]
)
def test_a_symbol_that_expands_without_end_is_left_mangled(symbol):
    text = f"ImportError: /a/_C.so: undefined symbol: {symbol}\n"
    done = run("explain", input=text, preexec_fn=CAPPED, timeout=60)
    assert (done.returncode, done.stderr) == (1, "")
    assert "the symbol is" not in done.stdout


def test_a_node_list_of_overlong_names_is_refused_unexpanded():
    nodes = "n" * 100_000 + "[1-999999]"
    done = run("check", EXAMPLE, "--host", EXAMPLE, "--expect", nodes, preexec_fn=CAPPED)
    assert (done.returncode, done.stderr.endswith("is not a node's name\n")) == (2, True)


def test_a_load_tree_shows_each_load_once(tmp_path):
    manifest = json.loads(EXAMPLE.read_text())
    load = {"target": 0, "package": "torch", "requester": "/a", "winner": "/a", "reason": "RPATH"}
    manifest["loads"] = [{**load, "soname": "again.so", "depth": depth} for depth in range(60)]
    path = write(tmp_path / "manifest.json", json.dumps(manifest))
    done = run("inspect", path, "--verbose", preexec_fn=CAPPED, timeout=60)
    assert done.stdout.count("again.so") == 60


def test_a_catalog_without_a_package_says_so(tmp_path):
    rows = (ROOT / "data/releases.tsv").read_text().splitlines(keepends=True)
    write(tmp_path / "releases.tsv", "".join(row for row in rows if not row.startswith("torch")))
    done = run("plan", "torchvision", "--gpu", "A100", "--catalog", tmp_path)
    assert (done.returncode, "knows no releases of torch," in done.stderr) == (2, True)
