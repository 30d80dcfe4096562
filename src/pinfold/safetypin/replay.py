"""Replaying the public log with no secret, and no trust in the HSMs' own audits (section 6.3)."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from pinfold.common.encoding import Bytes32, Format, Record, Uint
from pinfold.engines.engine import Engine
from pinfold.errors import InputError
from pinfold.hardware.block_store import BlockStore
from pinfold.primitives import ecdsa
from pinfold.primitives.merkle_dictionary import EMPTY, Dictionary
from pinfold.safetypin.attempt import identifier_of
from pinfold.safetypin.errors import Unproven
from pinfold.safetypin.hsm_messages import Head
from pinfold.safetypin.log_nodes import LogNodes
from pinfold.safetypin.log_update import Epoch, certificate_holds, follow_change
from pinfold.safetypin.roster import ROSTER, Roster, decree_statement
from pinfold.safetypin.series import SALT_FETCHES


class Position(Record):
    head: Head = Head()
    entries: int = 0
    changes: tuple[Uint, ...] = ()  # the epoch at which each configuration began


class Seen(Record):
    epoch: Uint
    value: Bytes32


_POSITION = Format[Position]("position of a replay", Position)
_SEEN = Format[Seen]("replayed entry", Seen)


class Replay:
    """Goes on from wherever its store has reached, so a kept store also exposes a fork."""

    def __init__(self, engine: Engine, at_setup: Roster, store: BlockStore) -> None:
        self._engine, self._store = engine, store
        position, roster = store.get("replay/position"), store.get("replay/roster")
        self.position = _POSITION.load(position) if position else Position()
        self.roster = ROSTER.load(roster) if roster else at_setup
        if self.roster.fingerprint() != at_setup.fingerprint():
            raise Unproven("this auditor follows another deployment")

    def follow(self, epochs_from: Callable[[int], Sequence[Epoch]]) -> None:
        """Raises Unproven at the first epoch that breaks a rule, having kept all before it."""
        if (head := self.position.head).epoch:
            shown = [epoch.certificate.update for epoch in epochs_from(head.epoch)[:1]]
            if [(u.epoch, u.period, u.new) for u in shown] != [
                (head.epoch, head.period, head.digest)
            ]:
                raise Unproven(f"the log no longer has epoch {head.epoch} as this auditor saw it")
        while epochs := epochs_from(self.position.head.epoch + 1):
            for epoch in epochs:
                self._apply(epoch)

    def attempts(self, account: bytes) -> Iterator[tuple[int, int, Seen]]:
        """Each period and number, with its entry. Skipping numbers hides none that HSMs honour."""
        longest = max(self.roster.parameters.guesses, SALT_FETCHES)
        for period in range(self.position.head.period + 1):
            last = -1
            for number in count():
                identifier = identifier_of(self._engine, account, period, number)
                if data := self._store.get(f"replay/entry/{period}/{identifier.hex()}"):
                    last = number
                    yield period, number, _SEEN.load(data)
                elif number > last + longest:
                    break

    def _apply(self, epoch: Epoch) -> None:
        engine, position, roster = self._engine, self.position, self.roster
        head, update = position.head, epoch.certificate.update

        def require(holds: bool, failure: str) -> None:
            if not holds:
                raise Unproven(f"the log fails its audit at epoch {head.epoch + 1}: {failure}")

        follows = (update.epoch, update.config, update.old)
        require(
            follows == (head.epoch + 1, roster.config.epoch, head.digest), "it breaks the chain"
        )
        require(certificate_holds(engine, roster, epoch.certificate), "no quorum has signed it")
        collects = update.period != head.period
        kinds = bool(epoch.entries) + collects + (update.decree is not None)
        require(kinds <= 1, "it does two things at once")
        allowed = update.period == head.period + 1 <= roster.parameters.collections
        require(allowed or not collects, "it collects the log once too often")

        nodes = LogNodes(self._store, update.period)
        try:
            log = Dictionary(engine, nodes, EMPTY if collects else head.digest).extended(
                epoch.entries
            )
        except InputError:
            log = None
        require(log is not None, "it gives an identifier a second value")
        require(log is not None and log.digest() == update.new, "it changes or drops an entry")
        changes = {"replay/roster": ROSTER.encode(roster)} if not head.epoch else {}
        if decree := update.decree:
            statement = decree_statement(engine, roster.deployment, decree.config)
            signed = ecdsa.verify(engine, roster.authority_key, statement, decree.signature)
            require(signed, "it changes the roster without the authority")
            roster = follow_change(engine, roster, epoch)
            position = replace(position, changes=(*position.changes, update.epoch))
            changes["replay/roster"] = ROSTER.encode(roster)

        position = replace(
            position, head=head.after(update), entries=position.entries + len(epoch.entries)
        )
        for entry in epoch.entries:
            name = f"replay/entry/{update.period}/{entry.identifier.hex()}"
            changes[name] = _SEEN.encode(Seen(update.epoch, entry.value))
        self._store.write(
            {**nodes.changes(update.new), **changes, "replay/position": _POSITION.encode(position)}
        )
        self.position, self.roster = position, roster
        if collects:
            self._store.clear(f"log/node/{head.period}/")
