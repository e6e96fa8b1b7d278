"""Real Windows wheels, and a real Windows CPython to use them under Wine."""

import os
import subprocess
import sys
import zipfile

import pytest

from support import wine
from support.gpuwhy import check
from support.packages import CACHE, UV, cached, install, make_conda, real
from support.pe import dll
from support.windows_machines import nvidia_gpu, snapshot

ONLY_WHEELS = ["--only-binary", ":all:", "--python-version"]
# What Wine 8 needs for these packages to start at all.
VARIABLES = {
    # Microsoft's runtime, which conda ships: NumPy calls functions that Wine's lacks.
    "WINEDLLOVERRIDES": wine.SETTINGS["WINEDLLOVERRIDES"]
    + ";ucrtbase,msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1=n,b",
    "KMP_AFFINITY": "disabled",  # torch's OpenMP would ask about NUMA
    "PYTHONDONTWRITEBYTECODE": "1",
    "PIP_NO_COMPILE": "0",  # which to pip means "do not"
    "PIP_CACHE_DIR": wine.windows_path(CACHE / "pip"),
    **{name: os.environ[name] for name in ("PIP_CERT", "PIP_INDEX_URL") if name in os.environ},
}
# Windows' PowerShell does not start under Wine 8, so Linux's reads the commands.
PROFILE = """
$ErrorActionPreference = 'Stop'
$null = New-PSDrive Z FileSystem /
$ExecutionContext.InvokeCommand.PreCommandLookupAction = {
  param($name, $lookup)
  if ($name -like '*.exe') {
    $lookup.CommandScriptBlock = {
      $null | wine $name @args 2>&1 | Out-Host
      if ($LASTEXITCODE) { exit 1 }
    }.GetNewClosure()
  }
}
"""


def unpacked(requirement):
    def fetch(path):
        download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", path]
        install(*download, "--platform", "win_amd64", *ONLY_WHEELS, "3.12", requirement)
        (wheel,) = path.glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(path)
        wheel.unlink()

    return cached("windows-" + requirement.replace("==", "-"), fetch)


def from_conda(name, packages):
    def fetch(path):
        make_conda(path, f"--platform win-64 {packages}")
        (path / "DLLs/_wmi.pyd").unlink(missing_ok=True)  # Wine aborts in it

    if not wine.is_installed():
        pytest.skip("needs Wine; run scripts/test-windows")
    return cached(f"windows-{name}", fetch)


def in_powershell(commands):
    """Runs them as they stand, and gives what they print."""
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": 1, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1}
    script = "\n".join([PROFILE, *commands])
    done = subprocess.run(
        [real("powershell") / "bin/pwsh", "-NoProfile", "-NonInteractive", "-Command", script],
        env=wine.environment(**VARIABLES, **quiet, HOME=CACHE),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, (commands, done.stdout[-2000:], done.stderr[-2000:])
    return done.stdout


class WindowsVenv:
    def __init__(self, path, requirements):
        self.path = path
        self.site = path / "Lib/site-packages"
        home = from_conda("python", "python=3.12")
        venv = ["-m", "venv", "--without-pip", wine.windows_path(path)]
        assert wine.run(home / "python.exe", *venv, env=VARIABLES).returncode == 0
        # Windows 10 has it, and Wine 8 does not. ONNX Runtime 1.22 imports it.
        dll(
            wine.PREFIX / "drive_c/windows/system32/dxcore.dll",
            exports=["DXCoreCreateAdapterFactory"],
        )
        self.add(f"pip {requirements}")

    def add(self, requirements, *options, python="3.12"):
        """Its files are links to the cache's, so one must be replaced, and never changed."""
        platform = ["--python-platform", "x86_64-pc-windows-msvc", *ONLY_WHEELS, python]
        target = ["--python", sys.executable, "--target", self.site]
        install(UV, "pip", "install", "-q", *platform, *target, *options, *requirements.split())

    def python(self, code):
        return wine.run(
            self.path / "Scripts/python.exe", "-c", code, env=VARIABLES, errors="replace"
        )

    def check(self, gpu=True):
        driver = [nvidia_gpu()] if gpu else []
        machine = snapshot(self.path.with_name("machine.json"), *driver)
        return check(self.path, "--host", machine, env={"WINEPREFIX": wine.PREFIX})
