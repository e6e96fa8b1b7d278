"""Each library that a real import loads is removed, then cut short, and the import tried again."""

import re
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.gpuwhy import check
from support.packages import python, real, site

IMPORTS = {
    "torch-2.10": "torch, torchvision, torchaudio",
    "torch-2.1": "torch",
    "ort-1.23": "onnxruntime",
    "jax12": "jax",
    "xgboost": "xgboost",
    "xgboost-1.7": "xgboost",
    "catboost": "catboost",
    "faiss-gpu": "faiss",
    "faiss-cu12": "faiss",
    "taichi": "taichi",
    "warp": "warp; warp.init()",
}
# Libraries of general dependencies. Which of those a package imports cannot be told from files.
OF_OTHERS = re.compile(
    r"/(numpy|scipy|pandas|PIL|pillow|ml_dtypes|matplotlib|kiwisolver|markupsafe|google)\b"
)


# What their Python code loads under a condition, or by path. The record shows only the damage.
NOT_REPLAYED = r"/(jaxlib|jax_cuda12_plugin)/|warp-clang|curand/"


@contextmanager
def damaged(path, how):
    """The file itself is kept, as installers link it from their caches."""
    aside = path.rename(path.with_name("set-aside"))
    try:
        if how == "cut short":
            with aside.open("rb") as whole:
                path.write_bytes(whole.read(min(aside.stat().st_size // 3, 1 << 20)))
        yield
    finally:
        aside.replace(path)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.pinned] * (name == "taichi")) for name in IMPORTS],
)
def test_gpuwhy_agrees_with_the_import(name):
    prefix, statement = real(name), f"import {IMPORTS[name]}"
    home = {"HOME": prefix}
    maps = python(prefix, statement + "\nprint(open('/proc/self/maps').read())", home).stdout
    mapped = sorted(
        set(re.findall(rf" ({re.escape(str(site(prefix)))}/\S+\.so[.\d]*)$", maps, re.M))
    )
    others = [path for path in mapped if OF_OTHERS.search(path)]
    own = [path for path in mapped if path not in others]
    assert own
    disagreements, outcomes = [], Counter()
    for path in own + others[:2]:
        for how in ("removed", "cut short"):
            with damaged(Path(path), how):
                imports = python(prefix, statement, home).returncode == 0
                report = check(prefix, "--gpu", "A100", "--driver", "620")
            blamed = " ".join(f["message"] for f in report["findings"] if f["severity"] == "error")
            refused = "cannot be imported" in blamed
            outcomes[imports, report["verdict"]] += 1
            untold = path in others or re.search(NOT_REPLAYED, path)
            allowed = {"fails", "unknown"} if untold else {"fails"}
            if refused if imports else report["verdict"] not in allowed:
                disagreements.append((Path(path).name, how, imports, report["verdict"]))
    print(f"{name}, by whether it imports and by verdict: {dict(outcomes)}")
    assert disagreements == []
