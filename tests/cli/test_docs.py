"""The manual: its examples run, its links lead somewhere, and it stays short."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from manuals.interface import read_interface
from support import toolkits
from support.applications import comfyui, ollama
from support.gpuwhy import BINARY, ROOT, STORED, clean_environment, document, run
from support.images import docker_save, layer
from support.models import gguf, ollama_store, plain_model
from support.software import Environment, fatbin, library, wheel, write

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
TEXT = "\n".join(page.read_text() for page in PAGES)
SHOWN = re.findall(r"```console\n\$ gpuwhy (.*?)\n(.*?)```", TEXT, re.S)
IN_BLOCKS = [
    line for block in re.findall(r"```sh\n(.*?)```", TEXT, re.S) for line in block.splitlines()
]
IN_TABLES = re.findall(r"\| `(gpuwhy [^`]*)` \|$", TEXT, re.M)
# tests/real/test_launchers.py takes these from the page, and runs them on the real launchers.
LAUNCHERS = ("srun ", "mkdir snapshots ", "clush ", "pdsh ", "sbatch ")
TYPED = [
    line
    for line in dict.fromkeys(IN_BLOCKS + IN_TABLES)
    if re.search(r"(^| )gpuwhy( |$)", line) and not line.startswith(LAUNCHERS)
]
MOST_WORDS = 12_178


@pytest.mark.parametrize(("command", "shown"), SHOWN, ids=[command for command, _ in SHOWN])
def test_examples_print_what_the_docs_show(command, shown):
    pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
    assert re.match(pattern, run(*shlex.split(command), cwd=ROOT).stdout, re.S)


@pytest.fixture(scope="module")
def in_a_home(tmp_path_factory):
    """Runs a line in a home folder that has whatever the examples name."""
    home = tmp_path_factory.mktemp("home")
    Environment(home / ".venv").add_torch()
    comfyui(home / "ComfyUI")
    server = ollama(home, "cuda_v12")
    (home / "bin/gpuwhy").symlink_to(BINARY.resolve())
    ollama_store(home / ".ollama/models", "llama3.1", "8b")
    gguf(home / "model.gguf", *plain_model())
    write(home / "units/ollama.service", f"[Service]\nExecStart={server} serve\n")
    write(home / ".venv/share/jupyter/kernels/python3/kernel.json", '{"argv": ["python"]}')
    write(home / "uv.lock", 'version = 1\n[[package]]\nname = "torch"\nversion = "2.10.0"\n')
    write(home / "train.py", "raise RuntimeError('CUDA error: invalid device function')")
    write(home / "CMakeLists.txt", "cmake_minimum_required(VERSION 3.22)\nproject(mine NONE)")
    for name in ("cmake", "ninja"):
        (home / "bin" / name).symlink_to(shutil.which(name))
    shutil.copy(ROOT / "examples/pasted-error.txt", home / "error.txt")
    shutil.copy(STORED / "fleet.jsonl", home)
    shutil.copy(STORED / "host-nvidia.json", home / "node.json")
    shutil.copy(STORED / "release.json", home / "build.json")
    kernels = library(home / "made/kernels.so", fatbin(80, 120)).read_bytes()
    wheel(home / "dist", "kernels", "1", {"kernels/kernels.so": kernels})
    write(home / "image.tar", docker_save([layer(folder=home / ".venv")]))
    toolkits.cudnn(toolkits.cuda(home / "cuda"))
    variables = clean_environment(
        HOME=home,
        PATH=f"{home}/.venv/bin:{home}/bin:/usr/bin:/bin",
        VIRTUAL_ENV=home / ".venv",
        SYSTEMD_UNIT_PATH=home / "units",
        CUDA_HOME=home / "cuda",
        CMAKE_GENERATOR="Ninja",
    )
    options = {"cwd": home, "env": variables, "stdin": subprocess.DEVNULL}
    return lambda line: subprocess.run(
        ["bash", "-c", line], capture_output=True, text=True, **options
    )


@pytest.mark.parametrize("line", TYPED)
def test_each_line_to_type_gets_an_answer(in_a_home, line):
    done = in_a_home(line)
    assert done.returncode in ((0,) if " configure " in line else (0, 1, 3)), done.stderr
    assert done.stdout or re.search(" (>|-o) ", line), done.stderr


def test_the_cmake_example(in_a_home, tmp_path):
    (example,) = re.findall(r"```cmake\n(.*?)```", TEXT, re.S)
    write(tmp_path / "CMakeLists.txt", f"cmake_minimum_required(VERSION 3.22)\n{example}")
    done = in_a_home(f"cmake -S {tmp_path} -B {tmp_path}/out -DGpuWhy_DIR={ROOT}/cmake")
    assert "-- cuda\n" in done.stdout, done.stderr


def test_the_names_for_gpus_are_known():
    listed = (ROOT / "docs/check.md").read_text().partition("`--gpu` takes:\n\n")[2]
    lines = listed.partition("\n\n")[0].splitlines()
    names = [name for line in lines for name in re.findall(r"`(.*?)`", line.partition(": ")[2])]
    assert len(names) > 8
    for name in names:
        assert document("host", "--gpu", name.strip('"'))["gpus"][0]["arch"]


def test_flags_that_are_named_exist():
    commands = read_interface([str(BINARY)]).commands
    known = {name for command in commands for option in command.options for name in option.names}
    known |= {"--gres", "--label", "--index-url", "--version"}  # other programs'
    manual = "\n".join(page.read_text() for page in PAGES if page.parent.name == "docs")
    assert set(re.findall(r"(?<=\s`)--[a-z-]+", manual)) - known == set()


def test_the_packages_to_install_are_those_that_the_build_needs():
    line = re.search(r"apt-get install ((?:.*\\\n)*.*)", (ROOT / "docs/install.md").read_text())
    needed = re.findall(r"^build +\S+ +(\S+)", (ROOT / "scripts/lib.sh").read_text(), re.M)
    assert set(line[1].replace("\\", "").split()) == set(needed)


def test_the_list_of_findings_is_current():
    page = "# Findings\n\nCodes are stable. `gpuwhy explain CODE` gives the rest, with the fix.\n"
    for finding in document("explain")["findings"]:
        start = re.split(r"[.:;] |, (?:which|because) ", finding["message"])[0].rstrip(".")
        page += f"\n## {finding['code']}\n{start}.\n"
    if os.environ.get("GPUWHY_UPDATE_GOLDENS"):
        (ROOT / "docs/findings.md").write_text(page)
    assert page == (ROOT / "docs/findings.md").read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_headings():
    links = [
        (page.parent / name if name else page, anchor)
        for page in PAGES
        for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text())
    ]
    assert len(links) > 10
    assert [path for path, _ in links if not path.exists()] == []
    assert [
        (path, anchor) for path, anchor in links if anchor and anchor not in anchors(path)
    ] == []
    assert set(ROOT.glob("docs/*.md")) <= {path for path, _ in links}


def test_the_manual_stays_short():
    """Counted as `wc -w docs/*.md` does. To add something, take something out."""
    assert sum(len(page.read_text().split()) for page in ROOT.glob("docs/*.md")) <= MOST_WORDS
