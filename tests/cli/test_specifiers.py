"""Version limits and markers, against Python's `packaging`."""

import json
import random
from collections import Counter

from packaging.markers import InvalidMarker, Marker, UndefinedComparison
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from support.gpuwhy import run_unit_test

CASES = 10_000
pick = random.Random(440).choice
OPERATORS = ["==", "!=", "<", "<=", ">", ">=", "~="]
WORDS = {
    "sys_platform": ["linux", "win32", "darwin", "lin", "Linux", "linux win32"],
    "platform_system": ["Linux", "Windows", "linux", "Darwin"],
    "os_name": ["posix", "nt"],
    "platform_machine": ["x86_64", "AMD64", "aarch64", "arm64", "x86_64 AMD64"],
    "implementation_name": ["cpython", "pypy"],
    "platform_python_implementation": ["CPython", "PyPy"],
    "python_version": ["3", "3.9", "3.10", "3.12", "3.12.0", "3.*", "3.10 3.11"],
    "python_full_version": ["3.9", "3.10.4", "3.12.*", "3.12.0rc1", "3.13"],
}


def version():
    release = ".".join(pick("0112") for _ in range(pick([1, 2, 2, 3])))
    marks = [["a1", "b0", "rc1", "-RC.2", ".alpha", "c1", "pre2"], [".post1", "-2", "rev", "_r1"]]
    marks += [[".dev0", "dev1", "-dev"], ["+cu126", "+CPU", "+rocm6.4", "+01", "+1"]]
    start = pick(["", "", "", "", "", "", "v", "1!"])
    return start + release + "".join(pick([pick(choices), "", "", ""]) for choices in marks)


def limit(near):
    bound = pick([version(), near, near.partition("+")[0], near[:3].rstrip(".!-_+")])
    return pick([*OPERATORS, "==="]) + pick(["", " "]) + bound + pick(["", "", "", ".*"])


def clause():
    if pick(range(5)) == 0:
        name = pick(["'cu128'", "'My_Extra'", "'dev'"])
        member = f"{name} {pick(['in', 'not in'])} {pick(['extras', 'dependency_groups'])}"
        return pick([f"extra {pick(['==', '!='])} {name}", f"{name} == extra", member])
    name = pick(list(WORDS))
    word = pick(["'{}'", '"{}"']).format(pick(WORDS[name]))
    operator = pick([*OPERATORS, "==", "!=", " in ", " not in "])
    is_plain = "*" not in word and " " not in word
    sides = pick([(name, word)] * 3 + [(word, name)] * is_plain)
    return pick(["{} {} {}", "{}{}{}"]).format(sides[0], operator, sides[1])


def marker(depth=0):
    text = clause() if depth == 3 or pick([0, 1, 1]) else f"({marker(depth + 1)})"
    if depth < 3 and pick([0, 1]):
        text += f" {pick(['and', 'or'])} {marker(depth + 1)}"
    return text + pick([""] * 80 + [")", " and", " nor"])


def version_case():
    have = version()
    limits = ",".join(limit(have) for _ in range(pick([1, 1, 2])))
    try:
        return [have, limits, SpecifierSet(limits).contains(have, prereleases=True)]
    except InvalidSpecifier:
        return [have, limits, None]


def marker_case():
    windows, python = pick([False, True]), pick(["3.9.18", "3.10.4", "3.12.0", "3.13.1"])
    extras, groups = pick([[], ["cu128"], ["my-extra", "cu128"]]), pick([[], ["dev"]])
    cpu = "x86_64" if windows else pick(["x86_64", "aarch64"])
    facts = {
        "sys_platform": "win32" if windows else "linux",
        "platform_system": "Windows" if windows else "Linux",
        "os_name": "nt" if windows else "posix",
        "platform_machine": "AMD64" if windows else cpu,
        "python_version": python.rpartition(".")[0],
        "python_full_version": python,
        "extra": set(extras),
        "extras": set(extras),
        "dependency_groups": set(groups),
    }
    case = {"windows": windows, "python": python, "cpu": cpu, "extras": extras, "groups": groups}
    case["marker"] = marker()
    try:
        return case | {"holds": Marker(case["marker"]).evaluate(facts)}
    except (InvalidMarker, UndefinedComparison):
        return case | {"holds": None}


def test_they_hold_where_packaging_says(tmp_path):
    versions = [version_case() for _ in range(CASES)]
    markers = [marker_case() for _ in range(CASES)]
    for answers in (Counter(c[2] for c in versions), Counter(c["holds"] for c in markers)):
        assert min(answers[kind] for kind in (True, False, None)) > CASES / 20
    answers = tmp_path / "answers.json"
    answers.write_text(json.dumps({"versions": versions, "markers": markers}))
    run_unit_test("Requirements.HoldWherePackagingSays", GPUWHY_PACKAGING_ANSWERS=answers)
