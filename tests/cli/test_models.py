"""Whether a model fits. tests/real/test_applications.py holds the sizes to llama.cpp's own."""

import struct

import pytest
from support.applications import llama, ollama
from support.gpuwhy import check, codes, document, fix_of, run
from support.machines import RX_7900, Machine
from support.models import MIB, gguf, gguf_header, ollama_store, plain_model, safetensors
from support.software import fatbin, library, write


@pytest.fixture
def model(tmp_path):
    return gguf(tmp_path / "m.gguf", *plain_model())


def sizes(*arguments):
    (entry,) = document("inspect", *arguments)["models"]
    return entry["weights_bytes"] / MIB, entry["kv_bytes"] and entry["kv_bytes"] / MIB


def outcome(*arguments, **options):
    report = check(*arguments, **options)
    return report["verdict"], codes(report)


def test_sizes(model):
    assert sizes(model) == (8208, 512)
    assert sizes(model, "--context", 8192, "--cache-type", "q8_0") == (8208, 544)
    assert "512" in run("inspect", model).stdout


def test_the_parts_of_a_split_model_are_added(tmp_path):
    keys, tensors = plain_model()
    items = list(tensors.items())
    first = gguf(tmp_path / "m-00001-of-00002.gguf", keys | {"split.count": 2}, dict(items[:9]))
    second = gguf(tmp_path / "m-00002-of-00002.gguf", {"split.count": 2}, dict(items[9:]))
    assert sizes(first) == sizes(second) == (8208, 512)
    second.unlink()
    assert second.name in run("inspect", first).stderr


def test_what_is_said_to_make_it_fit_does(model):
    report = check(model, "--gpu", "3060 12GB", "--context", 32768)
    assert (report["verdict"], codes(report)) == ("runs", ["partial-offload"])
    assert report["results"][0]["fit"]["layers_on_gpu"] == 30
    assert "-c 23552, or with -ctk q8_0" in fix_of(report, "partial-offload")["text"]
    for options, expected in [
        (["--context", 23552], []),
        (["--context", 24576], ["partial-offload"]),
        (["--context", 32768, "--cache-type", "q8_0"], []),
    ]:
        assert codes(check(model, "--gpu", "3060 12GB", *options)) == expected
    assert codes(check(model, "--gpu", "2x 3060 12GB", "--context", 32768)) == []


def test_only_the_gpus_that_work_hold_layers(tmp_path):
    model = gguf(tmp_path / "m.gguf", *plain_model(1024))
    arguments = ("--model", model, "--gpu", "4090,P40@580")
    assert "partial-offload" in codes(check(ollama(tmp_path, "cuda_v13"), *arguments))
    assert codes(check(ollama(tmp_path, "cuda_v13", "cuda_v12"), *arguments)) == []


def test_experts_may_stay_on_the_cpu(tmp_path):
    model = gguf(tmp_path / "m.gguf", *plain_model(1024, "qwen3moe", kind="ffn_up_exps"))
    assert "--cpu-moe" in fix_of(check(model, "--gpu", "4090"), "partial-offload")["text"]


@pytest.mark.parametrize(
    ("layer_mib", "architecture", "gpu", "expected"),
    [
        (256, "novel", "4090", ("unknown", [])),
        (1024, "novel", "4090", ("runs", ["partial-offload"])),
        (256, "llama", "sm_89", ("unknown", [])),
        (256, "llama", "4060 Ti", ("unknown", [])),
        (64, "llama", "4060 Ti", ("runs", [])),
        (256, "llama", "4060 Ti 16GB", ("runs", [])),
    ],
)
def test_what_is_not_known_matters_only_if_it_decides(
    tmp_path, layer_mib, architecture, gpu, expected
):
    model = gguf(tmp_path / "m.gguf", *plain_model(layer_mib, architecture))
    assert outcome(model, "--gpu", gpu) == expected


def test_a_machines_own_memory_counts(model, tmp_path):
    host = ("--host", Machine(tmp_path / "root").amd(RX_7900).root)
    assert outcome(model, *host) == ("runs", [])
    assert outcome(model, *host, "--context", 65536) == ("runs", ["partial-offload"])


def test_layers_that_are_forced_onto_the_gpu_do_not_spill(model, tmp_path):
    arguments = (llama(tmp_path, "cuda_v13"), "--model", model, "--gpu", "3070")
    for layers, expected in [
        (99, ("fails", ["out-of-memory"])),
        (10, ("runs", ["partial-offload"])),
        ("auto", ("runs", ["partial-offload"])),
    ]:
        assert outcome(*arguments, env={"LLAMA_ARG_N_GPU_LAYERS": layers}) == expected


def test_ollamas_models_go_by_name_and_its_context_by_memory(tmp_path):
    server = ollama(tmp_path, "cuda_v13")
    ollama_store(tmp_path / ".ollama/models", "llama3.1", "8b")

    def fit(gpu, **variables):
        env = {"HOME": tmp_path, **variables}
        return check(server, "--model", "llama3.1:8b", "--gpu", gpu, env=env)["results"][0]["fit"]

    assert [fit(gpu)["context"] for gpu in ("4080", "4090", "A100 80GB")] == [4096, 32768, 131072]
    assert fit("4090", OLLAMA_CONTEXT_LENGTH=8192, OLLAMA_NUM_PARALLEL=4)["kv_bytes"] == 4096 * MIB
    ollama_store(tmp_path / ".ollama/models", "llama3.1", "8b", num_ctx=2048)
    assert fit("4090")["context"] == 2048
    done = run("check", server, "--model", "llama3.1", env={"HOME": tmp_path})
    assert (done.returncode, "it has llama3.1:8b" in done.stderr) == (2, True)


def test_safetensors_do_not_spill(env, tmp_path):
    folder = safetensors(tmp_path / "model", 7168)
    assert sizes(folder) == (14336, 512)
    env.add_torch()
    assert outcome(env.path, "--model", folder, "--gpu", "4090") == ("runs", [])
    assert outcome(env.path, "--model", folder, "--gpu", "3070") == ("fails", ["out-of-memory"])
    library(env.site / "vllm/_C.abi3.so", fatbin(80))
    env.register("vllm", "0.36.0", requires=["torch"])
    for gpus, verdict, advice in [
        ("4090", "fails", "--max-model-len"),
        ("2x 4090", "runs", "--tensor-parallel-size 2"),
    ]:
        report = check(env.path, "--model", folder, "--gpu", gpus)
        assert report["verdict"] == verdict
        assert advice in fix_of(report, "out-of-memory")["text"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "GGUF"),
        (b"GGUF" + struct.pack("<IQQ", 3, 1 << 40, 0), "limit"),
        (b"GGUF" + struct.pack("<IQQ", 3, 0, 1 << 40), "limit"),
        (b"GGUF" + struct.pack("<IQQ", 9, 0, 0), "version"),
        (gguf_header(*plain_model())[0][:300], "cut short"),
        (gguf_header(*plain_model())[0], "cut short"),
    ],
    ids=["pointer", "tensors", "keys", "version", "half a header", "no weights"],
)
def test_a_bad_model_is_refused_with_the_cause(tmp_path, content, cause):
    done = run("check", write(tmp_path / "m.gguf", content), "--gpu", "4090")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_context_needs_a_model(env):
    assert "no model is named" in run("check", env.path, "--context", 9).stderr
