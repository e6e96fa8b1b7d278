"""Input just beyond a limit of docs/limits.md is refused by name, and input at it is read."""

import json
import os
import shutil
import struct
import subprocess

import pytest
from support.applications import ollama, vulkan_driver
from support.gpuwhy import check, document, run
from support.intel import A770, IntelMachine, archive, compute_driver, sycl_library
from support.machines import RX_7900, Machine
from support.models import MIB, gguf, ollama_store, plain_model, safetensors
from support.projects import pyproject
from support.software import write


def said(*arguments, **options):
    done = run("check", *arguments, "--gpu", "T4", "-v", **options)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def repeated(line, count):
    return "".join(line.format(number) + "\n" for number in range(count))


def padded(start, size):
    return (start + f"\n{'#' * 999}" * (size // 1000 + 1))[: size - 1] + "#"


def lock(count):
    return "version = 1\n" + repeated('[[package]]\nname = "p{}"\nversion = "1"', count)


def indexes(count):
    return pyproject("torch", more=repeated('[[tool.uv.index]]\nurl = "https://{}.test"', count))


SERVICE = "services:\n  a:\n    image: ollama/ollama\n"
# What is limited: the file, its text for a number, the limit, and how the refusal gives that.
PROJECTS = {
    "bytes": ("requirements.txt", lambda n: padded("torch\n", n), 16 * MIB, "16.0 MiB"),
    "requirements": ("requirements.txt", lambda n: repeated("p{}", n), 20_000, "20000 packages"),
    "locked": ("uv.lock", lock, 20_000, "20000 packages"),
    "pip's indexes": (
        "requirements.txt",
        lambda n: repeated("--extra-index-url https://{}.test", n) + "torch",
        16,
        "16 indexes",
    ),
    "uv's indexes": ("pyproject.toml", indexes, 16, "16 indexes"),
    "Poetry's": (
        "pyproject.toml",
        lambda n: "[tool.poetry.dependencies]\n" + repeated('p{} = "*"', n),
        20_000,
        "20000 packages",
    ),
    "dots": ("pyproject.toml", lambda n: pyproject("torch") + "#" + "." * n, 2000, "2000 dots"),
    "YAML bytes": ("compose.yaml", lambda n: padded(SERVICE, n), MIB, "1.0 MiB"),
    "YAML depth": ("compose.yaml", lambda n: f"{SERVICE}x: {'[' * n}{']' * n}", 64, "64 deep"),
    "services": (
        "compose.yaml",
        lambda n: "services:\n" + repeated("  s{}:\n    image: redis", n),
        256,
        "256 services",
    ),
    "instructions": (
        "Dockerfile",
        lambda n: "FROM python\n" + repeated("ENV A={}", n - 1),
        1000,
        "1000 instructions",
    ),
    "stages": ("Dockerfile", lambda n: repeated("FROM python AS s{}", n), 64, "64 stages"),
}


@pytest.mark.parametrize(("name", "text", "limit", "words"), PROJECTS.values(), ids=PROJECTS)
def test_a_project(tmp_path, name, text, limit, words):
    status, output = said(write(tmp_path / name, text(limit)))
    assert status != 2, output
    status, output = said(write(tmp_path / name, text(limit + 1)))
    assert (status, "limit" in output, words in output) == (2, True, True), output


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("Dockerfile", "FROM python\nRUN pip install " + "torch " * 3000, "16 KiB"),
        ("compose.yaml", f"{SERVICE}x: [{'1,' * 200_001}]", "200,000 values"),
        ("requirements.txt", "-r empty.txt\n" * 201 + "torch", "200 files"),
    ],
    ids=["install line", "YAML values", "files"],
)
def test_a_project_far_beyond(tmp_path, name, text, words):
    write(tmp_path / "empty.txt")
    status, output = said(write(tmp_path / name, text))
    assert (status, words in output) == (2, True), output


def test_a_sycl_image(tmp_path):
    for count in (256, 257):
        library = sycl_library(tmp_path / "libsycl.so", archive(*["64.bmg"] * count))
        assert ("more than 256 members" in run("inspect", library).stdout) == (count > 256)


def split_gguf(folder):
    keys, tensors = plain_model(1)
    return gguf(folder / "m-00001-of-01025.gguf", keys | {"split.count": 1025}, tensors)


def long_gguf_header(folder):
    start = b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1) + b"k" + struct.pack("<IQ", 8, 257 * MIB)
    os.truncate(write(folder / "m.gguf", start), 300 * MIB)
    return folder / "m.gguf"


def long_safetensors_header(folder):
    return write(folder / "m.safetensors", struct.pack("<Q", 16 * MIB + 1))


def many_shards(folder):
    shards = {f"t{n}": f"{n}.safetensors" for n in range(100_000)}
    write(folder / "model.safetensors.index.json", json.dumps({"weight_map": shards}))
    return safetensors(folder, 1)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (split_gguf, "1024 parts"),
        (long_gguf_header, "256.0 MiB"),
        (long_safetensors_header, "16.0 MiB"),
        (many_shards, "1024 parts"),
        (lambda folder: safetensors(folder, 1, a=[0] * 300_000), "262144 values"),
    ],
    ids=["parts", "GGUF header", "safetensors header", "shards", "config.json"],
)
def test_a_model(tmp_path, make, words):
    status, output = said(make(tmp_path))
    assert (status, f"limit of {words}" in output) == (2, True), output


@pytest.mark.parametrize(("size", "words"), [(17 * MIB, "16.0 MiB"), (65 * MIB, "64 MiB")])
def test_an_ollama_manifest(tmp_path, size, words):
    store = ollama_store(tmp_path, "m", "latest")
    assert said("--model", "m", env={"OLLAMA_MODELS": store})[0] != 2
    with next(store.glob("manifests/*/*/*/*")).open("a") as manifest:
        manifest.write(" " * size)
    status, output = said("--model", "m", env={"OLLAMA_MODELS": store})
    assert (status, f"limit of {words}" in output) == (2, True), output


def test_a_kernel_file(tmp_path):
    status, output = said(write(tmp_path / "kernel.json", "[" * 18 + "]" * 18))
    assert (status, "16 levels" in output) == (2, True), output


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return ollama(tmp_path_factory.mktemp("ollama"), "cuda_v12")


def unit(folder, command, more=""):
    return write(folder / "a.service", f"[Service]\nExecStart={command}\n{more}")


def test_a_unit_file(tmp_path, server):
    start = unit(tmp_path, server).read_text()
    assert said(write(tmp_path / "a.service", padded(start, MIB)))[0] == 0
    status, output = said(write(tmp_path / "a.service", padded(start, MIB + 1)))
    assert (status, "limit of 1.0 MiB" in output) == (2, True), output


def with_script(folder, server, size):
    script = write(folder / "start", padded(f"#!/bin/sh\nexec {server} serve\n", size))
    return unit(folder, script)


def with_variables(folder, server, size):
    return unit(folder, server, f"EnvironmentFile={write(folder / 'e', padded('A=b', size))}")


# What is limited: the unit for a number, the limit, and how the answer gives that.
STARTS = {
    "script": (with_script, 64 << 10, "64.0 KiB"),
    "variables": (with_variables, MIB, "1.0 MiB"),
    "files": (lambda f, s, n: unit(f, s, "EnvironmentFile=-/absent\n" * n), 256, "256 files"),
    "words": (lambda f, s, n: unit(f, f"{s}{' a' * (n - 1)}"), 4096, "4096 words"),
    "programs": (lambda f, s, n: unit(f, f"{'/usr/bin/nice ' * (n - 1)}{s}"), 12, "12 programs"),
}


@pytest.mark.parametrize(("make", "limit", "words"), STARTS.values(), ids=STARTS)
def test_what_a_service_starts(tmp_path, server, make, limit, words):
    assert check(make(tmp_path, server, limit), "--gpu", "T4")["verdict"] == "runs"
    status, output = said(make(tmp_path, server, limit + 1))
    assert (status, f"limit of {words}" in output) == (3, True), output


def test_only_so_many_descendants_of_a_process_are_tried(server):
    for idle, verdict in [(14, "runs"), (15, "unknown")]:
        # cat ends with the pipe, as the server does. It is a grandchild, and so is tried last.
        script = "cat <&3 & " * (idle - 1) + f"({server} <&3; :) & wait"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["sh", "-c", f"exec 3<&0; {script}"], **pipes) as parent:
            assert parent.stdout.readline() == b"ready\n"
            assert check(f"pid:{parent.pid}", "--gpu", "T4")["verdict"] == verdict


def test_only_so_many_drivers_are_tried(tmp_path):
    machine = vulkan_driver(Machine(tmp_path / "amd").amd(RX_7900), "0", "libvulkan_radeon.so")
    manifest = (machine.root / "usr/share/vulkan/icd.d/0.json").read_text()
    for number in range(1, 70):
        machine.write(f"usr/share/vulkan/icd.d/{number}.json", manifest)
    assert len(document("host", machine.root)["vulkan"]) == 64

    machine = IntelMachine(tmp_path / "intel").intel(A770).runtime(A770)
    driver = compute_driver(tmp_path / "driver.so", [A770.device]).read_bytes()
    for number in range(20):
        write(machine.root / f"opt/{number}/libigdrcl.so", driver)
        machine.write(f"etc/OpenCL/vendors/{number}.icd", f"/opt/{number}/libigdrcl.so")
    assert len(document("host", machine.root)["drivers"]["intel"]["opencl"]["drivers"]) == 16


@pytest.mark.skipif(not shutil.which("mksquashfs"), reason="needs squashfs-tools")
def test_a_squashfs_image_is_measured_before_it_is_unpacked(tmp_path):
    os.truncate(write(tmp_path / "root/0"), 64 * MIB)
    for number in range(1, 70):
        os.link(tmp_path / "root/0", tmp_path / f"root/{number}")
    subprocess.run(["mksquashfs", tmp_path / "root", tmp_path / "a.sif", "-quiet"], check=True)
    status, output = said(tmp_path / "a.sif")
    assert (status, "limit of 4.0 GiB" in output) == (2, True), output
