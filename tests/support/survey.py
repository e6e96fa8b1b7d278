"""What is true of a real install, found without gpuwhy, and how a verdict is held against that."""

import os
import re
import subprocess
from collections import Counter

from support.gpuwhy import ROOT, check, codes
from support.packages import python, real
from support.survey_installs import INSTALLS

RECORDS = ROOT / "tests" / "survey"
NVIDIA = ["sm_61", "sm_70", "sm_75", "sm_80", "sm_89", "sm_90", "sm_120"]
DRIVER_LIBRARIES = ["libcuda.so", "libnvidia-ml.so"]
AMD = ["gfx906", "gfx90a", "gfx1030", "gfx1100"]


def listed_by_cuobjdump(library):
    """How many pieces of each (kind, number, suffix) it holds."""
    for tool in (real(name) / "bin/cuobjdump" for name in ("cuobjdump", "cuobjdump-12")):
        done = subprocess.run([tool, "-lelf", "-lptx", library], capture_output=True, text=True)
        if "fatal" not in done.stderr:  # each release stops at some code of the other's time
            break
    assert "fatal" not in done.stderr, done.stderr
    return Counter(re.findall(r"^(ELF|PTX) file .*\.sm_(\d+)([af]?)\.", done.stdout, re.M))


def how_served(pieces, gpu):
    """Code counts if there is a fair share of it: a few pieces are a helper."""
    sm, fits = int(gpu[3:]), Counter()
    for (kind, number, suffix), count in pieces.items():
        same_family = int(number) // 10 == sm // 10
        reaches = same_family or (kind == "PTX" and not suffix)
        if int(number) == sm or (int(number) < sm and suffix != "a" and reaches):
            fits[kind] = max(fits[kind], count)
    general = [n for (_, number, _), n in pieces.items() if int(number) < 80]
    usual = max(general or [n for (_, _, suffix), n in pieces.items() if suffix != "a"] or [1])
    return next((kind for kind in ("ELF", "PTX") if fits[kind] * 4 > usual), None)


def truth_for_amd(install, prefix):
    (library,) = {path.resolve() for path in prefix.glob(install.code[0])}
    targets = set(re.findall(rb"amdgcn-amd-amdhsa--(gfx\w+)", library.read_bytes()))
    return {gpu: "runs" if gpu.encode() in targets else "fails" for gpu in AMD}


def truth_of(name):
    """For each GPU: "runs", "compiles" if it runs from PTX, or "fails"."""
    install, prefix = INSTALLS[name], real(name)
    if install.source == "debian":
        return truth_for_amd(install, prefix)

    variables = {"HOME": prefix}
    if install.links_driver:
        stubs = [next(real("cuda-stubs").glob(f"**/stubs/{name}")) for name in DRIVER_LIBRARIES]
        variables["LD_PRELOAD"] = " ".join(map(str, stubs))

    def loads(gpu):
        code = install.probe.replace("SM", gpu[3:])
        return python(prefix, code, variables).returncode == 0

    loaded = {gpu: loads(gpu) for gpu in (NVIDIA if "SM" in install.probe else NVIDIA[:1])}
    libraries = [max(prefix.glob(f"lib/**/{glob}"), key=os.path.getsize) for glob in install.code]
    code = [listed_by_cuobjdump(library) for library in libraries]
    truth = {}
    for gpu in NVIDIA:
        ways = {how_served(pieces, gpu) for pieces in code}
        works = loaded.get(gpu, loaded[NVIDIA[0]]) and None not in ways
        truth[gpu] = ("compiles" if "PTX" in ways else "runs") if works else "fails"
    return truth


def target_of(name):
    install = INSTALLS[name]
    return next(real(name).glob(install.probe)) if install.source == "debian" else real(name)


def variables_for(name):
    folder = real(name) / "usr/lib/x86_64-linux-gnu"
    return {"LD_LIBRARY_PATH": folder} if INSTALLS[name].source == "debian" else {}


def faults(name, target, truth):
    """Each way in which gpuwhy's answers are wrong; "unknown" where it gives no verdict."""
    found = {}
    for gpu, true in truth.items():
        driver = ["--driver", "580" if gpu in ("sm_61", "sm_70") else "620"] * (gpu in NVIDIA)
        report = check(target, "--gpu", gpu, *driver)
        alarms = set(codes(report)) - set(INSTALLS[name].true_warnings)
        alarms -= {"ptx-jit"} if true == "compiles" else set()
        if report["verdict"] == "unknown":
            found[gpu] = "unknown"
        elif report["verdict"] != ("fails" if true == "fails" else "runs"):
            found[gpu] = f"{report['verdict']}, and it {true}: {' '.join(codes(report))}"
        elif true != "fails" and alarms:
            found[gpu] = f"false alarm: {' '.join(alarms)}"
    return found
