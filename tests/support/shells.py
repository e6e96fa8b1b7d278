"""What a user does with an answer: copies its commands, and later opens a new shell."""

import shlex
import subprocess

from support.gpuwhy import BINARY, clean_environment


def printed_commands(text):
    """Those of a terminal answer, which are its only lines with four spaces of indent."""
    return [line[4:] for line in text.splitlines() if line.startswith("    ") and line[4] != " "]


def shell(*lines, env=None, cwd="/", program="bash"):
    return subprocess.run(
        [program, "-c", "\n".join(["set -e", *lines])],
        env=clean_environment(**(env or {})),
        cwd=cwd,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )


def gpuwhy_line(*arguments):
    return shlex.join(map(str, [BINARY, *arguments]))


def assert_is_short(text):
    """One fault takes at most 12 lines, and only one follows its commands."""
    lines = text.splitlines()
    assert len(lines) <= 12, text
    commands = printed_commands(text)
    assert [line[4:] for line in lines[-1 - len(commands) : -1]] == commands, text
