"""Runs Windows programs under Wine, in a prefix of their own in the cache.

`python tests/support/wine.py PROGRAM` prints the path of a script that runs it, for GPUWHY.
"""

from __future__ import annotations

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build-windows" / "gpuwhy.exe"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpuwhy"
PREFIX = Path(os.environ.get("GPUWHY_CACHE") or CACHE) / "wine"
SETTINGS = {
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    # No offer to download Mono or Gecko, no menu entries, and no debugger to wait in.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
    "LC_ALL": "C.UTF-8",  # for names that are not ASCII
}


def is_installed() -> bool:
    return shutil.which("wine") is not None


def environment(**variables: object) -> dict[str, str]:
    """Windows' own PATH is not this one: WINEPATH adds to it."""
    given = {name: str(value) for name, value in variables.items()}
    return {"PATH": "/usr/bin:/bin", **SETTINGS, **given}


@cache
def start() -> None:
    """Makes the prefix, as Windows 10, and starts a server that ends after two idle minutes.

    Otherwise each program would start Wine's services, which then hold its output open.
    """

    def quietly(*command: str) -> int:
        null = subprocess.DEVNULL
        return subprocess.call(command, env=environment(), stdin=null, stdout=null, stderr=null)

    PREFIX.mkdir(parents=True, exist_ok=True)
    with (PREFIX / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        quietly("wineserver", "--persistent=120")  # it fails if there is one already
        if quietly("wine", "winecfg", "-v", "win10") != 0:
            raise RuntimeError(f"Wine could not set up {PREFIX}")


def run(program, *arguments, env=None, **options) -> subprocess.CompletedProcess:
    """Its output is captured, and is UTF-8 text unless `encoding` is None."""
    start()
    options = {"timeout": 300, "encoding": "utf-8", **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    command = ["wine", str(program), *map(str, arguments)]
    return subprocess.run(command, env=environment(**(env or {})), capture_output=True, **options)


def run_with(variables: dict[str, str], program, *arguments, **options):
    """For variables that Wine sets itself, such as TMP and USERPROFILE."""
    settings = [word for name, value in variables.items() for word in ("set", f"{name}={value}&&")]
    return run("cmd", "/c", *settings, windows_path(program), *arguments, **options)


def windows_path(path: Path) -> str:
    """As a Windows user would type it."""
    return "Z:" + str(path).replace("/", "\\")


def wrapper(program: Path) -> Path:
    start()
    script = program.resolve().with_suffix(".sh")
    settings = shlex.join(f"{name}={value}" for name, value in environment().items())
    target = shlex.quote(str(program.resolve()))
    script.write_text(f'#!/bin/sh\nexport {settings}\nexec wine {target} "$@"\n')
    script.chmod(0o755)
    return script


if __name__ == "__main__":
    print(wrapper(Path(sys.argv[1])))
