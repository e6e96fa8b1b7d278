import pytest
from support.software import Environment

# The files that gpuwhy.exe passes too, but for tests with these words in their names. Those need
# Linux software that is installed, a Linux machine's root, or a command that Windows lacks.
PORTABLE = {
    "test_answers": (),
    "test_captured_pastes": (),
    "test_diff": ("environments_are_matched", "run_adds"),
    "test_explain": ("bad_input", "here_lets", "verify"),
    "test_golden": ("configure", "verify"),
    "test_images": (
        "download",
        "failing_tool",
        "staged",
        "attestations",
        "unpacked",
        "links_stay",
        "engine",
    ),
    "test_models": ("machines_own", "forced_onto", "ollamas_models", "safetensors_do_not"),
    "test_pasted_facts": (),
    "test_plan": ("apply", "conda_installed"),
    "test_stored": (),
    "test_survey_records": (),
    "test_typed": ("bare_word",),
    "test_windows_machine": (),
}


def pytest_itemcollected(item):
    others = PORTABLE.get(item.path.stem)
    if others is not None and not any(word in item.name for word in others):
        item.add_marker("portable")


@pytest.fixture
def env(tmp_path):
    return Environment(tmp_path / "venv")
