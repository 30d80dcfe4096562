"""Round two, and the journal that keeps each HSM's trees in step with its root keys."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pinfold.common.encoding import Bytes16, Bytes32, Format, Record
from pinfold.engines.engine import Engine
from pinfold.hardware.block_store import BlockStore
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import Claim, Evidence, commitment_of
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider.fleet import NO_ANSWER, Fleet
from pinfold.safetypin.provider.rotation import Rotation
from pinfold.safetypin.provider.trees import STAGED, Tree, staged_name
from pinfold.safetypin.provider_messages import Punctures
from pinfold.safetypin.series import Series
from pinfold.safetypin.slots import slots_of

Questions = Mapping[int, tuple[Claim, m.Order]]
"""For each of several HSMs, all about one attempt."""
Replies = dict[int, m.Answer | m.Refusal]


class Staged(Record):
    """New blocks that are durable, for root keys that the HSM may or may not have committed."""

    series: Bytes32
    commitment: Bytes32
    ticket: Bytes16
    blocks: dict[int, dict[int, bytes]]  # by generation, then by node
    deleted: dict[int, int]  # slots, by generation


_Answers = dict[bytes, dict[int, m.Answer]]  # by commitment, then by HSM
_RECORD = Format[Staged]("record of a puncture under way", Staged)
_ANSWERS = Format[_Answers]("record of a series' answers", _Answers, limit=2**24)


@dataclass
class _Paths:
    """A series' paths in one generation of one HSM."""

    tree: Tree
    slots: tuple[int, ...]
    stored: dict[int, bytes]
    blocks: m.Blocks  # those, with any that the HSM has derived


@dataclass
class Puncturer:
    engine: Engine
    parameters: Parameters
    store: BlockStore
    rotation: Rotation
    fleet: Fleet

    def count(self, series: Series) -> Punctures:
        answers = self._answers(series.name(self.engine))
        return Punctures(
            len({hsm for by_hsm in answers.values() for hsm in by_hsm}), tuple(answers)
        )

    def read(self, questions: Questions, evidence: Evidence) -> Replies:
        replies, paths = self._gather(questions, self.settle(questions))
        requests = {
            hsm: m.Read(questions[hsm][0], evidence, questions[hsm][1], _blocks(found))
            for hsm, found in paths.items()
        }
        return replies | self.fleet.ask_each(requests, m.Answer)

    def puncture(self, questions: Questions, evidence: Evidence) -> Replies:
        """An HSM that has answered this attempt before is not asked again."""
        opening = next(iter(questions.values()))[0].attempt.opening
        series, commitment = (
            opening.binding.series.name(self.engine),
            commitment_of(self.engine, opening),
        )
        doubtful = self.settle(questions)
        answered = self._answers(series).get(commitment, {})
        open_questions = {hsm: asked for hsm, asked in questions.items() if hsm not in answered}
        replies, paths = self._gather(open_questions, doubtful)
        requests = {
            hsm: m.Prepare(questions[hsm][0], evidence, questions[hsm][1], _blocks(found))
            for hsm, found in paths.items()
        }
        staged = {}
        for hsm, prepared in self.fleet.ask_each(requests, m.Prepared).items():
            if isinstance(prepared, m.Refusal):
                replies[hsm] = prepared
            elif (journal := _stage(series, commitment, paths[hsm], prepared)) is None:
                replies[hsm] = NO_ANSWER
            else:
                staged[hsm] = journal
        if staged:
            # From here on the series counts as touched, and takes no more uploads.
            changes = {staged_name(hsm): _RECORD.encode(s) for hsm, s in staged.items()}
            touched = self._answers(series) | {commitment: answered}
            self.store.write(changes | {f"answers/{series.hex()}": _ANSWERS.encode(touched)})
        trees = {(hsm, p.tree.generation): p.tree for hsm in staged for p in paths[hsm]}
        return replies | answered | self._commit(staged, trees)

    def settle_all(self) -> None:
        self.settle(int(name.removeprefix(STAGED)) for name in self.store.keys(STAGED))

    def settle(self, hsms: Iterable[int]) -> set[int]:
        """Finishes or drops what was interrupted. Returns the HSMs that do not say which."""
        found = {hsm: self.store.get(staged_name(hsm)) for hsm in hsms}
        staged = {hsm: _RECORD.load(data) for hsm, data in found.items() if data}
        self._commit(staged, {})
        doubtful = {hsm for hsm in staged if self.store.get(staged_name(hsm))}
        return doubtful | self.rotation.settle(found)

    def _gather(
        self, questions: Questions, doubtful: set[int]
    ) -> tuple[Replies, dict[int, list[_Paths]]]:
        """The paths that each HSM needs, or else why it cannot be asked."""
        failed: Replies = {hsm: NO_ANSWER for hsm in questions if hsm in doubtful}
        paths: dict[int, list[_Paths]] = {}
        for hsm, (claim, order) in questions.items():
            if hsm not in failed:
                slots = slots_of(self.engine, self.parameters, claim.binding.series, hsm)
                kept = self.rotation.keyrings[hsm].kept
                paths[hsm] = [
                    self._paths(hsm, g.number, slots) for g in kept if g.number >= order.since
                ]
        for turn in range(self.parameters.generations if self.parameters.lazy else 0):
            wanted = {hsm: found[turn] for hsm, found in paths.items() if turn < len(found)}
            requests = {
                hsm: m.DeriveBlocks(p.tree.generation, p.slots, p.blocks)
                for hsm, p in wanted.items()
            }
            for hsm, derived in self.fleet.ask_each(requests, m.DerivedBlocks).items():
                if isinstance(derived, m.Refusal):
                    failed[hsm] = derived
                    del paths[hsm]
                else:
                    pairs = zip(wanted[hsm].blocks, derived.blocks, strict=False)
                    wanted[hsm].blocks = tuple(old or new for old, new in pairs)
        return failed, paths

    def _paths(self, hsm: int, generation: int, slots: tuple[int, ...]) -> _Paths:
        tree = Tree(self.store, self.parameters.depth, hsm, generation)
        stored = tree.blocks(slots)
        return _Paths(tree, slots, stored, tuple(stored.values()))

    def _commit(self, staged: dict[int, Staged], trees: dict[tuple[int, int], Tree]) -> Replies:
        """`trees` are any whose pages have been read already."""
        replies = self.fleet.ask_each(
            {hsm: m.Commit(s.ticket) for hsm, s in staged.items()}, m.Answer
        )
        keyrings, depth = self.rotation.keyrings, self.parameters.depth
        changes: dict[str, bytes | None] = {}
        answers: dict[bytes, _Answers] = {}
        for hsm, reply in replies.items():
            journal = staged[hsm]
            if isinstance(reply, m.Answer):
                for generation, blocks in journal.blocks.items():
                    tree = trees.get((hsm, generation)) or Tree(self.store, depth, hsm, generation)
                    changes |= tree.changes(blocks)
                changes |= keyrings.changes(hsm, keyrings[hsm].with_deleted(journal.deleted))
                if journal.series not in answers:
                    answers[journal.series] = self._answers(journal.series)
                answers[journal.series].setdefault(journal.commitment, {})[hsm] = reply
            elif reply.reason not in (m.Reason.UNKNOWN_TICKET, m.Reason.RETIRED):
                continue  # with either of those it never committed, or never will be asked again
            changes[staged_name(hsm)] = None
        changes |= {
            f"answers/{name.hex()}": _ANSWERS.encode(kept) for name, kept in answers.items()
        }
        if changes:
            self.store.write(changes)
        return replies

    def _answers(self, series: bytes) -> _Answers:
        data = self.store.get(f"answers/{series.hex()}")
        return _ANSWERS.load(data) if data else {}


def _blocks(paths: list[_Paths]) -> m.BlocksByGeneration:
    return tuple(found.blocks for found in paths)


def _stage(
    series: bytes, commitment: bytes, paths: list[_Paths], prepared: m.Prepared
) -> Staged | None:
    """None unless the HSM has given one block for each inner node."""
    inner_nodes = [list(found.stored)[: -len(found.slots)] for found in paths]
    if list(map(len, inner_nodes)) != list(map(len, prepared.blocks)):
        return None
    blocks, deleted = {}, {}
    for found, nodes, new in zip(paths, inner_nodes, prepared.blocks, strict=True):
        tree = found.tree
        blocks[tree.generation] = dict(zip(nodes, new, strict=True))
        deleted[tree.generation] = len(found.slots) - len(tree.deleted(found.slots, found.stored))
    return Staged(series, commitment, prepared.ticket, blocks, deleted)
