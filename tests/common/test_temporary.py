import os

import pytest

from pinfold.common.temporary import temporary_folder


def test_a_folder_goes_though_its_removal_is_interrupted(tmp_path, monkeypatch):
    def interrupt_once(*_, **__):
        monkeypatch.undo()
        raise KeyboardInterrupt

    def use():
        with temporary_folder(tmp_path) as folder:
            (folder / "secret").touch()
            monkeypatch.setattr(os, "unlink", interrupt_once)

    with pytest.raises(KeyboardInterrupt):
        use()
    assert not list(tmp_path.iterdir())
