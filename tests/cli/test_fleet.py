import json
import random

import pytest
from support.fleets import as_node, snapshot_of, verdicts, without_gres
from support.gpuwhy import check, codes, document, run
from support.machines import (
    CUDA,
    DRIVER,
    GTX_1080,
    H100,
    KERNEL,
    KFD,
    LIB,
    MI210,
    RAPHAEL,
    ROCM,
    RTX_4090,
    RX_6700,
    RX_6800,
    Machine,
    nvidia_uuid,
)
from support.toolkits import cuda, rocm

KINDS = {
    "h100": lambda m: m.nvidia(H100, H100),
    "gtx": lambda m: m.nvidia(GTX_1080),
    "mi210": lambda m: m.amd(MI210, MI210),
    "rx6700": lambda m: m.amd(RX_6700),
    "rx6800": lambda m: m.amd(RX_6800),
    "switch": lambda m: m.nvidia(H100, H100).nvswitch(),
    "no manager": lambda m: m.nvidia(H100, H100).nvswitch(False),
    "unloaded": lambda m: m.nvidia(H100, H100).unload_nvidia(),
    "upgraded": lambda m: m.nvidia(H100, H100).library(f"{LIB}/libcuda.so.580.65.06"),
    "unlike": lambda m: m.nvidia(GTX_1080, RTX_4090),
    "container": lambda m: m.nvidia(H100).container(given=[]),
    "no compute": lambda m: m.amd(MI210).remove(f"{KFD}/1"),
    "with graphics": lambda m: m.amd(RAPHAEL, RX_6800),
    "cpu": lambda m: m,
}


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    return {name: snapshot_of(make(Machine(folder / name))) for name, make in KINDS.items()}


def lines(snapshot, *numbers, **changes):
    return "".join(as_node(snapshot, f"gpu{n:03}", **changes) + "\n" for n in numbers)


def judged(text, *more):
    return check(CUDA, "--host", "-", *more, input=text)


def excluded(text, *more):
    return run("check", CUDA, "--host", "-", "--format", "exclude", *more, input=text)


def in_pieces(rank, line):
    return [f"{rank:2}: {line[at : at + 1024]}\n" for at in range(0, len(line), 1024)]


def test_like_nodes_make_a_row_and_the_odd_one_is_named(kinds):
    text = (
        lines(kinds["gtx"], 21, 22, 23, 24)
        + lines(kinds["h100"], *range(1, 7))
        + lines(kinds["upgraded"], 7)
        + lines(kinds["h100"].replace(KERNEL, "6.9.1"), 8, 9, 10)
    )
    fleet = check(CUDA, "torch==2.10.0+cu126", "--host", "-", input=text)["fleet"]
    assert [(group["host"], group["verdicts"], group["odd"]) for group in fleet["groups"]] == [
        ("gpu[001-006,008-010]", ["runs", "runs"], None),
        ("gpu[021-024]", ["fails", "runs"], None),
        ("gpu007", ["fails", "fails"], "unlike gpu[001-006,008-010]: driver-library-mismatch"),
    ]
    assert fleet["exclude"] == "gpu[007,021-024]"
    assert (excluded(text).stdout, excluded(text).returncode) == ("gpu[007,021-024]\n", 1)
    assert (excluded(lines(kinds["h100"], 1)).stdout) == "\n"


def test_a_node_that_lost_a_gpu_is_odd_though_it_passes(kinds):
    short = json.loads(kinds["h100"])
    short["gpus"].pop()
    report = judged(lines(kinds["h100"], 1, 2, 3) + lines(json.dumps(short), 4))
    assert report["verdict"] == "runs"
    assert "instead of 2 x NVIDIA H100" in report["fleet"]["groups"][1]["odd"]


def test_grouping_changes_no_verdict_and_no_finding(kinds):
    """Among the nodes are pairs that differ in one fact only, such as which UUID a mask names."""
    rng = random.Random(1)
    masks = [{}, {}, {"CUDA_VISIBLE_DEVICES": "1"}, {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}]
    nodes = [{**json.loads(s), "variables": rng.choice(masks)} for s in [*kinds.values()] * 2]
    for order in (1, -1):
        host = json.loads(kinds["unlike"])
        for gpu, uuid in zip(host["gpus"], [nvidia_uuid(0), nvidia_uuid(1)][::order]):
            gpu["uuid"] = uuid
        nodes.append({**host, "variables": {"CUDA_VISIBLE_DEVICES": nvidia_uuid(0)}})
    for key, value in [("glibc", "2.17"), ("glibc", "2.36"), ("cpu", "aarch64")]:
        host = json.loads(kinds["h100"])
        nodes.append({**host, "system": {**host["system"], key: value}})
    texts = {f"n{i}": json.dumps({**host, "name": f"n{i}"}) for i, host in enumerate(nodes)}
    together = check(CUDA, ROCM, "--host", "-", input="\n".join(texts.values()))
    assert 15 < len(together["fleet"]["groups"]) < len(nodes)

    def outcome(report, ids):
        keys = ("target", "gpu", "verdict", "counted")
        return [
            (
                [report["results"][i][key] for key in keys],
                sorted((f["code"], f["message"]) for f in report["findings"] if i in f["results"]),
            )
            for i in ids
        ]

    for group in together["fleet"]["groups"]:
        for node in group["nodes"]:
            alone = check(CUDA, ROCM, "--host", "-", input=texts.pop(node))
            expected = outcome(alone, range(len(alone["results"])))
            assert outcome(together, group["results"]) == expected, node
    assert not texts


def test_the_order_of_the_nodes_does_not_show(kinds):
    rows = [as_node(s, f"n{i}") for i, s in enumerate([*kinds.values()] * 2)]
    forward, backward = (judged("\n".join(rows[::step]))["fleet"] for step in (1, -1))
    assert forward == backward


def test_more_nodes_than_are_held_at_once(kinds):
    report = judged(lines(kinds["h100"], *range(1, 281)) + lines(kinds["gtx"], 281))
    assert [group["host"] for group in report["fleet"]["groups"]] == ["gpu[001-280]", "gpu281"]
    assert "GTX 1080" in report["fleet"]["groups"][1]["odd"]


def test_pieces_are_rejoined_whatever_comes_between_them(kinds):
    tasks = [in_pieces(rank, as_node(kinds["h100"], f"gpu{rank}")) for rank in range(12)]
    assert len(tasks[0]) > 3
    for rank in range(1, len(tasks[0])):
        tasks[rank].insert(rank, f"{rank:2}: slurmstepd: warning: a line from stderr\n")
    tasks[10] = tasks[10][:2]
    tasks[9] = []
    rng = random.Random(2)
    text = "srun: job 7 queued and waiting for resources\n"
    while any(tasks):
        text += rng.choice([task for task in tasks if task]).pop(0)
    whole = {f"gpu{rank}": ["runs"] for rank in (*range(9), 11)}
    assert verdicts(judged(text)) == {**whole, "task 9": "no-snapshot", "gpu10": "damaged-snapshot"}
    again = run("host", "-", "--json", input=text)
    assert (again.returncode, "stderr" in again.stdout) == (3, False)
    assert "gpu10 was not checked" in again.stderr


def test_unlabelled_pieces_that_ran_together_are_refused(kinds):
    a, b = as_node(kinds["h100"], "gpu1"), as_node(kinds["upgraded"], "gpu2")
    done = run("--host", "-", CUDA, input=f"{b[:1024]}{a[:1024]}{b[1024:]}\n{a[1024:]}\n")
    assert (done.returncode, "srun --label" in done.stderr) == (2, True)


RULE = "-" * 15
LAYOUTS = {
    "lines": ("{a}\nbash: gpuwhy: not found\n", {"line 2 of -": "no-snapshot"}),
    "half a line": ("{half}\n{a}\n", {"b": "damaged-snapshot"}),
    "half, no newline": ("{half}{a}\n", {"b": "damaged-snapshot"}),
    "other JSON": ('{a}\n{{"error": 1}}\n', {"line 2 of -": "damaged-snapshot"}),
    "indented": ("$ cat *.json\n{pretty}\n{half}", {"b": "damaged-snapshot"}),
    "srun": ("0: {a}\nsrun: error: c: task 1: Killed\n", {"c": "no-snapshot"}),
    "srun's own error": (
        "0: {a}\nsrun: error: Node failure on c\n",
        {"c": "no-snapshot"},
    ),
    "an error of no node": ("0: {a}\nsrun: error: Timed out\n", {"line 2 of -": "no-snapshot"}),
    "pdsh": ("a: Warning: new key\na: {a}\nc: ssh: no route\n", {"c": "no-snapshot"}),
    "pdsh, glued": (
        "b: {half}pdsh@login: c: ssh exited with exit code 255\na: {a}\n",
        {"b": "damaged-snapshot", "c": "no-snapshot"},
    ),
    "a lost heading": (f"{RULE}\nb\n{RULE}\n{{half}}\n{{a}}\n", {"b": "damaged-snapshot"}),
    "dshbak, a warning after the snapshot": (
        f"{RULE}-\na\n{RULE}-\n{{a}}\nwarning: no locale\n{RULE}-\nc\n{RULE}-\nsh: oops\n",
        {"c": "no-snapshot"},
    ),
    "clush -b": (
        f"{RULE}\nc[1-2] (2)\n{RULE}\nbash: oops\n{RULE}\na\n{RULE}\n{{a}}\nd: no\n",
        dict.fromkeys(["c1", "c2", "d"], "no-snapshot"),
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_node_with_no_snapshot_is_listed_and_the_rest_are_judged(kinds, name):
    layout, unchecked = LAYOUTS[name]
    a = as_node(kinds["h100"], "a")
    pretty = json.dumps(json.loads(a), indent=2)
    report = judged(layout.format(a=a, half=as_node(a, "b")[:900], pretty=pretty))
    assert verdicts(report) == {"a": ["runs"], **unchecked}
    assert (report["verdict"], report["fleet"]["failing"]) == ("unknown", [])
    assert {r["verdict"] for r in report["results"] if r["host"] != "a"} == {"unknown"}


def test_a_node_that_prints_zeros_does_not_cost_the_others(kinds):
    report = judged("b: " + "\0" * 900 + f"\na: {as_node(kinds['h100'], 'a')}\n")
    assert verdicts(report) == {"a": ["runs"], "b": "no-snapshot"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_text(kinds, tmp_path, encoding):
    text = "".join(in_pieces(0, as_node(kinds["h100"], "a")) + in_pieces(1, kinds["gtx"].strip()))
    (tmp_path / "fleet").write_text(text.replace("\n", "\r\n"), encoding)
    assert verdicts(check(CUDA, "--host", tmp_path / "fleet")) == {"a": ["runs"], "gtx": ["fails"]}


def test_a_folder(kinds, tmp_path):
    files = {
        "gpu001.json": "slurmstepd: a warning\n" + lines(kinds["h100"], 1),
        "gpu002.json": "",
        "gpu003.json": lines(kinds["h100"], 3)[:40],
        "gpu004.json": "Segmentation fault\n",
        "notes.md": "not a node",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert verdicts(check(CUDA, "--host", tmp_path, "--expect", "gpu[001-005]")) == {
        "gpu001": ["runs"],
        "gpu003": "damaged-snapshot",
        **dict.fromkeys(["gpu002", "gpu004", "gpu005"], "no-snapshot"),
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no node gave a whole snapshot; gpu1: sh: not found"),
        (["--expect", "gpu[3-1]"], "--expect: '3-1' is not a range"),
    ],
)
def test_nothing_to_judge_is_an_error(arguments, message):
    text = "0: sh: not found\nsrun: error: gpu1: task 0: Exited with exit code 127\n"
    done = excluded(text, *arguments)
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)


def test_half_a_snapshot_is_not_read_as_a_paste(kinds):
    done = excluded(
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  570.86.10\n" + kinds["gtx"][:-9]
    )
    assert (done.returncode, "no whole snapshot" in done.stderr) == (2, True)


def test_gpus_that_the_scheduler_hid_are_not_checked_and_never_fail(kinds):
    amd = json.loads(kinds["no compute"])
    amd["drivers"]["amd"]["kfd_hidden_nodes"] = 1
    empty = {"CUDA_VISIBLE_DEVICES": ""}
    text = (
        lines(without_gres(kinds["h100"]), 1)
        + lines(without_gres(kinds["mi210"]), 2)
        + lines(json.dumps(amd), 3)
        + lines(kinds["h100"], 4, variables={"CUDA_VISIBLE_DEVICES": "NoDevFiles"})
        + lines(kinds["h100"], 5, variables=empty, scheduler="slurm")
        + lines(kinds["container"], 6, scheduler="slurm")
        + lines(without_gres(kinds["with graphics"], given=[0]), 7)
    )
    report = judged(text)
    assert set(verdicts(report).values()) == {"gpus-hidden"}
    assert (report["verdict"], codes(report)) == ("unknown", ["not-checked"])
    assert "--gres=gpu:1" in report["findings"][0]["fix"]["text"]
    assert (excluded(text).stdout, "gpu[001-007]" in excluded(text).stderr) == ("\n", True)
    assert excluded(text, "--strict").stdout == "gpu[001-007]\n"

    near_misses = judged(
        lines(without_gres(kinds["h100"], given=[1]), 1)
        + lines(kinds["h100"], 2, variables=empty)
        + lines(kinds["unloaded"], 3, variables={"CUDA_VISIBLE_DEVICES": "0"}, scheduler="slurm")
    )
    assert verdicts(near_misses) == {"gpu001": ["runs"], "gpu002": ["fails"], "gpu003": ["fails"]}
    assert any("gpu001 use the GPUs that were visible" in a for a in near_misses["assumptions"])


def test_ignoring_unchecked_nodes_keeps_them_listed(kinds):
    report = judged(lines(kinds["h100"], 1), "--expect", "gpu[001-002]", "--ignore", "not-checked")
    assert (report["verdict"], verdicts(report)["gpu002"]) == ("runs", "no-snapshot")


def test_only_plain_names_reach_the_exclude_list(kinds):
    names = ["gpu1", "$(reboot)", "a,login1", "--all", "\x1b[2J"]
    text = "\n".join(as_node(kinds["gtx"], name) for name in names)
    done = excluded(text, "--gpu", "1080")
    assert (done.stdout, "$(reboot)" in done.stderr) == ("gpu1\n", True)
    assert "\x1b" not in done.stderr + run("check", CUDA, "--host", "-", input=text).stdout


def test_a_snapshot_takes_slurms_name_only_where_it_is_taken(kinds):
    job = {"SLURMD_NODENAME": "gpu042"}
    live = document("host", env=job)
    assert (live["name"], live["scheduler"]) == ("gpu042", "slurm")
    assert document("host")["scheduler"] is None
    assert document("host", "-", input=lines(kinds["h100"], 1), env=job)["name"] == "gpu001"


def plans(text):
    report = document("plan", "torch", "--python", "3.12", "--host", "-", input=text)
    pins = [f"torch=={p['version']}+{p['variant']}" for x in report["plans"] for p in x["packages"]]
    return report, pins


def test_one_plan_serves_the_whole_fleet(kinds):
    new = lines(kinds["h100"].replace(DRIVER, "580.65.06"), 1, 2, 3)
    text = new + lines(kinds["gtx"], 4) + lines(without_gres(kinds["h100"]), 5)
    report, (shared,) = plans(text)
    assert report["plans"][0]["hosts"] == [f"gpu00{n}" for n in range(1, 6)]
    assert "has no code for sm_61 (on gpu004)" in report["plans"][0]["notes"][0]
    assert plans(new)[1] != [shared]
    assert check(shared, "--host", "-", input=new + lines(kinds["gtx"], 4))["verdict"] == "runs"


def test_a_few_plans_where_one_cannot_do(kinds):
    text = lines(kinds["h100"], 1, 2) + lines(kinds["rx6800"], 3) + lines(kinds["rx6700"], 4)
    report, pins = plans(text + "Killed\n")
    assert [plan["hosts"][-1] for plan in report["plans"]] == ["gpu002", "gpu003", "gpu004"]
    assert pins[0] != pins[1] == pins[2]
    assert [list(plan["env"]) for plan in report["plans"]] == [[], [], ["HSA_OVERRIDE_GFX_VERSION"]]
    assert codes(report) == ["not-checked"]


def test_configure_takes_the_union(kinds, tmp_path):
    cuda(tmp_path / "usr/local/cuda", "12.6")
    text = lines(kinds["h100"], 1) + lines(without_gres(kinds["unlike"]), 2) + "Killed\n"
    report = document("configure", "cmake", "--root", tmp_path, "--host", "-", input=text)
    assert [a[:2] for a in report["cmake"]["CMAKE_CUDA_ARCHITECTURES"].split(";")] == [
        "61",
        "89",
        "90",
    ]
    assert codes(report) == ["not-checked"]


def test_configure_names_the_nodes_that_the_build_will_not_serve(kinds, tmp_path):
    cuda(tmp_path / "usr/local/cuda", "13.0")
    rocm(tmp_path / "opt/rocm")
    new = kinds["h100"].replace(DRIVER, "580.65.06")

    def warnings(text):
        report = document("configure", "cmake", "--root", tmp_path, "--host", "-", input=text)
        assert (report["status"], report["backend"]) == (0, "cuda")
        return {finding["code"]: finding["message"] for finding in report["findings"]}

    assert warnings(lines(new, 1, 2) + lines(kinds["cpu"], 3)) == {}
    found = warnings(
        lines(new.replace("x86_64", "aarch64"), 1)
        + lines(kinds["h100"], 2, 3)
        + lines(kinds["mi210"], 4)
    )
    assert list(found) == ["wrong-vendor-build", "driver-too-old", "platform-mismatch"]
    assert found["wrong-vendor-build"].endswith("AMD GPUs of gpu004")
    assert found["driver-too-old"].endswith("will not run on gpu[002-003]")


def test_a_plan_names_the_nodes_with_no_driver(kinds):
    report, _ = plans(lines(kinds["h100"], 1) + lines(kinds["unloaded"], 2))
    notes = " ".join(report["plans"][0]["notes"])
    assert ("none was seen on gpu002" in notes, "--driver" in notes) == (True, False)


def test_machines_named_one_by_one_have_their_own_results(kinds, tmp_path):
    hosts = ["--host", tmp_path / "a", "--host", tmp_path / "b"]
    for name in "ab":
        (tmp_path / name).write_text(as_node(kinds["h100"], name))
    assert [result["host"] for result in check(CUDA, *hosts)["results"]] == ["a", "a", "b", "b"]
    assert document("plan", "torch", "--python", "3.12", *hosts)["plans"][0]["hosts"] == ["a", "b"]
    assert run("check", ROCM, *hosts, "--format", "exclude").stdout == "a,b\n"
    (tmp_path / "b").write_text(as_node(without_gres(kinds["h100"]), "b"))
    assert verdicts(check(CUDA, *hosts)) == {"a": ["runs"], "b": "gpus-hidden"}


@pytest.mark.parametrize("kind", ["text", "html"])
def test_the_matrix_shows_what_tells_rows_apart_and_each_targets_nodes(kinds, kind):
    def shown(text):
        return run("check", CUDA, ROCM, "--host", "-", "--format", kind, input=text).stdout

    plain = shown(lines(kinds["h100"], 1, 2))
    assert ("x86_64" in plain, "alone:" in plain) == (False, False)
    mixed = shown(lines(kinds["h100"], 1) + lines(kinds["mi210"].replace("ubuntu", "rocky"), 2))
    assert "rocky" in mixed
    assert mixed.partition(f"For {CUDA} alone:")[2].partition("exclude=")[2].startswith("gpu002")


def test_a_pinned_release_is_each_nodes_own_wheel(tmp_path):
    snapshot = snapshot_of(Machine(tmp_path).nvidia(H100))
    lines = [as_node(snapshot.replace('"x86_64"', '"aarch64"'), "arm1"), as_node(snapshot, "gpu1")]
    for order in (lines, lines[::-1]):
        report = check(CUDA, "--host", "-", input="\n".join(order))
        assert verdicts(report) == {"arm1": ["runs"], "gpu1": ["runs"]}
