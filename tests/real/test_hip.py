"""Which GPUs the real HIP lists and which code it takes, in two releases, against gpuwhy."""

import pytest
from support import hip
from support.gpuwhy import SHARED, after_shell, codes, fix_of
from support.packages import real
from support.software import bundle

OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
EVERY_PROCESSOR = "803 900 906 90a 90c 1030 1031 1032 1036 1100 1101 1102 1103 1151 1153 1201"
MASKS = [
    "", "1", "1,0", "0, 1", " 1", "1 ", "01", "0x1", "+1", "-1", "2", "0,0,1", "0,,1", "1,",
    "0,5,1", '"1"', "'1'", "all", "GPU-abc", "GPU-abc0000000000002", "GPU-ABC0000000000002",
    "gpu-abc0000000000002",
]  # fmt: skip
DEVICE_CASES = [
    ("gfx1100 gfx1101", {f"{runtime}_VISIBLE_DEVICES": mask})
    for runtime in ("HIP", "ROCR")
    for mask in MASKS
] + [
    ("gfx1031", {OVERRIDE: "10.3.0"}),
    ("gfx1031", {OVERRIDE: "10.3"}),
    ("gfx1100 gfx1032", {f"{OVERRIDE}_2": "10.3.0"}),
    ("gfx1153 gfx1100", {}),
    ("gfx1153 gfx1100", {"HIP_VISIBLE_DEVICES": "1"}),
    ("gfx1153 gfx1100", {"ROCR_VISIBLE_DEVICES": "1"}),
    ("gfx1151", {}),
    ("gfx1201", {}),
]
CODE = [
    "gfx1100",
    "gfx1100@4",
    "gfx1100@6",
    "gfx11-generic@6",
    "gfx1030",
    "gfx10-3-generic@6",
    "gfx1010:xnack-",
    "gfx1010:xnack+",
    "gfx900",
    "gfx9-generic@6",
    "gfx906:sramecc-",
    "gfx90a",
    "gfx90a:xnack+",
    "gfx90a:xnack-",
    "gfx90a:sramecc+",
    "gfx90a:sramecc-",
    "gfx90a:sramecc+:xnack-",
]
GPUS_FOR_CODE = [
    (gpu, {}) for gpu in ("gfx1100", "gfx1102", "gfx1031", "gfx1010", "gfx906", "gfx90a")
]
GPUS_FOR_CODE += [
    ("gfx1031", {OVERRIDE: "10.3.0"}),
    ("gfx90a", {"HSA_XNACK": "1"}),
    ("gfx90c", {OVERRIDE: "9.0.0"}),
]


@pytest.fixture(scope="module", params=[pytest.param("6.3", marks=pytest.mark.pinned), "6.0"])
def runtime(request, tmp_path_factory):
    return hip.Runtime(real(f"hip-{request.param}"), tmp_path_factory.mktemp("hip"))


def with_code_for(runtime, processors):
    return runtime.library("kernels", bundle(*(f"gfx{name}" for name in processors.split())))


def device_disagreements(runtime, cases, folder):
    program, found = with_code_for(runtime, EVERY_PROCESSOR), []
    for number, (gpus, variables) in enumerate(cases):
        machine = hip.machine(folder / str(number), gpus.split())
        theirs = [index for index, _ in runtime.listed(machine, variables)]
        report = machine.check(program, **variables)
        ours = [result["gpu"] for result in report["results"] if result["verdict"] == "runs"]
        if ours != theirs or report["verdict"] != ("runs" if theirs else "fails"):
            found.append((gpus, variables, theirs, ours))
    return found


def test_the_gpus_that_it_lists(runtime, tmp_path):
    assert device_disagreements(runtime, DEVICE_CASES, tmp_path) == []


def test_the_gpus_that_it_lists_in_cases_from_elsewhere(runtime, tmp_path):
    path = SHARED / "trials/oracles/cases.txt"
    if not path.exists() or "6.0" in str(runtime.hip):
        pytest.skip("needs the shared cases, which are for 6.3")
    cases = [
        (gpus, dict(setting.split("=", 1) for setting in settings.split(";") if setting))
        for gpus, settings in (line.split("|") for line in path.read_text().splitlines())
    ]
    assert device_disagreements(runtime, cases, tmp_path) == []


def test_the_code_that_it_takes(runtime, tmp_path):
    machines = [hip.machine(tmp_path / str(i), [gpu]) for i, (gpu, _) in enumerate(GPUS_FOR_CODE)]
    theirs, ours = {}, {}
    for name in CODE:
        target, _, version = name.partition("@")
        code = hip.compiled_bundle(real("hip-6.3"), target, version or 5)
        program = runtime.library("kernel", {".hip_fatbin": code})
        for machine, (gpu, variables) in zip(machines, GPUS_FOR_CODE):
            if gpu[3] == name[3]:
                case = (name, gpu, *variables)
                theirs[case] = "runs" if runtime.accepts(machine, variables, code) else "fails"
                ours[case] = machine.check(program, **variables)["verdict"]
    assert ours == theirs
    assert set(theirs.values()) == {"runs", "fails"}


@pytest.mark.parametrize(
    ("gpus", "code", "card"),
    [
        ("gfx1036 gfx1100", "igpu-selected", (1, "gfx1100")),
        ("gfx1032 gfx1101", "hsa-override-needed", (0, "gfx1030")),
    ],
)
def test_a_fix_leaves_it_with_the_card(runtime, tmp_path, gpus, code, card):
    machine = hip.machine(tmp_path, gpus.split())
    program = with_code_for(runtime, "1100" if code == "igpu-selected" else "1030 1101")
    variables = after_shell(fix_of(machine.check(program), code)["commands"], {})
    assert runtime.listed(machine, variables)[0] == card
    assert codes(machine.check(program, **variables), "error") == []


def test_integrated_graphics_that_it_does_not_know_need_no_fix(runtime, tmp_path):
    machine = hip.machine(tmp_path, ["gfx1153", "gfx1100"])
    assert runtime.listed(machine, {}) == [(1, "gfx1100")]
    assert codes(machine.check(with_code_for(runtime, "1100"))) == []
