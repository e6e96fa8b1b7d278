"""For scripts/compare: gives each of the tests' inputs to a second binary too."""

import json
import os
import subprocess

BASELINE = os.environ.get("GPUWHY_BASELINE")
# A second run would change something, or run the user's software again.
NOT_REPEATED = {"verify", "--apply", "--run", "--", "-o", "--output"}


def repeat_with_baseline(done, options):
    arguments = done.args[1:]
    if not BASELINE or NOT_REPEATED & set(arguments):
        return
    if options.get("stdin", subprocess.DEVNULL) != subprocess.DEVNULL:
        return  # the first run has used it up
    old = subprocess.run([BASELINE, *arguments], **options)
    record = {
        "test": os.environ.get("PYTEST_CURRENT_TEST", "").removesuffix(" (call)"),
        "arguments": arguments,
    }
    outputs = [[each.returncode, each.stdout, each.stderr] for each in (old, done)]
    if outputs[0] != outputs[1]:
        record["outputs"] = outputs
    with open(f"{os.environ['GPUWHY_RECORDS']}/{os.getpid()}", "a") as records:
        records.write(json.dumps(record) + "\n")
