"""gpuwhy beside its peers, on real packages. Arguments choose among the jobs."""

from __future__ import annotations

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import explain as logs
import fleet as fleets
import growth as inputs
from measure import Cost, evict, median
from support.gpuwhy import BINARY, document
from support.packages import real, site

EARLIER = os.environ["GPUWHY_EARLIER"]
FAILS = 1


def show(job: str, ours: Cost, peer_name: str, peer: Cost, size: int = 0) -> None:
    print(f"{job}\n  gpuwhy        {ours.seconds * 1000:9.1f} ms {ours.mebibytes:8.1f} MiB", end="")
    if ours.temporary_bytes:
        print(f"   at most {ours.temporary_bytes / 2**20:.1f} MiB of temporary files")
    else:
        print(f"   read {ours.bytes_read / size:.2%} of {size / 1e9:.1f} GB" if size else "")
    print(f"  {peer_name:13} {peer.seconds * 1000:9.1f} ms {peer.mebibytes:8.1f} MiB", end="")
    print(f"   {peer.seconds / ours.seconds:.2f} times as long", flush=True)


def read_through(*paths: Path) -> None:
    for path in paths:
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def inspect() -> None:
    cuda = site(real("torch-2.10")) / "torch/lib/libtorch_cuda.so"
    ours = median([BINARY, "inspect", cuda], 10)
    peer = median([real("cuobjdump") / "bin/cuobjdump", "--list-elf", cuda], 3)
    show("inspect libtorch_cuda.so of torch 2.10.0", ours, "cuobjdump", peer, cuda.stat().st_size)

    rocm = next(real("rocsparse").rglob("librocsparse.so.*.*"))
    ours = median([BINARY, "inspect", rocm], 10)
    with tempfile.TemporaryDirectory() as scratch:  # it writes each entry beside its input
        link = Path(scratch, rocm.name)
        link.symlink_to(rocm)
        peer = median(["llvm-objdump-22", "--offloading", link], 3)
    show("inspect Debian's librocsparse", ours, "llvm-objdump", peer, rocm.stat().st_size)


def check_environment(name: str) -> None:
    prefix = real(name)
    size = sum(path.lstat().st_size for path in prefix.rglob("*"))
    collect: list[Path | str] = [prefix / "bin/python", "-m", "torch.utils.collect_env"]
    for cache, runs, before in (("warm", 10, None), ("cold", 3, partial(evict, prefix))):
        ours = median([BINARY, "check", prefix, "--gpu", "4090"], runs, before_each=before)
        peer = median(collect, 3, f"{prefix}/bin:/usr/bin:/bin", before)
        show(f"check {name}, {cache}", ours, "collect_env", peer, size)


def check() -> None:
    check_environment("torch-2.10")


def conda() -> None:
    check_environment("conda-torch")


def vllm() -> None:
    check_environment("vllm")


def wheel() -> None:
    (path,) = real("torch-wheel").glob("*.whl")
    warm = partial(read_through, path)
    ours = median([BINARY, "inspect", path], 3, before_each=warm)
    peer = median(["unzip", "-tq", path], 3, before_each=warm)
    show("inspect the wheel of torch 2.10.0", ours, "unzip -t", peer, path.stat().st_size)


def image() -> None:
    layout = real("torch-image")
    layer = max(layout.glob("blobs/*/*"), key=lambda path: path.stat().st_size)
    warm = partial(read_through, layer)
    ours = median([BINARY, "inspect", layout], 1, before_each=warm)
    # umoci ends a layer without tar's padding, which tar reports once it has read it all.
    peer = median(["sh", "-c", 'tar -tzf "$0" || true', layer], 1, before_each=warm)
    show("inspect an image of that environment", ours, "tar -tz", peer, layer.stat().st_size)


def explain() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for kind in logs.KINDS:
            log = logs.write_log(Path(scratch, "log"), kind, 10 * logs.MEGABYTE)
            codes = [finding["code"] for finding in document("explain", log)["findings"]]
            if "fabric-manager" not in codes and kind is not logs.shuffled_messages:
                sys.exit(f"the last line of {kind.__name__} was not explained: {codes}")
            logs.write_log(log, kind, 100 * logs.MEGABYTE)
            warm = partial(read_through, log)
            ours, earlier = (
                median([binary, "explain", log], 1, before_each=warm, allowed=FAILS)
                for binary in (BINARY, EARLIER)
            )
            show(f"explain 100 MB of {kind.__name__}", ours, "c4e8e0c", earlier)


def fleet() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        kinds, manifests = fleets.node_kinds(folder), fleets.write_manifests(folder)
        words: list[Path | str] = [*manifests, "--host", folder / "fleet"]
        warm = partial(read_through, folder / "fleet")
        for shape in fleets.SHAPES:
            for size in (1_000, 10_000):
                fleets.write_fleet(folder / "fleet", kinds, size, shape)
                groups = document("check", *words)["fleet"]["groups"]
                assert sum(len(group["nodes"]) for group in groups) == size
                ours, earlier = (
                    median([binary, "check", *words], runs, before_each=warm, allowed=FAILS)
                    for binary, runs in ((BINARY, 3), (EARLIER, 1))
                )
                show(f"check {size:,} nodes, {shape}", ours, "c4e8e0c", earlier)


def growth() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if not inputs.main(Path(scratch)):
            sys.exit(f"Some time grew more than {inputs.MOST_GROWTH}-fold.")


if __name__ == "__main__":
    every = (inspect, check, conda, vllm, wheel, image, explain, fleet, growth)
    jobs = {job.__name__: job for job in every}
    if not set(sys.argv[1:]) <= set(jobs):
        sys.exit(f"usage: bench/run [{' | '.join(jobs)}]...")
    print(f"{os.cpu_count()} cores; load {os.getloadavg()[0]:.1f}")
    for name in sys.argv[1:] or jobs:
        jobs[name]()
