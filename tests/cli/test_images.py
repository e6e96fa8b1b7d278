"""Images in each form: what is found in them, and what the container runtime adds."""

import json
import shutil
import subprocess
import tarfile

import pytest
from support.gpuwhy import check, codes, document, run
from support.images import (
    OWN_PLATFORM,
    Layout,
    configuration,
    docker_save,
    layer,
    member,
    oci,
    system_root,
    zipped,
)
from support.machines import Machine
from support.software import PYTHON, Environment, bundle, fatbin, library, write

ON_PATH = ["PATH=/opt/venv/bin:/usr/bin"]
SITE = f"opt/venv/lib/python{PYTHON}/site-packages"
CUDA_LIBRARY = f"{SITE}/torch/lib/libtorch_cuda.so"
REQUIRE = (
    "NVIDIA_REQUIRE_CUDA=cuda>=12.8 brand=tesla,driver>=470,driver<471 "
    "brand=tesla,driver>=535,driver<536 brand=nvidia,driver>=535,driver<536 "
    "brand=quadro,driver>=535,driver<536 brand=quadrortx,driver>=535,driver<536 "
    "brand=nvidiartx,driver>=535,driver<536"
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = system_root(tmp_path_factory.mktemp("image") / "root")
    Environment(root / "opt/venv").add_torch()
    (root / "opt/venv/bin/python3").symlink_to("python")
    return root


@pytest.fixture(scope="module")
def base(root):
    return layer(folder=root)


def archs(target):
    return [package["archs"] for package in document("inspect", target)["packages"]]


def winners(manifest):
    """The first load is Python itself, under whichever name it was found."""
    return [(load["soname"], load["winner"], load["reason"]) for load in manifest["loads"][1:]]


def refusal(target):
    done = run("inspect", target)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def with_zstd(data):
    if not shutil.which("zstd"):
        pytest.skip("needs the zstd program")
    return subprocess.run(["zstd", "-1"], input=data, capture_output=True, check=True).stdout


def in_two_streams(data):
    return zipped(data[:70000]) + zipped(data[70000:]) + bytes(100)


FORMS = {
    "plain layers": lambda path, base: oci(path, [base], ON_PATH),
    "gzip layers": lambda path, base: oci(path, [zipped(base)], ON_PATH),
    "joined gzip streams": lambda path, base: oci(path, [in_two_streams(base)], ON_PATH),
    "zstd layers": lambda path, base: oci(path, [with_zstd(base)], ON_PATH),
    "OCI archive": lambda path, base: write(
        path, layer(folder=oci(path.with_name("layout"), [zipped(base)], ON_PATH))
    ),
    "docker save": lambda path, base: write(path, docker_save([base, layer(), base], ON_PATH)),
    "docker save | gzip": lambda path, base: write(path, zipped(docker_save([base], ON_PATH))),
    "docker export | gzip": lambda path, base: write(path, zipped(base)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_unpacked_root_does(form, root, base, tmp_path):
    image = FORMS[form](tmp_path / "image", base)
    manifest, unpacked = document("inspect", image), document("inspect", root)
    assert manifest["packages"][0]["archs"] == ["sm_75", "sm_80", "sm_90"]
    assert manifest["packages"] == unpacked["packages"]
    assert winners(manifest) == winners(unpacked)
    assert check(image, "--gpu", "A100")["verdict"] == "runs"
    assert codes(check(image, "--gpu", "V100")) == ["arch-not-in-build"]


@pytest.mark.parametrize("tar_format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_later_layers_replace_files_through_long_names_and_links(base, tmp_path, tar_format):
    newer = library(tmp_path / "libtorch_cuda.so", fatbin(120)).read_bytes()
    far = "srv/" + "é" * 90 + "/kernels.bin"  # no reader expects a library under this name
    update = layer(
        member(far, newer),
        member("shortcut", kind=tarfile.SYMTYPE, link=f"/{SITE}/torch"),
        member("shortcut/lib/libtorch_cuda.so", kind=tarfile.LNKTYPE, link=far),
        tar_format=tar_format,
    )
    removal = layer(member(".wh.srv"))
    assert archs(oci(tmp_path / "image", [zipped(base), zipped(update), removal])) == [["sm_120"]]


@pytest.mark.parametrize(
    ("markers", "verdict"),
    [
        ([f"{SITE}/torch/lib/.wh.libtorch_cpu.so"], "fails"),
        ([f"{SITE}/torch/lib/.wh..wh..opq"], "fails"),
        (["opt/.wh.venv"], "unknown"),
        ([f"{SITE}/torch/lib/.wh.libtorch"], "runs"),
    ],
)
def test_whiteouts(base, tmp_path, markers, verdict):
    image = oci(tmp_path / "image", [base, layer(*map(member, markers))], ON_PATH)
    assert check(image, "--gpu", "A100")["verdict"] == verdict


def test_a_whiteout_spares_its_own_layer(root, base, tmp_path):
    again = layer(member("opt/.wh..wh..opq"), folder=root)
    assert archs(oci(tmp_path / "image", [base, again])) == [["sm_75", "sm_80", "sm_90"]]


def test_the_images_own_variables_are_used_and_not_ours(root, tmp_path):
    shutil.copytree(root, tmp_path / "root", symlinks=True, ignore=shutil.ignore_patterns("venv"))
    runtime = library(tmp_path / "root/opt/cuda/libcudart.so.12")
    Environment(tmp_path / "root/opt/venv").add_torch(needs=[runtime])
    data = layer(folder=tmp_path / "root")
    ours = {"LD_LIBRARY_PATH": runtime.parent}
    assert check(oci(tmp_path / "a", [data]), "--gpu", "T4", env=ours)["verdict"] == "fails"
    theirs = oci(tmp_path / "b", [data], ["LD_LIBRARY_PATH=/opt/cuda"])
    assert check(theirs, "--gpu", "T4")["verdict"] == "runs"


def test_the_environment_on_path_counts_and_others_are_mentioned(base, tmp_path):
    Environment(tmp_path / "more/opt/rocm-env").add_torch("2.10.0+rocm7.1", bundle("gfx942"))
    layers = [base, layer(folder=tmp_path / "more")]
    report = check(oci(tmp_path / "a", layers, ON_PATH), "--gpu", "A100")
    assert report["verdict"] == "runs"
    assert "/opt/rocm-env" in report["findings"][0]["message"]
    assert len(archs(oci(tmp_path / "b", layers))) == 2


@pytest.mark.parametrize(
    ("place", "settings"),
    [
        ("app/venv", {"env": ON_PATH, "WorkingDir": "/app"}),
        ("cpu", {"env": ["VIRTUAL_ENV=/cpu"], "Cmd": ["/opt/venv/bin/python", "serve.py"]}),
        ("cpu", {"env": ["VIRTUAL_ENV=/cpu"], "Cmd": ["sh", "-c", "/opt/venv/bin/python3 a"]}),
    ],
)
def test_what_the_image_starts_comes_before_what_it_merely_has(base, tmp_path, place, settings):
    Environment(tmp_path / "more" / place).add_torch("2.10.0+cpu")
    image = oci(tmp_path / "image", [base, layer(folder=tmp_path / "more")], **settings)
    assert check(image, "--gpu", "A100")["verdict"] == "runs"


def test_an_environment_is_found_wherever_it_is(base, tmp_path):
    Environment(tmp_path / "more/root/.cache/pypoetry/virtualenvs/app").add_torch(code=fatbin(86))
    layers = [base, layer(member("opt/.wh.venv"), folder=tmp_path / "more")]
    assert archs(oci(tmp_path / "image", layers)) == [["sm_86"]]


def test_a_staged_install_is_no_image(tmp_path):
    library(tmp_path / "usr/lib/libstaged.so", fatbin(80))
    write(tmp_path / "etc/staged.conf")
    assert archs(tmp_path) == [["sm_80"]]


def test_an_image_with_no_package_can_still_be_refused(tmp_path):
    image = oci(tmp_path / "image", [layer()], [REQUIRE])
    assert codes(check(image, "--gpu", "4090", "--driver", "550")) == ["image-requirement"]
    assert check(image, "--gpu", "4090", "--driver", "570")["verdict"] == "unknown"
    assert run("inspect", image, "--require", "sm_80").returncode == 3


def test_an_image_without_python_is_judged_by_its_working_folder(base, tmp_path):
    engine = library(tmp_path / "libengine.so", fatbin(86)).read_bytes()
    layers = [base, layer(member("opt/.wh.venv"), member("app/libengine.so", engine))]
    assert archs(oci(tmp_path / "image", layers, WorkingDir="/app")) == [["sm_86"]]


def test_an_index_gives_our_platform_and_passes_over_attestations(base, tmp_path):
    layout = Layout(tmp_path / "image")

    def entry(layers, os, platform):
        wanted = {"os": os, "architecture": platform}
        return layout.image(layers, configuration(ON_PATH, platform), platform=wanted)

    entries = [
        entry([b"not a layer"], "unknown", "unknown"),
        entry([layer()], "linux", "s390x"),
        entry([base], "linux", OWN_PLATFORM),
    ]
    manifest = document("inspect", layout.index(layout.blob({"manifests": entries})))
    assert len(manifest["packages"]) == 1
    assert "of 2 platforms" in manifest["targets"][0]["chosen_by"]
    other = Machine(tmp_path / "other").write("proc/sys/kernel/arch", "s390x")
    assert "s390x image" in run("check", layout.path, "--host", other.root).stdout


def test_tags_are_separate_targets_and_one_can_be_named(base, tmp_path):
    layout = Layout(tmp_path / "image")
    path = layout.index(
        *(
            layout.image(
                [data], configuration(), annotations={"org.opencontainers.image.ref.name": tag}
            )
            for tag, data in (("empty", layer()), ("full", base))
        )
    )
    assert len(document("inspect", path)["targets"]) == 2
    assert check(f"oci:{path}:full", "--gpu", "A100")["verdict"] == "runs"
    assert "it has empty and full" in refusal(f"oci:{path}:other")


@pytest.mark.parametrize(
    ("gpu", "driver", "more", "expected"),
    [
        ("RTX 3090", "570.86", [], []),
        ("RTX 3090", "565.57", [], ["image-requirement"]),
        ("RTX 3090", "535.104", [], ["image-requirement"]),
        ("MX450", "550.54", [], ["image-requirement"]),
        ("A100", "535.104", [], []),
        ("A100", "550.54", [], ["image-requirement"]),
        ("A100", "550.54", ["NVIDIA_DISABLE_REQUIRE=1"], []),
        ("A100", "700.1", [], []),
    ],
)
def test_what_the_image_requires_of_the_driver(base, tmp_path, gpu, driver, more, expected):
    image = oci(tmp_path / "image", [base], [REQUIRE, *more])
    report = check(image, "--gpu", gpu, "--driver", driver)
    assert codes(report) == expected
    assert "image-requirement" not in codes(report, "error")
    saved = write(tmp_path / "manifest.json", run("inspect", image, "--json").stdout)
    assert check(saved, "--gpu", gpu, "--driver", driver)["findings"] == report["findings"]


def test_a_requirement_that_turns_on_an_unknown_brand_is_only_a_warning(base, tmp_path):
    image = oci(tmp_path / "image", [base], [REQUIRE])
    report = check(image, "--gpu", "sm_86", "--driver", "535.104")
    assert (report["verdict"], codes(report)) == ("runs", ["image-requirement"])
    assert "driver of 570 or later" in check(image, "--gpu", "RTX 3090")["assumptions"][0]


@pytest.mark.parametrize(
    ("gpu", "driver", "branches", "expected"),
    [
        ("A100", "470.82", [470, 535], []),
        ("A100", "470.82", [535], ["driver-too-old"]),
        ("A100", "580.65", [470, 535], []),
        ("A100", "450.80", [470, 535], ["driver-too-old"]),
        ("RTX 3090", "470.82", [470, 535], ["driver-too-old", "driver-library-mismatch"]),
        ("RTX 3090", "580.65", [470, 535], []),
    ],
)
def test_bundled_compat_libraries(base, tmp_path, gpu, driver, branches, expected):
    note = json.dumps({"format": 1, "CUDA Version": "12.8", "driver": branches})
    assembly = f".section .note.cuda.fwd_compatibility; .ascii {json.dumps(note)}; .text"
    source = f"__asm__({json.dumps(assembly)});"
    compat = library(tmp_path / "libcuda.so.1", source=source).read_bytes()
    extra = zipped(layer(member("usr/local/cuda/compat/libcuda.so.570.86.10", compat)))
    image = oci(tmp_path / "image", [base, extra])
    assert codes(check(image, "--gpu", gpu, "--driver", driver)) == expected
    # An image that enables its own copy does so only where that works.
    extra = layer(member("usr/local/cuda/compat/lib.real/libcuda.so.570.86.10", compat))
    image = oci(tmp_path / "own", [base, extra])
    assert codes(check(image, "--gpu", gpu, "--driver", driver)) == expected[:1]


def test_the_images_device_variables_apply(base, tmp_path):
    image = oci(tmp_path / "image", [base], ["CUDA_VISIBLE_DEVICES="])
    report = check(image, "--gpu", "A100")
    assert report["verdict"] == "fails"
    assert "out of the image's ENV" in report["findings"][0]["fix"]["text"]


def test_paths_and_links_stay_inside(root, base, tmp_path):
    outside = library(tmp_path / "outside/libtorch_cuda.so", fatbin(50))
    escapes = layer(
        member(f"../../../../../../{tmp_path}/written", b"x"),
        member("out", kind=tarfile.SYMTYPE, link=f"../../../../..{outside.parent}"),
        member("out/written", b"x"),
        member(CUDA_LIBRARY, kind=tarfile.SYMTYPE, link=str(outside)),
    )
    assert archs(oci(tmp_path / "image", [base, zipped(escapes)])) == [[]]
    assert list(tmp_path.rglob("written")) == []

    copy = shutil.copytree(root, tmp_path / "root", symlinks=True)
    (copy / CUDA_LIBRARY).unlink()
    (copy / CUDA_LIBRARY).symlink_to(outside)
    assert archs(copy) == [[]]

    hard = layer(member("x", kind=tarfile.LNKTYPE, link=f"../../..{outside}"))
    assert "no file of the archive" in refusal(oci(tmp_path / "hard", [hard]))
    layout = Layout(tmp_path / "digest")
    write(tmp_path / "layer.tar", base)
    manifest = {"config": layout.blob({}), "layers": [{"digest": "../../layer.tar"}]}
    assert "no such file" in refusal(layout.index(layout.blob(manifest))).lower()


def test_truncation_is_placed(base, tmp_path):
    whole = docker_save([base])
    cut = write(tmp_path / "cut.tar", whole[:100_000])
    assert "truncated: it stops at byte 100000, in 0/layer.tar" in refusal(cut)
    assert f"stops at byte {512 + len(base)}" in refusal(write(cut, whole[: 512 + len(base)]))
    assert "stops at byte 50000" in refusal(write(cut, zipped(whole)[:50_000]))
    message = refusal(oci(tmp_path / "image", [layer(), zipped(base)[:50_000]]))
    assert "layer 2 of 2" in message
    assert "stops at byte 50000, in " in message
    short = oci(tmp_path / "short", [base])
    largest = max(short.glob("blobs/*/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(base[:1024])
    assert f"stops at byte 1024 of {len(base)}" in refusal(short)


def test_a_wrong_checksum_is_refused_and_a_missing_end_marker_is_not(base, tmp_path):
    assert archs(oci(tmp_path / "a", [base, layer(member("x", b"y"))[:513]])) != []
    damaged = bytearray(zipped(base))
    damaged[-6] ^= 1
    assert "corrupt" in refusal(oci(tmp_path / "b", [bytes(damaged)]))


def test_limits(tmp_path):
    huge, _ = member("zeros")
    huge.size = 1 << 40
    bomb = zipped(huge.tobuf(tarfile.GNU_FORMAT) + bytes(1 << 20))
    assert "more than the limit of 4.0 GiB" in refusal(oci(tmp_path / "a", [bomb]))
    assert "limit of 1000 layers" in refusal(oci(tmp_path / "b", [b""] * 1001))
    assert "limit of 4096 bytes" in refusal(oci(tmp_path / "c", [layer(member("a/" * 3000))]))
    layout = Layout(tmp_path / "d")
    write(layout.path / "blobs/sha256/loop", '{"manifests": [{"digest": "sha256:loop"}]}')
    assert "nest deeper" in refusal(layout.index({"digest": "sha256:loop"}))


def test_other_archives_are_named_for_what_they_are(tmp_path):
    assert "not of an image" in refusal(write(tmp_path / "a", layer(member("notes", b"x"))))
    assert "xz" in refusal(write(tmp_path / "b", b"\xfd7zXZ\0" + bytes(40)))


def tool(folder, name, script):
    write(folder / name, "#!/bin/sh\n" + script).chmod(0o755)
    return {"PATH": folder, "TMPDIR": write(folder.with_name("scratch") / "keep").parent}


@pytest.mark.parametrize(
    ("engine", "reference"),
    [
        ("docker", "docker-daemon:app:1"),
        ("podman", "containers-storage:app:1"),
        ("podman", "docker://app:1"),
    ],
)
def test_references_go_through_an_engine(base, tmp_path, engine, reference):
    saved = write(tmp_path / "saved", docker_save([base]))
    script = f'[ "$1" = pull ] || {{ [ "$4" = app:1 ] && /bin/cp {saved} "$3"; }}'
    env = tool(tmp_path / "bin", engine, script)
    assert check(reference, "--gpu", "A100", env=env)["verdict"] == "runs"
    assert [path.name for path in env["TMPDIR"].iterdir()] == ["keep"]


def test_a_missing_or_failing_tool_is_named(tmp_path):
    env = tool(tmp_path / "bin", "docker", "echo 'no such image' >&2; exit 1")
    assert "docker failed: no such image" in run("inspect", "docker-daemon:x", env=env).stderr
    assert "podman or skopeo" in run("inspect", "containers-storage:x", env=env).stderr
    assert "not an image's name" in run("inspect", "docker-daemon:--help", env=env).stderr


@pytest.mark.parametrize("signal", ["TERM", "KILL"])
def test_a_download_is_removed_however_we_end(tmp_path, signal):
    env = tool(tmp_path / "bin", "docker", f'echo part > "$3"; kill -{signal} $PPID')
    assert run("inspect", "docker-daemon:x", env=env).returncode < 0
    wait = f"while ls {env['TMPDIR']} | grep -q gpuwhy; do sleep 0.05; done"
    subprocess.run(["sh", "-c", wait], timeout=30, check=True)


@pytest.mark.skipif(not all(map(shutil.which, ("skopeo", "umoci"))), reason="needs skopeo, umoci")
def test_the_folder_that_skopeo_copies_to(root, tmp_path):
    for command in (
        "umoci init --layout o",
        "umoci new --image o:app",
        f"umoci insert --rootless --image o:app {root} /",
        "skopeo --insecure-policy copy -q oci:o:app dir:d",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True)
    for target in (f"dir:{tmp_path}/d", tmp_path / "d"):
        assert codes(check(target, "--gpu", "GTX 1080")) == ["arch-not-in-build"]


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs zstd")
@pytest.mark.parametrize(("window", "refused"), [(27, False), (28, True)])
def test_a_zstd_window_over_the_limit_is_named(root, tmp_path, window, refused):
    command = ["zstd", "-1", f"--long={window}"]
    packed = subprocess.run(command, input=layer(folder=root), capture_output=True).stdout
    oci(tmp_path / "layout", [packed], ON_PATH)
    done = run("inspect", tmp_path / "layout")
    assert (done.returncode == 2, "zstd window" in done.stderr) == (refused, refused)
