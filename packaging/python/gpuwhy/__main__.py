"""`python -m gpuwhy` becomes the program, which then checks this Python's environment by default.

This runs on any Python 3.
"""

import csv
import os
import re
import signal
import subprocess
import sys


def installed_program() -> str:
    """The program that came with this package, whichever scheme the installer used."""
    site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    places = []
    for name in os.listdir(site):
        record = os.path.join(site, name, "RECORD")
        if name.startswith("gpuwhy-") and os.path.isfile(record):
            with open(record, encoding="utf-8") as lines:
                places += [row[0] for row in csv.reader(lines) if row]
    # `pip install --target` moves bin/ here after it has written RECORD.
    for place in ["bin/gpuwhy", "bin/gpuwhy.exe", *places]:
        path = os.path.join(site, place)
        if re.search(r"(/bin/gpuwhy|\bgpuwhy\.exe)$", path) and os.path.isfile(path):
            return path
    raise FileNotFoundError("it is missing from " + site + "; install gpuwhy again")


def become(program: str, variables: "dict[str, str]") -> int:
    if sys.platform == "win32":  # its exec would return to the shell at once
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        return subprocess.call([program, *sys.argv[1:]], env=variables)
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, ["gpuwhy", *sys.argv[1:]], variables)


def main() -> int:
    # The program knows an interpreter by its usual names. Any other is found from its prefix.
    is_usual = re.search(r"/python[0-9.t]*$", sys.executable or "")
    variables = dict(os.environ, GPUWHY_PYTHON=sys.executable if is_usual else sys.prefix)
    try:
        return become(installed_program(), variables)
    except OSError as error:
        print("gpuwhy: cannot start the program:", error, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
