"""Windows software, judged on Linux. tests/windows holds the same against Wine and real wheels."""

import json
import zipfile

import pytest
from support.applications import OLLAMA, comfyui
from support.gpuwhy import check, codes, document, fix_of, run
from support.machines import RTX_4090, Machine
from support.pe import dll, image
from support.software import bundle, fatbin, metadata_files, write
from support.windows_machines import amd_gpu, snapshot

MODULE = "cp312-win_amd64.pyd"


class Pc:
    """A drive C: as Wine lays it out, with a Python and a venv."""

    def __init__(self, root):
        self.drive = root / "drive_c"
        self.system = self.drive / "windows/System32"
        for name in ("msvcp140.dll", "vcruntime140.dll"):
            dll(self.system / name, version="14.44.35208.0")
        (root / "dosdevices").mkdir()
        (root / "dosdevices/c:").symlink_to(self.drive)
        self.variables = {"WINEPREFIX": root}
        self.home = self.python(self.drive / "Python312")
        self.venv = self.drive / "my venv"
        write(self.venv / "pyvenv.cfg", "home = C:\\Python312\r\nversion = 3.12.7\r\n")
        dll(self.venv / "Scripts/python.exe")
        self.site = self.venv / "Lib/site-packages"

    def python(self, folder):
        dll(folder / "python312.dll")
        dll(folder / "python.exe", imports=["python312.dll"])
        return folder

    def register(self, name, version, module):
        paths = [path for path in (self.site / module).rglob("*") if path.is_file()]
        files = {str(path.relative_to(self.site)): path.read_bytes() for path in paths}
        for path, data in metadata_files(name, version, files).items():
            write(self.site / path, data)

    def add_torch(self, version="2.10.0+cu128", needs=("cublas64_12.dll",), **options):
        folder = self.site / "torch"
        variant = version.partition("+")[2]
        facts = {"cu": "cuda = '12.8'", "ro": "hip = '7.2.1'", "cp": "cuda = None"}[variant[:2]]
        write(folder / "version.py", f"__version__ = '{version}'\n{facts}\n")
        write(folder / "__init__.py")
        dll(folder / "lib/torch_cpu.dll", imports=["MSVCP140.dll"], **options)
        dll(folder / f"_C.{MODULE}", imports=["torch_cpu.dll", "python312.dll"])
        if variant.startswith("cu"):
            dll(folder / "lib/torch_cuda.dll", fatbin(75, 86, 90), imports=needs)
        if variant.startswith("rocm"):
            dll(folder / "lib/torch_hip.dll", bundle("gfx1030"))
        self.register("torch", version, "torch")
        return folder / "lib"

    def add_ctranslate2(self):
        folder = self.site / "ctranslate2"
        write(folder / "__init__.py")
        dll(folder / "ctranslate2.dll", fatbin(75, 86), strings=["cublas64_12.dll"])
        dll(folder / f"_ext.{MODULE}", imports=["ctranslate2.dll"])
        self.register("ctranslate2", "4.9.5", "ctranslate2")

    def check(self, *options, target=None, **variables):
        machine = () if "--host" in options else ("--gpu", "4090@581")
        return check(target or self.venv, *machine, *options, env=self.variables | variables)


@pytest.fixture
def pc(tmp_path):
    return Pc(tmp_path / "pc")


def outcome(report):
    return [report["verdict"], *codes(report)]


def test_names_ignore_case_and_a_delayed_import_need_not_be_there(pc):
    dll(pc.add_torch() / "CUBLAS64_12.DLL", delayed=["absent.dll"])
    assert outcome(pc.check()) == ["runs"]
    assert outcome(pc.check(target=pc.venv / "Scripts/python.exe")) == ["runs"]


def test_the_missing_dll_is_named_and_not_the_one_that_needs_it(pc):
    dll(pc.add_torch() / "cublas64_12.dll", imports=["cublasLt64_12.dll"])
    report = pc.check()
    assert outcome(report) == ["fails", "library-missing"]
    assert "cublasLt64_12.dll is not installed" in report["findings"][0]["message"]


@pytest.mark.parametrize(
    ("options", "code"),
    [({"exports": ["other"]}, "symbol-missing"), ({"cpu": "aarch64"}, "platform-mismatch")],
)
def test_a_dll_that_is_there_and_will_not_do(pc, options, code):
    dll(pc.add_torch(needs=["helper.dll"]) / "helper.dll", **options)
    assert outcome(pc.check()) == ["fails", code]


def test_an_import_does_not_search_path(pc):
    pc.add_torch(needs=["helper.dll"])
    dll(pc.drive / "tools/helper.dll")
    assert outcome(pc.check(WINEPATH="C:\\tools")) == ["fails", "library-not-on-path"]


def test_ctranslate2_finds_cublas_on_path_or_in_the_toolkit_and_not_in_a_wheel(pc):
    pc.add_ctranslate2()
    folder = dll(pc.site / "nvidia/cublas/bin/cublas64_12.dll").parent
    report = pc.check()
    assert outcome(report) == ["fails", "library-not-on-path"]
    (command,) = fix_of(report, "library-not-on-path")["commands"]
    assert command.startswith("Add-Content -LiteralPath 'C:\\my venv\\Lib\\site-packages\\zz-")
    windows = "C:\\" + str(folder.relative_to(pc.drive)).replace("/", "\\")
    assert outcome(pc.check(WINEPATH=windows.upper())) == ["runs"]
    assert outcome(pc.check(CUDA_PATH=windows.removesuffix("\\bin"))) == ["runs"]
    write(pc.site / "zz-gpuwhy.pth", command.split("' '")[1].removesuffix("'") + "\r\n")
    assert outcome(pc.check()) == ["runs"]


def test_with_windows_out_of_sight_an_absent_dll_may_be_on_path(pc):
    pc.add_ctranslate2()
    assert pc.check()["verdict"] == "fails"
    assert check(pc.venv, "--gpu", "4090@581")["verdict"] == "unknown"


def test_the_visual_cpp_runtime(pc):
    pc.add_torch(needs=(), linker=(14, 44))
    assert outcome(pc.check()) == ["runs"]
    dll(pc.home / "msvcp140.dll", version="14.29.30139.0")
    report = pc.check()
    assert outcome(report) == ["runs", "msvc-runtime"]
    assert "rename C:\\Python312\\msvcp140.dll" in fix_of(report, "msvc-runtime")["text"]
    pc.add_torch(needs=(), linker=(14, 38))
    assert outcome(pc.check()) == ["runs"]
    for folder in (pc.home, pc.system):
        (folder / "msvcp140.dll").unlink()
    assert outcome(pc.check()) == ["fails", "msvc-runtime"]


def test_pypis_torch_is_for_the_cpu_and_the_fix_names_the_right_python(pc):
    pc.add_torch("2.10.0+cpu")
    fix = fix_of(pc.check(), "cpu-only-build")
    assert fix["commands"][-1].startswith("& 'C:\\my venv\\Scripts\\python.exe' -m pip install ")
    assert "/whl/cu130 torch==2.10.0+cu130" in fix["commands"][-1]
    assert "PowerShell" in fix["text"]


def test_comfyui_portable_is_mended_through_its_embedded_python(pc):
    portable = pc.drive / "ComfyUI_windows_portable"
    comfyui(portable / "ComfyUI")
    write(pc.python(portable / "python_embeded") / "python312._pth", "import site\n")
    pc.site = portable / "python_embeded/Lib/site-packages"
    pc.add_torch("2.10.0+cpu")
    commands = fix_of(pc.check(target=portable), "cpu-only-build")["commands"]
    python = "C:\\ComfyUI_windows_portable\\python_embeded\\python.exe"
    assert commands[-1].startswith(f"{python} -s -m pip install")


def test_no_override_is_advised_or_followed(pc, tmp_path):
    pc.add_torch("2.9.1+rocm7.2.1")
    override = {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}
    machine = snapshot(tmp_path / "pc.json", amd_gpu("1002:73df"), variables=override)
    report = pc.check("--host", machine)
    assert outcome(report) == ["fails", "arch-not-in-build"]
    assert "HSA_" not in json.dumps(report["findings"])
    assert pc.check("--host", snapshot(machine, amd_gpu("1002:73bf")))["verdict"] == "runs"


def test_llama_cpp_without_its_cuda_runtime(pc):
    folder = pc.drive / "llama"
    dll(folder / "ggml.dll")
    dll(folder / "llama-server.exe", imports=["ggml.dll"])
    dll(folder / "ggml-cuda.dll", fatbin(86, 89), imports=["cudart64_12.dll"])
    report = pc.check(target=folder)
    assert report["verdict"] == "fails"
    assert "cudart64_12.dll" in report["findings"][0]["message"]
    dll(folder / "cudart64_12.dll")
    assert outcome(pc.check(target=folder)) == ["runs"]


def test_ollama_finds_what_lies_beside_its_back_end(pc):
    folder = pc.drive / "Ollama"
    dll(folder / "ollama.exe", strings=["|".join(OLLAMA["0.17"])])
    dll(folder / "lib/ollama/ggml-base.dll")
    assert outcome(pc.check(target=folder)) == ["fails", "cpu-only-build"]
    cuda = folder / "lib/ollama/cuda_v12"
    dll(cuda / "cudart64_12.dll")
    dll(cuda / "ggml-cuda.dll", fatbin(86, 89), imports=["ggml-base.dll", "cudart64_12.dll"])
    assert outcome(pc.check(target=folder)) == ["runs"]


def test_a_wheel_and_its_manifest_are_for_windows(tmp_path):
    files = {f"kernels/_k.{MODULE}": image("_k.pyd", fatbin(86))}
    files |= metadata_files("kernels", "1.0", files)
    files["kernels-1.0.dist-info/WHEEL"] = "Wheel-Version: 1.0\nTag: cp312-cp312-win_amd64\n"
    wheel = tmp_path / "kernels-1.0-cp312-cp312-win_amd64.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    manifest = write(tmp_path / "saved.json", json.dumps(document("inspect", wheel)))
    linux = Machine(tmp_path / "linux").nvidia(RTX_4090).root
    for target in (wheel, manifest):
        assert outcome(check(target, "--gpu", "4090")) == ["runs"]
        assert outcome(check(target, "--gpu", "T4")) == ["fails", "arch-not-in-build"]
        assert outcome(check(target, "--host", linux)) == ["fails", "platform-mismatch"]


def test_builds_differ_by_system():
    def verdict(pin, gpu, system):
        return check(pin, "--gpu", gpu, "--os", system)["verdict"]

    assert [verdict("torch==2.10.0", "4090", s) for s in ("linux", "windows")] == ["runs", "fails"]
    pascal = [verdict("torch==2.8.0+cu128", "GTX 1080", s) for s in ("linux", "windows")]
    assert pascal == ["fails", "runs"]
    report = check("tensorflow==2.20.0", "--gpu", "4090", "--os", "windows")
    assert "WSL2" in fix_of(report, "cpu-only-build")["text"]


def test_plans_for_windows():
    def plan(*words):
        return run("plan", *words, "--os", "windows", "--python", "3.12").stdout

    assert "/whl/cu1" in plan("torch", "--gpu", "4090")
    assert "'torch[device-gfx1201]==" in plan("torch", "--gpu", "RX 9070 XT")
    assert "HSA_" not in plan("torch", "--gpu", "RX 6700 XT")
    assert "wheels-Windows.zip" in plan("faster-whisper", "--gpu", "RX 7900 XTX")
    assert "WSL2" in plan("jax", "--gpu", "4090")


@pytest.mark.parametrize("command", [["verify"], ["plan", "torch", "--apply", "--yes", "--env"]])
def test_nothing_of_it_is_run_from_linux(pc, command):
    pc.add_torch()
    done = run(*command, pc.venv, env=pc.variables)
    assert done.returncode == 2
    assert "Windows" in done.stderr or "another system" in done.stderr


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (lambda: {"sections": {f"s{n}": b"" for n in range(1024)}}, "1024 sections"),
        (lambda: {"imports": [f"{n}.dll" for n in range(4097)]}, "4096 libraries"),
        (lambda: {"imports": {"b.dll": [1] * (2**20 + 1)}}, "1048576 functions"),
    ],
    ids=["sections", "libraries", "functions"],
)
def test_a_dll_beyond_a_limit_is_not_taken_to_load(pc, tables, words):
    dll(pc.add_torch(needs=["large.dll"]) / "large.dll", **tables())
    report = pc.check()
    assert (report["verdict"] != "runs", f"limit of {words}" in json.dumps(report)) == (True, True)
