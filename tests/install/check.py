"""Installs Pinfold in each way, on each Python, outside the checkout, and uses it there.

It needs a package index, and what `make system-deps` installs. The git URL gives the last commit.
"""

import argparse
import logging
import os
import shutil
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
SMALL = "safetypin/fig12 larch/fig5 holepunch/fig6 cks/table2 scaletrust/table4"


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
        if not shutil.which(python):
            parser.error(f"{python} is not installed; name others with --pythons")
    if options.user and os.geteuid():
        parser.error("only root can run commands as another user")
    return options


class Check:
    def __init__(self, options, scratch):
        self._options, self._scratch = options, scratch
        wheel, sdist = build(scratch)
        expect(not (found := list(faults(wheel, sdist))), "\n".join(found))
        self._sources = {"wheel": wheel, "sdist": sdist, "git": f"git+{ROOT.as_uri()}"}

    def run(self, case):
        source, age = CASES[case]
        user = self._options.user if case == "whole" else None
        folder = self._scratch / "case"
        try:
            there = Installation(folder, self._options.pythons[age], user)
            there.install(self._sources[source], *(_floors() if case == "lowest" else ()))
            there.run("pip", "check")
            if user:
                there.run("test", "!", "-w", next(there.bin.parent.glob("lib/*/site-packages")))
            uses.find_the_types(there)
            uses.complete_in_bash(there)
            uses.back_up_and_recover(there)
            difftest = self._test_the_firmware(there)
            tally = uses.reproduce(there, [] if case == "whole" else self._options.items)
            if case == "whole":
                uses.miss_each_extra(there)
            if case == "sdist-new":
                uses.plug_in(there)
            if case == "lowest":
                uses.use_each_extra(there)
            who = there.run("sh", "-c", "echo $(python --version), as $(id -un)").stdout.strip()
            return f"{who}; {tally}; {difftest}"
        finally:
            shutil.rmtree(folder, ignore_errors=True)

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


def _floors():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = project["dependencies"], *project["optional-dependencies"].values()
    return [each.replace(">=", "==") for group in groups for each in group if ">=" in each]


def main():
    options, failed = arguments(), False
    logging.basicConfig(format="%(message)s", level="INFO" if options.verbose else "WARNING")
    with tempfile.TemporaryDirectory(prefix="pinfold-") as scratch:
        Path(scratch).chmod(0o755)
        check = Check(options, Path(scratch))
        for case in options.cases:
            start = cpu_seconds()
            try:
                outcome = f"passed: {check.run(case)}"
            except Failure as failure:
                outcome, failed = f"FAILED: {failure}", True
            print(f"{case} ({cpu_seconds() - start:.0f} s of CPU) {outcome}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
