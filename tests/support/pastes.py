"""Text as people paste it."""

import html
import json
import textwrap

from support.gpuwhy import document

LINUX_ONLY = r"sudo|export |unset |LD_|modprobe|/dev/|/etc/|rocm\d|HSA_|\.so\b"


def explain(text, *arguments, **options):
    return document("explain", *arguments, input=text, **options)


def causes(report):
    """In order; a candidate has a question mark."""
    return [
        finding["code"] + ("?" if finding["certainty"] == "candidate" else "")
        for finding in report["findings"]
        if finding["code"] != "not-checked"
    ]


def _each(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines()).encode()


def _notebook(text):
    output = {"output_type": "stream", "text": text.splitlines(keepends=True)}
    return json.dumps({"cells": [{"outputs": [output]}]}, indent=1).encode()


def _hard_wrap(width):
    return _each(lambda line: "\n".join(line[i : i + width] for i in range(0, len(line), width)))


# Each turns clean text into the bytes of a file.
MANGLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be-unmarked": lambda text: text.encode("utf-16-be"),
    "colour": _each(lambda line: "\x1b[1;31m" + line.replace(" ", "\x1b[0m ", 1) + "\x1b[0m"),
    "fence": lambda text: f"```console\n{text}```\n".encode(),
    "quoted": _each(lambda line: "> > " + line),
    "indented": _each(lambda line: "    " + line),
    "ci-timestamps": _each(lambda line: "2026-03-01T10:20:30.1234567Z " + line),
    "logger": _each(lambda line: "2026-03-01 10:20:30,123 - app.main - ERROR - " + line),
    "rank": _each(lambda line: "[rank3]: " + line),
    "worker": _each(lambda line: "(Worker_TP0 pid=41) ERROR 03-01 10:20:30 [core.py:84] " + line),
    "compose": _each(lambda line: "trainer-1  | " + line),
    "journal": _each(lambda line: "Mar 01 10:20:30 node7 python[812]: " + line),
    "srun": _each(lambda line: " 0: " + line),
    "notebook": _notebook,
    "an unknown viewer": _each(lambda line: "job-7f9c main 12.5s\t" + line),
    "numbered": lambda text: "".join(
        f"run.log:{number}:{line}\n" for number, line in enumerate(text.splitlines(), 7)
    ).encode(),
    "journal-json": _each(lambda line: json.dumps({"_PID": "8", "MESSAGE": line})),
    "notebook-traceback": lambda text: json.dumps(
        {"traceback": text.splitlines()}, indent=1
    ).encode(),
    "html-breaks": _each(lambda line: line + "<br>"),
    "syslog-colour": _each(lambda line: f"#033[38:5:196m{line}#033[0m"),
    "appended-to-utf-16": lambda text: "start\r\n".encode("utf-16") + text.encode(),
    "cp1252": lambda text: text.replace("  ", "\xa0 ").encode("cp1252"),
    "json-log": _each(lambda line: json.dumps({"log": line + "\n", "stream": "stderr"})),
    "html": lambda text: html.escape(text).replace("  ", "&nbsp; ").encode(),
    "collapsed": _each(lambda line: " ".join(line.split())),
    "no-break-spaces": lambda text: text.replace(" ", "\u00a0").encode(),
    "word-wrap-72": _each(lambda line: textwrap.fill(line, 72)),
    "hard-wrap-80": _hard_wrap(80),
    "hard-wrap-100": _hard_wrap(100),
    "prose": lambda text: (
        (
            f"你好，运行的时候出错了：\nHola, ¿alguien sabe por qué?\n\n{text}\nЗаранее спасибо!\n"  # noqa: RUF001
        ).encode()
    ),
}
