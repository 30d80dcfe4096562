"""One contract, run over every trust anchor, or over those that PINFOLD_CONTRACT names."""

import hashlib
import os
from contextlib import ExitStack, closing

import pytest

from pinfold.common.randomness import seeded
from pinfold.engines.p256 import InvalidPoint
from pinfold.errors import InputError, Refused
from pinfold.hardware import quote
from pinfold.hardware.anchor import MAX_NAME_SIZE, MAX_RECORD_SIZE, MAX_RECORDS, MemoryAnchor
from pinfold.hardware.features import Feature, Key, Unsupported
from pinfold.hardware.registry import find_backend
from pinfold.primitives import ecdsa, elgamal
from support import flip
from support.devices import anchor_of, needs_backend, resident_keys, tpm_on_a_pty


class _Rig:
    """Two provisioned anchors, 0 and 1, which can be switched off and on."""

    def __init__(self, kind, folder, stack):
        self._stack, self._memory, self._backend = stack, {}, None
        self._open = None
        if kind != "memory":
            needs_backend(kind)
            settings = {"path": stack.enter_context(tpm_on_a_pty(folder))} if kind == "tpm" else {}
            self._open = lambda: find_backend(kind)(folder, **settings)
        self.restart()
        self.provision(0)
        self.provision(1)

    def restart(self):
        if self._backend:
            self._backend.close()
        if self._open:
            self._backend = self._stack.enter_context(closing(self._open()))

    def provision(self, index):
        if self._backend:
            self._backend.provision(index)
        else:
            self._memory[index] = MemoryAnchor()

    def anchor(self, index=0):
        return anchor_of(self._backend, index) if self._backend else self._memory[index]

    def having(self, feature, *uses):
        """The anchor, or None once it is seen to refuse a feature that it says it lacks."""
        anchor = self.anchor()
        if feature not in anchor.lacks:
            return anchor
        for use in uses:
            with pytest.raises(Unsupported, match=feature.value):
                use(anchor)
        return None


@pytest.fixture(params=os.environ.get("PINFOLD_CONTRACT", "memory sim swtpm tpm pkcs11").split())
def rig(request, tmp_path):
    with ExitStack() as stack:
        yield _Rig(request.param, tmp_path, stack)


def test_it_keeps_a_few_small_records(rig, rng):
    anchor, names = rig.anchor(), [str(n) * MAX_NAME_SIZE for n in range(MAX_RECORDS)]
    anchor.sign(b"the keys take no record's room")
    assert (anchor.read(names[0]), anchor.read("")) == (None, None)
    for size in (3, MAX_RECORD_SIZE, 0, MAX_RECORD_SIZE):
        latest = {name: rng(size) for name in names}
        for name, value in latest.items():
            anchor.write(name, value)
        assert {name: anchor.read(name) for name in names} == latest
    for name, value in ((names[0], bytes(MAX_RECORD_SIZE + 1)), ("one too many", b"")):
        with pytest.raises(InputError, match="an anchor holds"):
            anchor.write(name, value)
    rig.restart()
    anchor = rig.anchor()
    assert {name: anchor.read(name) for name in names} == latest


@pytest.mark.parametrize("name", ["", "é" * (MAX_NAME_SIZE // 2 + 1)])
def test_a_name_must_fit(rig, name):
    with pytest.raises(InputError, match="name"):
        rig.anchor().write(name, b"")


def test_provisioning_blanks_one_anchor_and_leaves_its_neighbour(rig):
    keys = []
    for index in (0, 1):
        rig.anchor(index).write("root", bytes([index]))
        keys.append(rig.anchor(index).public_key(Key.SIGNING))
    rig.provision(0)
    assert [rig.anchor(index).read("root") for index in (0, 1)] == [None, b"\1"]
    assert rig.anchor(0).public_key(Key.SIGNING) not in keys
    assert rig.anchor(1).public_key(Key.SIGNING) == keys[1]


def test_its_counter_rises_by_one_and_outlasts_a_restart(rig):
    if anchor := rig.having(Feature.COUNTER, lambda a: a.counter(), lambda a: a.increment()):
        start, neighbour = anchor.counter(), rig.anchor(1).counter()
        assert [anchor.increment() for _ in range(3)] == [start + 1, start + 2, start + 3]
        rig.restart()
        assert (rig.anchor().counter(), rig.anchor(1).counter()) == (start + 3, neighbour)


def test_its_clock_runs_and_outlasts_a_restart(rig):
    if anchor := rig.having(Feature.CLOCK, lambda a: a.clock()):
        first = anchor.clock()
        later = next(now for _ in range(10**6) if (now := anchor.clock()) != first)
        assert (later.restarts, later.milliseconds > first.milliseconds) == (first.restarts, True)
        rig.restart()
        assert rig.anchor().clock().milliseconds >= later.milliseconds


def test_its_resident_keys_sign_and_agree(rig, engine, rng):
    signing, agreement = (rig.anchor().public_key(key) for key in (Key.SIGNING, Key.AGREEMENT))
    assert signing != agreement
    rig.restart()
    anchor = rig.anchor()
    for size in range(0, 5000, 500):  # more times than a TPM has room for loaded keys
        message, (secret, point) = rng(size), elgamal.keygen(engine, rng)
        assert ecdsa.verify(engine, signing, message, anchor.sign(message))
        assert anchor.agree(point) == engine.diffie_hellman(secret, agreement)
    for point in (b"", b"\2" + (1).to_bytes(32)):
        with pytest.raises(InvalidPoint):
            anchor.agree(point)


def test_erasing_its_keys_ends_them_and_nothing_else(rig):
    def keys(index):
        return resident_keys(rig.anchor(index))

    old, neighbours = keys(0), keys(1)
    assert len(old | neighbours) == 4
    rig.anchor().check_keys()
    rig.anchor().write("root", b"kept")
    rig.anchor().erase_keys()
    rig.restart()
    assert keys(0).isdisjoint(old)
    assert (keys(1), rig.anchor().read("root")) == (neighbours, b"kept")


def test_a_key_in_the_anchor_decrypts_as_any_other_does(rig, engine, rng):
    anchor, block = rig.anchor(), rng(32)
    sealed = elgamal.encrypt_untagged(engine, anchor.public_key(Key.AGREEMENT), b"", block, rng)
    assert elgamal.decrypt_untagged(engine, anchor.agree, b"", sealed) == block
    pointless = elgamal.Untagged(bytes(33), block)
    ours, again, theirs = (
        elgamal.decrypt_untagged(engine, rig.anchor(n).agree, b"", pointless) for n in (0, 0, 1)
    )
    assert ours == again != theirs


def test_a_shared_secret_keeps_its_leading_zero(rig, engine):
    anchor = rig.anchor()
    public = anchor.public_key(Key.AGREEMENT)
    secret = next(n for n in range(1, 10**5) if engine.diffie_hellman(n, public)[0] == 0)
    assert anchor.agree(engine.public_key(secret)) == engine.diffie_hellman(secret, public)


def test_its_quote_is_bound_to_the_key_and_the_nonce(rig):
    uses = (lambda a: a.quote(b""), lambda a: a.public_key(Key.ATTESTATION))
    if anchor := rig.having(Feature.QUOTE, *uses):
        key, nonce = anchor.public_key(Key.ATTESTATION), b"nonce" * 100
        given = anchor.quote(nonce)
        assert quote.verify(key, nonce, given) == hashlib.sha256(bytes(8 * 32)).digest()
        with pytest.raises(Refused, match="another nonce"):
            quote.verify(key, b"stale", given)
        for signer, forged in (
            (key, quote.Quote(flip(given.statement), given.signature)),
            (key, quote.Quote(given.statement, anchor.sign(given.statement))),
            (rig.anchor(1).public_key(Key.ATTESTATION), given),
        ):
            with pytest.raises(Refused, match="not signed"):
                quote.verify(signer, nonce, forged)


def test_a_signed_message_is_not_a_quote():
    anchor = MemoryAnchor()
    with pytest.raises(Refused, match="not a quote"):
        quote.verify(anchor.public_key(Key.SIGNING), b"", quote.Quote(b"hi", anchor.sign(b"hi")))


def test_a_simulated_anchor_replays_from_a_seed():
    one, same, other = (MemoryAnchor(seeded(n), lambda: 7.5).quote(b"") for n in (1, 1, 2))
    assert one == same != other
