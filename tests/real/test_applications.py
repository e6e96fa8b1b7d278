"""conda-forge's Ollama and llama.cpp, Khronos' loader and llama.cpp's own sizing, as the judges."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support.applications import comfyui
from support.gpuwhy import BINARY, SHARED, check, clean_environment, codes, document, run
from support.models import MIB, gguf, plain_model
from support.packages import real
from support.software import write

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
CPU = ("fails", ["cpu-only-build"])
RUNS = ("runs", [])
OLD_GPU = ("fails", ["arch-not-in-build"])
AMD = ("fails", ["wrong-vendor-build"])
SLOW = ("runs", ["slow-path"])
MACHINES = ("3060@580", "GTX 1080@580", "RX 6800 XT")
VERDICTS = {
    "ollama-0.9-cpu": ("ollama", "ollama", CPU, CPU, CPU),
    "ollama-0.24-cpu": ("ollama", "ollama", CPU, CPU, CPU),
    "ollama-0.9-cuda": ("ollama", "ollama", RUNS, RUNS, AMD),
    "ollama-0.12-cuda": ("ollama", "ollama", RUNS, OLD_GPU, AMD),
    "ollama-0.17-cuda": ("ollama", "ollama", RUNS, OLD_GPU, AMD),
    "conda-llama": ("llama-server", "llama.cpp", RUNS, OLD_GPU, AMD),
    "llama-vulkan": ("llama-server", "llama.cpp", SLOW, SLOW, RUNS),
    "whisper-cpp": ("whisper-cli", "whisper.cpp", CPU, CPU, CPU),
}


@pytest.mark.parametrize("name", VERDICTS)
def test_by_prefix_by_program_and_by_name(name):
    program, known_as, *expected = VERDICTS[name]
    prefix = real(name)
    for target in (prefix, prefix / "bin" / program, known_as):
        reports = [check(target, "--gpu", gpu, env={"PATH": prefix / "bin"}) for gpu in MACHINES]
        assert [(report["verdict"], codes(report)) for report in reports] == expected


@pytest.fixture
def scratch():
    """Open to every user, as pytest's own folders are not."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o777)
    yield folder
    shutil.rmtree(folder)


def with_stub_driver(folder):
    (folder / "libcuda.so.1").symlink_to(next(real("cuda-stubs").rglob("stubs/libcuda.so")))
    return {"LD_LIBRARY_PATH": folder, "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": folder / "trace"}


def really_loaded(folder):
    text = "".join(path.read_text() for path in folder.glob("trace.*"))
    return {os.path.realpath(path) for path in re.findall(r"calling init: (/.*)", text)}


def said_to_load(target, **variables):
    loads = document("inspect", target, env=variables)["loads"]
    assert {load["status"] for load in loads} <= {"loaded", "driver"}
    return {os.path.realpath(load["winner"]) for load in loads if load["status"] == "loaded"} - {
        os.path.realpath(target)
    }


def assert_same_loads(ours, theirs):
    """gpuwhy leaves out the back ends for the CPU, the driver, and what the C library opens."""
    unjudged = r"/(libggml-cpu|libcuda\.so|libnss|libggml-base)"
    assert ours <= theirs
    assert {path for path in theirs - ours if not re.search(unjudged, path)} == set()


@contextmanager
def serving(command, home, variables, **options):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = clean_environment(HOME=home, OLLAMA_HOST=address, OLLAMA_NO_CLOUD=1, **variables)
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, cwd="/", **options)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        for _ in range(600):
            try:
                opener.open(f"http://{address}/api/version", timeout=60).close()
                break
            except OSError:
                assert process.poll() is None
                time.sleep(0.1)
        yield process.pid
    finally:
        process.terminate()
        process.wait()


@pytest.mark.parametrize("name", ["ollama-0.9-cuda", "ollama-0.12-cuda", "ollama-0.17-cuda"])
def test_ollama_loads_what_it_is_said_to(name, scratch):
    program = real(name) / "bin/ollama"
    variables = with_stub_driver(scratch)
    if name == "ollama-0.17-cuda":
        with serving([program, "serve"], scratch, variables):
            pass
    else:
        # These start their runner only for a model, as they would here on finding a GPU.
        folder = real(name) / "lib/ollama"
        variables |= {
            "HOME": scratch,
            "OLLAMA_LIBRARY_PATH": folder,
            "LD_LIBRARY_PATH": f"{folder}:{scratch}",
        }
        command = [
            program,
            "runner",
            "--model",
            gguf(scratch / "m", *plain_model(1)),
            "--port",
            "0",
        ]
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                command, env=clean_environment(**variables), capture_output=True, timeout=5
            )
    ours = said_to_load(program)
    assert any(path.endswith("libggml-cuda.so") for path in ours)
    assert_same_loads(ours, really_loaded(scratch))


@pytest.mark.parametrize("name", ["conda-llama", "llama-vulkan"])
def test_llama_cpp_loads_what_it_is_said_to(name, scratch):
    program = real(name) / "bin/llama-server"
    env = clean_environment(VK_DRIVER_FILES="/none.json", **with_stub_driver(scratch))
    subprocess.run([program, "--list-devices"], env=env, capture_output=True, check=True)
    assert_same_loads(said_to_load(program), really_loaded(scratch))


def as_nobody(scratch, *arguments):
    command = [shutil.copy(BINARY, scratch), *arguments]
    options = NOBODY | {"user": 65533, "capture_output": True, "text": True}
    return subprocess.run(command, env=clean_environment(), cwd="/", **options)


@pytest.mark.pinned
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be another user")
def test_a_real_server_of_another_user(scratch):
    prefix = shutil.copytree(real("ollama-0.24-cpu"), scratch / "env", symlinks=True)
    variables = {"CUDA_VISIBLE_DEVICES": "1", "API_TOKEN": "hunter2"}
    with serving([prefix / "bin/ollama", "serve"], scratch, variables, **NOBODY) as pid:
        manifest = document("inspect", f"pid:{pid}")
        if manifest["targets"][0]["launch"]["variables_unread"]:
            pytest.skip("root may not read other users' processes here")
        assert codes(check(f"pid:{pid}", "--gpu", "3060")) == ["cpu-only-build"]
        assert check("ollama", "--gpu", "3060")["results"][0]["target"] == f"pid:{pid}"
        assert f"ollama, running (gpuwhy check pid:{pid})" in run().stdout
        unprivileged = as_nobody(scratch, "check", f"pid:{pid}", "--gpu", "3060")
    launch = manifest["targets"][0]["launch"]
    assert (launch["user"], launch["variables"]) == ("nobody", {"CUDA_VISIBLE_DEVICES": "1"})
    assert "hunter2" not in json.dumps(manifest)
    assert "error[cpu-only-build]" in unprivileged.stdout, unprivileged.stderr


WITH_NO_DRIVER = [{"VK_DRIVER_FILES": ""}, {"VK_LOADER_DRIVERS_DISABLE": "*"}]
VULKAN_VARIABLES = [
    *WITH_NO_DRIVER,
    {},
    {"HOME": "{0}/home"},
    {"HOME": "{0}/home", "XDG_CONFIG_HOME": "{0}/a", "XDG_DATA_HOME": "{0}/b"},
    {"XDG_CONFIG_DIRS": "{0}/b:{0}/a"},
    {"XDG_DATA_DIRS": "{0}/a:{0}/b"},
    {"VK_DRIVER_FILES": "{0}/a/vulkan/icd.d/a.json:{0}/none.json"},
    {"VK_DRIVER_FILES": "{0}/b/vulkan/icd.d"},
    {"VK_ICD_FILENAMES": "{0}/b/vulkan/icd.d/b.json"},
    {"VK_ICD_FILENAMES": "{0}/b/vulkan/icd.d", "VK_DRIVER_FILES": "{0}/a/vulkan/icd.d"},
    {"VK_ADD_DRIVER_FILES": "{0}/a/vulkan/icd.d"},
    {"VK_ADD_DRIVER_FILES": "{0}/a/vulkan/icd.d", "VK_DRIVER_FILES": "{0}/b/vulkan/icd.d"},
    {"VK_ADD_DRIVER_FILES": "{0}/a/vulkan/icd.d", "VK_LOADER_DRIVERS_SELECT": "A.*"},
    {"VK_ADD_DRIVER_FILES": "{0}/a/vulkan/icd.d", "VK_LOADER_DRIVERS_DISABLE": "*lvp*"},
    {"VK_LOADER_DRIVERS_DISABLE": "*", "VK_LOADER_DRIVERS_SELECT": "lvp*"},
]


@pytest.mark.pinned
@pytest.mark.parametrize("variables", VULKAN_VARIABLES, ids=lambda each: " ".join(each))
def test_the_vulkan_drivers_are_the_real_loaders(variables, tmp_path):
    prefix = real("llama-vulkan")
    for place in ("a", "b", "home/.config", "home/.local/share"):
        name = place.rpartition("/")[2].strip(".")
        shutil.copy(prefix / "lib/libvulkan_lvp.so", write(tmp_path / name / "libvulkan_lvp.so"))
        for file, library in [(name, name), (f"{name}-gone", "gone")]:
            path = f"{tmp_path}/{library}/libvulkan_lvp.so"
            icd = {
                "file_format_version": "1.0.0",
                "ICD": {"api_version": "1.3.0", "library_path": path},
            }
            write(tmp_path / place / f"vulkan/icd.d/{file}.json", json.dumps(icd))
    env = {name: value.format(tmp_path) for name, value in variables.items()}
    env = {"LD_LIBRARY_PATH": prefix / "lib", "XDG_DATA_DIRS": prefix / "share", **env}
    traced = env | {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": tmp_path / "trace"}
    command = [prefix / "bin/vulkaninfo", "--summary"]
    subprocess.run(command, env=clean_environment(**traced), capture_output=True)
    theirs = {path for path in really_loaded(tmp_path) if "/libvulkan_" in path}
    (target,) = document("inspect", prefix / "bin/llama-server", env=env)["targets"]
    working = [driver["library"] for driver in target["vulkan"] if not driver["problem"]]
    assert {os.path.realpath(prefix / "lib" / library) for library in working} == theirs
    assert bool(theirs) == (variables not in WITH_NO_DRIVER)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    script = SHARED / "trials/models/make_gguf.py"
    if not script.exists():
        pytest.skip("needs the script that writes full-size models")
    folder = tmp_path_factory.mktemp("models")
    subprocess.run([real("gguf") / "bin/python", script, folder], check=True, capture_output=True)
    return folder


@pytest.mark.pinned
@pytest.mark.parametrize("family", ["dense8b", "swa4b", "moe30b", "mla16b", "hybrid9b"])
@pytest.mark.parametrize("context", [1000, 8192, 65536])
@pytest.mark.parametrize("kind", ["f16", "q8_0"])
def test_sizes_are_llama_cpps_own(models, family, context, kind):
    model = models / f"{family}.gguf"
    command = [real("llama-vulkan") / "bin/llama-fit-params", "-m", model, "-c", str(context)]
    command += ["-ctk", kind, "-ctv", kind, "-fitp", "on"]
    done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    rows = re.findall(r"^\w+ (\d+) (\d+) \d+", done.stdout, re.M)
    assert rows, done.stderr
    (ours,) = document("inspect", model, "--context", context, "--cache-type", kind)["models"]
    for column, key in enumerate(["weights_bytes", "kv_bytes"]):
        # It prints whole MiB, rounded down.
        assert ours[key] // MIB == pytest.approx(sum(int(row[column]) for row in rows), rel=0.02)


def test_a_comfyui_folder_with_a_real_torch(tmp_path):
    (comfyui(tmp_path, wants_cuda_13=True) / ".venv").symlink_to(real("torch-2.10"))
    reports = [check(tmp_path, "--gpu", gpu, cwd="/") for gpu in MACHINES]
    assert [(report["verdict"], codes(report)) for report in reports] == [SLOW, OLD_GPU, AMD]
