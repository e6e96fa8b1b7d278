"""The tables of data/, and text that their patterns match."""

import re
from re import _constants as op
from re import _parser

from support.gpuwhy import ROOT


def table(name):
    lines = (ROOT / "data" / name).read_text().splitlines()
    head, *rows = (line.split("\t") for line in lines if line and not line.startswith("#"))
    return [{**dict.fromkeys(head, ""), **dict(zip(head, row, strict=False))} for row in rows]


TERMS = {row["name"]: row["text"] for row in table("paste-terms.tsv")}


def expand(text):
    return re.sub(r"\{([a-z-]+)\}", lambda found: expand(TERMS[found[1]]), text)


def compiled(pattern):
    return re.compile(expand(pattern).replace("[]:", r"[\]:"))


def _member(items):
    if items[0][0] is op.NEGATE:
        return "x"
    kind, value = items[0]
    if kind is op.CATEGORY:
        return {op.CATEGORY_DIGIT: "1", op.CATEGORY_SPACE: " ", op.CATEGORY_NOT_WORD: " "}.get(
            value, "x"
        )
    return chr(value[0] if kind is op.RANGE else value)


def _written(parts, choice):
    text = ""
    for kind, value in parts:
        if kind is op.LITERAL:
            text += chr(value)
        elif kind is op.IN:
            text += _member(value)
        elif kind in (op.ANY, op.NOT_LITERAL):
            text += "'"
        elif kind is op.BRANCH:
            text += _written(value[1][choice % len(value[1])], choice)
        elif kind is op.SUBPATTERN:
            text += _written(value[3], choice)
        elif kind in (op.MAX_REPEAT, op.MIN_REPEAT):
            text += _written(value[2], choice) * max(value[0], value[1] > 1)
    return text


def samples(pattern):
    """A few texts that it matches, each by other alternatives."""
    regex = compiled(pattern)
    texts = (_written(_parser.parse(regex.pattern), choice) for choice in range(4))
    return [text for text in dict.fromkeys(texts) if re.search(regex.pattern, text, re.M)]
