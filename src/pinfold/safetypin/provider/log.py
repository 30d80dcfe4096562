"""The provider's copy of the log, and the steps that keep it durable through an update."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from pinfold.common.encoding import Bytes32, Format, Record
from pinfold.engines.engine import Engine
from pinfold.errors import StoreDamaged, StoreRolledBack
from pinfold.hardware.block_store import BlockStore, Changes
from pinfold.primitives.merkle_dictionary import EMPTY, Dictionary, Entry, InclusionProof
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import log_update
from pinfold.safetypin.log_update import Certificate
from pinfold.safetypin.provider.signing import Signing


class Tip(Record):
    epoch: int
    digest: Bytes32
    entries: int
    queue: tuple[Entry, ...]  # submitted, and not yet in the log
    proposed: int  # how many of the queue the HSMs have been asked to sign for


class Epoch(Record):
    certificate: Certificate
    entries: tuple[Entry, ...]


TIP = Format[Tip]("tip of the log", Tip, limit=2**29)
EPOCH = Format[Epoch]("record of a log epoch", Epoch, limit=2**29)
GENESIS: Changes = {"log/tip": TIP.encode(Tip(0, EMPTY, 0, (), 0))}


@dataclass
class Log:
    engine: Engine
    store: BlockStore
    signing: Signing

    def tip(self) -> Tip:
        return TIP.load(self.store.get("log/tip"))

    def certificate(self, epoch: int) -> Certificate:
        return EPOCH.load(self.store.get(f"log/epoch/{epoch}")).certificate

    def value(self, identifier: bytes) -> bytes | None:
        """What was submitted under an identifier, whether or not it is in the log yet."""
        return self.store.get(f"log/value/{identifier.hex()}")

    def prove(self, entry: Entry) -> InclusionProof:
        """For an entry that has left the queue."""
        proof = self._dictionary(self.tip().digest, {}).prove_includes(entry)
        if proof is None:
            raise StoreDamaged("the store is damaged: an entry of the log is missing")
        return proof

    def submit(self, entries: Sequence[Entry]) -> None:
        """Queues entries whose identifiers are new."""
        tip = self.tip()
        values = {f"log/value/{entry.identifier.hex()}": entry.value for entry in entries}
        queued = TIP.encode(replace(tip, queue=(*tip.queue, *entries)))
        self.store.write(values | {"log/tip": queued})

    def survey(self) -> list[int]:
        """The HSMs that hold the current digest, after catching up any that fell behind."""
        tip, fleet, parameters = self.tip(), self.signing.fleet, self.signing.roster.parameters
        behind: dict[int, list[int]] = {}
        ahead = 0
        for hsm in range(parameters.hsms):
            head = fleet.ask(hsm, m.GetHead(), m.Head)
            if isinstance(head, m.Refusal):
                continue
            agrees = head.digest == tip.digest and (head.signed is None or tip.proposed > 0)
            if head.epoch < tip.epoch or (head.epoch == tip.epoch and agrees):
                behind.setdefault(head.epoch, []).append(hsm)
            else:
                ahead += 1

        current: list[int] = []
        for epoch in range(min(behind, default=tip.epoch), tip.epoch):
            current += behind.get(epoch, [])
            current = self.signing.deliver(self.certificate(epoch + 1), current)
        current += behind.get(tip.epoch, [])
        if len(current) < parameters.quorum <= len(current) + ahead:
            raise StoreRolledBack(
                f"the provider's store has been rolled back: it ends at log epoch {tip.epoch}, "
                f"and {ahead} HSMs have gone further; put back its latest copy"
            )
        return sorted(current)

    def update(self, online: list[int]) -> None:
        """Runs log updates until the queue is empty. Raises TooFewHsms, keeping the queue."""
        hsms = self.signing.roster.parameters.hsms
        while (tip := self.tip()).queue:
            if not tip.proposed:
                # An HSM signs one successor only, so a retry must propose the same entries.
                tip = replace(tip, proposed=min(len(tip.queue), hsms * log_update.MAX_CHUNK))
                self.store.write({"log/tip": TIP.encode(tip)})
            entries, rest = tip.queue[: tip.proposed], tip.queue[tip.proposed :]
            old = self._dictionary(tip.digest, {})
            root, chunks = log_update.cut(self.engine, old, entries, min(hsms, len(entries)))
            certificate = self.signing.certify(tip.epoch + 1, root, chunks, online)

            nodes: dict[bytes, bytes] = {}  # those of the final tree, without the steps between
            digest = self._dictionary(tip.digest, nodes).extended(entries).digest()
            tip = Tip(tip.epoch + 1, digest, tip.entries + len(entries), rest, proposed=0)
            changes = {f"log/node/{name.hex()}": node for name, node in nodes.items()}
            changes[f"log/epoch/{tip.epoch}"] = EPOCH.encode(Epoch(certificate, entries))
            self.store.write(changes | {"log/tip": TIP.encode(tip)})
            online = self.signing.deliver(certificate, online)

    def _dictionary(self, digest: bytes, new_nodes: dict[bytes, bytes]) -> Dictionary:
        return Dictionary(self.engine, _Overlay(self.store, new_nodes), digest)


@dataclass
class _Overlay:
    """The stored nodes of the dictionary, with new ones held in memory."""

    store: BlockStore
    new_nodes: dict[bytes, bytes]

    def __getitem__(self, name: bytes) -> bytes:
        node = self.new_nodes.get(name) or self.store.get(f"log/node/{name.hex()}")
        if node is None:
            raise StoreDamaged("the store is damaged: a node of the log is missing")
        return node

    def __setitem__(self, name: bytes, node: bytes) -> None:
        self.new_nodes[name] = node
