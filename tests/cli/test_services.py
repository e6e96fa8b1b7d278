"""Units, running processes and Jupyter kernels. systemd-analyze judges how units are read."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support.applications import comfyui, llama, ollama
from support.gpuwhy import check, clean_environment, codes, document, fix_of, run
from support.machines import RX_6700, RX_7900, Machine
from support.models import gguf, plain_model, safetensors
from support.shells import assert_is_short, shell
from support.software import fatbin, library, write

OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
SECRET = "hunter2-token"
PYTHON = "{venv}/bin/python main.py"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return ollama(tmp_path_factory.mktemp("ollama"), "cuda_v13", "rocm")


class Units:
    def __init__(self, folder):
        self.folder = folder
        self.variables = {"SYSTEMD_UNIT_PATH": f"{folder}/etc:{folder}/lib"}

    def add(self, command, *lines, name="app.service"):
        write(self.folder / "lib" / name, "\n".join(["[Service]", f"ExecStart={command}", *lines]))
        return self

    def check(self, *machine, **variables):
        return check("app.service", *machine, env=self.variables | variables)

    def apply(self, fix):
        """As printed, but here and with no systemd to tell."""
        assert fix["place"] == "systemd"
        assert fix["commands"][-1].endswith("sudo systemctl restart app.service")
        lines = [
            line.replace("/etc/systemd/system", f"{self.folder}/etc") for line in fix["commands"]
        ]
        done = shell('sudo() { [ "$1" = systemctl ] || "$@"; }', *lines)
        assert done.returncode == 0, done.stderr


@pytest.fixture
def units(tmp_path):
    return Units(tmp_path)


A, B, C = "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "LD_LIBRARY_PATH"
S = "[Service]\n"
UNITS = {
    "quotes": {"etc/a-b@c.service.d/1.conf": f'{S}Environment="{A}=0, 1" \'{B}=2\' {C}="/a b"'},
    "escapes": {"etc/a-b@c.service.d/1.conf": f'{S}Environment="{C}=/a\\x22\\sb/%%/%i/%p/%N"'},
    "continued": {"etc/a-b@c.service.d/1.conf": f"{S}Environment={A}=1 \\\n# no\n  {B}=2\n"},
    "no header": {"etc/a-b@c.service.d/1.conf": f"Environment={A}=1\n"},
    "wrong header": {"etc/a-b@c.service.d/1.conf": f"[service]\nEnvironment={A}=1\n"},
    "no key": {"etc/a-b@c.service.d/1.conf": f"{S}{A}=1\nenvironment={B}=1\n"},
    "spaces": {"etc/a-b@c.service.d/1.conf": f"{S}  Environment = {A}=1 \nEnvironment={B} = 1\n"},
    "from Windows": {"etc/a-b@c.service.d/1.conf": f"\ufeff[Service]\r\nEnvironment={A}=1\r\n"},
    "open quote": {"etc/a-b@c.service.d/1.conf": f'{S}Environment={A}=1 "{B}=2\n'},
    "reset": {"etc/a-b@c.service.d/1.conf": f"{S}Environment=\nEnvironment={B}=\n"},
    "not .conf": {"etc/a-b@c.service.d/override": f"{S}Environment={A}=1\n"},
    "order": {
        "etc/a-b@c.service.d/10.conf": f"{S}Environment={A}=10 {B}=10",
        "lib/a-b@c.service.d/9.conf": f"{S}Environment={A}=9",
    },
    "shadowed": {
        "etc/a-b@c.service.d/1.conf": f"{S}Environment={A}=etc",
        "lib/a-b@c.service.d/1.conf": f"{S}Environment={A}=lib {B}=lib",
    },
    "template, prefix and type": {
        "lib/a-b@.service.d/1.conf": f"{S}Environment={A}=template",
        "etc/a-.service.d/2.conf": f"{S}Environment={B}=prefix",
        "etc/service.d/1.conf": f"{S}Environment={A}=hidden",
        "etc/service.d/3.conf": f"{S}Environment={C}=type",
    },
    "own file": {"etc/a-b@c.service": f"{S}ExecStart=SERVER\nEnvironment={B}=own"},
}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("files", UNITS.values(), ids=UNITS)
def test_variables_are_those_that_systemd_merges(units, server, files):
    units.add(server, "DynamicUser=no", f"Environment={A}=unit", name="a-b@.service")
    for name, text in files.items():
        write(units.folder / name, text.replace("SERVER", str(server)))
    done = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", "a-b@c.service"],
        env=clean_environment(SYSTEMD_LOG_LEVEL="debug", **units.variables),
        capture_output=True,
        text=True,
    )
    assert "-> Unit a-b@c.service" in done.stdout, done.stderr[-2000:]
    (target,) = document("inspect", "a-b@c.service", env=units.variables)["targets"]
    theirs = dict(re.findall(r"^\s*Environment: (\w+)=(.*)", done.stdout, re.M))
    assert target["variables"] | target["launch"]["variables"] == theirs


def test_a_variable_of_the_shell_does_not_reach_a_service(units, server):
    units.add(server, f"Environment=TOKEN={SECRET}")
    assert codes(units.check("--gpu", "RX 6700 XT")) == ["hsa-override-needed"]
    exported = {OVERRIDE: "10.3.0", "API_KEY": SECRET}
    report = units.check("--gpu", "RX 6700 XT", **exported)
    assert codes(report) == ["variable-not-in-service"]
    for command in (["check", "-v"], ["check", "--json"], ["inspect", "--json"]):
        assert SECRET not in run(*command, "app.service", env=units.variables | exported).stdout
    assert_is_short(run("check", "app.service", "--gpu", "RX 6700 XT", env=units.variables).stdout)
    units.apply(fix_of(report, "variable-not-in-service"))
    assert codes(units.check("--gpu", "RX 6700 XT", **exported)) == []


def test_a_line_that_systemd_ignores_is_named(units, server):
    write(units.add(server).folder / "etc/app.service.d/o.conf", f"Environment={OVERRIDE}=10.3.0")
    (finding,) = units.check("--gpu", "RX 6700 XT")["findings"]
    assert "o.conf, in a line that is not under [Service]" in finding["message"]


def test_a_mask_counts_only_if_the_service_has_it(units, server):
    assert codes(units.add(server).check("--gpu", "3060", **{A: ""})) == []
    report = units.add(server, f"Environment={A}=").check("--gpu", "3060")
    units.apply(fix_of(report, "visible-devices"))
    assert codes(units.check("--gpu", "3060")) == []


def test_a_file_of_variables_wins_over_a_drop_in(units, server):
    file = write(units.folder / "defaults", f'{OVERRIDE}="11.0.0"\n')
    units.add(server, f"Environment={OVERRIDE}=10.3.0", f"EnvironmentFile=-{file}")
    fix = fix_of(units.check("--gpu", "RX 6700 XT"), "hsa-override-wrong")
    assert (str(file) in fix["text"], len(fix["commands"])) == (True, 1)
    file.unlink()
    assert codes(units.check("--gpu", "RX 6700 XT")) == []
    file.mkdir()
    assert units.check("--gpu", "RX 6700 XT")["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("gpu", "lines", "is_kept_out"),
    [
        ("3060", ["PrivateDevices=yes"], True),
        ("3060", ["PrivateDevices=yes", "PrivateDevices=no"], False),
        ("3060", ["DevicePolicy=closed"], True),
        ("3060", ["DeviceAllow=/dev/nvidia0", "DeviceAllow=/dev/nvidiactl"], True),
        ("3060", ["DeviceAllow=char-nvidiactl", "DeviceAllow=char-nvidia-uvm rw"], False),
        ("gfx1100", ["DeviceAllow=char-drm", "DeviceAllow=/dev/kfd r"], True),
        ("gfx1100", ["DeviceAllow=/dev/dri/renderD128", "DeviceAllow=/dev/kfd"], False),
    ],
)
def test_device_limits(units, server, gpu, lines, is_kept_out):
    report = units.add(server, *lines).check("--gpu", gpu)
    assert codes(report) == ["device-permission"] * is_kept_out
    if is_kept_out:
        units.apply(fix_of(report, "device-permission"))
        assert codes(units.check("--gpu", gpu)) == []


def test_the_services_own_user_needs_the_group(units, server):
    machine = Machine(units.folder / "root").amd(RX_7900)
    machine.write("etc/group", f"gpu-users:x:{os.getgid()}:")
    for node in ("dev/kfd", "dev/dri/renderD128"):
        (machine.root / node).chmod(0o660)
    host = ("--host", machine.root)
    assert codes(units.add(server).check(*host)) == []
    assert fix_of(units.add(server, "User=nobody").check(*host), "device-permission")[
        "commands"
    ] == [
        "sudo usermod -aG gpu-users nobody",
        "sudo systemctl restart app.service",
    ]
    assert units.add(server, "User=from-ldap").check(*host)["verdict"] == "unknown"
    units.apply(fix_of(units.add(server, "DynamicUser=yes").check(*host), "device-permission"))
    assert codes(units.check(*host)) == []


@pytest.mark.parametrize(
    ("command", "script", "expected"),
    [
        ("{venv}/bin/python main.py", "", []),
        ("{venv}/bin/python main.py --cpu", "", ["gpu-disabled-by-setting"]),
        ("{venv}/bin/python main.py --cuda-device 1", "", ["visible-devices"]),
        (f"/usr/bin/env {A}= nice -n 5 {{venv}}/bin/python main.py", "", ["visible-devices"]),
        (
            "/bin/bash -c 'source {venv}/bin/activate && python main.py --cpu'",
            "",
            ["gpu-disabled-by-setting"],
        ),
        (
            "{script} --cpu",
            '. {venv}/bin/activate\nexec python main.py "$@"',
            ["gpu-disabled-by-setting"],
        ),
        ("{script}", f"export {A}=\n{{venv}}/bin/python main.py > log 2>&1", ["visible-devices"]),
        ("{script}", f"export {A}=$(choose)\n{{venv}}/bin/python main.py", None),
        ("{script}", "conda activate comfy\npython3 main.py", None),
        ("{script}", f"{A}=\n{PYTHON}", ["variable-not-in-service"]),
        ("{script}", f"{A}=\nexport {A}\n{PYTHON}\nexit 0", ["visible-devices"]),
        ("{script}", f"set -a\n{A}=\n{PYTHON}", ["visible-devices"]),
        ("{script}", f"declare -x {A}=-1\n{PYTHON} --name 'a; b'", ["visible-devices"]),
        ("{script}", f"{A}= {PYTHON} &\nsleep 5\ncurl x\n/bin/ls\nwait", ["visible-devices"]),
        ("{script}", f"exec {PYTHON}\nexport {A}=\n{PYTHON}", []),
        ("{script}", f"{PYTHON} &\n{PYTHON} --cpu &", None),
        ("{script}", f'MORE="--listen --cpu"\n{PYTHON} $MORE', ["gpu-disabled-by-setting"]),
        (
            "{script}",
            f'cd /\ncd "$(dirname "$0")/ComfyUI" || exit 1\n{PYTHON} --cpu',
            ["gpu-disabled-by-setting"],
        ),
        ("{script}", f"export $(xargs < .env)\n{PYTHON}", None),
        ("{script}", f"if a; then\n exec b\nfi\n{PYTHON}", None),
        (f"/bin/bash -euo pipefail -c '{PYTHON}'", "", []),
        (f"/usr/bin/env {A}= env -i {PYTHON}", "", []),
        ("/bin/sleep 5", "", None),
        ("{script}-gone", "", None),
    ],
)
def test_a_command_is_followed_to_its_program(units, env, command, script, expected):
    env.add_torch()
    places = {"venv": env.path, "script": units.folder / "start"}
    write(places["script"], "#!/bin/bash\n" + script.format(**places))
    units.add(command.format(**places), f"WorkingDirectory={comfyui(units.folder / 'ComfyUI')}")
    report = units.check("--gpu", "3060")
    assert (None if report["verdict"] == "unknown" else codes(report)) == expected


def test_a_services_own_model_is_sized(units):
    model = gguf(units.folder / "m.gguf", *plain_model())
    units.add(f"{llama(units.folder / 'app', 'cuda_v13')} -m {model} -c 131072")
    report = units.check("--gpu", "4090")
    assert (report["verdict"], codes(report)) == ("runs", ["partial-offload"])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["EnvironmentFile=/none"], "/none does not exist"),
        (["ExecStart=/bin/true"], "a second ExecStart="),
        (["ExecStart=", f"ExecStart=TOKEN={SECRET} /bin/true"], "its program does not exist"),
        ([f"Environment=LLAMA_ARG_MODEL=https://a:{SECRET}@b/c"], "the model that it is given"),
    ],
)
def test_a_unit_that_will_not_start_is_not_said_to_run(units, lines, cause):
    units.add(llama(units.folder / "app", "cuda_v13"), *lines)
    done = run("check", "app.service", "--gpu", "3060", "-v", env=units.variables)
    assert (done.returncode, cause in done.stdout, SECRET in done.stdout) == (3, True, False)


@pytest.mark.parametrize(
    ("flags", "gpus", "expected"),
    [
        ("-ngl 99", "2x 4090", ("runs", [])),
        ("-ngl 99 --device CUDA0", "2x 4090", ("fails", ["out-of-memory"])),
        ("-ngl 99 -sm none", "2x 4090", ("fails", ["out-of-memory"])),
        ("-ngl 99 --cpu-moe", "4090", ("runs", [])),
        ("-ngl 99 --cpu-moe -c 0", "3070", ("fails", ["out-of-memory"])),
        ("-ngl 99 --n-cpu-moe 9", "4090", ("unknown", [])),
        ("--n_gpu_layers 0", "4090", ("fails", ["gpu-disabled-by-setting"])),
        ("--device Vulkan0", "4090", ("fails", ["gpu-disabled-by-setting"])),
    ],
)
def test_llama_cpps_own_flags_decide_what_fits(units, flags, gpus, expected):
    model = gguf(units.folder / "m.gguf", *plain_model(1024, "qwen3moe", kind="ffn_up_exps"))
    units.add(f"{llama(units.folder / 'app', 'cuda_v13')} {flags}")
    report = units.check("--gpu", gpus, "--model", model)
    assert (report["verdict"], codes(report)) == expected


@pytest.mark.parametrize(
    ("flags", "gpus", "expected"),
    [
        ("--max-model-len 8k", "4090", ("runs", [])),
        ("--max_model_len=8192 --gpu-memory-utilization 0.5", "4090", ("fails", ["out-of-memory"])),
        ("-tp 2", "2x 4090", ("runs", [])),
        ("--quantization fp8", "4090", ("unknown", [])),
    ],
)
def test_vllms_own_flags_decide_what_fits(units, env, flags, gpus, expected):
    env.add_torch()
    library(env.site / "vllm/_C.abi3.so", fatbin(80))
    env.register("vllm", "0.36.0", requires=["torch"])
    script = write(env.path / "bin/vllm", f"#!{env.path}/bin/python\n")
    model = safetensors(units.folder / "model", 7168)
    report = units.add(f"{script} serve {flags}").check("--gpu", gpus, "--model", model)
    assert (report["verdict"], codes(report)) == expected


def test_a_unit_that_cannot_be_read_is_refused_with_the_cause(units):
    assert "no such unit" in run("check", "app.service", env=units.variables).stderr
    (units.add("/bin/true").folder / "etc").mkdir()
    (units.folder / "etc/app.service").symlink_to("/dev/null")
    assert "a template" in run("check", "app@.service").stderr
    assert "masked" in run("check", "app.service", env=units.variables).stderr


@contextmanager
def running(*command, **variables):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=clean_environment(**variables), **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield f"pid:{process.pid}"


def test_a_process_is_judged_by_what_it_and_its_children_have(tmp_path):
    server = llama(tmp_path, "rocm", "vulkan", name="llama-bench")
    machine = Machine(tmp_path / "root").amd(RX_6700)
    hip = server.with_name("libggml-hip.so")
    with running(
        "sh", "-c", f"{server}; true", MAP=hip, TOKEN=SECRET, **{OVERRIDE: "10.3.0"}
    ) as pid:
        assert codes(machine.check(pid, **{B: ""})) == []
        saved = run("inspect", pid, "--json").stdout
    assert SECRET not in saved
    assert json.loads(saved)["targets"][0]["launch"]["observed"]["libraries"] == [str(hip)]
    with running(server, "-ngl", "0") as pid:
        assert "gpu-disabled-by-setting" in codes(check(pid, "--gpu", "gfx1100"))
    assert "no such process" in run("check", pid).stderr


def test_a_python_process_is_judged_by_its_own_venv(env):
    env.add_torch()
    code = "print('ready', flush=True); import sys; sys.stdin.read()"
    with running(env.path / "bin/python", "-c", code, **{A: ""}) as pid:
        assert codes(check(pid, "--gpu", "3060")) == ["visible-devices"]
    with running(sys.executable, "-c", code) as pid:
        assert check(pid, "--gpu", "3060")["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("observed", "variables", "expected"),
    [
        ({"has_started": True}, {}, ["backend-not-loaded"]),
        ({"has_started": True}, {B: ""}, ["visible-devices"]),
        ({"has_started": True, "devices": ["/dev/kfd"]}, {}, []),
        ({"has_started": False}, {}, []),
        ({"devices": ["/dev/kfd"], "gpu_bytes": 1 << 30}, {B: ""}, []),
    ],
)
def test_what_a_process_holds_is_weighed(tmp_path, observed, variables, expected):
    """No GPU can be opened here, so that part of a real process's manifest is filled in."""
    with running(llama(tmp_path, "rocm", name="llama-bench"), **variables) as pid:
        manifest = json.loads(run("inspect", pid, "--json").stdout)
    machine = Machine(tmp_path / "root").amd(RX_7900)
    manifest["targets"][0]["launch"]["observed"] |= observed
    for node in ("dev/kfd", "dev/dri/renderD128"):
        (machine.root / node).chmod(0o666)
    manifest["targets"][0]["machine_id"] = "same"
    snapshot = machine.save(machine.host() | {"machine_id": "same"})
    assert (
        codes(check(write(tmp_path / "m.json", json.dumps(manifest)), "--host", snapshot))
        == expected
    )


def test_a_jupyter_kernel_has_its_own_python_and_variables(env, tmp_path):
    env.add_torch("2.10.0+rocm7.1")
    spec = {"argv": [f"{env.path}/bin/python", "-m", "ipykernel_launcher"], "display_name": "é"}
    file = write(tmp_path / ".local/share/jupyter/kernels/ml/kernel.json", json.dumps(spec))
    home = {"HOME": tmp_path}
    fix = fix_of(check("kernel:ml", "--gpu", "RX 6700 XT", env=home), "hsa-override-needed")
    assert shell(*fix["commands"]).returncode == 0
    assert json.loads(file.read_text()) == spec | {"env": {OVERRIDE: "10.3.0"}}
    for target in ("ml", file, file.parent):
        assert codes(check(target, "--gpu", "RX 6700 XT", env=home)) == []
