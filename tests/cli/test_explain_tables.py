"""Every row of the tables that `explain` reads can be reached, and names only what exists.

The texts come from the rows' own patterns, so this shows that no row is dead or hidden by an
earlier one, and not that any program prints its words.
"""

import re

import pytest
from support.gpuwhy import ROOT
from support.pastes import LINUX_ONLY, explain
from support.tables import compiled, expand, samples, table

# A text that gives each topic that a row needs.
TOPICS = {
    "amd": "GPU: AMD",
    "nvidia": "GPU: NVIDIA",
    "intel": "GPU: Intel",
    "xpu": "pytorch version: 2.8.0+xpu",
    "windows": "OS: Windows 11",
    "found": 'msg="inference compute" id=0 library=vulkan',
    "gpu-backend": "load_backend: loaded Vulkan backend",
    "ollama": "Ollama version 0.12.0",
    "llama.cpp": "llama-server",
    "comfyui": "ComfyUI",
    "vllm": "vllm serve",
    "torch": "import torch",
    "vulkan": "Vulkan",
    "cudnn": "with cuDNN",
    "zluda": "with ZLUDA",
    "old-cpu": "CPU: Pentium",
    "ct2": "faster-whisper",
    "whisper": "Whisper",
    "ipex": "IPEX-LLM",
    "wsl": "5.15.1-microsoft-standard",
    "building": "Building wheel for it",
    "wants-gpu": "I would rather not leave the GPU out.",
    "directml": "--directml",
    "container": "Image: app:latest",
    "docker-desktop": "Docker Desktop",
    "systemd": "journalctl",
    "shell-profile": "~/.bashrc",
    "error": "Traceback (most recent call last):",
    "unused-options": "Manually-specified variables were not used by the project:",
    "blackwell": "GPU: NVIDIA GB10",
    "gfx80x": "GPU: Radeon RX 580",
    "gfx103x": "GPU: Radeon RX 6700 XT",
    "gfx1151": "GPU: Radeon 8060S",
    "several-gpus": "GPU 0: NVIDIA A10\nGPU 1: NVIDIA A10",
    "HSA_OVERRIDE_GFX_VERSION": "HSA_OVERRIDE_GFX_VERSION=11.0.0",
}
WORDS = {row["name"]: row["pattern"] for row in table("family-words.tsv")}


def facts_of(row):
    return dict(fact.split("=", 1) for fact in row["facts"].split())


def causes_of(row):
    return {word.lstrip("?!") for word in expand(row["causes"]).split()} - {"..."}


def setting_for(row):
    terms = [term.split("|")[0] for term in facts_of(row).get("when", "").split("+")]
    return "".join(TOPICS[term] + "\n\n" for term in terms if term and term[0] != "!")


def is_answered_by(row, text):
    """The text is quoted under one of the row's causes, and in its words if it has any."""
    setting = setting_for(row)
    first_line = setting.count("\n") + 1
    meaning = re.sub(r"(\\\$\d)+", ".*", re.escape(row.get("meaning", "")))
    findings = [
        finding
        for finding in explain(setting + text + "\n")["findings"]
        if finding["code"] in causes_of(row)
        and any(one["source"] == f"line {first_line}" for one in finding["evidence"])
    ]
    ruled = any(finding["certainty"] == "established" for finding in findings)
    return ruled or any(re.search(meaning, finding["message"]) for finding in findings)


def leads_anywhere(row):
    usual = [word for word in expand(row["causes"]).split() if word[0] not in "?."]
    return usual and "guess" not in facts_of(row)


SYMPTOMS = table("symptoms.tsv")


@pytest.mark.parametrize(
    "row", list(filter(leads_anywhere, SYMPTOMS)), ids=lambda row: row["pattern"][:40]
)
def test_a_symptom_is_reached(row):
    texts = samples(row["pattern"])
    if "of" in facts_of(row):
        texts = [re.sub(r"(/|model=)1+", r"\g<1>99", text) for text in texts]
    assert any(is_answered_by(row, text) for text in texts), texts


@pytest.mark.parametrize("row", [row for row in SYMPTOMS if not leads_anywhere(row)])
def test_a_symptom_that_points_nowhere_blames_nothing_and_is_not_healthy(row):
    report = explain(samples(row["pattern"])[0])
    assert (report["verdict"], report["findings"]) == ("unknown", [])


@pytest.mark.parametrize("row", table("runtime-errors.tsv"), ids=lambda row: row["number"])
def test_a_runtime_error_is_reached(row):
    assert is_answered_by(row, "cudaError" + row["names"].split()[0])


@pytest.mark.parametrize(
    "row", table("families.tsv"), ids=lambda row: f"{row['component']} {row['troubles']}"
)
def test_a_family_is_reached(row):
    trouble = samples(WORDS[row["troubles"].split()[0]])
    texts = [f"{a} {b}" for b in samples(WORDS[row["component"]]) for a in trouble]
    assert any(is_answered_by(row, text) for text in texts), texts


def test_the_tables_name_only_what_exists():
    known = {row["code"] for row in table("causes.tsv")}
    assert known <= set(re.findall(r"^## (.*)", (ROOT / "docs/findings.md").read_text(), re.M))
    allowed = set()
    for row in SYMPTOMS + table("runtime-errors.tsv") + table("families.tsv"):
        allowed |= causes_of(row)
    assert allowed == known
    assert {row["cause"] for row in table("circumstances.tsv")} <= known
    for row in SYMPTOMS + table("paste-facts.tsv"):
        rest = " ".join(row.get(column, "") for column in ("facts", "meaning", "fix"))
        groups = compiled(row["pattern"]).groups
        assert all(int(number) <= groups for number in re.findall(r"\$(\d)", rest)), row


def test_a_condition_names_only_topics_that_a_text_can_have():
    given = set(re.findall(r'"([a-z-]+)"', (ROOT / "src/gather/paste/setting.cpp").read_text()))
    for row in SYMPTOMS + table("paste-facts.tsv"):
        topics = facts_of(row).get("topic", "")
        given |= set(re.findall(r"\w+", row["pattern"]) if "$" in topics else topics.split(","))
    conditions = [facts_of(row).get("when", "") for row in SYMPTOMS + table("families.tsv")]
    conditions += [row["when"] for row in table("circumstances.tsv")]
    named = {topic for condition in conditions for topic in re.findall(r"[\w.-]+", condition)}
    by_rule = r"[A-Z_]+|gfx\w+|linux|windows|macos"
    assert {topic for topic in named - given if not re.fullmatch(by_rule, topic)} == set()


def test_a_fix_that_is_for_linux_says_so():
    rows = [row for row in SYMPTOMS if re.search(LINUX_ONLY, expand(row["fix"]))]
    assert rows
    assert [row["fix"] for row in rows if not {"linux", "anywhere"} & set(facts_of(row))] == []
