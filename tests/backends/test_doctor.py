"""`pinfold doctor`."""

import json
import tomllib

from support import ROOT, pinfold


def _findings():
    done = pinfold("doctor", "--json")
    assert done.returncode == 0
    return {(each["kind"], each["name"]): each for each in json.loads(done.stdout)}


def test_it_covers_every_backend_and_extra_and_hints_at_what_is_missing(tmp_path, monkeypatch):
    (tmp_path / "qemu-system-arm").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    found, project = _findings(), tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = {("backend", name) for name in project["entry-points"]["pinfold.backends"]}
    wanted |= {("extra", name) for name in project["optional-dependencies"] if name != "dev"}
    assert wanted | {("tool", "libusb")} <= found.keys()
    assert [found[key]["available"] for key in (("backend", "sim"), ("tool", "QEMU"))] == [True] * 2
    for key in (("backend", "swtpm"), ("tool", "C compiler"), ("tool", "Arm toolchain")):
        assert (found[key]["available"], "apt install" in found[key]["hint"]) == (False, True)
    assert "apt install swtpm" in pinfold("doctor").stdout


def test_a_strangers_broken_backend_is_one_line_of_the_list(tmp_path, monkeypatch):
    (package := tmp_path / "abacus-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: abacus\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[pinfold.backends]\nabacus = beads:Backend\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "No module named 'beads'" in _findings()["backend", "abacus"]["hint"]
