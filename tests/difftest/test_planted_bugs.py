"""Each bug is planted by itself in a copy of the C, which is then built and tested."""

import pytest

from difftest.bugs import BUGS
from pinfold.safetypin.difftest import difftest, shrinking
from support.firmware import with_bug


@pytest.mark.parametrize("bug", BUGS)
def test_it_is_caught(bug, tmp_path, monkeypatch):
    monkeypatch.setattr(shrinking, "SECONDS", 0)
    assert difftest(with_bug(tmp_path, *BUGS[bug]), commands=2500).divergences
