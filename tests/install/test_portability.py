"""Pinfold without the names that macOS or Windows lacks. This is no run on either."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

# Each line is a command. It gives what each did, and an exception of any other kind ends it.
_COMMANDS = """
import contextlib, io, json, sys
from pinfold.cli.main import main

outcomes = {}
for line in sys.argv[1:]:
    sys.argv[1:], sys.stdin = line.split(), io.TextIOWrapper(io.BytesIO(b"0123456\\n6543210\\n"))
    with contextlib.redirect_stderr(said := io.StringIO()), contextlib.redirect_stdout(said):
        try:
            main()
        except SystemExit as end:
            outcomes[line] = end.code or 0, said.getvalue()
print(json.dumps(outcomes))
"""
_EVERY_MODULE = """
import importlib, pkgutil
import pinfold, pinfold_backends, pinfold_experiments

for top in (pinfold, pinfold_backends, pinfold_experiments):
    for module in pkgutil.walk_packages(top.__path__, f"{top.__name__}."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
"""
_A_STORE = """
from pathlib import Path
from pinfold.holepunch import Volume

with Volume.create("store", "0123456", anchor_dir="anchor") as volume:
    volume.write_bytes("file", bytes(range(256)) * 999)
with Volume("store", "0123456") as volume:
    assert volume.read_bytes("file") == bytes(range(256)) * 999
"""
WORK_ON_WINDOWS = [
    "doctor",
    "safetypin init fleet --hsms 12 --cluster 4",
    "safetypin backup fleet file --user a",
    "safetypin recover fleet --user a --out back",
    "cks init keys --anchor-dir keys-anchor",
    "cks create-user keys --user a",
    "larch enroll vault --log log",
    "reproduce holepunch/table1 scaletrust/table4",
]
REFUSED_ON_WINDOWS = [
    "bench log",
    "device difftest host",
    "holepunch init store --anchor-dir anchor",
    "holepunch mount store .",
    "holepunch status store",
    "safetypin init on-firmware --backend firmware",
    "safetypin init on-swtpm --backend swtpm",
    "scaletrust attack all",
    "scaletrust init hsm",
]


@pytest.fixture
def as_on(tmp_path):
    def run(system, code, *arguments):
        folder = Path(__file__).with_name("elsewhere")
        environment = os.environ | {"PINFOLD_AS_ON": system, "PYTHONPATH": str(folder)}
        command = [sys.executable, "-c", code, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    return run


@pytest.mark.parametrize(
    ("system", "code"),
    [("darwin", "import os; os.sched_getaffinity"), ("win32", "import fcntl")],
)
def test_a_name_that_the_system_lacks_is_an_error(as_on, system, code):
    assert as_on(system, code).returncode == 0
    assert f" on {system}" in as_on(system, f"exec({code!r}, dict(__name__='pinfold.x'))").stderr


@pytest.mark.slow
def test_on_windows_every_module_loads_and_a_command_works_or_says_why_not(as_on, tmp_path):
    (tmp_path / "file").write_text("text")
    done = as_on("win32", _EVERY_MODULE + _COMMANDS, *WORK_ON_WINDOWS, *REFUSED_ON_WINDOWS)
    assert done.returncode == 0, done.stderr
    outcomes = json.loads(done.stdout)
    for line in WORK_ON_WINDOWS:
        assert outcomes[line][0] == 0, outcomes[line]
    assert (tmp_path / "back").read_text() == "text"
    for line in REFUSED_ON_WINDOWS:
        status, said = outcomes[line]
        assert (status, said.count("\n"), "Linux" in said) == (2, 1, True), (line, said)


def test_on_macos_a_store_works_and_is_not_mounted(as_on):
    done = as_on("darwin", _A_STORE + _COMMANDS, "holepunch mount store .")
    assert done.returncode == 0, done.stderr
    [(status, said)] = json.loads(done.stdout).values()
    assert status == 2
    assert "mounting needs Linux" in said
