"""An HSM's part in a log update (section 6.2): audit some chunks, sign, and accept the sum."""

from dataclasses import dataclass

from msgspec.structs import replace

from pinfold.primitives import merkle_list, multisig
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import log_update
from pinfold.safetypin.hsm.state import Device, Refuse, State, require
from pinfold.safetypin.hsm_messages import Reason
from pinfold.safetypin.log_update import Update
from pinfold.safetypin.roster import signer_leaf


@dataclass(frozen=True)
class _Signers:
    """The fleet, less the absentees that have been excused so far."""

    key: bytes
    absent: int = 0
    absent_digest: bytes = log_update.NOBODY
    last_absent: int = -1


class Auditor:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._engine = device.engine
        self._audit: tuple[Update, tuple[int, ...]] | None = None  # with the chunks still to see
        self._signers: _Signers | None = None

    def head(self, _: m.GetHead) -> m.Head:
        return self._device.load().head

    def propose(self, request: m.Propose) -> m.Challenge:
        state, update = self._device.load(), request.update
        _check_signable(state, update)
        chunks = log_update.challenge(self._engine, state.parameters, state.secrets.audit, update)
        self._audit = update, chunks
        return m.Challenge(chunks)

    def audit(self, request: m.Audit) -> m.Done | m.Signature:
        """Takes the challenged chunks in order, and answers the last with a signature."""
        if self._audit is None:
            raise Refuse(Reason.OUT_OF_ORDER)
        (update, chunks), self._audit = self._audit, None
        holds = log_update.chunk_holds(self._engine, update, chunks[0], request.chunk)
        require(holds, Reason.BAD_CHUNK)
        if chunks[1:]:
            self._audit = update, chunks[1:]
            return m.Done()

        state = self._device.load()
        _check_signable(state, update)
        if state.head.signed is None:
            self._device.save(replace(state, head=replace(state.head, signed=update.new)))
        statement = log_update.statement(self._engine, state.deployment, update)
        secret = int.from_bytes(state.secrets.log)
        return m.Signature(multisig.sign(self._engine, secret, statement))

    def excuse(self, request: m.Excuse) -> m.Done:
        """Takes absent HSMs, in rising order, out of the key that `accept` will verify under."""
        engine, state = self._engine, self._device.load()
        signers = self._signers if request.already_sent else _Signers(state.aggregate_key)
        if signers is None or signers.absent != request.already_sent:
            raise Refuse(Reason.OUT_OF_ORDER)
        last, hsms = signers.last_absent, state.parameters.hsms
        for absentee in request.absentees:
            leaf = signer_leaf(engine, absentee.log_key)
            listed = merkle_list.verify(
                engine, state.signer_root, hsms, absentee.index, leaf, absentee.proof
            )
            require(listed and absentee.index > last, Reason.MALFORMED)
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
        _check_next(state, update)
        if signers is None or update.absent == 0:
            signers = _Signers(state.aggregate_key)
        as_named = (signers.absent, signers.absent_digest) == (update.absent, update.absent_digest)
        require(as_named, Reason.BAD_SIGNATURE)
        statement = log_update.statement(engine, state.deployment, update)
        valid = multisig.verify(engine, signers.key, statement, request.signature)
        require(valid, Reason.BAD_SIGNATURE)
        self._device.save(replace(state, head=m.Head(update.epoch, update.new, signed=None)))
        return m.Done()


def _check_next(state: State, update: Update) -> None:
    head, parameters = state.head, state.parameters
    require((update.epoch, update.old) == (head.epoch + 1, head.digest), Reason.WRONG_EPOCH)
    require(1 <= update.chunks <= parameters.hsms, Reason.MALFORMED)
    require(parameters.hsms - update.absent >= parameters.quorum, Reason.TOO_FEW_SIGNERS)


def _check_signable(state: State, update: Update) -> None:
    _check_next(state, update)
    # Signing two successors would let the provider show different logs to different HSMs.
    require(state.head.signed in (None, update.new), Reason.ALREADY_SIGNED)
