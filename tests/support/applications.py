"""Applications as their releases lay them out, with a few bytes in place of each program."""

import json
import os
import subprocess

from support.software import bundle, fatbin, library, write

# What the real programs of these versions hold, of the messages that gpuwhy looks for.
FOLDERS = ["OLLAMA_HOST", "OLLAMA_LIBRARY_PATH"]
CHOOSES = [*FOLDERS, "skipping available library at user's request", "vram-based default context"]
OLLAMA = {
    "0.4": ["OLLAMA_HOST"],
    "0.9": FOLDERS,
    "0.17": [*CHOOSES, "experimental Vulkan support disabled."],
    "0.30": [*CHOOSES, "OLLAMA_IGPU_ENABLE", "not in compiled architectures"],
}
BACKENDS = {
    "cuda_v12": ("cuda", fatbin(61, 75, 80, 86, 89)),
    "cuda_v13": ("cuda", fatbin(75, 80, 86, 89, 100, 120)),
    "cuda_jetpack6": ("cuda", fatbin(87)),
    "rocm": ("hip", bundle("gfx1030", "gfx1100", "gfx1103", "gfx1151")),
    "vulkan": ("vulkan", None),
}
# It maps and opens what its variables name, says so, and waits for its input to end.
MAIN = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  if (getenv("MAP")) dlopen(getenv("MAP"), RTLD_NOW);
  puts("ready"); fflush(stdout);
  return getchar() != EOF;
}
"""


def program(path, texts=(), needs=()):
    """As in a Go program, the texts run into each other."""
    source = f"{MAIN}const char texts[] = {json.dumps('|'.join(texts))};"
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [os.environ.get("CC", "cc"), "-o", path, "-xc", "-", "-xnone", "-ldl"]
    command += ["-Wl,-rpath,$ORIGIN,--no-as-needed", *needs]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def ollama(root, *folders, version="0.17"):
    base = library(root / "lib/ollama/libggml-base.so.0")
    for folder in folders:
        name, code = BACKENDS[folder]
        place = root / "lib/ollama" / folder
        needs = [base]
        if folder.startswith("cuda_v"):
            needs += [
                library(place / f"lib{each}.so.{folder[-2:]}") for each in ("cudart", "helper")
            ]
        library(place / f"libggml-{name}.so", code, needs=needs, rpath="/nowhere")
    return program(root / "bin/ollama", OLLAMA[version])


def llama(folder, *backends, name="llama-server"):
    """An official release, whose back ends are opened at run time."""
    for backend in backends:
        kind, code = BACKENDS[backend]
        library(folder / f"libggml-{kind}.so", code)
    return program(folder / name, needs=[library(folder / "libggml.so.0")])


def comfyui(folder, wants_cuda_13=False):
    write(folder / "main.py")
    write(folder / "comfyui_version.py", '# generated\n__version__ = "0.3.66"\n')
    warning = "You need pytorch with cu130 or higher" if wants_cuda_13 else ""
    write(folder / "comfy/quant_ops.py", warning)
    return folder


def vulkan_driver(machine, name, soname, source=""):
    library(machine.root / "usr/lib/x86_64-linux-gnu" / soname, source=source, needs=["-nostdlib"])
    manifest = {"ICD": {"api_version": "1.3.230", "library_path": soname}}
    return machine.write(f"usr/share/vulkan/icd.d/{name}.json", json.dumps(manifest))
