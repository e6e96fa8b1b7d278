"""Making the edits that a fix prints, and the machines that projects are judged on."""

OLD, CURRENT, AMD = "GTX 1080@535", "5090@590", "7900 XTX"


def make_edits(fix, folder):
    """From the last line up, as each has its number from before any edit."""
    assert fix["edits"]
    for edit in sorted(fix["edits"], key=lambda edit: (-edit["line"], not edit["remove"])):
        path = folder / edit["file"]
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        place = slice(edit["line"] - 1, edit["line"] - 1 + len(edit["remove"]))
        assert lines[place] == edit["remove"]
        lines[place] = edit["add"]
        path.write_text("\n".join([*lines, ""]))


def pyproject(*requirements, more="", python=">=3.11,<3.13"):
    listed = "".join(f'    "{requirement}",\n' for requirement in requirements)
    start = f'[project]\nname = "app"\nversion = "1"\nrequires-python = "{python}"\n'
    return f"{start}dependencies = [\n{listed}]\n{more}"
