"""The HSMs' outsourced key trees, and the journal that keeps each in step with its root key."""

from collections.abc import Sequence
from dataclasses import dataclass

from pinfold.common.encoding import Bytes16, Bytes32, Format, Record
from pinfold.engines.engine import Engine
from pinfold.hardware.block_store import BlockStore
from pinfold.primitives import bloom_encryption, key_tree
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import Claim, entry_of
from pinfold.safetypin.envelope import Series, slots_of
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider.fleet import NO_ANSWER, Fleet


class Staged(Record):
    """New blocks that are durable, for a root key that the HSM may or may not have committed."""

    series: Series
    commitment: Bytes32
    ticket: Bytes16
    blocks: dict[int, bytes]


STAGED = Format[Staged]("record of a puncture under way", Staged)


def block_name(hsm: int, node: int) -> str:
    return f"tree/{hsm}/{node}"


def _answers(series: Series) -> str:
    return f"answer/{series.account.hex()}/{series.salt.hex()}/"


def _answer_name(series: Series, hsm: int, commitment: bytes) -> str:
    return f"{_answers(series)}{hsm}/{commitment.hex()}"


@dataclass
class Trees:
    engine: Engine
    parameters: Parameters
    store: BlockStore
    fleet: Fleet

    def stored_blocks(self, hsm: int, slots: Sequence[int]) -> dict[int, bytes]:
        """Every node on the slots' paths, with its block, or nothing if it has none to use."""
        depth = self.parameters.depth
        blocks: dict[int, bytes] = {}
        for node in key_tree.path_nodes(depth, slots):
            reachable = node == key_tree.ROOT or blocks[node // 2]
            blocks[node] = (self.store.get(block_name(hsm, node)) or b"") if reachable else b""
        gone = [2**depth + slot for slot in slots if key_tree.is_deleted(depth, slot, blocks)]
        return blocks | dict.fromkeys(gone, b"")

    def deleted_slots(self, hsm: int) -> int:
        return int.from_bytes(self.store.get(f"deleted/{hsm}") or b"")

    def punctures(self, series: Series) -> int:
        return len(self.store.keys(_answers(series)))

    def puncture(
        self, hsm: int, claim: Claim, ciphertext: bloom_encryption.Ciphertext
    ) -> m.Answer | m.Refusal:
        """Round two at one HSM. An attempt that was answered before gets the same answer."""
        series = claim.opening.binding.series
        commitment = entry_of(self.engine, claim.opening).value
        settled = self._settle(hsm)
        if kept := self.store.get(_answer_name(series, hsm, commitment)):
            answer = m.REPLY.load(kept)
            return answer if isinstance(answer, m.Answer) else NO_ANSWER
        if not settled:
            return NO_ANSWER

        slots = slots_of(self.engine, self.parameters, series, hsm)
        stored = self.stored_blocks(hsm, slots)
        blocks = tuple(stored.values())
        if self.parameters.lazy:
            derived = self.fleet.ask(hsm, m.DeriveBlocks(slots, blocks), m.DerivedBlocks)
            if isinstance(derived, m.Refusal):
                return derived
            blocks = tuple(old or new for old, new in zip(blocks, derived.blocks, strict=False))
        prepared = self.fleet.ask(hsm, m.Prepare(claim, ciphertext, blocks), m.Prepared)
        if isinstance(prepared, m.Refusal):
            return prepared
        inner_nodes = list(stored)[: -len(slots)]
        if len(prepared.blocks) != len(inner_nodes):
            return NO_ANSWER
        new_blocks = dict(zip(inner_nodes, prepared.blocks, strict=True))
        staged = Staged(series, commitment, prepared.ticket, new_blocks)
        self.store.write({f"staged/{hsm}": STAGED.encode(staged)})
        return self._commit(hsm, staged)

    def settle_all(self) -> None:
        for name in self.store.keys("staged/"):
            self._settle(int(name.removeprefix("staged/")))

    def _settle(self, hsm: int) -> bool:
        """Finishes or drops an interrupted puncture. False while the HSM does not say which."""
        if staged := self.store.get(f"staged/{hsm}"):
            self._commit(hsm, STAGED.load(staged))
            return self.store.get(f"staged/{hsm}") is None
        return True

    def _commit(self, hsm: int, staged: Staged) -> m.Answer | m.Refusal:
        reply = self.fleet.ask(hsm, m.Commit(staged.ticket), m.Answer)
        changes: dict[str, bytes | None] = {f"staged/{hsm}": None}
        if isinstance(reply, m.Answer):
            slots = slots_of(self.engine, self.parameters, staged.series, hsm)
            old = self.stored_blocks(hsm, slots)
            live = sum(not key_tree.is_deleted(self.parameters.depth, slot, old) for slot in slots)
            changes |= {block_name(hsm, node): block for node, block in staged.blocks.items()}
            changes[f"deleted/{hsm}"] = (self.deleted_slots(hsm) + live).to_bytes(4)
            name = _answer_name(staged.series, hsm, staged.commitment)
            self.store.write(changes | {name: m.REPLY.encode(reply)})
        elif reply.reason == m.Reason.UNKNOWN_TICKET:  # it restarted, and the old tree stands
            self.store.write(changes)
        return reply
