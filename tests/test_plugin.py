"""The manual's example package, installed as a stranger's would be."""

import json
import os
import subprocess
import sys

import pytest

from support import ROOT, pinfold


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    place = tmp_path_factory.mktemp("plugin")
    options = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", place
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, ROOT / "docs/plugin"], check=True
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(place), prepend=os.pathsep)
        yield


def test_its_backend_passes_the_contract(monkeypatch):
    monkeypatch.setenv("PINFOLD_CONTRACT", "example")
    command = [sys.executable, "-m", "pytest", "-v", ROOT / "tests/hardware/test_anchors.py"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "[example] PASSED" in done.stdout


@pytest.mark.slow
def test_its_backend_recovers_a_backup(tmp_path):
    (tmp_path / "file").write_text("text")
    for line in (
        "init fleet --backend example",
        "backup fleet file --user a",
        "recover fleet --user a --out back",
    ):
        done = pinfold("safetypin", *line.split(), pin="0123", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "back").read_text() == "text"


def test_its_experiment_is_in_the_report(tmp_path):
    done = pinfold("reproduce", "birthday", "--out", tmp_path, "--json")
    assert [(each["reproduced"], each["verdict"]) for each in json.loads(done.stdout)] == [
        (119, "agrees")
    ]
    assert "An example: shared PINs" in (tmp_path / "index.html").read_text()
