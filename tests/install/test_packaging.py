"""What is quick to check of the package. `make installs` does the rest."""

import os
import re
import subprocess
import sys
import tomllib

import pytest

from install.contents import build, faults
from pinfold.common import extras
from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def declared(extra):
    names = set()
    for requirement in PROJECT["optional-dependencies"][extra]:
        inner = re.fullmatch(r"pinfold\[(\w+)]", requirement)
        names |= declared(inner[1]) if inner else {re.match(r"[\w-]+", requirement)[0]}
    return names


@pytest.mark.parametrize("extra", sorted(PROJECT["optional-dependencies"].keys() - {"dev"}))
def test_the_remedy_for_a_missing_extra_installs_its_packages(extra, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    complaint, _, packages = extras.lacking(extra).partition("pip install ")
    assert f"pinfold[{extra}]" in complaint
    assert set(packages.split()) - {"distributed"} == declared(extra)


def test_the_wheel_and_the_sdist_hold_the_right_files(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    assert list(faults(*build(tmp_path))) == []


def test_a_kernel_compiles_where_no_cache_can_be_written(tmp_path):
    for blocked in ("__pycache__", "cache"):
        (tmp_path / blocked).touch()
    (tmp_path / "kernel.py").write_text(
        "from pinfold.engines.compiling import compiled\n"
        "@compiled\n"
        "def twice(n): return 2 * n\n"
        "print(twice(21), len(twice.signatures))\n"
    )
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "cache"))
    command = [sys.executable, tmp_path / "kernel.py"]
    assert subprocess.check_output(command, env=os.environ | nowhere, text=True) == "42 1\n"
