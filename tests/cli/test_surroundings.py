"""Odd URLs, proxies, links and plug-ins, none of which may end in a traceback."""

import pytest

from pinfold.common.files import partial_path, write_durably
from pinfold.errors import InputError
from pinfold.service.caller import Caller, canonical_url
from support import pinfold

EXPERIMENT = """
from dataclasses import dataclass
from pinfold.extending import Findings, Item, Paper

@dataclass(frozen=True)
class Inputs: ...

item = Item("Fig3.1", "", "", (), lambda _: Findings([{"a": 1}], []), lambda *_: None, (1, 1))
PAPER = Paper("Abacus", "", Inputs, {}, (item,))
"""


@pytest.mark.parametrize("url", ["https://a..invalid", "https://xn--a", "https://a.invalid/\udcff"])
def test_an_impossible_url_is_refused(url):
    with pytest.raises(InputError, match="no host can have"):
        canonical_url(url)


@pytest.mark.parametrize("proxy", ["socks://me:secret@127.0.0.1:1", "http://127.0.0.1:x"])
def test_an_unusable_proxy_is_refused(proxy, monkeypatch):
    monkeypatch.setenv("all_proxy", proxy)
    with pytest.raises(InputError, match="ALL_PROXY") as caught:
        Caller("https://a.invalid", "", [])
    assert "secret" not in str(caught.value)


def test_a_link_at_the_staging_name_is_not_followed(tmp_path):
    (other := tmp_path / "other").write_text("kept")
    partial_path(tmp_path / "out").symlink_to(other)
    write_durably(tmp_path / "out", [b"new"])
    assert (other.read_text(), (tmp_path / "out").read_text()) == ("kept", "new")


@pytest.mark.parametrize(
    "line",
    ["cks identity ~no-such-user/x", "cks identity loop", "holepunch init x --anchor-dir loop"],
)
def test_a_path_that_leads_nowhere_gets_one_line(line, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    done = pinfold(*line.split(), cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_a_strangers_experiments(tmp_path, monkeypatch):
    (tmp_path / "beads.py").write_text(EXPERIMENT)
    (package := tmp_path / "abacus-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: abacus\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[pinfold.experiments]\nAbacus = beads:PAPER\nother = beads:PAPER\nbroken = lost:PAPER\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert pinfold("reproduce", "abacus/fig3.1", cwd=tmp_path).returncode == 0
    assert (tmp_path / "out/Abacus/Fig3.1.svg").is_file()
    for name, cause in (("other", "a Paper called other"), ("broken", "does not load")):
        done = pinfold("reproduce", name, cwd=tmp_path)
        assert (done.returncode, cause in done.stderr) == (2, True)
