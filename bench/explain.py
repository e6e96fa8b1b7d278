"""Logs of several kinds for `gpuwhy explain`."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator
from pathlib import Path

MEGABYTE = 1_000_000
LAST_LINE = b"\nCUDA error: system not yet initialized\n"


def training() -> Iterator[str]:
    for step in itertools.count():
        yield f"2026-03-01 10:20:30,{step % 1000:03} INFO step {step} loss {1 / (step + 1):.6f}\n"


def errors() -> Iterator[str]:
    for n in itertools.count():
        yield f"[rank{n % 8}]: ImportError: libpart{n}.so.1: cannot open shared object file\n"


def facts() -> Iterator[str]:
    for n in itertools.count():
        yield f"GPU {n}: NVIDIA A100 (UUID: GPU-{n})\ntorch=={n}.0\nCUDA_VISIBLE_DEVICES={n}\n"


def one_line() -> Iterator[str]:
    return itertools.repeat("lib/" * 1000)


def shuffled_messages() -> Iterator[str]:
    """The words of the patterns in random order, which keeps the automaton making new states."""
    table = Path(__file__).resolve().parents[1] / "data" / "symptoms.tsv"
    words = table.read_text().replace("|", " ").split()
    chosen = random.Random(0)
    while True:
        yield " ".join(chosen.choices(words, k=12)) + "\n"


KINDS = (training, errors, facts, one_line, shuffled_messages)


def write_log(path: Path, lines: Callable[[], Iterator[str]], size: int) -> Path:
    with path.open("wb") as log:
        written = 0
        for line in lines():
            written += log.write(line.encode())
            if written >= size:
                break
        log.write(LAST_LINE)
    return path
