"""Snapshots of a fleet of four kinds of node, and five builds to check on it."""

from __future__ import annotations

from pathlib import Path

from support.fleets import as_node, snapshot_of
from support.gpuwhy import ROOT, run
from support.machines import GTX_1080, H100, KERNEL, MI210, RTX_4090, Machine

RELEASES = ["2.10.0+cu126", "2.10.0+cu130", "2.10.0+rocm7.1", "2.7.1+cu118"]
SHAPES = ("alike", "all different, split by srun")


def write_fleet(path: Path, kinds: list[str], size: int, shape: str) -> None:
    """In the worst shape no two nodes are alike, and all are in mid-line at once."""
    with path.open("w") as out:
        lines = []
        for rank in range(size):
            line = as_node(kinds[rank * len(kinds) // size], f"gpu{rank:05}")
            if shape == "alike":
                out.write(line + "\n")
            else:
                lines.append(line.replace(KERNEL, f"6.8.0-{rank}"))
        for at in range(0, max(map(len, lines), default=0), 1024):
            out.writelines(
                f"{rank:4}: {line[at : at + 1024]}\n"
                for rank, line in enumerate(lines)
                if line[at:]
            )


def node_kinds(folder: Path) -> list[str]:
    kinds = [
        snapshot_of(Machine(folder / c.name).nvidia(*[c] * 8)) for c in (H100, RTX_4090, GTX_1080)
    ]
    return [*kinds, snapshot_of(Machine(folder / "amd").amd(*[MI210] * 8))]


def write_manifests(folder: Path) -> list[Path]:
    manifests = [ROOT / "examples/torch-2.10.0-pypi.json"]
    for release in RELEASES:
        manifests.append(folder / f"{release}.json")
        run("inspect", f"torch=={release}", "--json", "-o", manifests[-1])
    return manifests
