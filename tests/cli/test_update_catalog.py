"""scripts/update-catalog, with the real uv and gpuwhy, against an index that the test makes."""

import csv
import hashlib
import io
import json
import os
import re
import subprocess
import sys
import threading
import zipfile
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.gpuwhy import BINARY, ROOT, check, clean_environment
from support.software import Environment, fatbin, metadata_files, write

X86, ARM, WINDOWS = "manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "win_amd64"
COLUMNS = next(
    line for line in (ROOT / "data/releases.tsv").read_text().splitlines() if line[0] != "#"
).split("\t")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, name = self.server, self.path.strip("/").split("/")[-1]
        status, headers, body = 200, {"Accept-Ranges": "bytes"}, index.files.get(name)
        if name in index.pages:
            headers = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
            page = {"meta": {"api-version": "1.1"}, "name": name, "files": index.pages[name]}
            body = json.dumps(page).encode()
        elif body is None:
            status, body = 404, b""
        elif part := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            first, last = int(part[1]), min(int(part[2]), len(body) - 1)
            headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
            status, body = 206, body[first : last + 1]
        elif self.command == "GET":
            index.downloads.append(name)
        self.send_response(status)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class Index(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.pages, self.files, self.downloads = folder, {}, {}, []
        (folder / "tmp").mkdir()
        self.tables()

    def add(self, name, version, *tags, requires=(), files=None, **entry):
        files = files or {}
        members = {**files, **metadata_files(name, version, files, requires)}
        metadata = next(member for member in members if member.endswith("METADATA"))
        for extra in re.findall(r"extra == '(\w+)'", " ".join(requires)):
            members[metadata] += f"\nProvides-Extra: {extra}".encode()
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            for member in members.items():
                archive.writestr(*member)
        for tag in tags or ["py3-none-any"]:
            file = f"{name.replace('-', '_')}-{version}-{tag}.whl"
            self.files[file] = data.getvalue()
            hashes = {"sha256": hashlib.sha256(data.getvalue()).hexdigest()}
            listed = {"filename": file, "url": f"../../{file}", "hashes": hashes}
            self.pages.setdefault(name, []).append({**listed, "size": data.tell(), **entry})

    def add_torch(self, version, *platforms, cuda="12.8", sms=(75, 90), **entry):
        env = Environment(self.folder / f"torch-{version}-{platforms[0]}")
        env.add_torch(f"{version}+cu{cuda.replace('.', '')}", fatbin(*sms))
        paths = (path for path in env.site.glob("torch/**/*") if path.is_file())
        files = {str(path.relative_to(env.site)): path.read_bytes() for path in paths}
        runtime = f"nvidia-cuda-runtime-cu{cuda[:2]}"
        self.add(runtime, cuda)
        requires = [f"{runtime}=={cuda}; sys_platform == 'linux'"]
        tags = wheels_for(*platforms)
        self.add("torch", version, *tags, requires=requires, files=files, **entry)

    def tables(self, linux=(), windows=(), dependents=()):
        for name, rows in (("releases", linux), ("releases-windows", windows)):
            lines = ["# A comment.", "\t".join(COLUMNS), *("\t".join(r.values()) for r in rows)]
            write(self.folder / f"data/{name}.tsv", "\n".join(lines) + "\n")
        lines = ["distributions\tbrings\tcompiled\tseen", *dependents]
        write(self.folder / "data/dependents.tsv", "\n".join(lines) + "\n")
        write(self.folder / "data/catalog.tsv", "date\n2020-01-01\n")

    def saved(self):
        return {path.stem: path.read_text() for path in (self.folder / "data").iterdir()}

    def rows(self, table="releases"):
        lines = [line for line in self.saved()[table].splitlines() if line[0] != "#"]
        return list(csv.DictReader(lines, delimiter="\t"))

    def update(self, *arguments, status=0):
        environment = clean_environment(
            PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            PIP_INDEX_URL=f"http://127.0.0.1:{self.server_port}/simple",
            UV_CACHE_DIR=self.folder / "uv",
            TMPDIR=self.folder / "tmp",
        )
        command = [sys.executable, ROOT / "scripts/update-catalog", "--gpuwhy", BINARY]
        command += ["--data", self.folder / "data", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
        return done.stdout + done.stderr


@pytest.fixture
def index(tmp_path):
    with Index(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def wheels_for(*platforms, minors=(11, 12)):
    return [f"cp3{minor}-cp3{minor}-{platform}" for platform in platforms for minor in minors]


def row(package, version, variant, **columns):
    usual = {"package": package, "version": version, "variant": variant, "cpu": "x86_64"}
    usual |= {"python": "3.11-3.12", "glibc": "2.28", "install": f"{package}=={version}"}
    return dict.fromkeys(COLUMNS, "") | usual | {"basis": "measured"} | columns


def torch_row(version, **columns):
    return row("torch", version, "cu128", **{"runtime": "12.8", "archs": "sm_70", **columns})


def pick(rows, *columns):
    return [tuple(each[column] for column in columns) for each in rows]


def test_new_releases_are_measured_on_each_cpu_and_a_second_run_changes_nothing(index):
    index.add_torch("2.8.0", X86, WINDOWS)
    index.add_torch("2.9.0", X86, WINDOWS, cuda="13.0")
    index.add_torch("2.9.0", ARM, cuda="13.0", sms=(90, 110))
    index.add_torch("2.7.0", X86)
    index.add_torch("2.9.1", X86, yanked="broken")
    index.add_torch("2.10.0rc1", X86)
    for own, torch in (("0.23.0", "2.8.0"), ("0.24.0", "2.9.0")):
        index.add("torchvision", own, requires=[f"torch=={torch}"])
    old = torch_row("2.8.0", companions="torchvision=0.23.0")
    elsewhere = row("torch", "2.8.0", "cu126", index="https://example.org/cu126", python="3.9-3.9")
    on_windows = row("torch", "2.8.0", "cpu", glibc="", companions="torchvision=0.23.0")
    index.tables([old, elsewhere], [on_windows])

    index.update()
    assert index.rows()[:2] == [old, elsewhere]
    assert pick(index.rows()[2:], "cpu", "variant", "runtime", "archs", "companions", "basis") == [
        ("x86_64", "cu130", "13.0", "sm_75 sm_90", "torchvision=0.24.0", "measured"),
        ("aarch64", "cu130", "13.0", "sm_90 sm_110", "torchvision=0.24.0", "measured"),
    ]
    assert pick(index.rows("releases-windows"), "version", "variant", "glibc") == [
        ("2.8.0", "cpu", ""),
        ("2.9.0", "cpu", ""),
    ]
    assert index.rows("catalog")[0]["date"] == date.today().isoformat()
    assert not list((index.folder / "tmp").rglob("*.whl"))
    for gpu, verdict in (("T4", "runs"), ("V100", "fails")):
        machine = ("--gpu", gpu, "--driver", "580")
        report = check("torch==2.9.0", *machine, "--catalog", index.folder / "data")
        assert report["verdict"] == verdict

    before, index.downloads = index.saved(), []
    index.update()
    assert (index.saved(), index.downloads) == (before, [])
    assert before["releases"].startswith("# A comment.\n")


def test_unmeasured_code_comes_only_from_a_sibling_for_that_cpu_and_cuda(index):
    for version in ("2.7.0", "2.7.5", "2.8.0"):
        index.add_torch(version, X86, ARM)
    index.add_torch("2.9.0", X86, cuda="13.0")
    index.tables([torch_row("2.7.0"), torch_row("2.8.0", archs="sm_80")])

    assert "2.9.0+cu130 for x86_64: not added" in index.update("--measure", "0")
    assert pick(index.rows(), "version", "cpu", "archs", "basis", "source") == [
        ("2.7.0", "x86_64", "sm_70", "measured", ""),
        ("2.7.5", "x86_64", "sm_70", "inferred: archs, ptx", "torch 2.7.0"),
        ("2.8.0", "x86_64", "sm_80", "measured", ""),
    ]
    assert index.downloads == []
    index.update()
    assert pick(index.rows(), "version", "archs", "basis").count(
        ("2.7.5", "sm_75 sm_90", "measured")
    ) == len((X86, ARM))


def test_a_copy_follows_a_nearer_sibling_once_that_is_measured(index):
    for version in ("2.7.0", "2.8.0", "2.8.1"):
        index.add_torch(version, X86)
    index.tables([torch_row("2.7.0")])
    index.update("--measure", "0")
    assert pick(index.rows(), "archs", "source")[1] == ("sm_70", "torch 2.7.0")
    index.update("--measure", str(1.5e-9 * index.pages["torch"][0]["size"]))
    assert pick(index.rows(), "archs", "source")[1] == ("sm_75 sm_90", "torch 2.8.1")


def test_a_small_allowance_goes_to_the_newest_on_aarch64(index):
    for version in ("2.7.0", "2.8.0"):
        index.add_torch(version, X86, ARM)
    index.tables([torch_row("2.7.0")])
    index.update("--measure", str(1.5e-9 * index.pages["torch"][0]["size"]))
    assert index.downloads == [f"torch-2.8.0-cp312-cp312-{ARM}.whl"]


@pytest.mark.parametrize(
    ("tags", "requires_python", "python", "glibc"),
    [
        ([*wheels_for(X86, minors=(9, 13)), f"cp314-cp314t-{X86}"], "", "3.9-3.13", "2.28"),
        (["cp38-abi3-manylinux2014_x86_64.manylinux_2_31_x86_64"], ">=3.10", "3.10-", "2.17"),
        (["cp38-abi3-manylinux1_x86_64"], ">=3.9,<3.14", "3.9-3.13", "2.24"),
    ],
)
def test_python_and_glibc_follow_the_wheels(index, tags, requires_python, python, glibc):
    index.add(
        "vllm", "0.11.0", *tags, requires=["torch==2.8.0"], **{"requires-python": requires_python}
    )
    index.add("torch", "2.8.0")
    index.tables([row("vllm", "0.11.0", "cu12", glibc="2.24", basis="inferred: row, python")])
    index.update("--measure", "0")
    assert pick(index.rows(), "python", "glibc", "companions", "basis") == [
        (python, glibc, "torch=2.8.0", "read")
    ]


def test_jax_is_limited_by_its_parts_and_by_the_extras_that_it_has(index):
    for version in ("0.6.0", "0.7.0", "0.8.0", "0.9.0"):
        plugin = [f"jax-cuda13-pjrt=={version}; extra == 'cuda13'"] * (version != "0.6.0")
        index.add("jax", version, requires=[f"jaxlib=={version}", *plugin])
        index.add("jaxlib", version, *wheels_for(X86, minors=(12, 13)))
        if version != "0.9.0":
            index.add("jax-cuda13-pjrt", version, "py3-none-manylinux_2_31_x86_64")
    cuda = row("jax", "0.7.0", "cu13", install="jax[cuda13]==0.7.0", archs="sm_75")
    index.tables([row("jax", "0.6.0", "cpu"), cuda])
    index.update("--measure", "0")
    assert pick(index.rows(), "install", "python", "glibc") == [
        (install, "3.12-3.13", "2.31" if "[" in install else "2.28")
        for install in (
            "jax==0.6.0",
            "jax[cuda13]==0.7.0",
            "jax==0.7.0",
            "jax==0.8.0",
            "jax[cuda13]==0.8.0",
            "jax==0.9.0",
        )
    ]


def test_an_install_that_does_not_resolve_is_not_offered(index):
    index.add("nvidia-cuda-runtime", "13.0")
    for version, runtime in (("1.26.0", "13.0"), ("1.27.0", "99"), ("1.28.0", "13.0")):
        requires = [f"nvidia-cuda-runtime=={runtime}; extra == 'cuda'"]
        index.add("onnxruntime-gpu", version, *wheels_for(X86), requires=requires)
    index.add("vllm", "0.11.0", *wheels_for(X86), requires=["nvidia-cuda-runtime==99"])
    rows = [
        row("onnxruntime", v, "cu13", install=f"onnxruntime-gpu[cuda]=={v}", needs="a call")
        for v in ("1.26.0", "1.27.0")
    ]
    index.tables([*rows, row("vllm", "0.11.0", "cu12")])
    assert "vllm 0.11.0+cu12 for x86_64: removed" in index.update("--measure", "0")
    assert pick(index.rows(), "install", "needs") == [
        ("onnxruntime-gpu[cuda]==1.26.0", "a call"),
        ("onnxruntime-gpu==1.27.0", "CUDA 13 and cuDNN 9 on the library search path"),
        ("onnxruntime-gpu[cuda]==1.28.0", "a call"),
    ]


def test_dependents_get_their_own_limits_and_those_that_the_resolver_met(index):
    for version in ("2.7.0", "2.8.0", "2.9.0"):
        index.add("torch", version, *wheels_for(X86))
    index.add("torch", "2.10.0", *wheels_for(X86, minors=[13]))
    index.add("onnxruntime", "1.20.0")
    others = ["torch<2; sys_platform == 'darwin'", "jax; extra == 'all'"]
    index.add("free", "1.0", requires=["torch >= 2.1", *others])
    index.add("capped", "2.0", requires=["torch>=2,<2.9", "onnxruntime"])
    index.add("held", "3.0", requires=["torch>=2.2", "capped"])
    index.add("broken", "1.0", requires=["torch==1"])
    kept = ["broken\ttorch\tyes\t0.9", "free\t\tyes\t", "spconv*\t\tyes\t"]
    index.tables(dependents=["free\tjax\tno\t", "capped\tjax\tyes\t", "held\tjax\tno\t", *kept])
    assert "broken: left as written" in index.update()
    assert index.saved()["dependents"].splitlines()[1:] == [
        "free\ttorch>=2.1\tno\t1.0",
        "capped\tonnxruntime torch>=2,<2.9\tyes\t2.0",
        "held\tonnxruntime torch>=2.2,<=2.8.0\tno\t3.0",
        *kept,
    ]


@pytest.mark.parametrize("fault", ["hash", "list of torch's files"])
def test_a_failing_index_leaves_the_tables_alone(index, fault):
    if fault == "hash":
        index.add_torch("2.8.0", X86, hashes={"sha256": "0" * 64})
    index.tables([torch_row("2.8.0", basis="read", python="3.9-3.9")])
    before = index.saved()
    assert fault in index.update(status=1)
    assert index.saved() == before


def test_a_wheel_from_elsewhere_gives_a_row(index):
    index.add_torch("2.8.0", ARM)
    name = f"torch-2.8.0+cu128-cp312-cp312-{ARM}.whl"
    wheel = write(index.folder / name, index.files[name.replace("+cu128", "")])
    expected = torch_row(
        "2.8.0", cpu="aarch64", python="3.12-3.12", archs="sm_75 sm_90", source=name
    )
    assert index.update("--row", wheel) == "\t".join(expected.values()) + "\n"
