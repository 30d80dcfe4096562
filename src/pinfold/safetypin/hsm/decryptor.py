"""An HSM's part in a recovery (sections 4.2 and 7).

Round one returns a share of the transport key, and changes nothing. Round two returns a share of
the data's secret, and punctures first. It takes two requests, so that the provider can make the
new blocks durable before the HSM erases the only key to the old ones.
"""

from msgspec.structs import replace

from pinfold.engines.engine import Inauthentic
from pinfold.primitives import (
    bloom_encryption,
    channel,
    key_tree,
    location_hiding,
    merkle_list,
    shamir,
)
from pinfold.primitives.merkle_dictionary import Entry, does_include
from pinfold.safetypin import envelope
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import Claim, entry_of, reply_context
from pinfold.safetypin.hsm.state import Device, LastAnswer, Refuse, State, require
from pinfold.safetypin.hsm_messages import Reason


class Decryptor:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._engine = device.engine
        self._prepared: tuple[key_tree.Key, LastAnswer] | None = None

    def decrypt(self, request: m.Decrypt) -> m.Answer:
        """Round one. No refusal depends on a secret, so none says whether the PIN is right."""
        engine, state, claim = self._engine, self._device.load(), request.claim
        entry = self._check(state, claim)
        secret = int.from_bytes(state.secrets.encryption)
        context = envelope.context_of(engine, claim.opening.binding)
        share = location_hiding.decrypt_share(engine, secret, context, claim.position, claim.share)
        # A fresh key would gain nothing here: whoever steals `secret` can compute this share.
        return m.Answer(None, self._send(secret, claim, entry, 1, share))

    def prepare(self, request: m.Prepare) -> m.Prepared:
        """Round two, up to the point of no return. The answer stays inside until `commit`."""
        engine, state, claim = self._engine, self._device.load(), request.claim
        entry = self._check(state, claim)
        binding = claim.opening.binding
        slots = envelope.slots_of(engine, state.parameters, binding.series, state.index)
        paths = self._device.open_paths(state, slots, request.blocks)
        which, secret = _first_live_slot(paths, slots)

        context = location_hiding.at_position(envelope.context_of(engine, binding), claim.position)
        try:
            share = bloom_encryption.decrypt(engine, which, secret, context, request.ciphertext)
        except Inauthentic:
            raise Refuse(Reason.BAD_CIPHERTEXT) from None
        require(len(share) == shamir.SIZE, Reason.BAD_CIPHERTEXT)
        # The slot's key serves as the channel's ephemeral key: it is erased before this is sent.
        answer = m.Answer(which, self._send(secret, claim, entry, 2, share))

        root_key, blocks = paths.delete(self._device.rng)
        ticket = self._device.rng(16)
        self._prepared = root_key, LastAnswer(ticket, answer)
        return m.Prepared(ticket, tuple(blocks.values()))

    def commit(self, request: m.Commit) -> m.Answer:
        """Erases the old root key, then answers. Asking again gives the same answer."""
        state = self._device.load()
        if self._prepared and self._prepared[1].ticket == request.ticket:
            (root_key, last), self._prepared = self._prepared, None
            state = replace(state, root_key=root_key, last=last)
            self._device.save(state)
        if state.last is None or state.last.ticket != request.ticket:
            raise Refuse(Reason.UNKNOWN_TICKET)
        return state.last.answer

    def _check(self, state: State, claim: Claim) -> Entry:
        """Refuses unless a logged attempt, within the limit, asks this HSM about this share."""
        engine, opening, n = self._engine, claim.opening, state.parameters.cluster
        binding, cluster = opening.binding, opening.cluster
        with engine.meter.phase("log"):
            require(binding.deployment == state.deployment, Reason.MALFORMED)
            require(binding.guesses <= state.parameters.guesses, Reason.NO_GUESSES)
            require(opening.number in binding.attempts, Reason.NO_GUESSES)
            require(len(cluster) == len(set(cluster)) == n, Reason.NOT_IN_CLUSTER)
            require(claim.hsm == state.index, Reason.NOT_IN_CLUSTER)
            entry = entry_of(engine, opening)
            logged = does_include(engine, state.head.digest, entry, claim.log_proof)
            leaf = envelope.share_leaf(engine, claim.share)
            committed = merkle_list.verify(
                engine, opening.ciphertext_root, n + 1, claim.position, leaf, claim.share_proof
            )
            require(logged and committed, Reason.NOT_LOGGED)
        return entry

    def _send(
        self, secret: int, claim: Claim, entry: Entry, round_number: int, share: bytes
    ) -> bytes:
        context = reply_context(entry, claim.position, round_number)
        with self._engine.meter.phase("channel"):
            return channel.send(
                self._engine, secret, claim.opening.reply_key, context, share, self._device.rng
            )


def _first_live_slot(paths: key_tree.Paths, slots: tuple[int, ...]) -> tuple[int, int]:
    try:
        for which, slot in enumerate(slots):
            if secret := paths.read(slot):
                return which, int.from_bytes(secret)
    except Inauthentic:
        raise Refuse(Reason.BAD_TREE) from None
    raise Refuse(Reason.PUNCTURED)
