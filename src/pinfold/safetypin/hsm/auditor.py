"""An HSM's part in a log update (section 6.2): audit some chunks, sign, and accept the sum."""

from dataclasses import dataclass

from msgspec.structs import replace

from pinfold.primitives import ecdsa, merkle_list, multisig
from pinfold.primitives.merkle_dictionary import EMPTY
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import log_update
from pinfold.safetypin.hsm.checks import Check, Refuse, expect
from pinfold.safetypin.hsm.state import Device, State
from pinfold.safetypin.hsm_messages import Reason
from pinfold.safetypin.log_update import Update
from pinfold.safetypin.roster import decree_statement, signer_leaf


@dataclass(frozen=True)
class _Signers:
    """The fleet, less the absentees that have been excused so far."""

    key: bytes
    absent: int = 0
    absent_digest: bytes = log_update.NOBODY
    last_absent: int = -1


class Auditor:
    def __init__(self, device: Device) -> None:
        self._device, self._engine, self._require = device, device.engine, device.require
        self._audit: tuple[Update, tuple[int, ...]] | None = None  # with the chunks still to see
        self._signers: _Signers | None = None

    def report(self, _: m.GetReport) -> m.Report:
        state = self._device.load()
        return m.Report(state.head, state.keys.next_generation)

    def propose(self, request: m.Propose) -> m.Challenge | m.Signature:
        """An update without chunks is signed at once."""
        state, update = self._device.load(), request.update
        self._check_signable(state, update)
        self._check_kind(state, update)
        if not update.chunks:
            return self._sign(state, update)
        chunks = self._device.challenge(state, update)
        self._audit = update, chunks
        return m.Challenge(chunks)

    def audit(self, request: m.Audit) -> m.Done | m.Signature:
        """Takes the challenged chunks in order, and answers the last with a signature."""
        if self._audit is None:
            raise Refuse(Reason.OUT_OF_ORDER)
        (update, chunks), self._audit = self._audit, None
        holds = log_update.chunk_holds(self._engine, update, chunks[0], request.chunk)
        self._require(Check.CHUNK, holds)
        if chunks[1:]:
            self._audit = update, chunks[1:]
            return m.Done()
        state = self._device.load()
        self._check_signable(state, update)
        return self._sign(state, update)

    def excuse(self, request: m.Excuse) -> m.Done:
        """Takes absent HSMs, in rising order, out of the key that `accept` will verify under."""
        engine, config = self._engine, self._device.load().config
        signers = self._signers if request.already_sent else _Signers(config.aggregate_key)
        if signers is None or signers.absent != request.already_sent:
            raise Refuse(Reason.OUT_OF_ORDER)
        last = signers.last_absent
        for absentee in request.absentees:
            leaf = signer_leaf(engine, absentee.log_key)
            listed = merkle_list.verify(
                engine, config.signer_root, config.seats, absentee.index, leaf, absentee.proof
            )
            self._require(Check.ABSENTEE, listed)
            self._require(Check.ABSENT_ONCE, absentee.index > last)
            last = absentee.index
        indices = [absentee.index for absentee in request.absentees]
        self._signers = _Signers(
            key=multisig.remove_keys(engine, signers.key, [a.log_key for a in request.absentees]),
            absent=signers.absent + len(indices),
            absent_digest=log_update.absent_digest(engine, indices, signers.absent_digest),
            last_absent=last,
        )
        return m.Done()

    def accept(self, request: m.Accept) -> m.Done:
        engine, state, update = self._engine, self._device.load(), request.update
        signers, self._signers = self._signers, None
        self._check_next(state, update)
        if signers is None or update.absent == 0:
            signers = _Signers(state.config.aggregate_key)
        as_named = (signers.absent, signers.absent_digest) == (update.absent, update.absent_digest)
        self._require(Check.AS_NAMED, as_named)
        statement = log_update.statement(engine, state.deployment, update)
        valid = multisig.verify(engine, signers.key, statement, request.signature)
        self._require(Check.SIGNATURE, valid)
        config = update.decree.config if update.decree else state.config
        self._device.save(replace(state, head=state.head.after(update), config=config))
        return m.Done()

    def _sign(self, state: State, update: Update) -> m.Signature:
        engine = self._engine
        if state.head.signed is None:
            head = replace(state.head, signed=log_update.outcome(engine, update))
            self._device.save(replace(state, head=head))
        statement = log_update.statement(engine, state.deployment, update)
        return m.Signature(multisig.sign(engine, int.from_bytes(state.secrets.log), statement))

    def _check_next(self, state: State, update: Update) -> None:
        head, config = state.head, state.config
        follows = (update.epoch, update.config, update.old)
        self._require(Check.NEXT, follows == (head.epoch + 1, config.epoch, head.digest))
        self._require(Check.QUORUM, config.hsms - update.absent >= config.quorum)

    def _check_signable(self, state: State, update: Update) -> None:
        self._check_next(state, update)
        # Signing two successors would let the provider show different logs to different HSMs.
        signed = state.head.signed
        unforked = signed is None or signed == log_update.outcome(self._engine, update)
        self._require(Check.ONE_SUCCESSOR, unforked)

    def _check_kind(self, state: State, update: Update) -> None:
        """An update adds entries, or collects the log, or changes the roster."""
        collects, decree = update.period != state.head.period, update.decree
        expect(update.chunks <= state.config.hsms)
        expect(bool(update.chunks) + collects + (decree is not None) <= 1)
        if not update.chunks:
            self._require(Check.NO_CHUNKS, update.new == (EMPTY if collects else update.old))
        if collects:
            allowed = update.period == state.head.period + 1 <= state.parameters.collections
            self._require(Check.COLLECTIONS, allowed)
        if decree:
            statement = decree_statement(self._engine, state.deployment, decree.config)
            signed = ecdsa.verify(self._engine, state.authority_key, statement, decree.signature)
            self._require(Check.AUTHORITY, signed and decree.config.epoch == update.config + 1)
