"""Verifies what only a device's own keys could have made: signatures, roots and answers."""

from collections import defaultdict
from math import comb, log2

from pinfold.engines import new_engine
from pinfold.engines.engine import Inauthentic
from pinfold.engines.p256 import InvalidPoint, Point
from pinfold.primitives import channel, ecdsa, multisig
from pinfold.primitives.bloom_encryption import DELETED
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import log_update, roster, slots
from pinfold.safetypin.attempt import commitment_of
from pinfold.safetypin.difftest.difference import Diverges, compare
from pinfold.safetypin.difftest.trial import Secrets
from pinfold.safetypin.hsm.state import State

_Recovery = m.Decrypt | m.Prepare | m.Read
_BITS = 40  # a sound device fails a test of its challenges with odds of at most 2^-40 a challenge


class Witness:
    """It is shown replies that have the shape of the reference's. Raises Diverges."""

    def __init__(self, secrets: Secrets, earlier_keys: set[bytes]) -> None:
        self._engine, self._secrets, self._earlier_keys = new_engine(), secrets, earlier_keys
        self._member: roster.Member | None = None
        self._slices: dict[int, dict[int, tuple[bytes, ...]]] = defaultdict(dict)
        self._challenges: dict[log_update.Update, m.Challenge] = {}
        self._streaks: dict[tuple[int, int], tuple[tuple[int, ...], set[log_update.Update]]] = {}
        self._zero_key_bits: float | None = (
            0  # of evidence; None once the key is seen to be another
        )
        self._statements: dict[bytes, bytes] = {}  # by the r of their signatures
        self._audited: log_update.Update | None = None
        self._prepared: dict[bytes, m.Prepare] = {}

    def check(self, request: m.Request, reply: m.Reply, state: State | None) -> None:
        """`state` is the reference's, of which only the public parts are used."""
        match request, reply:
            case m.Generate(), m.Done():
                self._member = None
            case _, m.Introduction(member) if member != self._member:
                self._meet(member)
            case m.MakeSlots(generation, number), m.Slice(keys):
                _check_points("Slice.public_keys", keys)
                self._slices[generation][number] = keys
            case m.Propose(update), m.Challenge() as challenge if state:
                if update not in self._challenges:
                    self._check_audit_key(update, challenge.chunks, state)
                self._audited, first = update, self._challenges.setdefault(update, challenge)
                _require("Challenge.chunks", "the same chunks as before", first == challenge)
                self._check_unforeseeable(update, challenge.chunks)
            case m.Prepare() as prepare, m.Prepared(ticket):
                self._prepared[ticket] = prepare
            case _ if self._member and state:
                self._check_proofs(request, reply, self._member, state)

    def _meet(self, member: roster.Member) -> None:
        keys = {member.encryption_key, member.signing_key, member.log_key}
        _require("Introduction.member", "keys that it never had", not keys & self._earlier_keys)
        _check_points("Introduction.member", (member.encryption_key, member.signing_key))
        proven = roster.proves_possession(self._engine, member)
        _require("Introduction.member.possession_proof", "a proof for its log key", proven)
        self._earlier_keys.update(keys)
        self._member = member

    def _check_unforeseeable(self, update: log_update.Update, chunks: tuple[int, ...]) -> None:
        """Fails once the same answer has come more often than chance allows."""
        question = update.chunks, len(chunks)
        answer, updates = self._streaks.get(question, (chunks, set()))
        self._streaks[question] = chunks, (updates if answer == chunks else set()) | {update}
        repeats = len(self._streaks[question][1]) - 1
        by_chance = repeats * log2(comb(*question)) < _BITS
        _require("Challenge.chunks", "chunks that depend on the update", by_chance)

    def _check_audit_key(
        self, update: log_update.Update, chunks: tuple[int, ...], state: State
    ) -> None:
        """Fails once all its challenges, beyond chance, are those of a key that was never drawn."""
        wanted, hsms = state.parameters.audit_chunks, state.config.hsms
        under_zeros = log_update.challenge(self._engine, wanted, hsms, bytes(32), update)
        if self._zero_key_bits is None or chunks != under_zeros:
            self._zero_key_bits = None
            return
        self._zero_key_bits += log2(comb(update.chunks, len(chunks)))
        if self._zero_key_bits >= _BITS:
            raise Diverges(
                "reply.Challenge.chunks", "chunks under a secret key", "those of a key of zeros"
            )

    def _check_proofs(
        self, request: m.Request, reply: m.Reply, member: roster.Member, state: State
    ) -> None:
        engine = self._engine

        def signed(field: str, statement: bytes, signature: bytes) -> None:
            holds = ecdsa.verify(engine, member.signing_key, statement, signature)
            _require(field, "a signature under its signing key", holds)
            if self._statements.setdefault(signature[:32], statement) != statement:
                raise Diverges(f"reply.{field}", "a fresh nonce", "the r of another statement")

        match request, reply:
            case m.Identify(nonce), m.Identity(deployment, index, _, signature):
                statement = roster.identity_statement(engine, deployment, index, nonce)
                signed("Identity.signature", statement, signature)
            case _, m.SignedRoot(generation, root, signature):
                if any(root):
                    keys = [k for _, made in sorted(self._slices[generation].items()) for k in made]
                    compare("reply.SignedRoot.root", None, slots.slot_tree(engine, keys).root, root)
                statement = slots.root_statement(engine, generation, root)
                signed("SignedRoot.signature", statement, signature)
            case m.DeriveKeys(wanted), m.SignedKeys(generation, made, signature):
                _check_points("SignedKeys.public_keys", made)
                statement = slots.keys_statement(engine, generation, wanted, made)
                signed("SignedKeys.signature", statement, signature)
            case _, m.Signature(signature):
                update = request.update if isinstance(request, m.Propose) else self._audited
                assert update
                statement = log_update.statement(engine, state.deployment, update)
                holds = multisig.verify(engine, member.log_key, statement, signature)
                _require("Signature.signature", "a signature under its log key", holds)
            case m.Commit(ticket), m.Answer() as answer:
                self._open(self._prepared[ticket], answer, member)
            case (m.Decrypt() | m.Read()) as recovery, m.Answer() as answer:
                self._open(recovery, answer, member)

    def _open(self, request: _Recovery, answer: m.Answer, member: roster.Member) -> None:
        claim, terms, secrets = request.claim, answer.terms, self._secrets
        sender, share = member.encryption_key, secrets.shares.get(claim.share)
        if not isinstance(request, m.Decrypt):
            share = b""
            if terms.slot is not None and request.order.ciphertext:
                sealing = secrets.sealings[request.order.ciphertext]
                sender, share = sealing.slot_keys[terms.slot], sealing.share
        opening = claim.attempt.opening
        secret = secrets.reply_secrets[opening.reply_key]
        context = terms.context(commitment_of(self._engine, opening), claim.position)
        try:
            opened = channel.receive(self._engine, secret, sender, context, answer.sealed)
        except Inauthentic:
            raise Diverges("reply.Answer.sealed", "a message that opens", "another") from None
        if share is not None:
            compare("reply.Answer.sealed, once opened", None, share, opened)


def _check_points(field: str, keys: tuple[bytes, ...]) -> None:
    try:
        for key in set(keys) - {DELETED}:
            Point.decode(key)
    except InvalidPoint:
        _require(field, "points on P-256", False)


def _require(field: str, expected: str, holds: bool) -> None:
    if not holds:
        raise Diverges(f"reply.{field}", expected, "something else")
