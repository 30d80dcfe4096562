"""An HSM's part in a recovery (sections 4.2 and 7).

Round one returns a share of the transport key, and changes nothing. Round two returns a share of
the payload's secret, and punctures first. It takes two requests, so that the provider can make the
new blocks durable before the HSM erases the only keys to the old ones.
"""

from msgspec.structs import replace

from pinfold.engines.engine import Inauthentic
from pinfold.primitives import bloom_encryption, channel, key_tree, location_hiding, shamir
from pinfold.primitives.elgamal import Secret
from pinfold.safetypin import envelope
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import Claim
from pinfold.safetypin.hsm.admission import admit
from pinfold.safetypin.hsm.checks import Check, Refuse, expect
from pinfold.safetypin.hsm.state import Device, Keys, LastAnswer, State
from pinfold.safetypin.hsm_messages import Reason, Step
from pinfold.safetypin.series import Role
from pinfold.safetypin.slots import slots_of


class Decryptor:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._engine = device.engine
        self._prepared: tuple[Keys, LastAnswer] | None = None

    def forget(self) -> None:
        """Drops a prepared puncture. Whatever else changes the root keys must call this first."""
        self._prepared = None

    def decrypt(self, request: m.Decrypt) -> m.Answer:
        """Round one. No refusal depends on a secret, so none says whether the PIN is right."""
        engine, state, claim = self._engine, self._device.load(), request.claim
        commitment = admit(self._device, state, claim, request.evidence)
        secret = self._device.encryption_secret(state.secrets)
        context = envelope.context_of(engine, claim.binding)
        share = location_hiding.decrypt_share(engine, secret, context, claim.position, claim.share)
        # A fresh key would gain nothing here: whoever steals `secret` can compute this share.
        return self._send(secret, claim, commitment, m.Terms(Step.DECRYPT, state.head.epoch), share)

    def prepare(self, request: m.Prepare) -> m.Prepared:
        """Round two, up to the point of no return. The answer stays inside until `commit`."""
        state, rng = self._device.load(), self._device.rng
        answer, paths = self._answer(state, request, Step.PUNCTURE)
        punctured = {generation: opened.delete(rng) for generation, opened in paths.items()}
        roots = state.keys.roots | {generation: root for generation, (root, _) in punctured.items()}
        last = LastAnswer(rng(16), answer)
        self._prepared = replace(state.keys, kept=tuple(roots.values())), last
        return m.Prepared(last.ticket, tuple(tuple(new.values()) for _, new in punctured.values()))

    def commit(self, request: m.Commit) -> m.Answer:
        """Erases the old root keys, then answers. Asking again gives the same answer."""
        state = self._device.load()
        if self._prepared and self._prepared[1].ticket == request.ticket:
            (keys, last), self._prepared = self._prepared, None
            self._device.require(Check.SAME_EPOCH, state.head.epoch == last.answer.terms.epoch)
            state = replace(state, keys=keys, last=last)
            self._device.save(state)
        if state.last is None or state.last.ticket != request.ticket:
            raise Refuse(Reason.UNKNOWN_TICKET)
        return state.last.answer

    def read(self, request: m.Read) -> m.Answer:
        """Round two without the puncture, for a hidden salt: it must outlast a wrong PIN."""
        self._device.require(Check.SALT_ONLY, request.claim.binding.series.role == Role.SALT)
        return self._answer(self._device.load(), request, Step.READ)[0]

    def _answer(
        self, state: State, request: m.Prepare | m.Read, step: Step
    ) -> tuple[m.Answer, dict[int, key_tree.Paths]]:
        """The answer, and the series' paths in each generation that the order reaches."""
        engine, device, claim, order = self._engine, self._device, request.claim, request.order
        commitment = admit(device, state, claim, request.evidence)
        slots = slots_of(engine, state.parameters, claim.binding.series, state.index)
        reached = [generation for generation in state.keys.roots if generation >= order.since]
        device.require(Check.EVERY_GENERATION, len(request.blocks) == len(reached))
        paths = {
            generation: device.open_paths(state, generation, slots, blocks)
            for generation, blocks in zip(reached, request.blocks, strict=False)
        }

        terms = m.Terms(step, state.head.epoch, order.since)
        live = _first_live_slot(paths.get(order.generation), slots)
        if order.ciphertext is None or live is None:
            # It has no share to give, yet other envelopes of the series may still reach it.
            long_term = device.encryption_secret(state.secrets)
            return self._send(long_term, claim, commitment, terms, b""), paths

        which, secret = live
        where = location_hiding.at_position(
            envelope.context_of(engine, claim.binding), claim.position
        )
        try:
            share = bloom_encryption.decrypt(engine, which, secret, where, order.ciphertext)
        except Inauthentic:
            raise Refuse(Reason.BAD_CIPHERTEXT) from None
        expect(len(share) == shamir.SIZE, Reason.BAD_CIPHERTEXT)
        # The slot's key serves as the channel's ephemeral key: the puncture erases it.
        return self._send(secret, claim, commitment, replace(terms, slot=which), share), paths

    def _send(
        self, secret: Secret, claim: Claim, commitment: bytes, terms: m.Terms, share: bytes
    ) -> m.Answer:
        engine, rng, peer = self._engine, self._device.rng, claim.attempt.opening.reply_key
        context = terms.context(commitment, claim.position)
        with engine.meter.phase("channel"):
            return m.Answer(terms, channel.send(engine, secret, peer, context, share, rng))


def _first_live_slot(
    paths: key_tree.Paths | None, slots: tuple[int, ...]
) -> tuple[int, int] | None:
    try:
        for which, slot in enumerate(slots):
            if paths and (secret := paths.read(slot)):
                return which, int.from_bytes(secret)
    except Inauthentic:
        raise Refuse(Reason.BAD_TREE) from None
    return None
