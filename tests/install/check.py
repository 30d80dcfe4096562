"""Installs Pinfold in each way, on each Python, outside the checkout, and uses it there.

It needs a package index, and what `make system-deps` installs. The git URL gives the last commit.
"""

import argparse
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import uses
from contents import ROOT, build, faults
from installation import Failure, Installation, cpu_seconds, expect

# Each case's source, and its Python: 0 for the oldest and -1 for the newest.
CASES = {
    "sdist-old": ("sdist", 0),
    "sdist-new": ("sdist", -1),
    "git-old": ("git", 0),
    "git-new": ("git", -1),
    "lowest": ("wheel", 0),
    "whole": ("wheel", -1),
}
_FURTHER = {
    "sdist-new": {"plugin": uses.plug_in},
    "lowest": {"extras": uses.use_each_extra},
    "git-new": {"no extras": uses.miss_each_extra},
}
SMALL = "safetypin/fig12 larch/fig10 holepunch/fig6 cks/table2 scaletrust/table4"


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--pythons", nargs="+", default=["python3.11", "python3.13"], help="oldest first")
    add("--user", help="for root: who runs the case `whole`, on a Python that they can read")
    add("--items", nargs="+", default=SMALL.split(), help="to reproduce in the other cases")
    add("--commands", type=int, default=200, help="of each differential test")
    add("--verbose", action="store_true", help="show each command, and its CPU time")
    add(
        "--cases",
        nargs="+",
        choices=CASES,
        default=CASES,
        help="two install the wheel: `whole` reproduces everything, with no extras, and `lowest` "
        "has every extra, and each dependency at its lower bound",
    )
    options = parser.parse_args()
    for python in options.pythons:
        if not _runs(python):
            parser.error(f"{python} does not run; name others with --pythons")
    if options.user and os.geteuid():
        parser.error("only root can run commands as another user")
    return options


def _runs(python):
    """pyenv puts a name on the path for each version, chosen or not."""
    command = [python, "--version"]
    return shutil.which(python) and not subprocess.run(command, capture_output=True).returncode


class Check:
    def __init__(self, options, scratch):
        self._options, self._scratch = options, scratch
        wheel, sdist = build(scratch)
        expect(not (found := list(faults(wheel, sdist))), "\n".join(found))
        self._sources = {"wheel": wheel, "sdist": sdist, "git": f"git+{ROOT.as_uri()}"}

    def run(self, case):
        """Whether it passed. A use that fails does not stop the others."""
        source, age = CASES[case]
        user = self._options.user if case == "whole" else None
        try:
            there = Installation(self._scratch / "case", self._options.pythons[age], user)
            print(f"{case}: the {source}, on {there.describe()}", flush=True)
            requirements = self._sources[source], *(_floors() if case == "lowest" else ())
            items = [] if case == "whole" else self._options.items
            steps = {
                "types": uses.find_the_types,
                "completion": uses.complete_in_bash,
                "backup": uses.back_up_and_recover,
                "firmware": self._test_the_firmware,
                "reproduce": lambda there: uses.reproduce(there, items),
                **_FURTHER.get(case, {}),
            }
            if not _attempt("install", there.install, *requirements):
                return False
            outcomes = [_attempt(name, step, there) for name, step in steps.items()]
            return all(outcomes)
        finally:
            shutil.rmtree(self._scratch / "case", ignore_errors=True)

    def _test_the_firmware(self, there):
        """The firmware is built each time. Its libraries are not: a user may have no cargo."""
        cache, kept = there.home / ".cache/pinfold/firmware", self._scratch / "libraries"
        if kept.exists():
            there.receive(kept, cache)
        outcome = uses.test_the_firmware(there, self._options.commands)
        if not kept.exists():
            shutil.copytree(cache, kept)
            for done in list(kept.glob("build-*/*/*.done")):
                shutil.rmtree(done.parent, ignore_errors=True)
        return outcome


def _attempt(name, step, *arguments):
    start = cpu_seconds()
    try:
        has_passed, outcome = True, f"passed  {step(*arguments) or ''}"
    except (Failure, OSError) as failure:
        has_passed, outcome = False, f"FAILED  {failure}"
    print(f"  {name:10} {cpu_seconds() - start:4.0f} s of CPU  {outcome}".rstrip(), flush=True)
    return has_passed


def _floors():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = project["dependencies"], *project["optional-dependencies"].values()
    return [each.replace(">=", "==") for group in groups for each in group if ">=" in each]


def main():
    options = arguments()
    logging.basicConfig(format="%(message)s", level="INFO" if options.verbose else "WARNING")
    with tempfile.TemporaryDirectory(prefix="pinfold-") as scratch:
        Path(scratch).chmod(0o755)
        check = Check(options, Path(scratch))
        failed = [case for case in options.cases if not check.run(case)]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
