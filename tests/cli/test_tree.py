import os
import subprocess
import sys

import pytest

from pinfold.cli.tree import GROUPS
from support import pinfold

LIST_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from pinfold.cli.main import main
main()
"""


def test_help_lists_every_group_and_loads_none():
    done = subprocess.run(
        [sys.executable, "-c", LIST_MODULES, "-h"], capture_output=True, text=True, check=True
    )
    assert all(about in done.stdout for about in GROUPS.values())
    heavy = {
        "numba",
        "matplotlib",
        "numpy",
        "cryptography",
        *(f"pinfold.cli.{each}" for each in GROUPS),
    }
    assert not heavy & set(done.stderr.split())


def test_a_group_alone_shows_its_help():
    done = pinfold("larch", "totp")
    assert (done.returncode, "prepare" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("typed", "offered"), [("pinfold sca", "scaletrust"), ("pinfold cks dele", "delegate")]
)
def test_the_shell_completes(typed, offered):
    asked = {
        "_PINFOLD_COMPLETE": "complete_bash",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(typed.count(" ")),
    }
    done = subprocess.run(
        [sys.executable, "-m", "pinfold"],
        env=os.environ | asked,
        capture_output=True,
        text=True,
        check=True,
    )
    assert offered in done.stdout.split()
