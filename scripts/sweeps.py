"""Builds kernel_tests and runs its sweeps, but for those that have passed on the same kernels.

A sweep is a test labelled `sweep` and named kernels_BACKEND_*. It depends on that back end's set-up
script, which pins its drivers, and on all of kernels/ but the other back ends' folders.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from passed import RECORDS, ROOT, Check, key_of, output_of, run_unless_passed

KERNELS = ROOT / "kernels"
# These decide which cases and kernels run.
SETTINGS = ("HARKEN_TEST_", "HARKEN_MASK", "GTEST_")


def check(build: Path, test: dict[str, Any]) -> Check:
    name = test["name"]
    backend = name.split("_")[1]
    others = {file.parent for file in KERNELS.glob("*/tests.cmake")} - {KERNELS / backend}
    files = [file for file in KERNELS.rglob("*.*") if others.isdisjoint(file.parents)]
    files.append(ROOT / "scripts" / "setup.d" / f"{backend}.sh")
    # The environment names the tier, so a pass on an older driver does not stand for a newer one's.
    properties = {entry["name"]: entry["value"] for entry in test["properties"]}
    settings = [setting for setting in properties["ENVIRONMENT"] if setting.startswith(SETTINGS)]
    ctest = ["ctest", "--test-dir", str(build), "--output-on-failure", "--no-tests=error"]
    return Check(name, key_of(settings, files), [*ctest, "--tests-regex", f"^{name}$"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--full", action="store_true", help="those that have passed too")
    arguments = parser.parse_args()

    # The caller's own settings could narrow a sweep, which would then be recorded as whole.
    for variable in [variable for variable in os.environ if variable.startswith(SETTINGS)]:
        del os.environ[variable]
    build = arguments.build.resolve()
    subprocess.run(["cmake", "--build", build, "--target", "kernel_tests"], check=True)
    listing = output_of("ctest", "--test-dir", build, "--show-only=json-v1", "-L", "^sweep$")
    checks = [check(build, test) for test in json.loads(listing)["tests"]]
    return not run_unless_passed(RECORDS / "sweeps", checks, arguments.full)


if __name__ == "__main__":
    sys.exit(main())
