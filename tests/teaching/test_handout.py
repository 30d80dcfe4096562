"""`pinfold notebooks`."""

import sys

from pinfold.cli.notebooks import notebooks
from pinfold.teaching import handout
from support import ROOT, pinfold

ORIGINALS = ROOT / "notebooks"


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_a_checkout_hands_out_its_own_notebooks_without_solutions(tmp_path):
    done = pinfold("notebooks", tmp_path / "a" / "class")
    assert done.returncode == 0
    copied = files_in(tmp_path / "a" / "class")
    assert {path.name for path in ORIGINALS.glob("*.ipynb")} <= set(map(str, copied))
    assert all(data == (ORIGINALS / path).read_bytes() for path, data in copied.items())
    assert not (tmp_path / "a" / "class" / "solutions").exists()


def test_a_readers_work_is_kept_and_what_is_missing_is_added(tmp_path):
    mine = tmp_path / "01-backup-and-recovery.ipynb"
    mine.write_text("my answers")
    done = pinfold("notebooks", tmp_path, "--solutions")
    assert done.returncode == 0
    assert mine.read_text() == "my answers"
    assert f"kept {mine}" in done.stderr
    solved = {path.stem for path in (tmp_path / "solutions").iterdir()}
    assert solved == {path.stem for path in tmp_path.glob("*.ipynb")}


def test_a_file_in_the_folders_place_is_one_line(tmp_path):
    (tmp_path / "taken").touch()
    done = pinfold("notebooks", tmp_path / "taken")
    assert (done.returncode, done.stderr) == (2, f"error: {tmp_path / 'taken'} is not a folder\n")


def test_a_wheel_has_them_inside_the_package(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.setattr(handout, "_PACKAGE", tmp_path)
    assert handout.originals() == tmp_path / "notebooks"


def test_the_missing_extra_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    notebooks(tmp_path)
    assert "pinfold[notebooks]; add it with: pip install jupyterlab" in capsys.readouterr().err
    assert list(tmp_path.glob("*.ipynb"))
