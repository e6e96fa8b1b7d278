"""Time, peak memory, bytes read and temporary space of one command."""

from __future__ import annotations

import contextlib
import os
import re
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[Path | str]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    bytes_read: int
    temporary_bytes: int


def nameless_bytes(timer: int) -> int:
    """What the child of `timer` holds in files that have no name."""
    total = 0
    with contextlib.suppress(OSError):
        for child in Path(f"/proc/{timer}/task/{timer}/children").read_text().split():
            files = [fd.stat() for fd in Path(f"/proc/{child}/fd").iterdir()]
            total += sum(file.st_size for file in files if file.st_nlink == 0)
    return total


def once(command: Command, path: str, allowed: int = 0) -> Cost:
    """GNU time gives the memory: a child of this process would start out as large as Python."""
    ended = threading.Event()
    sizes = [0]
    start = time.perf_counter()
    child = subprocess.Popen(
        ["time", "-f", "peak=%M", *command],
        env={"PATH": path},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )

    def watch() -> None:
        while not ended.wait(0.2):
            sizes.append(nameless_bytes(child.pid))

    threading.Thread(target=watch).start()
    assert child.stderr
    errors = child.stderr.read()
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    seconds = time.perf_counter() - start
    ended.set()
    read = re.findall(r"rchar: (\d+)", Path(f"/proc/{child.pid}/io").read_text())
    if child.wait() not in (0, allowed):
        sys.exit(f"{command[0]} failed: {errors}")
    peak = int(re.findall(r"peak=(\d+)", errors)[-1]) / 1024
    return Cost(seconds, peak, int(read[0]), max(sizes))


def evict(folder: Path) -> None:
    """Drops the contents of its files from the page cache, which needs no privilege."""
    os.sync()
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def median(
    command: Command,
    runs: int,
    path: str = "/usr/bin:/bin",
    before_each: Callable[[], object] | None = None,
    allowed: int = 0,
) -> Cost:
    """Without `before_each`, one run that is not counted warms the cache. `allowed` is an exit
    status besides 0 that is no failure of the command."""
    if not before_each:
        once(command, path, allowed)
    costs = []
    for _ in range(runs):
        if before_each:
            before_each()
        costs.append(once(command, path, allowed))
    return Cost(
        statistics.median(cost.seconds for cost in costs),
        max(cost.mebibytes for cost in costs),
        costs[0].bytes_read,
        max(cost.temporary_bytes for cost in costs),
    )
