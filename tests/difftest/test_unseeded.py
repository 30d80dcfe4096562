"""Devices that draw their own keys. The faulty ones are Python HSMs behind a pty."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from difftest.bugs import BUGS
from pinfold.common import randomness
from pinfold.engines import new_engine
from pinfold.errors import Refused
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.pseudo_terminal import serve_on_pty
from pinfold.hardware.serial_link import SerialLink
from pinfold.primitives import ecdsa
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest import difftest, scripts, shrinking
from pinfold.safetypin.difftest.transcript import Case, Move, to_json
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device
from support import flip
from support.firmware import built, with_bug


def python_hsm():
    return Hsm(Device(MemoryAnchor(), new_engine(), randomness.system))


def test_a_normal_build_agrees():
    outcome = difftest(built("host"), commands=2000)
    assert (outcome.mode, outcome.divergences) == ("unseeded", [])
    assert set(outcome.skipped) == {"stored state", "primitives", "power cuts"}
    assert outcome.reboots


@pytest.mark.parametrize(
    ("bug", "field"),
    [
        ("one key for both uses", "reply.Introduction.member.signing_key"),
        ("a fixed nonce", "reply.Answer.sealed, its nonce"),
    ],
)
def test_a_bug_in_a_normal_build_is_shrunk_and_replays(bug, field, tmp_path):
    image = with_bug(tmp_path, *BUGS[bug], target="host")
    (found,) = difftest(image).divergences
    assert found.difference.field == field
    assert len(found.case.script.moves) <= 3
    (tmp_path / "saved.json").write_text(to_json([found.case]))
    assert difftest(image, replay=tmp_path / "saved.json").divergences
    for sound in ("host", "host-test"):
        assert not difftest(built(sound), replay=tmp_path / "saved.json").divergences


@pytest.mark.parametrize(("seed", "unreached"), [(0, "DeriveKeys"), (1, "MakeSlots")])
def test_a_port_has_one_life(seed, unreached):
    with serve_on_pty(python_hsm()) as port:
        outcome = difftest(port, commands=600, seed=seed)
        assert not outcome.divergences
        assert outcome.commands >= 600
        assert {"reboots", "shrinking", f"granting {unreached}"} <= set(outcome.skipped)
        with closing(SerialLink(port)) as link:
            before = link(m.REQUEST.encode(m.GetReport()))
            link.close()
            with pytest.raises(Refused, match="only a test build can be wiped"):
                difftest(port, confirm=lambda *_: True)
            assert link(m.REQUEST.encode(m.GetReport())) == before


def spoiled(value):
    return (flip(value[0]), *value[1:]) if isinstance(value, tuple) else flip(value)


@pytest.mark.parametrize(
    ("kind", "field", "seed"),
    [
        (m.Identity, "signature", 0),
        (m.SignedRoot, "signature", 0),
        (m.SignedRoot, "root", 0),
        (m.SignedKeys, "signature", 1),
        (m.Signature, "signature", 0),
        (m.Answer, "sealed", 0),
    ],
)
def test_what_cannot_be_compared_is_verified(kind, field, seed):
    hsm = python_hsm()

    def faulty(request):
        reply = m.REPLY.decode(hsm(request))
        if isinstance(reply, kind):
            reply = replace(reply, **{field: spoiled(getattr(reply, field))})
        return m.REPLY.encode(reply)

    with serve_on_pty(faulty) as port:
        (found,) = difftest(port, commands=1, seed=seed).divergences
    assert found.difference.field.startswith(f"reply.{kind.__name__}.{field}")


@pytest.mark.parametrize(
    "choose", [lambda own: own[:-1], lambda own: own[:1] * len(own), lambda own: range(len(own))]
)
def test_a_challenge_must_be_one_that_could_be_drawn(choose):
    class Choosy(Device):
        def challenge(self, state, update):
            own = super().challenge(state, update)
            return tuple(choose(own)) if len(own) > 1 else own

    with serve_on_pty(Hsm(Choosy(MemoryAnchor(), new_engine(), randomness.system))) as port:
        (found,) = difftest(port, commands=1).divergences
    assert found.difference.field.startswith("reply.Challenge.chunks")


def test_a_move_that_comes_twice_is_no_divergence(tmp_path):
    moves = [Move("join", "calm", b""), *[Move("rotate", "calm", b"")] * 4]
    case = Case("again", script=replace(scripts.tour(lazy=False), moves=tuple(moves)))
    (tmp_path / "again.json").write_text(to_json([case]))
    outcome = difftest(built("host"), replay=tmp_path / "again.json")
    assert (outcome.divergences, outcome.granted["Activate"]) == ([], 5)


def test_a_reused_signing_nonce_is_found(monkeypatch):
    monkeypatch.setattr(ecdsa, "_nonces", lambda *_: iter([12345]))
    with serve_on_pty(python_hsm()) as port:
        (found,) = difftest(port, commands=1).divergences
    assert found.difference.got == "the r of another statement"


def test_an_audit_key_that_was_never_drawn_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(shrinking, "SECONDS", 0)
    image = with_bug(tmp_path, "membership.c", "pf_random(made.secrets.audit, 32);", "", "host")
    (found,) = difftest(image, commands=1).divergences
    assert found.difference.got == "those of a key of zeros"
