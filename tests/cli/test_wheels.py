"""Wheels as targets, and the release gate."""

import functools
import http.server
import shutil
import threading
import zipfile
from unittest import mock

import pytest
from support.fatbins import container, entry
from support.gpuwhy import check, codes, document, run
from support.software import Environment, bundle, fatbin, library, metadata_files, wheel, write


def pack(path, site, pattern="*", tag=None, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for file in sorted(site.glob(f"{pattern}/**/*")):
            if tag and file.name == "WHEEL":
                archive.writestr(str(file.relative_to(site)), f"Tag: {tag}\n")
            else:
                archive.write(file, file.relative_to(site))
    return path


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    env = Environment(tmp_path_factory.mktemp("wheels") / "env")
    cublas = library(env.site / "nvidia/cublas/lib/libcublas.so.12", fatbin(80))
    env.register("nvidia-cublas-cu12", "12.8.4", "nvidia")
    env.add_torch(needs=[cublas])
    rpath = "$ORIGIN/../../nvidia/cublas/lib"
    gpu = env.site / "torch/lib/libtorch_cuda.so"
    library(gpu, fatbin(75, 80, 90), needs=[cublas], rpath=rpath)
    env.register("torch", "2.10.0", requires=["nvidia-cublas-cu12==12.8.4"])
    return env.site


@pytest.mark.parametrize("form", ["deflated", "stored", "zip64"])
def test_a_wheel_reads_as_its_installation_does(site, tmp_path, form):
    with mock.patch("zipfile.ZIP64_LIMIT", 10 if form == "zip64" else zipfile.ZIP64_LIMIT):
        method = zipfile.ZIP_STORED if form == "stored" else zipfile.ZIP_DEFLATED
        wheel = pack(tmp_path / "download.bin", site, "torch*", method=method)
    assert (b"PK\6\6" in wheel.read_bytes()) == (form == "zip64")
    assert document("inspect", wheel)["packages"][0]["archs"] == ["sm_75", "sm_80", "sm_90"]
    assert document("diff", wheel, site)["differences"] == []


def test_what_it_expects_is_listed_and_not_missing(site, tmp_path):
    wheel = pack(tmp_path / "torch.whl", site, "torch*")
    report = check(wheel, "--gpu", "T4")
    assert (report["verdict"], report["findings"]) == ("runs", [])
    text = run("inspect", wheel).stdout
    assert "expects   libcublas.so.12\n" in text
    assert "nvidia-cublas-cu12==12.8.4" in text


def test_a_set_is_judged_together(site, tmp_path):
    torch = pack(tmp_path / "torch.whl", site, "torch*")
    cublas = pack(tmp_path / "cublas.whl", site, "nvidia*")
    for targets in ([torch, cublas], [tmp_path]):
        assert codes(check(*targets, "--gpu", "T4")) == codes(check(site, "--gpu", "T4")) != []
        assert check(*targets, "--gpu", "A100")["verdict"] == "runs"
    assert document("inspect", cublas)["packages"][0]["archs"] == ["sm_80"]
    other = shutil.copy(torch, tmp_path / "other.whl")
    assert len(document("inspect", torch, other, cublas)["targets"]) == 2


def test_a_wheel_from_a_url_without_its_secrets(site, tmp_path):
    if not shutil.which("curl", path="/usr/bin:/bin"):
        pytest.skip("needs curl")
    pack(tmp_path / "torch.whl", site, "torch*")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        place = f"127.0.0.1:{server.server_port}"
        manifest = document("inspect", f"http://me:secret@{place}/torch.whl?token=secret")
        missing = run("inspect", f"http://me:secret@{place}/none.whl")
        server.shutdown()
    assert manifest["targets"][0]["name"] == f"http://{place}/torch.whl"
    assert manifest["packages"][0]["version"] == "2.10.0+cu128"
    assert (missing.returncode, "404" in missing.stderr, "secret" in missing.stderr) == (
        2,
        True,
        False,
    )


def refusal(target):
    done = run("inspect", target)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_bad_wheels_are_refused_with_the_cause(site, tmp_path):
    wheel = pack(tmp_path / "torch.whl", site, "torch*")
    whole = wheel.read_bytes()
    with zipfile.ZipFile(wheel) as archive:
        info = archive.getinfo("torch/lib/libtorch_cuda.so")
    assert "stops at byte 3000" in refusal(write(wheel, whole[:3000]))
    crc = info.CRC.to_bytes(4, "little")
    assert "libtorch_cuda.so: its checksum" in refusal(write(wheel, whole.replace(crc, b"oops")))
    assert "macosx" in refusal(pack(wheel, site, tag="cp311-cp311-macosx_11_0_arm64"))
    assert "not a wheel" in refusal(pack(wheel, site, "torch"))
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", b"0")
        archive.getinfo("zeros").file_size = 1 << 40
    assert "limit of 4.0 GiB" in refusal(wheel)


def test_a_large_member_needs_a_scratch_folder_and_leaves_nothing_there(tmp_path):
    data = library(tmp_path / "libbig.so", fatbin(80)).read_bytes() + bytes(20 << 20)
    files = {"big/libbig.so": data}
    with zipfile.ZipFile(tmp_path / "big.whl", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {**files, **metadata_files("big", "1", files)}.items():
            archive.writestr(name, content)
    env = {"TMPDIR": tmp_path / "scratch"}
    assert "set TMPDIR" in run("inspect", tmp_path / "big.whl", env=env).stderr
    env["TMPDIR"].mkdir()
    assert document("inspect", tmp_path / "big.whl", env=env)["packages"][0]["archs"] == ["sm_80"]
    assert list(env["TMPDIR"].iterdir()) == []


@pytest.mark.parametrize("misleads", [False, True])
def test_a_large_library_reads_in_a_wheel_as_it_does_unpacked(tmp_path, misleads):
    """What looks like a fat binary may claim the section headers as its code."""
    kernels = [entry("cubin", sm, payload=bytes(size)) for sm, size in [("80", 8), ("90", 1 << 17)]]
    data = library(tmp_path / "libbig.so", {".nv_fatbin": container(kernels)}).read_bytes()
    headers = int.from_bytes(data[0x28:0x30], "little")
    bulk = container([entry("cubin", "75", payload=bytes(20 << 20))])
    bulk = bulk[: -(1 << 16)] if misleads else bulk
    data = (
        data[:0x28]
        + (len(data) + len(bulk)).to_bytes(8, "little")
        + data[0x30:]
        + bulk
        + data[headers:]
    )
    files = {"big/libbig.so": data}
    with zipfile.ZipFile(tmp_path / "big.whl", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {**files, **metadata_files("big", "1", files)}.items():
            archive.writestr(name, content)
    assert document("inspect", tmp_path / "big.whl")["packages"][0]["archs"] == ["sm_80", "sm_90"]


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    with_ptx = bytearray(fatbin(80, 90)[".nv_fatbin"])
    with_ptx[16 + 72] = 1  # the kind of the second entry
    library(folder / "libjit.so", {".nv_fatbin": bytes(with_ptx)})
    library(folder / "libold.so", fatbin(70, 80))
    library(folder / "libamd.so", bundle("gfx942"))
    return folder


@pytest.mark.parametrize(
    ("arguments", "messages"),
    [
        (["sm_80,sm_86,gfx942"], []),
        (["A100,MI300X"], []),
        (["8.0 8.9"], []),
        (["sm_80,sm_120,gfx942"], ["libold.so does not serve sm_120"]),
        (
            ["sm_120", "--no-ptx"],
            ["libjit.so does not serve sm_120 (only PTX)", "libold.so does not serve sm_120"],
        ),
        (["gfx1100"], ["libamd.so does not serve gfx1100"]),
    ],
)
def test_the_gate_names_each_library(shipped, arguments, messages):
    report = document("inspect", shipped, "--require", *arguments)
    assert [finding["message"] for finding in report["findings"]] == messages
    assert report["status"] == (1 if messages else 0)


def test_the_gate_sees_every_file_of_every_wheel(tmp_path):
    new, old = (library(tmp_path / f"{sm}.so", fatbin(80, sm)).read_bytes() for sm in (90, 86))
    house = tmp_path / "house"
    wheel(house, "engine", "1", {"engine/_C.so": new, "engine/bin/server": old})
    wheel(house, "cuda-kernels", "1", {"kernels/libk.so": old})
    wheel(house, "pure", "1", {"pure/__init__.py": b""})
    write(house / "build/libloose.so", old)
    report = document("inspect", house, "--require", "sm_90")
    named = sorted(finding["message"].split()[0] for finding in report["findings"])
    assert named == ["libk.so", "libloose.so", "server"]


def test_a_release_that_lost_its_gpu_code_differs(tmp_path):
    old, new = (
        wheel(
            tmp_path,
            "engine",
            version,
            {"engine/_C.so": library(tmp_path / "c.so", code).read_bytes()},
        )
        for version, code in (("1", fatbin(80)), ("2", None))
    )
    report = document("diff", old, new, "--exit-code")
    assert (report["status"], codes(report)) == (1, ["cpu-only-build"])
    assert "nothing to compare" in run("diff", new, new).stderr


def test_the_gate_never_passes_on_nothing(shipped, tmp_path):
    assert run("inspect", shipped / "libold.so", "--require", "gfx942").returncode == 1
    assert run("inspect", library(tmp_path / "libcpu.so"), "--require", "sm_80").returncode == 1
    cut = write(tmp_path / "libcut.so", (shipped / "libold.so").read_bytes()[:-100])
    assert run("inspect", cut, "--require", "sm_80").returncode == 3
    for wrong in ("", ",", "sm80x"):
        assert run("inspect", shipped, "--require", wrong).returncode == 2


def test_well_known_gpus(shipped):
    (served,) = document("inspect", shipped / "libjit.so")["gpus"]
    assert served["native"] == ["A100", "RTX 3090", "RTX 4090"]
    assert served["compiled"] == ["H100", "B200", "RTX 5090"]
    assert served["unserved"] == ["GTX 1080", "V100", "T4"]
    (served,) = document("inspect", shipped / "libamd.so")["gpus"]
    assert (served["native"], len(served["unserved"])) == (["MI300X"], 11)
