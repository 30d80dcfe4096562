"""The provider's copy of the log, and the steps that keep it durable through an update."""

from collections.abc import Sequence

from msgspec.structs import replace

from pinfold.common.encoding import Bytes32, Format, Record, pack
from pinfold.engines.engine import Engine
from pinfold.errors import Conflict
from pinfold.hardware.block_store import BlockStore, Changes
from pinfold.primitives.merkle_dictionary import EMPTY, Dictionary, Entry
from pinfold.safetypin import log_update
from pinfold.safetypin.hsm_messages import Head
from pinfold.safetypin.log_nodes import LogNodes
from pinfold.safetypin.log_update import Certificate, Epoch, Update
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.provider.signing import Signing
from pinfold.safetypin.roster import Change, Decree, Roster


class Collect(Record, tag=1):
    pass


class Reconfigure(Record, tag=2):
    change: Change
    decree: Decree


class Tip(Record):
    """An HSM signs one successor only, so what has been proposed must be proposed again."""

    head: Head = Head()
    config: int = 0
    logged: int = 0  # entries, over all periods
    proposed: int = 0  # those and any that the HSMs have been asked to sign for
    submitted: int = 0  # those and the rest of the queue
    step: Collect | Reconfigure | None = None  # to follow the queue


class Submitted(Record):
    value: Bytes32
    place: int  # among all entries


TIP = Format[Tip]("tip of the log", Tip)
_ENTRY = Format[Entry]("queued entry of the log", Entry)
_SUBMITTED = Format[Submitted]("record of a submitted entry", Submitted)
_CERTIFICATE = Format[Certificate]("certificate of a log epoch", Certificate)
_ENTRIES = Format[tuple[Entry, ...]]("entries of a log epoch", tuple[Entry, ...], limit=2**23)
_CHANGE = Format[Epoch]("change of the roster", Epoch)
_NUMBER = Format[int]("number of a log epoch", int)
GENESIS: Changes = {"log/tip": TIP.encode(Tip())}


class Log:
    def __init__(self, engine: Engine, at_setup: Roster, store: BlockStore, fleet: Fleet) -> None:
        self._engine, self._store, self._fleet = engine, store, fleet
        self._roster = at_setup

    def tip(self) -> Tip:
        return TIP.load(self._store.get("log/tip"))

    @property
    def roster(self) -> Roster:
        latest = self.tip().config
        if latest < self._roster.config.epoch:
            self._roster = self._roster.at_setup()
        for epoch in self.changes(self._roster.config.epoch, latest):
            if (decree := epoch.certificate.update.decree) and epoch.change:
                self._roster = self._roster.after(epoch.change, decree.config)
        return self._roster

    @property
    def signing(self) -> Signing:
        return Signing(self._engine, self.roster, self._fleet)

    def changes(self, after: int, latest: int) -> list[Epoch]:
        """The epochs that took the roster from one configuration to another."""
        return [_CHANGE.load(self._store.get(f"log/change/{n + 1}")) for n in range(after, latest)]

    def certificate(self, epoch: int) -> Certificate:
        return _CERTIFICATE.load(self._store.get(f"log/certificate/{epoch}"))

    def epoch(self, number: int) -> Epoch:
        certificate = self.certificate(number)
        if decree := certificate.update.decree:
            return self.changes(certificate.update.config, decree.config.epoch)[0]
        return Epoch(certificate, _ENTRIES.load(self._store.get(f"log/entries/{number}")))

    def epoch_of(self, period: int, digest: bytes) -> int | None:
        """An epoch that ended in this digest, if its period is one of the last two."""
        data = self._store.get(f"log/digest/{period}/{digest.hex()}")
        return _NUMBER.load(data) if data else None

    def submitted(self, period: int, identifier: bytes) -> Submitted | None:
        """Whether or not it has left the queue."""
        data = self._store.get(f"log/value/{period}/{identifier.hex()}")
        return _SUBMITTED.load(data) if data else None

    def dictionary(self, period: int, digest: bytes) -> Dictionary:
        """Any state of this period's log or the last's."""
        return Dictionary(self._engine, LogNodes(self._store, period), digest)

    def submit(self, entries: Sequence[Entry], together: Changes | None = None) -> None:
        """Queues entries whose identifiers are new, and makes other changes in the same write."""
        tip = self._unscheduled_tip()
        changes = dict(together or {})
        for place, entry in enumerate(entries, start=tip.submitted):
            name = f"log/value/{tip.head.period}/{entry.identifier.hex()}"
            changes[name] = _SUBMITTED.encode(Submitted(entry.value, place))
            changes[f"log/queue/{place}"] = _ENTRY.encode(entry)
        self._save(replace(tip, submitted=tip.submitted + len(entries)), changes)

    def schedule(self, step: Collect | Reconfigure) -> None:
        self._save(replace(self._unscheduled_tip(), step=step), {})

    def update(self, online: Sequence[int]) -> list[int]:
        """Runs log updates until nothing waits. Raises TooFewHsms, losing nothing.

        Returns the HSMs that followed them all.
        """
        while (tip := self.tip()).submitted > tip.logged:
            online = self._add_entries(tip, online)
        if isinstance(tip.step, Collect):
            online = self._collect(tip, online)
        elif tip.step:
            online = self._reconfigure(tip, tip.step, online)
        return list(online)

    def _add_entries(self, tip: Tip, online: Sequence[int]) -> list[int]:
        head, hsms = tip.head, self.roster.config.hsms
        most = min(hsms * log_update.MAX_CHUNK, log_update.MAX_ENTRIES)
        anew = tip.proposed == tip.logged
        end = min(tip.submitted, tip.logged + most) if anew else tip.proposed
        queued = [f"log/queue/{place}" for place in range(tip.logged, end)]
        entries = tuple(_ENTRY.load(self._store.get(name)) for name in queued)
        old = self.dictionary(head.period, head.digest)
        root, chunks = log_update.cut(self._engine, old, entries, min(hsms, len(entries)))
        if anew:
            # A proposal cannot be taken back, so one that a device has no room for would halt the
            # log. A chunk of one insertion always fits.
            while len(entries) > hsms and max(map(len, map(pack, chunks))) > log_update.CHUNK_BYTES:
                entries = entries[: max(len(entries) // 2, hsms)]
                root, chunks = log_update.cut(self._engine, old, entries, hsms)
            tip = replace(tip, proposed=tip.logged + len(entries))
            self._save(tip, {})

        nodes = LogNodes(self._store, head.period)  # of the final tree, without the steps between
        new = Dictionary(self._engine, nodes, head.digest).extended(entries).digest()
        update = Update(
            head.epoch + 1, tip.config, head.period, head.digest, new, root, len(chunks)
        )
        certificate = self.signing.certify(update, chunks, online)
        changes = {**nodes.changes(new), **dict.fromkeys(queued[: len(entries)])}
        return self._record(
            replace(tip, logged=tip.proposed), Epoch(certificate, entries), changes, online
        )

    def _collect(self, tip: Tip, online: Sequence[int]) -> list[int]:
        """The epochs stay, for auditors. So does the last period's tree, for its recoveries."""
        head = tip.head
        update = Update(head.epoch + 1, tip.config, head.period + 1, head.digest, EMPTY)
        certificate = self.signing.certify(update, (), online)
        followed = self._record(replace(tip, step=None), Epoch(certificate), {}, online)
        for period in range(max(0, head.period - 2), head.period):  # twice, in case of a crash
            for kind in ("digest", "value", "node"):
                self._store.clear(f"log/{kind}/{period}/")
        return followed

    def _reconfigure(self, tip: Tip, step: Reconfigure, online: Sequence[int]) -> list[int]:
        head, config = tip.head, step.decree.config
        update = Update(
            head.epoch + 1, tip.config, head.period, head.digest, head.digest, decree=step.decree
        )
        epoch = Epoch(self.signing.certify(update, (), online), change=step.change)
        changes = {f"log/change/{config.epoch}": _CHANGE.encode(epoch)}
        changes |= {f"leaving/{hsm}": b"" for hsm in step.change.left}
        joined = range(self.roster.config.seats, config.seats)
        tip = replace(tip, config=config.epoch, step=None)
        followed = self._record(tip, epoch, changes, [*online, *joined])
        return [hsm for hsm in followed if hsm not in step.change.left]

    def _record(self, tip: Tip, epoch: Epoch, changes: Changes, hsms: Sequence[int]) -> list[int]:
        """No HSM moves on until the certificate that the others will need is durable."""
        update = epoch.certificate.update
        stored = {
            f"log/certificate/{update.epoch}": _CERTIFICATE.encode(epoch.certificate),
            f"log/entries/{update.epoch}": _ENTRIES.encode(epoch.entries),
            f"log/digest/{update.period}/{update.new.hex()}": _NUMBER.encode(update.epoch),
        }
        self._save(replace(tip, head=tip.head.after(update)), {**changes, **stored})
        return self.signing.deliver(epoch.certificate, hsms)

    def _unscheduled_tip(self) -> Tip:
        tip = self.tip()
        if tip.step:
            raise Conflict("the log is waiting for its HSMs to sign an earlier step; try again")
        return tip

    def _save(self, tip: Tip, changes: Changes) -> None:
        self._store.write({**changes, "log/tip": TIP.encode(tip)})
