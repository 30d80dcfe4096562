"""A recovery attempt, put together a part at a time so that a play can spoil any one of them."""

from collections.abc import Sequence
from random import Random
from typing import Any

from msgspec.structs import replace

from pinfold.primitives import bloom_encryption, ecdsa, elgamal, location_hiding, shamir
from pinfold.primitives.merkle_list import MerkleList
from pinfold.safetypin import envelope
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import (
    Attempt,
    Claim,
    Endorsed,
    Endorsement,
    Evidence,
    Opening,
    endorsed_statement,
    entry_of,
)
from pinfold.safetypin.difftest import errands
from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.trial import Sealing
from pinfold.safetypin.series import SALT_FETCHES, Policy, Role, Series
from pinfold.safetypin.slots import slots_of

NO_POINT = b"\2" + (1).to_bytes(32)  # no point of P-256 has x = 1
_FIRST_AUDITOR = 2**200  # the secret; the others count up from it


class Draft:
    """Change its attributes, then call `log`, and then make requests."""

    def __init__(self, host: Host, role: Role | None = None, auditors: int | None = None) -> None:
        self.host, state, dice = host, host.state, host.dice
        role = dice.choice(list(Role)) if role is None else role
        auditors = dice.choice([0] * 9 + [1]) if auditors is None else auditors
        self.most_guesses = SALT_FETCHES if role == Role.SALT else state.parameters.guesses
        keys = tuple(host.engine.public_key(_FIRST_AUDITOR + at) for at in range(auditors))
        policy = Policy(dice.choice([1, self.most_guesses]), keys, host.often())

        self.deployment, self.period = state.deployment, state.head.period
        began, first = dice.choice([0, self.period]), dice.choice([0, 3, 255, 2**16])
        self.series = Series(host.rng(32), host.rng(16), role, policy, 0, began, first, 0)
        self.number = dice.choice(self.series.attempts(self.period))

        n = state.parameters.cluster
        others = [seat for seat in dice.sample(range(4 * n + 200), n) if seat != state.index]
        self.position = dice.choice([0, dice.randrange(n), n - 1])
        self.cluster = others[: n - 1]
        self.cluster.insert(self.position, state.index)
        secret, self.reply_key = elgamal.keygen(host.engine, host.rng)
        host.secrets.reply_secrets[self.reply_key] = secret
        self.share: elgamal.Untagged | None = None

    def change_series(self, **changes: Any) -> None:
        self.series = replace(self.series, **changes)

    def claim(self) -> Claim:
        host, engine = self.host, self.host.engine
        binding = envelope.Binding(self.deployment, self.series, 0, host.rng(16))
        share = self.share or self._outer_share(binding)
        leaves = [host.rng(32) for _ in range(host.state.parameters.cluster + 1)]
        leaves[self.position] = envelope.share_leaf(engine, share)
        tree = MerkleList(engine, leaves)
        opening = Opening(binding, tree.root, tuple(self.cluster), self.reply_key, host.rng(16))
        attempt = Attempt(opening, self.period, self.number)
        return Claim(attempt, self.position, share, tree.prove(self.position))

    def log(self) -> m.Decrypt:
        claim = self.claim()
        errands.log_entries(self.host, [entry_of(self.host.engine, claim.attempt)])
        return m.Decrypt(claim, evidence(self.host, claim))

    def _outer_share(self, binding: envelope.Binding) -> elgamal.Untagged:
        host, plain = self.host, self.host.rng(shamir.SIZE)
        where = _where(host, binding, self.position)
        share = elgamal.encrypt_untagged(host.engine, host.encryption_key, where, plain, host.rng)
        host.secrets.shares[share] = plain
        return share


def evidence(host: Host, claim: Claim) -> Evidence:
    """As the log stands now."""
    log = host.log()
    proof = log.look_up(entry_of(host.engine, claim.attempt).identifier).siblings
    auditors = range(len(claim.binding.series.policy.auditors))
    endorsements = (endorsement(host, at, claim.attempt.period, log.digest()) for at in auditors)
    return Evidence(proof, tuple(Endorsed(signed, proof) for signed in endorsements))


def endorsement(host: Host, auditor: int, period: int, digest: bytes) -> Endorsement:
    statement = endorsed_statement(host.engine, host.state.deployment, period, digest)
    return Endorsement(digest, ecdsa.sign(host.engine, _FIRST_AUDITOR + auditor, statement))


def order_for(host: Host, claim: Claim, size: int = shamir.SIZE) -> m.Order:
    """Asks for a share under the newest key, and for a puncture of some older ones too."""
    state, slots = host.state, _slots(host, claim)
    newest = max(0, state.keys.next_generation - 1)
    if state.parameters.lazy:
        host.tell(m.DeriveKeys(slots, host.stored_blocks(newest, slots)))
    keys = tuple(host.slot_keys[newest].get(slot, bloom_encryption.DELETED) for slot in slots)
    share, seed, where = host.rng(size), host.rng(16), _where(host, claim.binding, claim.position)

    def under(slot_keys: Sequence[bytes]) -> bloom_encryption.Ciphertext:
        rng = Random(seed).randbytes
        return bloom_encryption.encrypt(host.engine, slot_keys, where, share, rng)

    ciphertext = under(keys)
    host.secrets.sealings[ciphertext] = Sealing(share, keys, under)
    return m.Order(host.dice.choice([0, newest]), newest, ciphertext)


def round_two(host: Host, first: m.Decrypt, order: m.Order | None = None) -> m.Prepare:
    order, slots = order or order_for(host, first.claim), _slots(host, first.claim)
    reached = [generation for generation in host.state.keys.roots if generation >= order.since]
    for generation in reached:
        if host.state.parameters.lazy and b"" in (known := host.stored_blocks(generation, slots)):
            host.tell(m.DeriveBlocks(generation, slots, known))
    blocks = tuple(host.stored_blocks(generation, slots) for generation in reached)
    return m.Prepare(first.claim, first.evidence, order, blocks)


def as_read(request: m.Prepare) -> m.Read:
    return m.Read(request.claim, request.evidence, request.order, request.blocks)


def _slots(host: Host, claim: Claim) -> tuple[int, ...]:
    return slots_of(host.engine, host.state.parameters, claim.binding.series, host.state.index)


def _where(host: Host, binding: envelope.Binding, position: int) -> bytes:
    return location_hiding.at_position(envelope.context_of(host.engine, binding), position)
