"""What the first release offered, in tests/stored/interface-1.tsv, is still offered.

That record is never edited. This file wrote it, given the binary of commit c4e8e0c as GPUWHY and
that commit's checkout as GPUWHY_RECORD.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from manuals.interface import read_interface
from support import toolkits
from support.gpuwhy import BINARY, ROOT, STORED, run
from support.software import Environment, write

RECORD = ROOT / "tests/stored/interface-1.tsv"
SOURCE = Path(os.environ.get("GPUWHY_RECORD", ROOT))
# Each runs in tests/stored/schema-1: as text, and with --json unless it names a format.
RUNS = """
--version
check venv.json torch --host host-nvidia.json
check venv.json torch --host host-no-gpu.json
check venv.json torch --host host-masked.json --ignore visible-devices
check venv.json torch --host host-unlike-gpus.json --strict -v
check conda.json --host host-partial.json
check venv-broken.json --gpu A100
check rocm.json --host host-amd.json
check image.json --gpu T4,A100 --driver 580
check conda.json release.json --host fleet.jsonl --expect gpu[01-06]
check conda.json --host fleet.jsonl --format exclude
check conda.json --gpu T4 --format markdown
check conda.json --gpu T4 --format html
check torch==2.10.0+cu128 --gpu "GTX 1080" --driver 580
./release.json --gpu 4090 --driver 470
check ./absent.json
check release.json --gpu nothing
check release.json --no-such-flag
host host-nvidia.json
host host-amd.json
host host-nvswitch.json
host --gpu T4 --driver 535
host ./absent.json
inspect venv.json
inspect rocm.json
inspect image.json
inspect wheel.json --require sm_80
inspect wheel.json --require sm_50 --no-ptx
inspect venv-damaged.json --require sm_80
diff conda.json release.json
diff conda.json release.json --exit-code
diff conda.json conda.json --exit-code
diff conda.json
plan torch==2.10.0 torchvision --gpu "RX 6700 XT" --python 3.12 --installer uv
plan torch==2.10.0 --gpu 5090 --driver 470 --python 3.12
plan torch==2.9.0 --gpu T4 --driver 535 --python 3.12 --format pyproject
plan torch==2.10.0 --host fleet.jsonl --python 3.12
verify VENV --device cpu --timeout 60
explain ../../../examples/pasted-error.txt
explain "CUDA out of memory. Tried to allocate 2.00 GiB"
explain "Nothing about any graphics card"
explain arch-not-in-build
configure onnxruntime==1.22.0 --root KITS --arch 8.6 --opset 99
configure onnxruntime==1.22.0 --root KITS --backend rocm --arch gfx90a
configure pytorch --root KITS --gpu 4090
configure llama.cpp --root KITS --gpu 4090
configure cmake --root . --backend cuda
configure gpu-system --root KITS
configure llama.cpp --root KITS --gpu 4090 -- false
""".strip().splitlines()
RUNS += [
    f"configure {project} --root KITS --format {form}"
    for project, forms in {
        "onnxruntime==1.22.0 --arch 86": "cmake-args cmake-cache env build-args ort-init",
        "gpu-system": "gpu-features alibuild-key",
    }.items()
    for form in forms.split()
]
JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer"}
JSON_TYPES |= {float: "number", type(None): "null"}
# Under these, the keys are the data of one run.
MAPS = re.compile(r"\.(facts|settings|variables|distributions)\.")


def command_line(_):
    interface = read_interface([str(BINARY)])
    for command in (interface.top, *interface.commands):
        yield "commands", command.name or "none"
        for word in command.operand.words if command.operand else ():
            yield f"{command.name} operand", word
        for option in command.options:
            for name in option.names:
                key = f"{command.name} {name}".strip()
                yield key, "takes-a-value" if option.value else "stands-alone"
                if option.repeats:
                    yield key, "repeats"
                if not option.needs:
                    yield key, "needs-no-other"
                if option.default:
                    yield key, f"default={option.default}"
                if option.value and "CODE" not in option.value.placeholder:
                    yield from ((key, word) for word in option.value.words)


def declared(schema, path, whole):
    """A key's types are one fact, as a reader is broken by a further type."""
    if "$ref" in schema:
        schema = reduce(getitem, schema["$ref"].split("/")[1:], whole) | schema
    if kinds := schema.get("type"):
        yield path, "|".join(sorted([kinds] if isinstance(kinds, str) else kinds))
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    yield from ((path, f"={value}") for value in values)
    yield from ((f"{path}.{key}", "required") for key in schema.get("required", ()))
    inner = {f".{key}": value for key, value in schema.get("properties", {}).items()}
    inner |= {"[]": schema.get("items"), ".*": schema.get("additionalProperties")}
    for step, value in inner.items():
        if isinstance(value, dict):
            yield from declared(value, path + step, whole)


def schemas(_):
    """Every other test holds the binary's JSON to these."""
    for path in SOURCE.glob("schemas/*.schema.json"):
        schema = json.loads(path.read_text())
        yield from declared(schema, path.name.partition(".")[0], schema)


def printed(value, path):
    if value is not None and not MAPS.search(path):
        yield path, JSON_TYPES[type(value)]
    if isinstance(value, dict):
        for key, item in value.items():
            yield from printed(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from printed(item, f"{path}[]")


def runs(folder):
    """Exit statuses, the JSON that was really printed, and the names that settings have."""
    toolkits.cudnn(toolkits.cuda(folder / "usr/local/cuda"))
    toolkits.rocm(folder / "opt/rocm")
    venv = Environment(folder / "venv")
    write(venv.site / "numpy/__init__.py", "__version__ = '2.0'")
    venv.register("numpy", "2.0")
    for line in RUNS:
        words = [{"KITS": folder, "VENV": venv.path}.get(word, word) for word in shlex.split(line)]
        done = run(*words, cwd=STORED)
        yield line, f"exit={done.returncode}"
        if "--format" in words and words[0] == "configure":
            names = re.findall(r"(?:-D|set\(|export |(?<!\S)(?=--))([\w-]+)", done.stdout)
            yield from ((line, name) for name in names)
        if done.returncode != 2 and not {"--format", "--", "--version"} & set(words):
            done = run(*words, "--json", cwd=STORED)
            yield line, f"json-exit={done.returncode}"
            document = json.loads(done.stdout)
            yield from printed(document, document["kind"])


def cmake_module(folder):
    module = folder / "share/cmake/GpuWhy"
    module.mkdir(parents=True)
    shutil.copy(SOURCE / "cmake/GpuWhyConfig.cmake", module)
    (folder / "bin").mkdir()
    (folder / "bin/gpuwhy").symlink_to(BINARY.resolve())
    homes = {
        "CUDA_HOME": toolkits.cuda(folder / "cuda"),
        "ROCM_PATH": toolkits.rocm(folder / "amd"),
    }
    calls = [
        "ARCH 8.0 sm_90",
        "BACKEND rocm ARCH gfx90a",
        "BACKEND cpu",
        "PROJECT llama.cpp ARCH 86",
    ]
    for number, arguments in enumerate(calls):
        script = write(
            folder / str(number) / "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.22)\nproject(user NONE)\n"
            f"find_package(GpuWhy REQUIRED)\ngpuwhy_configure({arguments})\n",
        )
        ninja = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"]
        command = [shutil.which("cmake"), *ninja, f"-DCMAKE_PREFIX_PATH={folder}", "."]
        variables = {"PATH": "/nowhere", **homes}
        subprocess.run(command, cwd=script.parent, env=variables, check=True, capture_output=True)
        cache = script.with_name("CMakeCache.txt").read_text().replace(str(folder), "")
        ours = r"^((?:GPUWHY|GGML|CMAKE_CUDA|CMAKE_HIP|CUDA|GPU)\w*):\w+=(.*)"
        yield from ((arguments, "=".join(entry)) for entry in re.findall(ours, cache, re.M))


@pytest.mark.parametrize("part", [command_line, schemas, runs, cmake_module])
def test_all_that_was_offered_still_is(part, tmp_path):
    today = {(part.__name__, key, fact) for key, fact in part(tmp_path)}
    if "GPUWHY_RECORD" in os.environ:
        rows = defaultdict(list)
        for name, key, fact in sorted(today):
            rows[name, key].append(fact)
        with RECORD.open("a") as record:
            record.writelines("\t".join([*key, *facts]) + "\n" for key, facts in rows.items())
    rows = [line.split("\t") for line in RECORD.read_text().splitlines()]
    offered = {(name, key, fact) for name, key, *facts in rows for fact in facts}
    offered = {entry for entry in offered if entry[0] == part.__name__}
    assert len(offered) > 10
    lost = sorted(offered - today)
    assert not lost, "\n".join(map(" ".join, lost))
