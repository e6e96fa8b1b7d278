"""Every kind of input, generated at a usual size and at ten times that."""

from __future__ import annotations

import zipfile
from collections.abc import Callable
from pathlib import Path

from measure import median
from support import applications, models
from support.gpuwhy import BINARY, run
from support.images import layer, member, oci, system_root, zipped
from support.pe import dll
from support.projects import pyproject
from support.software import Environment, fatbin, library, metadata_files, write

MOST_GROWTH = 15
RUNS = 3
PYPI = 'source = { registry = "https://mirror.example/simple" }'

Maker = Callable[[Path, int], Path]


def code(folder: Path) -> bytes:
    return Path(library(folder / "code.so", fatbin(80))).read_bytes()


def others(count: int) -> list[str]:
    return [f"part{number}" for number in range(count)]


def with_packages(folder: Path, contents: list[bytes]) -> Path:
    env = Environment(folder / "env")
    env.add_torch()
    for name, content in zip(others(len(contents)), contents):
        write(env.site / name / "_C.so", content)
        env.register(name, "1.0", requires=["torch"])
    return Path(env.path)


def packages(folder: Path, count: int) -> Path:
    return with_packages(folder, [library(folder / "plain.so").read_bytes()] * count)


def gpu_packages(folder: Path, count: int) -> Path:
    return with_packages(folder, [code(folder)] * count)


def operators(folder: Path, count: int) -> dict[str, bytes]:
    files = dict.fromkeys((f"ops/{name}/{name}.so" for name in others(count)), code(folder))
    files["ops/__init__.py"] = b""
    return {**files, **metadata_files("ops", "1.0", files)}


def libraries_in_a_package(folder: Path, count: int) -> Path:
    env = Environment(folder / "env")
    for name, content in operators(folder, count).items():
        write(env.site / name, content)
    return Path(env.path)


def libraries_in_a_wheel(folder: Path, count: int) -> Path:
    path = folder / "ops-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in operators(folder, count).items():
            archive.writestr(name, content)
    return path


def libraries_in_a_folder(folder: Path, count: int) -> Path:
    content = code(folder)
    for name in others(count):
        write(folder / "lib" / f"lib{name}.so", content)
    return folder / "lib"


def fat_binaries_in_a_library(folder: Path, count: int) -> Path:
    return Path(library(folder / "libk.so", fatbin(75, 80, 90, containers=count)))


def image_of(folder: Path, layers: list[bytes]) -> Path:
    root = system_root(folder / "root")
    Environment(root / "opt/venv").add_torch()
    packed = [zipped(each) for each in (layer(folder=root), *layers)]
    return Path(oci(folder / "image", packed, ["PATH=/opt/venv/bin"]))


def layers_in_an_image(folder: Path, count: int) -> Path:
    return image_of(
        folder, [layer(member(f"data/{name}", bytes(1 << 19))) for name in others(count)]
    )


def files_in_an_image(folder: Path, count: int) -> Path:
    return image_of(folder, [layer(*(member(f"data/{n[-2:]}/{n}", b"x") for n in others(count)))])


def packages_in_a_manifest(folder: Path, count: int) -> Path:
    path = folder / "manifest.json"
    run("inspect", gpu_packages(folder, count), "--json", "-o", path)
    return path


def lines_of_requirements(folder: Path, count: int) -> Path:
    lines = [f"{name}==1.0\n" for name in others(count)]
    return Path(write(folder / "requirements.txt", "torch==2.10.0\n" + "".join(lines)))


def dependencies_of_a_pyproject(folder: Path, count: int) -> Path:
    return Path(write(folder / "pyproject.toml", pyproject("torch==2.10.0", *others(count))))


def dependencies_of_a_conda_file(folder: Path, count: int) -> Path:
    lines = [f"      - {name}\n" for name in ["torch==2.10.0", *others(count)]]
    start = "dependencies:\n  - python=3.11\n  - pip:\n"
    return Path(write(folder / "environment.yml", start + "".join(lines)))


def packages_in_a_uv_lock(folder: Path, count: int) -> Path:
    versions = {"torch": "2.10.0"} | dict.fromkeys(others(count), "1.0")
    listed = "".join(f'    {{ name = "{name}" }},\n' for name in versions)
    text = 'version = 1\nrequires-python = ">=3.11"\n\n[[package]]\nname = "app"\nversion = "1"\n'
    text += f'source = {{ virtual = "." }}\ndependencies = [\n{listed}]\n'
    for name, version in versions.items():
        text += f'\n[[package]]\nname = "{name}"\nversion = "{version}"\n{PYPI}\n'
    return Path(write(folder / "uv.lock", text))


def packages_in_a_poetry_lock(folder: Path, count: int) -> Path:
    versions = {"torch": "2.10.0"} | dict.fromkeys(others(count), "1.0")
    text = "".join(
        f'[[package]]\nname = "{name}"\nversion = "{version}"\ngroups = ["main"]\n\n'
        for name, version in versions.items()
    )
    return Path(
        write(
            folder / "poetry.lock", text + '[metadata]\nlock-version = "2.1"\ncontent-hash = "0"\n'
        )
    )


def instructions_of_a_dockerfile(folder: Path, count: int) -> Path:
    lines = [f"RUN pip install {name}\n" for name in ["torch==2.10.0", *others(count)]]
    return Path(write(folder / "Dockerfile", "FROM python:3.11\n" + "".join(lines)))


def services_of_a_compose_file(folder: Path, count: int) -> Path:
    services = [f"  {name}:\n    image: ollama/ollama\n    gpus: all\n" for name in others(count)]
    return Path(write(folder / "compose.yaml", "services:\n" + "".join(services)))


def exports_of_a_dll(folder: Path, count: int) -> Path:
    names = sorted(others(count))
    dll(folder / "core.dll", exports=names)
    return Path(dll(folder / "kernels.dll", fatbin(80), imports={"core.dll": names}))


def dlls_in_a_folder(folder: Path, count: int) -> Path:
    for name in others(count):
        dll(folder / f"{name}.dll", fatbin(80))
    return folder


def tokens_of_a_gguf_model(folder: Path, count: int) -> Path:
    keys, tensors = models.plain_model(1)
    keys["tokenizer.ggml.tokens"] = others(count)
    return Path(models.gguf(folder / "model.gguf", keys, tensors))


def tensors_of_a_gguf_model(folder: Path, count: int) -> Path:
    keys, tensors = models.plain_model(1)
    tensors |= {f"blk.{i % 32}.{name}.weight": (64, 64) for i, name in enumerate(others(count))}
    return Path(models.gguf(folder / "model.gguf", keys, tensors))


def shards_of_a_safetensors_model(folder: Path, count: int) -> Path:
    return Path(models.safetensors(folder, 1, count))


def libraries_of_ollama(folder: Path, count: int) -> Path:
    program = applications.ollama(folder, "cuda_v12", "cuda_v13")
    content = code(folder)
    for name in others(count):
        write(folder / f"lib/ollama/libggml-cpu-{name}.so", content)
    return Path(program)


def libraries_of_llama_cpp(folder: Path, count: int) -> Path:
    content = library(folder / "plain.so").read_bytes()
    for name in others(count):
        write(folder / f"bin/libggml-cpu-{name}.so", content)
    return Path(applications.llama(folder / "bin", "cuda_v12"))


def lines_of_a_unit(folder: Path, count: int) -> Path:
    lines = [f"Environment={name.upper()}=1\n" for name in others(count)]
    start = f"[Service]\nExecStart={applications.ollama(folder, 'cuda_v12')} serve\n"
    return Path(write(folder / "ollama.service", start + "".join(lines)))


USUAL: dict[Maker, int] = {
    packages: 300,
    gpu_packages: 100,
    libraries_in_a_package: 200,
    libraries_in_a_wheel: 200,
    libraries_in_a_folder: 300,
    fat_binaries_in_a_library: 500,
    layers_in_an_image: 40,
    files_in_an_image: 10_000,
    packages_in_a_manifest: 100,
    lines_of_requirements: 300,
    dependencies_of_a_pyproject: 100,
    dependencies_of_a_conda_file: 300,
    packages_in_a_uv_lock: 300,
    packages_in_a_poetry_lock: 300,
    instructions_of_a_dockerfile: 50,
    services_of_a_compose_file: 20,
    exports_of_a_dll: 5_000,
    dlls_in_a_folder: 100,
    tokens_of_a_gguf_model: 150_000,
    tensors_of_a_gguf_model: 700,
    shards_of_a_safetensors_model: 30,
    libraries_of_ollama: 15,
    libraries_of_llama_cpp: 15,
    lines_of_a_unit: 100,
}


def main(scratch: Path) -> bool:
    """False if the time of any grows much faster than its size."""
    print(f"{'check':32}{'usual':>8}{'':20}{'ten times':>20}  growth")
    steady = True
    for make, usual in USUAL.items():
        costs = []
        for count in (usual, 10 * usual):
            folder = scratch / f"{make.__name__}-{count}"
            folder.mkdir()
            costs.append(median([BINARY, "check", make(folder, count), "--gpu", "A100"], RUNS))
        growth = costs[1].seconds / costs[0].seconds
        shown = "".join(f"{c.seconds * 1000:9.0f} ms{c.mebibytes:4.0f} MiB" for c in costs)
        print(f"{make.__name__.replace('_', ' '):32}{usual:8}{shown}{growth:8.1f}", flush=True)
        steady &= growth <= MOST_GROWTH
    return steady
