"""What `explain` concludes, and how it says so."""

import re
import shlex
import subprocess

import pytest
from support.explain_cases import (
    CASES,
    INSUFFICIENT,
    MAC,
    MESSAGES,
    NO_DRIVER,
    NO_FUNCTION,
    SITE,
    UNAVAILABLE,
    WINDOWS,
    agent,
    smi,
    torch,
)
from support.gpuwhy import BINARY, after_shell, codes, document, fix_of, run
from support.pastes import LINUX_ONLY, MANGLINGS, causes, explain
from support.software import fatbin, library, write


@pytest.mark.parametrize("name", CASES)
def test_the_facts_beside_a_message_decide_its_cause(name):
    text, expected = CASES[name]
    found = causes(explain(text))
    if expected[-1:] == [...]:
        assert found[: len(expected) - 1] == expected[:-1]
    else:
        assert found == expected


@pytest.mark.parametrize("row", MESSAGES.strip().splitlines())
def test_a_message_with_one_cause_is_established_and_quoted(row):
    code, message = row.split(" | ")
    report = explain("starting\n" + message)
    assert causes(report) == [code]
    quote = report["findings"][0]["evidence"][0]
    assert quote["source"] == "line 2"
    assert quote["fact"] in message


@pytest.mark.parametrize(
    "text",
    [
        "Hello, it does not work. Please help!",
        "Traceback (most recent call last):\nKeyError: 'cuda'",
        "OSError: [Errno 22] invalid argument\nunknown error: operation not permitted",
        "Segmentation fault (core dumped)",
        "ERROR: No matching distribution found for reqeusts",
        '    raise AssertionError("Torch not compiled with CUDA enabled")',
        smi("550.54.14"),
    ],
)
def test_it_does_not_guess(text):
    report = explain(text)
    assert (report["status"], report["verdict"], report["findings"]) == (3, "unknown", [])
    assert "recognised" in run("explain", input=text).stdout.splitlines()[0]


def test_a_harmless_line_does_not_answer_for_an_unknown_error():
    report = explain("amdgpu.ids: No such file or directory\nKeyError: 'model'\n")
    assert (report["status"], codes(report, "note")) == (3, ["harmless-warning", "not-checked"])


def test_exit_status_follows_whose_fault_it_is():
    outcomes = [
        (report["verdict"], report["status"])
        for report in map(
            explain,
            ["cudaErrorStubLibrary", "CUDA out of memory.", "TF-TRT Warning: no TensorRT"],
        )
    ]
    assert outcomes == [("fails", 1), ("runs", 0), ("unknown", 0)]


def test_candidates_come_with_the_one_command_that_decides():
    report = explain(INSUFFICIENT)
    assert 2 <= len(causes(report)) <= 4
    assert fix_of(report, "not-checked")["commands"] == ["gpuwhy check"]
    assert "not-checked" not in codes(explain(INSUFFICIENT + smi("470.82.01")), "note")


def test_the_fix_names_a_build_that_runs():
    text = NO_FUNCTION + torch("2.5.1+rocm6.2") + agent("gfx1201", "Radeon RX 9070")
    pin = fix_of(explain(text), "arch-not-in-build")["commands"][-1].split()[-1]
    assert document("check", pin, "--gpu", "gfx1201")["verdict"] == "runs"


@pytest.mark.parametrize(
    ("build", "wheel", "folder"),
    [
        ("2.9.0+cu130", "nvidia-curand 10.4.0.35", "cu13"),
        ("2.9.0+cu128", "nvidia-curand-cu12 10.3.9.90", "curand"),
    ],
)
def test_a_wheels_folder_is_that_of_its_cuda_version(build, wheel, folder):
    text = (
        f'  File "{SITE}/torch/__init__.py", line 4\n'
        "ImportError: libcurand.so.10: cannot open shared object file: No such file or directory\n"
    )
    fix = fix_of(explain(text + torch(build) + wheel), "library-not-on-path")
    assert after_shell(fix["commands"], {})["LD_LIBRARY_PATH"] == f"{SITE}/nvidia/{folder}/lib"


@pytest.mark.parametrize(
    ("start", "option"),
    [
        ("Apptainer> python train.py", "--nv"),
        ("$ docker run -it app python train.py", "--gpus all"),
        ("$ podman run -it app python train.py", "--device nvidia.com/gpu=all"),
    ],
)
def test_a_container_gets_the_option_of_its_own_launcher(start, option):
    advice = fix_of(explain(f"{start}\n{NO_DRIVER}"), "container-no-gpu")["text"]
    assert re.findall(r"--nv|--gpus all|--device [\w./=]*\w", advice) == [option]


@pytest.mark.parametrize("second", ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"])
def test_every_mask_that_hides_the_gpu_is_unset(second):
    masks = {"HIP_VISIBLE_DEVICES": "-1", second: "-1"}
    text = "".join(f"{name}=-1\n" for name in masks) + "RuntimeError: No HIP GPUs are available"
    text = f"OS: Ubuntu 24.04\n{text}"
    left = after_shell(fix_of(explain(text), "visible-devices")["commands"], masks)
    assert not set(masks) & set(left)


def test_symbols_are_demangled():
    report = explain(f"ImportError: {SITE}/ops/_C.so: undefined symbol: _ZN3c104cuda9SetDeviceEi")
    assert causes(report) == ["extension-abi-mismatch"]
    assert "c10::cuda::SetDevice(int)" in report["findings"][0]["evidence"][1]["fact"]


@pytest.mark.parametrize("mangling", MANGLINGS)
def test_text_as_people_paste_it_gives_the_same_result(tmp_path, mangling):
    text = (
        f'  File "{SITE}/torch/cuda/__init__.py", line 319, in _lazy_init\n'
        f"ImportError: {SITE}/a_package_with_a_long_name/ops/libcudnn.so.9: cannot open shared "
        "object file: No such file or directory\n\n"
        "nvidia-cudnn-cu12        9.1.0.70\n\n"
        "RuntimeError: an operation failed, and the runtime said that no kernel image is available "
        "for execution on the device\n\n"
        + torch("2.4.1+cu121")
        + "GPU 0: NVIDIA GeForce RTX 5080\n"
    )
    (tmp_path / "paste").write_bytes(MANGLINGS[mangling](text))
    report = document("explain", tmp_path / "paste")
    assert causes(report) == ["library-not-on-path", "arch-not-in-build"]
    assert f"{SITE}/nvidia/cudnn/lib" in fix_of(report, "library-not-on-path")["commands"][0]
    assert [(r["version"], r["gpu_name"][-8:]) for r in report["results"]] == [
        ("2.4.1+cu121", "(sm_120)")
    ]


@pytest.mark.parametrize("system", [WINDOWS, MAC])
def test_no_fix_for_linux_reaches_another_system(system):
    texts = [text for text, _ in CASES.values() if "WSL" not in text][::3]
    # Each text has several messages. One from WSL would make it a Linux text.
    texts += ["\n".join(MESSAGES.splitlines()[i:-1:6]) for i in range(6)]
    for text in texts:
        for finding in explain(system + text)["findings"]:
            for part in [finding["fix"]["text"], *finding["fix"]["commands"]]:
                assert not re.search(LINUX_ONLY, part), text


def test_windows_gets_the_index_that_has_its_cuda_builds():
    report = explain(WINDOWS + UNAVAILABLE + torch("2.10.0+cpu") + smi("572.16"))
    assert re.search(r"--index-url \S+/cu128 ", fix_of(report, "cpu-only-build")["commands"][-1])


def test_a_mac_is_told_of_its_own_gpu():
    assert (
        '"mps"'
        in fix_of(explain(MAC + "Torch not compiled with CUDA enabled"), "cpu-only-build")["text"]
    )
    assert explain(MAC + UNAVAILABLE + torch("2.6.0"))["verdict"] == "no-gpu"


@pytest.mark.parametrize("style", ["text", "markdown", "json"])
def test_control_codes_do_not_reach_the_terminal(style):
    text = (
        b"\x1b]0;title\x07\x1bc\x08\x9b2J\xc2\x9b\xe2\x80\xae\x7f cudaErrorStubLibrary \x1b[2J\xff"
    )
    done = subprocess.run([BINARY, "explain", "--format", style], input=text, capture_output=True)
    assert b"stub-libcuda" in done.stdout
    raw = "[\x00-\x09\x0b-\x1f]" if style == "json" else "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]"
    assert not re.search(raw, done.stdout.decode())


def test_pasted_text_is_not_shell_syntax_in_a_fix(tmp_path):
    kept = f"/a;touch {tmp_path}/made&'b|c>d"
    text = f'Unable to load cuSPARSE. Is it installed?\nLD_LIBRARY_PATH="/opt/cuda/lib:{kept}"\n'
    commands = fix_of(explain(text), "library-shadowing")["commands"]
    assert after_shell(commands, {})["LD_LIBRARY_PATH"] == kept
    assert list(tmp_path.iterdir()) == []
    report = explain("ImportError: /x/$(id)/`id`;/lib/liba.so: cannot enable executable stack")
    for command in fix_of(report, "executable-stack")["commands"]:
        assert "id" not in "".join(shlex.split(command)[2:]).replace("lib", "")


def test_a_message_is_found_wherever_a_block_ends(tmp_path):
    message = "no kernel image is\navailable for execution\n" + torch("2.4.1+cu121")
    for lines in range(3630, 3645, 3):
        text = "step 12345\n" * lines + message + "step 12345\n" * 4000 + "GPU 0: NVIDIA B200\n"
        finding = explain(text)["findings"][0]
        assert finding["message"] == "torch 2.4.1+cu121 has no code that sm_100 can run"
        assert finding["evidence"][0]["source"] == f"line {lines + 1}"


def test_the_matcher_prints_nothing_of_its_own():
    text = "\n".join([MESSAGES, *(text for text, _ in CASES.values()), "hipErrorInvalidValue"])
    done = run("explain", input=text + "\nCUDA error: an illegal memory access was encountered")
    assert (done.returncode, done.stderr) == (1, "")


def test_bad_input_is_refused_by_name(tmp_path):
    write(tmp_path / "empty", "")
    for arguments, complaint in [
        ([BINARY], "binary data"),
        ([tmp_path / "empty"], "it is empty"),
        ([tmp_path / "absent.log"], "absent.log: no such file"),
        ([tmp_path], "directory"),
        (["--here"], "--here needs text"),
        (["driver-too-old", __file__], "not both"),
    ]:
        done = run("explain", *arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert complaint in done.stderr


def test_with_no_text_it_lists_the_codes():
    assert "out-of-memory" in run("explain", input="").stdout
    assert "smaller batch" in run("explain", "out-of-memory").stdout


def test_here_lets_the_files_decide(env, tmp_path):
    name = "libnvshmem_host.so.77"  # which no machine has
    text = f"ImportError: {name}: cannot open shared object file"
    env.add_torch(needs=[library(tmp_path / "elsewhere" / name)])
    assert len(causes(explain(text))) == 3
    report = explain(text, "--here", "--env", env.path)
    assert causes(report) == codes(document("check", env.path), "error")
    assert report["findings"][0]["evidence"][0]["fact"] == text

    library(env.site / "nvidia/nvshmem/lib" / name)
    report = explain(text, "--here", env={"VIRTUAL_ENV": env.path})
    assert causes(report) == ["library-not-on-path"]


def test_verify_explains_what_a_test_printed(env):
    source = "import os\n__version__ = '4'\ndef get_cuda_device_count(): return 0\n"
    source += "def get_supported_compute_types(*_):\n"
    source += "    os.write(2, b'CUDA error: system not yet initialized\\nbye\\n'); os.abort()\n"
    write(env.site / "ctranslate2/__init__.py", source)
    core = library(env.site / "ctranslate2/libctranslate2.so", fatbin(80))
    library(env.site / "ctranslate2/_ext.so", needs=[core])
    env.register("ctranslate2", "4.8.5")
    finding = document("verify", env.path, "--device", "cpu")["findings"][0]
    assert finding["code"] == "fabric-manager"
    assert finding["evidence"][0]["source"] == "a failed test's output"


def test_a_message_can_be_given_in_quotes(tmp_path):
    message = NO_FUNCTION.strip()
    assert document("explain", message) == explain(message)
    assert "in quotes" in run("explain", *message.split()).stderr
    assert "no such file" in run("explain", tmp_path / "my first log.txt").stderr
