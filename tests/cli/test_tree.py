import os
import subprocess
import sys
from collections import defaultdict

import pytest

from pinfold.cli.tree import GROUPS
from support import pinfold
from support.commands import commands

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


@pytest.mark.parametrize(
    ("line", "said", "by_typer"),
    [
        ("holepunch status missing", "missing", False),
        ("cks serve missing --port 1e3", "missing", False),
        ("cks serve missing --port x", "'--port': 'x' is not a whole number", True),
        ("cks keys missing", "Missing option '--user'", True),
    ],
)
def test_pydantic_is_loaded_only_for_a_bad_value(tmp_path, line, said, by_typer):
    command = [sys.executable, "-c", LIST_MODULES, *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=tmp_path)
    error, modules = done.stderr.splitlines()
    assert (said in error, "pydantic" in modules.split()) == (True, by_typer), error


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


def test_a_flag_is_the_same_in_every_group():
    flags = defaultdict(list)
    for name, command in commands().items():
        assert any("--json" in each.opts for each in command.params), name
        for each in command.params:
            flags[each.opts[0]].append(each)
    shared = "json yes host port closed tls-key tls-certificate ca-file anchor seed timeout"
    for flag in shared.split():
        assert len({(each.metavar, each.help) for each in flags[f"--{flag}"]}) == 1, flag
    assert {each.metavar for each in flags["--user"]} == {"USER", "TEXT"}  # the last, at a site
