"""Paths, large files and streams, as Windows has them."""

import json
import tarfile
import zipfile

import pytest
from support import wine
from support.gpuwhy import STORED, run
from support.images import Layout, configuration, layer, member
from support.models import gguf, plain_model
from support.software import fatbin, library, metadata_files, write
from support.wine import windows_path

GIB = 1 << 30
SNAPSHOT = STORED / "host-nvidia.json"
FOLDERS = {
    "plain": "plain",
    "spaces": "My Files (x86)",
    "cyrillic": "Пользователи/Иван 模型",
    "long": "/".join(["a" * 90] * 4),
}
WHEEL = "k-1.0-py3-none-any.whl"


def make_wheel(folder, code):
    files = {"k/libk.so": code}
    with zipfile.ZipFile(write(folder / WHEEL), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (files | metadata_files("k", "1.0", files)).items():
            archive.writestr(name, data)
    return folder / WHEEL


def result(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_is_listed_read_and_written(exe, tmp_path, name):
    folder = tmp_path / FOLDERS[name]
    make_wheel(folder, library(tmp_path / "libk.so", fatbin(86)).read_bytes())
    saved = folder / "отчёт.json"
    for _ in ("made", "replaced"):
        done = exe("inspect", windows_path(folder), "--json", "-o", windows_path(saved))
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert json.loads(saved.read_text())["targets"][0]["name"] == f"Z:{folder}/{WHEEL}"
    assert sorted(path.name for path in folder.iterdir()) == [WHEEL, "отчёт.json"]
    assert result(exe("inspect", windows_path(saved), "--json"))["packages"][0]["archs"] == [
        "sm_86"
    ]


@pytest.mark.parametrize(
    "spelling",
    [r".\d\pc.json", r"d\..\d\PC.JSON", "z:{}/d/pc.json", "{}/d/pc.json", r"\\?\Z:{}\d\pc.json"],
)
def test_each_spelling_of_a_path_is_taken(exe, tmp_path, spelling):
    write(tmp_path / "d/pc.json", SNAPSHOT.read_text())
    typed = spelling.format(str(tmp_path).replace("/", "\\"))
    host = result(exe("host", typed, "--json", cwd=tmp_path))
    assert host["name"] == json.loads(SNAPSHOT.read_text())["name"]


def test_check_may_be_left_out_before_a_path_with_backslashes(exe):
    done = exe(r".\conda.json", "--gpu", "A100", cwd=STORED)
    assert (done.returncode, done.stdout[:5]) == (0, "runs:")


def test_a_message_is_not_taken_for_a_path(exe):
    message = r"""OSError: [WinError 126] Error loading "C:\env\torch\lib\fbgemm.dll" or one of its dependencies."""  # noqa: E501
    assert exe("explain", message).stdout == run("explain", message).stdout != ""


def test_a_model_of_more_than_4_gib_has_its_whole_size(exe, tmp_path):
    model = gguf(tmp_path / "m.gguf", *plain_model(layer_mib=160))
    assert model.stat().st_size > 5 * GIB
    (entry,) = result(exe("inspect", windows_path(model), "--json"))["models"]
    assert entry["weights_bytes"] == 5 * GIB + (16 << 20)


def test_what_lies_5_gib_into_an_archive_is_read(exe, tmp_path):
    code = library(tmp_path / "libk.so", fatbin(80, 90)).read_bytes()
    hole = member("opt/hole")[0]
    hole.size = 5 * GIB
    archive = tmp_path / "root.tar"
    with archive.open("wb") as file:
        file.write(hole.tobuf(tarfile.GNU_FORMAT))
        file.seek(hole.size, 1)
        site = "opt/venv/lib/python3.12/site-packages"
        files = {"k/libk.so": code} | metadata_files("k", "1.0", {"k/libk.so": code})
        files = {f"{site}/{name}": data for name, data in files.items()}
        files |= {"etc/os-release": b"ID=debian", "usr/x": b""}
        files |= {"opt/venv/pyvenv.cfg": b"version = 3.12.1"}
        file.write(layer(*(member(name, data) for name, data in files.items())))
    manifest = result(exe("inspect", windows_path(archive), "--json"))
    assert [package["archs"] for package in manifest["packages"]] == [["sm_80", "sm_90"]]


def test_a_large_member_of_a_wheel_goes_through_a_file_that_is_removed(exe, tmp_path):
    code = library(tmp_path / "libk.so", fatbin(80)).read_bytes() + bytes(20 << 20)
    scratch = tmp_path / "врем"
    variables = {"TMP": windows_path(scratch)}
    command = [wine.PROGRAM, "inspect", windows_path(make_wheel(tmp_path, code)), "--json"]
    refused = wine.run_with(variables, *command)
    assert (refused.returncode, "set TMP to another folder" in refused.stderr) == (2, True)
    scratch.mkdir()
    done = wine.run_with(variables, *command)
    assert result(done)["packages"][0]["archs"] == ["sm_80"]
    assert list(scratch.iterdir()) == []


def test_a_drive_is_not_taken_for_an_images_tag(exe, tmp_path):
    layout = Layout(tmp_path / "layout")
    name = {"org.opencontainers.image.ref.name": "v1"}
    files = layer(member("etc/os-release", b"ID=debian"))
    layout.index(layout.image([files], configuration(), annotations=name))
    target = "oci:" + windows_path(layout.path)
    assert exe("inspect", target).returncode == exe("inspect", target + ":v1").returncode == 0
    assert "v1" in exe("inspect", target + ":v2").stderr


def test_the_standard_streams_are_binary(exe):
    text = json.dumps(json.loads(SNAPSHOT.read_text()) | {"name": "ПК-\u011a"})
    # Text mode would stop at the 0x1a in that last letter's UTF-16, which PowerShell's > writes.
    done = exe("host", "-", input=text.replace("\\u011a", "\u011a").encode("utf-16"), encoding=None)
    assert done.stdout.startswith("ПК-\u011a has ".encode())
    assert b"\r" not in done.stdout


def test_faults_are_named(exe, tmp_path):
    for arguments, complaint in [
        (["host", r"C:\nowhere\pc.json"], "C:/nowhere/pc.json: no such file or directory"),
        (["explain", windows_path(tmp_path)], "is a directory"),
        (["host", "-o", windows_path(tmp_path)], "is a directory"),
        (["host", "-o", r"C:\nowhere\pc.json"], "cannot write C:/nowhere/pc.json"),
    ]:
        done = exe(*arguments)
        assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    assert exe("host", "-o", "NUL").returncode == 0
