"""Installs Pinfold in each way, on each Python, outside the checkout, and uses it there.

It needs a package index, and what `make system-deps` installs. The git URL gives the last commit.
"""

import argparse
import shutil
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import uses
from contents import ROOT, build, faults
from installation import Failure, Installation, expect

WAYS = "wheel", "sdist", "git"
CASES = *WAYS, "whole", "lowest"
SMALL = "safetypin/fig12 larch/fig5 holepunch/fig6 cks/table2 scaletrust/table4"


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--pythons", nargs="+", default=["python3.11", "python3.13"], help="oldest first")
    add("--user", help="for root: who runs the case `whole`, on a Python that they can read")
    add("--items", nargs="+", default=SMALL.split(), help="to reproduce in the other cases")
    add("--commands", type=int, default=500, help="of each differential test")
    add(
        "--cases",
        nargs="+",
        choices=CASES,
        default=CASES,
        help="`whole` reproduces everything, on the newest Python and with no extras; `lowest` "
        "has each dependency at its lower bound, on the oldest",
    )
    options = parser.parse_args()
    for python in options.pythons:
        if not shutil.which(python):
            parser.error(f"{python} is not installed; name others with --pythons")
    return options


class Check:
    def __init__(self, options, scratch):
        self._options, self._scratch, self._libraries = options, scratch, {}
        wheel, sdist = build(scratch)
        expect(not (found := list(faults(wheel, sdist))), "\n".join(found))
        self._sources = {"wheel": wheel, "sdist": sdist, "git": f"git+{ROOT.as_uri()}"}

    def run(self, case, python):
        user = self._options.user if case == "whole" else None
        there = Installation(folder := self._scratch / "case", python, user)
        try:
            there.install(*self._requirements(case))
            there.run("pip", "check")
            if user:
                there.run("test", "!", "-w", next(there.bin.parent.glob("lib/*/site-packages")))
            tally = uses.reproduce(there, [] if case == "whole" else self._options.items)
            uses.back_up_and_recover(there)
            difftest = self._test_the_firmware(there)
            if case == "whole":
                uses.miss_each_extra(there)
            if case in ("whole", "lowest"):
                uses.complete_in_bash(there)
            if case == "wheel":
                uses.plug_in(there)
            if case == "lowest":
                uses.use_each_extra(there)
            who = there.run("sh", "-c", "echo $(python --version), as $(id -un)").stdout.strip()
            return f"{who}; {tally}; {difftest}"
        finally:
            shutil.rmtree(folder)

    def _requirements(self, case):
        if case != "lowest":
            return [self._sources.get(case, self._sources["wheel"])]
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        groups = project["dependencies"], *project["optional-dependencies"].values()
        floors = [each.replace(">=", "==") for group in groups for each in group if ">=" in each]
        return [self._sources["wheel"], *floors]

    def _test_the_firmware(self, there):
        """blst is fetched only once, since another user may have no cargo."""
        there.environment |= self._libraries
        outcome = uses.test_the_firmware(there, self._options.commands)
        for blst in (there.home / ".cache/pinfold/firmware").glob("blst-*"):
            self._libraries["PINFOLD_BLST"] = shutil.move(blst, self._scratch)
        return outcome


def main():
    options, failed = arguments(), False
    pythons = {"whole": options.pythons[-1:], "lowest": options.pythons[:1]}
    with tempfile.TemporaryDirectory(prefix="pinfold-") as scratch:
        Path(scratch).chmod(0o755)
        check = Check(options, Path(scratch))
        for case in options.cases:
            for python in pythons.get(case, options.pythons):
                start = time.monotonic()
                try:
                    outcome = f"passed: {check.run(case, python)}"
                except Failure as failure:
                    outcome, failed = f"FAILED on {python}: {failure}", True
                print(f"{case} ({time.monotonic() - start:.0f} s) {outcome}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
