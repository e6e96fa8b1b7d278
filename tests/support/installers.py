"""Real environments, as each installer makes and starts them."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from support.packages import CACHE, INSTALLER_VARIABLES, UV, install, make_conda, real
from support.shells import shell
from support.software import PYTHON


class Uv:
    """`uv venv` and `uv pip`."""

    variables = INSTALLER_VARIABLES

    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / ".venv"
        self.interpreter = sys.executable
        self.version = PYTHON

    def with_python(self, version):
        self.version = version
        self.interpreter = real(f"python-{version}") / "bin/python"
        return self

    def create(self):
        install(UV, "venv", "-q", "-p", self.interpreter, self.prefix)

    def fill(self, *requirements):
        """Whatever the installer, uv links them in from its cache, which takes no time."""
        self.create()
        install(UV, "pip", "install", "-q", "-p", self.prefix, *requirements)
        return self

    def force(self, *requirements):
        install(UV, "pip", "install", "-q", "--no-deps", "-p", self.prefix, *requirements)
        return self

    def take_out(self, name):
        install(UV, "pip", "uninstall", "-q", "-p", self.prefix, name)
        return self

    def activation(self):
        return [f". {self.prefix}/bin/activate"]

    def python(self, code):
        return shlex.join(["python", "-B", "-c", code])

    def new_shell(self, *lines, env=None):
        variables = {**self.variables, **(env or {})}
        return shell(*self.activation(), *lines, env=variables, cwd=self.folder)


class Pip(Uv):
    def create(self):
        install(self.interpreter, "-m", "venv", self.prefix)


class Project(Uv):
    """`uv run` brings the environment back to what the project's files say."""

    def fill(self, *requirements):
        (self.folder / "pyproject.toml").write_text(
            f'[project]\nname = "app"\nversion = "1"\nrequires-python = "=={self.version}.*"\n'
        )
        install(UV, "add", "-q", "-p", self.interpreter, "--project", self.folder, *requirements)
        return self

    def python(self, code):
        return "uv run -q " + super().python(code)


class Conda(Uv):
    def __init__(self, folder):
        super().__init__(folder)
        self.prefix = folder / "env"
        program = shutil.which("micromamba") or pytest.skip("needs micromamba")
        self.variables = {
            **INSTALLER_VARIABLES,
            "PATH": f"{Path(program).parent}:{INSTALLER_VARIABLES['PATH']}",
            "MAMBA_ROOT_PREFIX": str(CACHE / "mamba"),
        }

    def create(self):
        self.make("python=3.11 pip")

    def make(self, packages):
        make_conda(self.prefix, packages)
        return self

    def activation(self):
        return ['eval "$(micromamba shell hook -s bash)"', f"micromamba activate {self.prefix}"]
