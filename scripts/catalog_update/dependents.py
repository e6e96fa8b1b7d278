"""Refreshes what the packages of dependents.tsv bring."""

from __future__ import annotations

import re
from concurrent.futures import ThreadPoolExecutor

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from . import index
from .table import Row, Table

BROUGHT = r"torch(vision|audio)?|onnxruntime(-gpu)?|ctranslate2|jax|tensorflow|cupy-.*|vllm"
PLATFORM, MINOR = "x86_64", 12
MARKERS = {
    "extra": "",
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": PLATFORM,
    "python_version": f"3.{MINOR}",
    "python_full_version": f"3.{MINOR}.0",
}


def usable(name: str, version: Version) -> list[index.File]:
    return [wheel for wheel in index.wheels(name, version, PLATFORM) if MINOR in wheel.pythons()]


def brings(name: str, resolved: dict[str, Version]) -> list[str]:
    sources = [
        f for f in index.releases(name).get(resolved[name], []) if f.name.endswith(".tar.gz")
    ]
    files = usable(name, resolved[name]) + sources
    declared = [
        each
        for each in (files[0].requirements() if files else [])
        if not each.marker or each.marker.evaluate(MARKERS)
    ]
    found = []
    for other, version in resolved.items():
        if not re.fullmatch(BROUGHT, other):
            continue
        own = [each for each in declared if canonicalize_name(each.name) == other]
        limits = sorted({str(limit) for each in own for limit in each.specifier}, reverse=True)
        allowed = SpecifierSet(",".join(limits)).filter(index.releases(other))
        if any(newer > version and usable(other, newer) for newer in allowed):
            limits.append(f"<={version}")
        extras = ",".join(sorted({extra for each in own for extra in each.extras}))
        found.append(other + (f"[{extras}]" if extras else "") + ",".join(limits))
    return found


def refresh(row: Row) -> None:
    name = row["distributions"]
    if not row["brings"] or not re.fullmatch(r"[a-z0-9-]+", name):
        return
    try:
        resolved = index.resolve(name, PLATFORM, MINOR)
    except (index.Unsatisfiable, index.Undecided) as error:
        print(f"{name}: left as written: {error}")
        return
    if found := brings(name, resolved):
        row.update(brings=" ".join(found), seen=str(resolved[name]))
    else:
        print(f"{name}: left as written, but {resolved[name]} brings nothing of the catalog")


def update(table: Table) -> None:
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(refresh, table.rows))
