"""How `explain` reads text that no row has word for word. The texts are made up."""

import json

import pytest
from support.explain_cases import NO_DRIVER, WINDOWS, agent
from support.gpuwhy import codes, document, run
from support.pastes import causes, explain

AMD = "GPU: AMD\n"
BANNER = "pytorch version: 2.9.0+cu128\nDevice: cuda:0 NVIDIA GeForce RTX 4070 : native\n"
OLLAMA_FINDS = 'source=types.go:9 msg="inference compute" id=0 library=cuda\n'
OLLAMA_CPU = 'source=types.go:9 msg="inference compute" id=cpu library=cpu\n'
ALL_LAYERS = "load_tensors: offloaded 33/33 layers to GPU\n"
PROBE = "add-on failed to load: libcuda.so.1: cannot open shared object file\n"
NO_GPU = "warning: no usable GPU found, --gpu-layers option will be ignored\n"
GUESS = "warning: one possible reason is that llama.cpp was compiled without GPU support\n"
FAULT = "Memory access fault by GPU node-1 on address 0x7f00\n" + agent("gfx1151", "Radeon 8060S")


def first_fix(text):
    fix = explain(text)["findings"][0]["fix"]
    return " ".join([fix["text"], *fix["commands"]])


@pytest.mark.parametrize(
    "line",
    [
        "OSError: libcublas.so.12: cannot open shared object file",
        "Could not dlopen libcublas.so.12, giving up",
        "the plug-in needs libcublas.so.12, which is missing",
        "[warn] libcublas.so.12 isn't installed",
    ],
)
def test_one_missing_library_gets_one_answer_however_it_is_worded(line):
    assert causes(explain(line)) == [
        "runtime-version-mismatch?",
        "library-not-on-path?",
        "library-missing?",
    ]
    assert "cuBLAS of CUDA 12" in first_fix(line)
    assert "nvidia-cublas-cu12" in first_fix(line)


@pytest.mark.parametrize(
    "text",
    [
        "loaded libcublas.so.12",
        "config.yaml not found",
        "cuDNN version: Could not collect",
        "I have a new GPU driver. Now my script says that the data set is missing.",
        '  File "a.py", line 3, in f\n    check(ok, "CUDA driver not found")',
    ],
)
def test_a_component_or_a_trouble_alone_is_no_event(text):
    assert explain(text)["findings"] == []


def test_an_exception_is_about_the_component_that_raised_it():
    frame = '  File "/v/site-packages/{}/core.py", line 3, in f\nRuntimeError: check 7\n'
    assert causes(explain(frame.format("openvino/intel_gpu")))[0] == "compute-runtime-missing?"
    assert causes(explain(frame.format("yaml"))) == []


@pytest.mark.parametrize(
    "ending",
    [
        "Process exit code: -1073741819 (0xC0000005)",
        "app.service: Main process exited, code=dumped, status=11/SEGV",
        "terminate called without an active exception",
        "CUDA could not start, falling back to CPU",
    ],
)
def test_a_banner_is_not_healthy_where_the_text_goes_on_to_fail(ending):
    assert explain(BANNER)["verdict"] == "runs"
    assert explain(BANNER + ending)["verdict"] != "runs"


def test_finding_a_gpu_is_not_using_it():
    loaded = "load_backend: loaded CPU backend from /usr/lib/ollama/libggml-cpu.so\n"
    assert causes(explain(OLLAMA_FINDS + loaded))[0] == "backend-not-loaded?"
    assert explain(OLLAMA_FINDS + loaded + ALL_LAYERS)["verdict"] == "runs"


def test_part_of_a_model_on_the_gpu_is_said_so():
    text = ALL_LAYERS.replace("33/", "20/")
    assert codes(explain(text), "warning") == ["partial-offload"]
    assert run("explain", input=text).stdout.startswith("Only part of the model")


def test_a_later_success_cancels_an_earlier_failure():
    trouble = "cannot load libcudart.so.13, trying another\n"
    assert explain(trouble + ALL_LAYERS)["verdict"] == "runs"
    assert explain(ALL_LAYERS + trouble)["verdict"] == "fails"


def test_a_look_for_another_vendors_library_is_not_blamed():
    assert causes(explain(AMD + PROBE + "KeyError: 'model'\n")) == []
    fatal = "ImportError: libcuda.so.1: cannot open shared object file\n"
    assert causes(explain(AMD + fatal))[0] == "wrong-vendor-build?"


def test_a_programs_own_guess_establishes_nothing():
    assert causes(explain(NO_GPU + GUESS))[0] == "cpu-only-build?"
    loaded = "ggml_vulkan: No devices found.\n"
    assert not any("cpu-only" in cause for cause in causes(explain(loaded + NO_GPU + GUESS)))


def test_a_vendors_name_alone_is_a_fact():
    assert causes(explain(NO_DRIVER))[0] == "driver-not-loaded?"
    assert causes(explain(AMD + NO_DRIVER))[0] == "wrong-vendor-build?"
    assert causes(explain("### GPU\n\nAMD\n" + NO_DRIVER))[0] == "wrong-vendor-build?"


def test_cuda_in_the_words_of_a_rocm_build_gets_no_cause_of_nvidias():
    text = "RuntimeError: CUDA error: device kernel image is invalid\n"
    assert "driver-too-old?" in causes(explain(text))
    assert "driver-too-old?" not in causes(
        explain(text + "consider passing AMD_SERIALIZE_KERNEL=3")
    )


def test_an_intel_gpu_is_not_sent_for_a_cuda_build():
    text = "torch==2.8.0+xpu\nAssertionError: Torch not compiled with CUDA enabled"
    assert causes(explain(text)) == ["program-requires-cuda"]


def test_a_fix_is_for_the_launcher_that_the_text_shows():
    denied = 'source=amd_linux.go:4 msg="open /dev/kfd: permission denied"\n'
    assert "usermod -aG render,video ollama" in first_fix(AMD + denied).replace(
        "video,render", "render,video"
    )
    assert "$USER" in first_fix(AMD + "$ ollama serve\n" + denied)
    portable = 'File "C:\\C\\python_embeded\\a.py"\nTorch not compiled with CUDA enabled\n'
    for gpu in ("", "GPU: NVIDIA RTX 3060\n"):
        assert "python_embeded" in first_fix(WINDOWS + gpu + portable)


def test_the_deciding_step_names_the_application():
    assert explain(OLLAMA_CPU)["findings"][-1]["fix"]["commands"] == ["gpuwhy check ollama"]


def test_the_table_of_bad_systems_serves_explain():
    assert causes(explain(FAULT + "MES firmware version: 0x00000083")) == ["known-bad-system"]
    old = explain(FAULT + "Kernel: 6.17.9")["findings"][0]
    assert (old["code"], old["certainty"]) == ("known-bad-system", "candidate")
    assert "the kernel is 6.17.9" in [one["fact"] for one in old["evidence"]]


@pytest.mark.parametrize(
    ("kernel", "notes"),
    [
        ("6.14.0", {"known-bad-system", "apu-memory-limit"}),
        ("6.17.9", {"known-bad-system"}),
        ("6.18.4", set()),
    ],
)
def test_the_table_of_bad_systems_serves_check(tmp_path, kernel, notes):
    (tmp_path / "host.txt").write_text(agent("gfx1151", "Radeon 8060S") + f"Kernel: {kernel}\n")
    report = document("check", "torch==2.10.0+rocm7.1", "--host", tmp_path / "host.txt")
    assert set(codes(report, "note")) & {"known-bad-system", "apu-memory-limit"} == notes


def test_markdown_reads_piped_text_and_hides_its_names():
    text = (
        "kim@lab-box7 ~ % HF_TOKEN=hf_abc123 CUDA_VISIBLE_DEVICES= python t.py\n"
        "lab-box7 /data/kim/t.py /mnt/c/Users/Jo Van O'Dell/x: No CUDA GPUs are available\n"
    )
    done = run("explain", "--format", "markdown", input=text)
    assert done.returncode == 1
    assert "No CUDA GPUs" in done.stdout
    assert [name for name in ("kim", "lab-box7", "hf_abc", "Dell") if name in done.stdout] == []


@pytest.mark.parametrize("prefix", ["2026-03-01T10:00:01.12Z ", "[pod/a-x2/main] ", "w-1  | "])
def test_what_wraps_a_fleets_lines_changes_nothing(tmp_path, prefix):
    (tmp_path / "gpu.txt").write_text("GPU 0: NVIDIA A10\n")
    host = document("host", tmp_path / "gpu.txt")
    host.pop("status", None)
    line = json.dumps({**host, "name": "n1"}, separators=(",", ":"))
    answers = []
    for start in ("", prefix):
        (tmp_path / "all").write_text(f"{start}n1: {line}\n{start}n2: ssh: No route to host\n")
        answers.append(run("check", "torch==2.10.0", "--host", tmp_path / "all").stdout)
    assert "1 not checked" in answers[0]
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("custom allreduce is not supported on these GPUs", "WARNING 01-02 [a.py:1] "),
        ("the P2P test failed", "time=1 level=INFO msg="),
    ],
)
def test_a_loggers_level_says_that_the_program_copes(line, level):
    assert causes(explain(line))
    assert causes(explain(level + line)) == []


def test_trouble_that_need_not_be_fatal_does_not_earn_fails():
    assert explain("my GPU is not detected")["verdict"] == "unknown"
    assert explain("RuntimeError: the GPU is not detected")["verdict"] == "fails"


@pytest.mark.parametrize(
    "line",
    [
        "rocBLAS error: No hipBLASLt solution found",
        "MIOpen(HIP): Error [Load] Unable to load file: /share/gfx90a_metadata.tn.model",
    ],
)
def test_rocms_harmless_errors_blame_nothing(line):
    assert [finding["code"] for finding in explain(line)["findings"]] == ["harmless-warning"]


@pytest.mark.parametrize(
    ("usual", "once", "cause"),
    [
        ("job {n} ended with exit code 0", "job 9 ended with exit code 132", "platform-mismatch"),
        ("offloaded 33/33 layers to GPU", "offloaded 20/33 layers to GPU", "partial-offload"),
        ("12:{n} step {n}", "CUDA error: system not\nyet initialized", "fabric-manager"),
    ],
)
def test_one_telling_line_is_read_among_many_that_repeat(usual, once, cause):
    many = "".join(usual.format(n=n) + "\n" for n in range(40_000))
    report = explain(f"{many}{once}\n{many}")
    assert causes(report)[0].rstrip("?") == cause
    assert report["findings"][0]["evidence"][0]["source"] == "line 40001"


@pytest.mark.parametrize("more", ["Traceback (most recent call last):", "### Steps to reproduce"])
def test_a_banner_does_not_make_a_complaint_healthy(more):
    assert explain(BANNER)["verdict"] == "runs"
    assert explain(BANNER + more)["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("topic", "sign", "near_miss"),
    [
        ("intel", "intel_gpu_top shows nothing", 'env="map[OLLAMA_INTEL_GPU:false]"'),
        ("old-intel", "UHD Graphics 630", "loaded libggml-cpu-skylakex.so"),
        ("wsl", "/usr/lib/wsl/lib/libcuda.so.1", "globs=[/usr/lib/wsl/lib/libcuda.so*]"),
        ("vgpu", "NVIDIA L40S-24Q", "Qwen2.5-7B"),
        ("old-gpu", "Radeon RX 580", "Ryzen 7 5800H"),
        ("regression", "It worked with 0.5.1", "It works with Python"),
        ("system-changed", "since the driver update", "the driver is 580"),
        ("says-no-gpu", "The machine has no gpu card.", "It says there is no gpu."),
        ("complaint", "It does not start", "cannot load one, trying another"),
    ],
)
def test_a_topic_comes_from_its_sign_and_not_from_what_is_like_it(topic, sign, near_miss):
    assert topic in explain(sign)["topics"]
    assert topic not in explain(near_miss)["topics"]


def test_an_error_number_at_the_start_of_a_line_is_no_log_prefix():
    assert causes(explain("[WinError 1455] (in another language)")) == ["out-of-memory"]


def test_a_container_on_windows_is_under_wsl():
    error = 'error gathering device information while adding custom device "/dev/kfd"\n'
    assert causes(explain("docker compose up, with Windows 11\n" + error))[0] == "wsl-runtime?"
    assert causes(explain("docker compose up\n" + error))[0] == "driver-not-loaded?"


def test_a_jetson_is_not_sent_to_the_builds_for_other_machines():
    text = "torch.cuda.is_available() is False"
    assert "download.pytorch.org" in first_fix(text)
    assert "download.pytorch.org" not in first_fix(text + " on this Jetson")


def test_a_fix_is_a_build_with_machine_code_and_names_its_driver():
    text = "PyTorch version: 2.6.0+cu124\nGPU: RTX 5080\nCUDA error: no kernel image is available\n"
    fix = first_fix(WINDOWS + text)
    assert "torch 2.7.0+cu128. If you have torchvision and torchaudio, add them" in fix
    assert "It needs NVIDIA driver" in fix


def test_a_companion_is_not_taken_from_pypi_for_a_torch_from_elsewhere():
    error = "RuntimeError: operator torchvision::nms does not exist\n"
    assert "pip install" in first_fix("pytorch version: 2.9.1+cu128\n" + error)
    assert "pip install" not in first_fix("pytorch version: 2.9.1+rocm7.2.0.git12ab\n" + error)


def test_llama_cpp_with_a_back_end_is_not_called_a_cpu_build():
    warning = "warning: not compiled with GPU offload support\n"
    assert causes(explain(warning)) == ["cpu-only-build"]
    failure = "ggml_cuda_init: failed to initialize CUDA: unknown error\n"
    assert causes(explain(failure + warning))[0] == "uvm-unavailable?"
