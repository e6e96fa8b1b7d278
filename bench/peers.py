"""Who names the cause: gpuwhy and its peers, on real packages and simulated GPUs.

Prints the tables of docs/comparison.md, and keeps every tool's output in the folder given.
"""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from peers_cases import ALARM, CASES, COMPLAINT, INSTALLS, LLAMA_3_70B, TORCH, Case
from peers_machines import UNSHARE, Gpu, Simulation
from support.gpuwhy import BINARY
from support.models import safetensors
from support.packages import CACHE, UV, install, make_venv, site

PEERS = "env-doctor==0.3.5 torchruntime==2.24.0 uv==0.14.0"
NOT_SIMULATED = "not simulated"

# torch gives an empty list of architectures unless a GPU works, which would silence env-doctor's
# check of them. This gives it the list that it would get on a real machine.
ENV_DOCTOR = """
import contextlib
with contextlib.suppress(ImportError):
    import torch
    torch.cuda.get_arch_list = lambda: torch._C._cuda_getArchFlags().split()
from env_doctor.cli import main
main()
"""
UV_AUTO = "uv pip install -vv --offline --no-cache --dry-run --reinstall --torch-backend=auto torch"
COLLECT_ENV = "python -m torch.utils.collect_env"


class Tool(NamedTuple):
    name: str
    control: str  # shows the GPU that it found
    diagnose: tuple[str, ...]
    choose: str = ""
    choice: str = r"/whl/([\w.]+)"
    model: str = ""
    relays_torch: bool = False  # starts CUDA on a real machine, and so shows torch's warnings


TOOLS = [
    Tool(
        "gpuwhy",
        "gpuwhy host {root} --json",
        ("gpuwhy check --host {root}",),
        "gpuwhy plan torch --host {root} --json",
        r'"variant": "([\w.]+)"',
        # A root folder does not show a GPU's memory, which env-doctor gets from nvidia-smi.
        model="gpuwhy check {weights} --gpu {gpu}",
    ),
    Tool(
        "env-doctor",
        "env-doctor debug",
        ("env-doctor check", "env-doctor debug"),
        "env-doctor install torch",
        model="env-doctor model {model}",
    ),
    Tool("uv", UV_AUTO, ("uv pip check --offline --no-cache",), UV_AUTO),
    Tool(
        "torchruntime",
        "torchruntime info",
        ("torchruntime info", "torchruntime test import", "torchruntime test devices"),
        "torchruntime info",
        r"PLATFORM ---\n(\S+)",
        relays_torch=True,
    ),
    Tool("collect_env", COLLECT_ENV, (COLLECT_ENV,), relays_torch=True),
]


def has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE | re.MULTILINE))


def shows(gpu: Gpu, output: str) -> bool:
    """By name or PCI id; uv logs only the driver, the architecture or the vendor."""
    by_uv = re.sub(r"\.0(?=\d)", ".", gpu.driver) or gpu.arch or f"{gpu.vendor:#x}"
    return has(rf"{gpu.name}|\b(0x)?{gpu.device:04x}['\"]|Detected .* from .*{by_uv}", output)


def judge(case: Case, output: str) -> str:
    if not case.cause:
        return "false alarm" if has(ALARM, output) else "**quiet**"
    for line in output.splitlines():
        if all(has(pattern, line) for pattern in (COMPLAINT, *case.cause)):
            return "**names it**"
    return "clues" if all(has(pattern, output) for pattern in case.clues) else "no"


class Comparison:
    def __init__(self, scratch: Path, outputs: Path) -> None:
        self.scratch, self.outputs = scratch, outputs
        self.venv = scratch / "venv"
        self.variables: dict[str, str] = {}
        gpus = sorted({case.gpu for case in CASES} | {gpu for _, gpu, _ in INSTALLS})
        self.machines = {gpu: Simulation(scratch / str(n), gpu) for n, gpu in enumerate(gpus)}
        self.prepare(TORCH)
        # env-doctor downloads its tables unless this cache of them is fresh.
        tables = site(self.venv) / "env_doctor/data/compatibility.json"
        shutil.copyfile(tables, scratch / ".env_doctor_cache.json")
        self.seen = {
            (tool, gpu): shows(gpu, self.run(f"control {gpu.name}", tool, gpu, tool.control))
            for tool in TOOLS
            for gpu in gpus
        }

    def prepare(self, requirements: str) -> None:
        make_venv(self.venv, f"{requirements} {PEERS} pip")
        self.variables = {
            "HOME": str(self.scratch),
            "PYTHONPYCACHEPREFIX": str(self.scratch / "bytecode"),
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }

    def run(self, title: str, tool: Tool, gpu: Gpu, *commands: str) -> str:
        machine = self.machines[gpu]
        launchers = {"gpuwhy": [str(BINARY.resolve())], "env-doctor": ["python", "-c", ENV_DOCTOR]}
        output = ""
        for command in commands:
            program, *arguments = (word.format(root=machine.root) for word in command.split())
            words = [*launchers.get(program, [program]), *arguments]
            output += machine.run(words, self.venv, self.variables)
        name = re.sub(r"\W+", "-", f"{title} {tool.name}").lower()
        (self.outputs / f"{name}.txt").write_text(output)
        return output

    def choose(self, title: str, gpu: Gpu, right: str, tool: Tool) -> str:
        if not self.seen[tool, gpu]:
            return NOT_SIMULATED
        found = re.search(tool.choice, self.run(f"install {title}", tool, gpu, tool.choose))
        if not found:
            return "none"
        return f"**{found[1]}**" if re.fullmatch(right, found[1]) else f"{found[1]} (wrong)"

    def set_up(self, case: Case) -> None:
        self.prepare(case.requirements)
        other = self.scratch / "other"
        if case.damage:
            damage = [word.format(other=other) for word in shlex.split(case.damage)]
            install(UV, "pip", *damage, "-q", "-p", self.venv)
        self.variables |= {name: value.format(other=other) for name, value in case.variables}
        if case.fails:
            command = ["python", "-c", case.fails]
            if "Traceback" not in self.machines[case.gpu].run(command, self.venv, self.variables):
                sys.exit(f"{case.title}: the environment is not broken")

    def diagnose(self, case: Case, tool: Tool) -> str:
        if not self.seen[tool, case.gpu] or (case.torch_would_warn and tool.relays_torch):
            return NOT_SIMULATED
        commands = tool.diagnose
        if case.model:
            if not tool.model:
                return "no such command"
            weights = safetensors(self.scratch / case.model, **LLAMA_3_70B)
            commands = (
                tool.model.format(model=case.model, weights=weights, gpu=case.gpu.name.split()[-1]),
            )
        return judge(case, self.run(case.title, tool, case.gpu, *commands))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(title: str, tools: list[Tool]) -> None:
    print()
    row(title, *(tool.name for tool in tools))
    row(*["---"] * (len(tools) + 1))


def compare(comparison: Comparison) -> None:
    choosers = [tool for tool in TOOLS if tool.choose]
    heading("Machine", choosers)
    comparison.prepare("")
    for title, gpu, right in INSTALLS:
        row(title, *(comparison.choose(title, gpu, right, tool) for tool in choosers))
    heading("Case", TOOLS)
    for case in CASES:
        comparison.set_up(case)
        row(case.title, *(comparison.diagnose(case, tool) for tool in TOOLS))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: bench/peers.py FOLDER_FOR_OUTPUTS")
    if subprocess.run([*UNSHARE, "true"]).returncode:
        sys.exit("This needs user namespaces, to show the tools a simulated /sys and /proc.")
    outputs = Path(sys.argv[1])
    outputs.mkdir(parents=True, exist_ok=True)
    print(subprocess.check_output([BINARY, "--version"], text=True).strip(), PEERS)
    # Beside uv's cache, so that installing makes hard links and copies nothing.
    (CACHE / "scratch").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE / "scratch") as scratch:
        compare(Comparison(Path(scratch), outputs))


if __name__ == "__main__":
    main()
