"""Recoveries, epochs and broken guarantees on twins of the published firmware."""

import struct
import threading
from contextlib import ExitStack

import pytest

from pinfold.common.randomness import seeded
from pinfold.engines.p256 import ORDER
from pinfold.errors import DeviceUnavailable, InputError, Refused
from pinfold.hardware.discovery import usb_devices
from pinfold.safetypin.published import ciphers, guarantees, multisig, runs
from pinfold.safetypin.published.commands import RELEASED, Build, Op
from pinfold.safetypin.published.emulated_usb import EmulatedBus, EmulatedKey
from pinfold.safetypin.published.guarantees import NEED_SERIAL, check_guarantees
from pinfold.safetypin.published.hid_twin import HidTwin
from pinfold.safetypin.published.host_log import Epoch
from pinfold.safetypin.published.host_tree import HostTree
from pinfold.safetypin.published.key import InsecureKey
from pinfold.safetypin.published.proofs import Chunk
from pinfold.safetypin.published.serial_twin import SerialTwin, on_pty
from pinfold.safetypin.published.twin import Twin
from support import flip

SMALL = Build(levels=5, indices=16)


@pytest.fixture
def attach():
    with ExitStack() as stack:

        def attach(twin, build=None):
            port = stack.enter_context(on_pty(SerialTwin(twin)))
            return stack.enter_context(InsecureKey.serial(port, build or twin.build))

        yield attach


def over_hid(twin):
    return InsecureKey.hid(usb_devices(EmulatedBus([EmulatedKey(HidTwin(twin))]))[0], twin.build)


class Watched(Twin):
    """Records its commands, and passes the replies to one of them through a function."""

    def __init__(self, build=SMALL, op=None, alter=None):
        super().__init__(build)
        self.ran, self.op, self.alter = [], op, alter

    def run(self, op, request):
        self.ran.append(op)
        reply = super().run(op, request)
        return self.alter(reply) if op == self.op else reply


@pytest.mark.parametrize("build", [RELEASED, Build(22, 2**21), SMALL, Build(2, 2)], ids=str)
def test_a_recovery_follows_the_authors_order(attach, rng, build):
    twins = [Watched(build) for _ in range(3)]
    timing = runs.recover([*map(attach, twins[:2]), over_hid(twins[2])], 3, rng)
    assert list(timing.seconds) == ["setup", "backup", "log", "location_hiding", "puncturable"]
    assert "insecure" in timing.warning
    for twin in twins:
        assert bytes(twin.ran).hex(" ") == "7e 77 86 87 7f 76 72 72 72 72"


def test_keys_work_at_the_same_time(attach, rng):
    barrier = threading.Barrier(20, timeout=20)

    def meet(reply):
        barrier.wait()
        return reply

    keys = [attach(Watched(op=Op.DECRYPT, alter=meet)) for _ in range(barrier.parties)]
    assert not runs.recover(keys, rng=rng).lost


def test_a_recovery_outlasts_lost_keys_down_to_its_threshold(attach, rng, tmp_path):
    gone = InsecureKey.serial(str(tmp_path / "gone"))
    doubter = attach(Watched(op=Op.CHECK_INCLUSION, alter=lambda _: b"\0"))
    keys = [gone, attach(Twin(SMALL)), doubter, attach(Twin(SMALL))]
    assert list(runs.recover(keys, rng=rng).lost) == [gone.name, doubter.name]
    with pytest.raises(DeviceUnavailable, match=r"3 needed.*gone: it is unplugged.*log proof"):
        runs.recover(keys, 3, rng)
    with pytest.raises(InputError, match="twice"):
        runs.recover([doubter, doubter])


def test_the_wrong_range_of_indices_is_no_success(attach, rng):
    key = attach(Twin(Build(21, 2**20)), RELEASED)
    with pytest.raises(Refused, match="levels and indices"):
        runs.recover([key], rng=rng)
    with pytest.raises(Refused, match="levels and indices"):
        check_guarantees(attach(Twin(Build(5, 64)), SMALL), rng)


def test_an_epoch_follows_the_authors_order(attach, rng):
    twins = [Watched(), Watched()]
    assert not runs.audit_epoch(list(map(attach, twins)), 2, rng).lost
    for twin in twins:
        assert bytes(twin.ran).hex(" ") == "86 89 8c 8e " + "8f 8d 8d " * 92 + "8a 8b"


def test_an_epoch_goes_on_without_a_key_that_fails(attach, rng):
    quitter = attach(Watched(op=Op.CHECK_INSERTION, alter=lambda _: b"\0"))
    assert list(runs.audit_epoch([quitter, attach(Twin())], rng=rng).lost) == [quitter.name]


def test_the_twin_rejects_what_the_firmware_checks(attach, rng):
    key, epoch = attach(Twin()), Epoch.at_random(2, rng)
    chunk, (first, second) = epoch.chunk(0, 1), epoch.insertions
    key.set_parameters(chunk_size=1)
    key.start_audit(epoch.root)
    assert not key.check_chunk(chunk._replace(old_head=flip(chunk.old_head)))
    assert not key.check_chunk(chunk._replace(new=chunk.new._replace(length=36)))
    assert key.check_chunk(chunk)
    assert not key.check_insertion(first._replace(value=flip(first.value)))
    assert key.check_insertion(first)
    assert not key.check_insertion(second)
    assert not key.check_inclusion(bytes(65), b"", bytes(960), rng(64), bytes(32))

    digest, signature = epoch.root, key.sign(epoch.root)
    assert not key.verify(digest, signature)  # there is no aggregate key yet
    key.set_aggregate_key(multisig.aggregate([key.signing_key(), multisig.public_key(5)]))
    key.set_aggregate_key(bytes(96))  # ignored
    assert key.verify(digest, multisig.aggregate([signature, multisig.sign(5, digest)]))
    assert not key.verify(digest, signature)
    assert not key.verify(digest, b"\x9f" * 48)


@pytest.mark.parametrize("secret", [1, 2, ORDER - 3, ORDER - 2, ORDER - 1])
def test_scalars_at_the_ends_decrypt_wrongly(engine, rng, secret):
    message = rng(32)
    ciphertext = ciphers.encrypt(engine, engine.public_key(secret), message, rng)
    assert (ciphers.decrypt(engine, secret, ciphertext) == message) == (secret in (2, ORDER - 3))


class Repaired(Twin):
    """Mends the faults that it is told to, so that each trial is seen to come out both ways."""

    def __init__(self, mends):
        super().__init__(SMALL)
        self.mends, self.rng, self.guesses = mends, seeded(2), 0
        if mends == "secret":
            self._secret = 12345

    def _new_key(self):
        return self.rng(32) if self.mends == "new keys" else super()._new_key()

    def _same_head(self, one, other):
        return one == other if self.mends == "heads" else super()._same_head(one, other)

    def run(self, op, request):
        self.guesses += op == Op.RECOVER_BASELINE
        if op == self.mends == Op.START_AUDIT:
            super().run(op, request)
            return struct.pack("<92i", *self.rng(92))
        if op == self.mends and self.refuses(op, request):
            return bytes(self.build.sizes(op)[1])
        return super().run(op, request)

    def refuses(self, op, request):
        match op:
            case Op.PUNCTURE:
                return not self._tags_hold(self._parse_path(request)[1])
            case Op.RECOVER_BASELINE:
                return self.guesses > 10
            case Op.CHECK_CHUNK:
                return Chunk.unpack(request).old.id > Chunk.unpack(request).new.id
        return True


def test_the_published_firmware_fails_every_trial(attach, rng):
    findings = check_guarantees(attach(Twin()), rng)
    assert [finding.broken for finding in findings] == [True] * 14
    assert check_guarantees(over_hid(Twin()), rng) == [
        finding for finding in findings if finding.name not in NEED_SERIAL
    ]


@pytest.mark.parametrize(
    ("mends", "cleared"),
    [
        ("new keys", {"replay", "known-tree-keys"}),
        ("secret", {"shared-encryption-key", "shared-signing-key"}),
        ("heads", {"foreign-insertion"}),
        (Op.READ_LEAF, {"readable-leaf"}),
        (Op.PUNCTURE, {"forged-path"}),
        (Op.DECRYPT, {"no-log-proof", "malleable"}),
        (Op.RECOVER_BASELINE, {"unlimited-guesses"}),
        (Op.SIGN, {"no-audit"}),
        (Op.SET_AGGREGATE_KEY, {"no-signers"}),
        (Op.START_AUDIT, {"fixed-challenge"}),
        (Op.CHECK_CHUNK, {"unchallenged-chunk"}),
    ],
)
def test_a_repair_clears_its_own_findings_only(attach, rng, mends, cleared):
    findings = check_guarantees(attach(Repaired(mends)), rng)
    assert {finding.name for finding in findings if not finding.broken} == cleared


def test_a_puncture_that_keeps_the_other_leaves_is_no_finding(attach, rng, monkeypatch):
    trees = []

    def plant(*arguments):
        trees.append(HostTree(*arguments))
        return trees[-1]

    class Unfooled(Twin):
        def _puncture(self, request):
            index = request[:4]
            return super()._puncture(index + trees[-1].inner_path(int.from_bytes(index, "little")))

    monkeypatch.setattr(guarantees, "HostTree", plant)
    findings = check_guarantees(attach(Unfooled(SMALL)), rng)
    assert {finding.name for finding in findings if not finding.broken} == {"forged-path"}
