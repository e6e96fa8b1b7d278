"""Wheels from PyPI, and images that umoci and skopeo made."""

import json
import os
import shutil
import socket
import subprocess
import time

import pytest
from support.gpuwhy import check, codes, document, run_unit_test
from support.images import system_root
from support.packages import real
from support.software import Environment, library, write


def tool(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def assert_view_equals_umocis(layout, scratch):
    tool("umoci", "unpack", "--rootless", "--image", f"{layout}:app", scratch / "bundle")
    run_unit_test("ImageView.*", GPUWHY_LAYOUT=layout, GPUWHY_UNPACKED=scratch / "bundle/rootfs")
    return scratch / "bundle"


@pytest.fixture
def registry(tmp_path):
    """Its address, and the variables under which skopeo trusts it."""
    if not shutil.which("docker-registry"):
        pytest.skip("needs docker-registry")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        host, port = spare.getsockname()
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(tmp_path / "registry")}},
        "http": {"addr": f"{host}:{port}"},
    }
    command = ["docker-registry", "serve", write(tmp_path / "registry.yml", json.dumps(settings))]
    trust = f'[[registry]]\nlocation = "{host}:{port}"\ninsecure = true\n'
    write(tmp_path / "home/.config/containers/registries.conf", trust)
    (tmp_path / "scratch").mkdir()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((host, port)) == 0:
                    break
            time.sleep(0.05)
        yield (
            f"docker://{host}:{port}/app:1",
            {"HOME": tmp_path / "home", "TMPDIR": tmp_path / "scratch"},
        )
        server.terminate()
    assert list((tmp_path / "scratch").iterdir()) == []
    shutil.rmtree(tmp_path / "registry", ignore_errors=True)


def essence(target, **options):
    package = document("inspect", target, **options)["packages"][0]
    return package["version"], package["archs"], package["ptx"], package["settings"]


def verdicts(target, **options):
    report = check(target, "--gpu", "4090", "--gpu", "GTX 1080", "--gpu", "MI300X", **options)
    return [(r["package"], r["verdict"]) for r in report["results"]], codes(report)


@pytest.mark.pinned
def test_an_image_that_umoci_built_in_two_layers(tmp_path, registry):
    layout, work = tmp_path / "layout", tmp_path / "work"
    image = f"{layout}:app"
    tool("umoci", "init", "--layout", layout)
    tool("umoci", "new", "--image", image)
    tool("umoci", "unpack", "--rootless", "--image", image, work)
    root = system_root(work / "rootfs")
    Environment(root / "opt/venv").add_torch()
    for name in ("gone/deep/file", "swapped/file", "becomes-folder", "é" * 100 + "/" + "n" * 200):
        write(root / "srv" / name, name)
    os.link(library(root / "srv/liba.so"), root / "srv/libb.so")
    (root / "srv/link").symlink_to("/srv/gone")
    tool("umoci", "repack", "--refresh-bundle", "--image", image, work)
    shutil.rmtree(root / "srv/gone")
    shutil.rmtree(root / "srv/swapped")
    write(root / "srv/swapped", "a file now")
    (root / "srv/becomes-folder").unlink()
    write(root / "srv/becomes-folder/file", "inside")
    (root / "srv/liba.so").unlink()
    tool("umoci", "repack", "--image", image, work)
    extra = write(tmp_path / "extra/only", "odd size").parent
    tool(
        "umoci", "insert", "--rootless", "--opaque", "--image", image, extra, "/srv/becomes-folder"
    )
    tool("umoci", "config", "--image", image, "--config.env", "PATH=/opt/venv/bin")

    reference, env = registry
    tool("skopeo", "copy", "--dest-tls-verify=false", f"oci:{image}", reference)
    tool("skopeo", "copy", f"oci:{image}", f"docker-archive:{tmp_path}/saved.tar:app:1")
    tool(
        "skopeo",
        "copy",
        "--dest-compress",
        "--dest-compress-format=zstd",
        f"docker-archive:{tmp_path}/saved.tar",
        f"oci-archive:{tmp_path}/zstd.tar",
    )
    bundle = assert_view_equals_umocis(layout, tmp_path)
    assert verdicts(root)[0] == [("torch", "runs"), ("torch", "fails"), ("torch", "fails")]
    for target in (layout, bundle, reference, tmp_path / "saved.tar", tmp_path / "zstd.tar"):
        assert (essence(target, env=env), verdicts(target, env=env)) == (
            essence(root),
            verdicts(root),
        )


@pytest.mark.pinned
def test_a_companions_wheel_is_its_installation():
    (wheel,) = real("torchvision-wheel").glob("*.whl")
    report = document("diff", wheel, real("torch-2.10"), "torchvision")
    assert report["differences"] == []
    assert {"archs", "version", "runtime"} <= {row["key"] for row in report["same"]}
    assert verdicts(wheel)[1] == ["wrong-vendor-build", "arch-not-in-build"]


def test_torchs_wheel_environment_and_image_agree(tmp_path, registry):
    prefix, layout = real("torch-2.10"), real("torch-image")
    (wheel,) = real("torch-wheel").glob("*.whl")
    reference, env = registry
    tool("skopeo", "copy", "--dest-tls-verify=false", f"oci:{layout}:app", reference)
    assert "sm_120" in essence(prefix)[1]
    assert essence(wheel) == essence(prefix) == essence(layout) == essence(reference, env=env)
    assert verdicts(prefix) == verdicts(layout) == verdicts(reference, env=env)
    shutil.rmtree(assert_view_equals_umocis(layout, tmp_path))
