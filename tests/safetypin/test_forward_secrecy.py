"""After a recovery, nothing that the provider and all the HSMs hold opens the backup."""

from copy import copy

import pytest

from pinfold.common.encoding import pack
from pinfold.primitives import key_tree
from pinfold.safetypin import Parameters
from pinfold.safetypin.client.rounds import Rounds
from pinfold.safetypin.hsm.decryptor import Decryptor
from pinfold.safetypin.testbed import Testbed
from support import slow, tiny
from support.fleet import state_of
from support.thief import Thief, Wiretap

DATA = b"alice's data"

on_a_tiny_fleet = pytest.mark.parametrize("backed_up", ["tiny"], indirect=True)


@pytest.fixture(scope="module", params=["tiny", slow("small"), slow("paper")])
def backed_up(request):
    bed = Testbed(tiny() if request.param == "tiny" else Parameters.preset(request.param))
    wiretap = Wiretap(bed)
    bed.backup("alice", "0123", DATA)
    return bed, wiretap


@pytest.fixture
def scene(backed_up):
    """The fleet as it was just after the backup. Setting it up again would take too long."""
    bed, wiretap = backed_up
    holders = [(anchor, "records") for anchor in bed.anchors]
    holders += [(bed.store, "blocks"), (bed.vault, "secrets"), (wiretap, "history")]
    saved = [copy(getattr(holder, name)) for holder, name in holders]
    messages = {hsm: len(seen) for hsm, seen in wiretap.messages.items()}
    yield bed, Thief(bed, wiretap)
    for (holder, name), value in zip(holders, saved, strict=True):
        setattr(holder, name, value)
    for hsm, seen in wiretap.messages.items():
        del seen[messages.get(hsm, 0) :]


def test_the_thief_opens_a_backup_that_was_not_recovered(scene):
    bed, thief = scene
    assert thief.open("alice", "0123") == (DATA, bed.parameters.cluster)


def test_the_thief_gets_no_share_of_one_that_was(scene):
    bed, thief = scene
    assert bed.recover("alice", "0123") == DATA
    assert thief.open("alice", "0123") == (None, 0)


@on_a_tiny_fleet
def test_the_thief_beats_hsms_that_keep_a_seed(scene):
    bed, thief = scene
    for hsm, anchor in enumerate(bed.anchors):
        anchor.write("seed", b"\1" + pack(state_of(bed, hsm).keys.kept[0].secret))
    assert bed.recover("alice", "0123") == DATA
    assert thief.open("alice", "0123") == (DATA, bed.parameters.cluster)


@on_a_tiny_fleet
def test_the_thief_beats_hsms_that_delete_without_new_keys(scene, monkeypatch):
    def delete(paths, _rng, honestly=key_tree.Paths.delete):
        old = b"".join(key_tree._secret(paths._held, node) for node in paths._inner)
        return honestly(paths, lambda _size: old)

    bed, thief = scene
    monkeypatch.setattr(key_tree.Paths, "delete", delete)
    assert bed.recover("alice", "0123") == DATA
    assert thief.open("alice", "0123") == (DATA, bed.parameters.cluster)


@on_a_tiny_fleet
def test_the_thief_beats_hsms_that_answer_under_their_long_term_key(scene, monkeypatch):
    bed, thief = scene
    send = Decryptor._send

    def send_long_term(self, _secret, *rest):
        return send(self, int.from_bytes(self._device.load().secrets.encryption), *rest)

    def expect_long_term(self, position, _answer):
        return bed.at_setup.members[self.kept.attempt.opening.cluster[position]].encryption_key

    monkeypatch.setattr(Decryptor, "_send", send_long_term)
    monkeypatch.setattr(Rounds, "_sender", expect_long_term)
    assert bed.recover("alice", "0123") == DATA
    assert thief.open("alice", "0123") == (DATA, bed.parameters.cluster)
