"""The append-only dictionary of SafetyPin's section 6.1, and its five routines.

The paper builds on a search tree. This is a binary trie over 32-byte identifiers, which needs no
rebalancing: an entry lies at the shortest prefix of its identifier that no other entry shares.
Identifiers are hashes, so a proof has about log2(entries) siblings.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated, Protocol

from msgspec import Meta

from pinfold.common.encoding import Bytes32, Record
from pinfold.engines.engine import Engine
from pinfold.errors import InputError

EMPTY = bytes(32)  # the digest of a subtree with no entries
NODE_SIZE = 65  # its kind, and then an entry or two digests
_BITS = 256
_LEAF, _FORK = b"L", b"F"

InclusionProof = Annotated[tuple[Bytes32, ...], Meta(max_length=_BITS)]
"""The siblings along an identifier's path, from the root down."""


class Entry(Record):
    identifier: Bytes32
    value: Bytes32


class Insertion(Record):
    """Shows that an entry's place was free: its path ends in nothing, or in another entry."""

    entry: Entry
    siblings: InclusionProof
    neighbour: Entry | None


ExtensionProof = tuple[Insertion, ...]


class Lookup(Record):
    """Where an identifier's path ends: in its entry, in another, or in nothing."""

    siblings: InclusionProof
    end: Entry | None

    def value_of(self, identifier: bytes) -> bytes | None:
        return self.end.value if self.end and self.end.identifier == identifier else None


class Nodes(Protocol):
    """Where the trie's nodes are kept. A dict will do."""

    def __getitem__(self, digest: bytes, /) -> bytes: ...

    def __setitem__(self, digest: bytes, node: bytes, /) -> None: ...


class Dictionary:
    """One state of the log. Nodes are filed under their hashes, so states can share a store."""

    def __init__(self, engine: Engine, nodes: Nodes | None = None, top: bytes = EMPTY) -> None:
        self._engine = engine
        self._nodes: Nodes = {} if nodes is None else nodes
        self._top = top

    def digest(self) -> bytes:
        """Digest(L)."""
        return self._top

    def prove_includes(self, entry: Entry) -> InclusionProof | None:
        """ProveIncludes(L, id, val)."""
        siblings, found = self._descend(entry.identifier)
        return siblings if found == entry else None

    def look_up(self, identifier: bytes) -> Lookup:
        """Proves what the log holds under an identifier, even if that is nothing."""
        return Lookup(*self._descend(identifier))

    def prove_extends(self, newer: "Dictionary") -> ExtensionProof | None:
        """ProveExtends(L, L'): replays the entries that L' adds, one at a time."""
        try:
            log, proof = self.extended_with_proof(self._added(self._top, newer, newer._top))
        except InputError:
            return None
        return proof if log._top == newer._top else None

    def extended_with_proof(self, entries: Iterable[Entry]) -> tuple["Dictionary", ExtensionProof]:
        log, insertions = self, []
        for entry in entries:
            insertions.append(Insertion(entry, *log._descend(entry.identifier)))
            log = log.extended([entry])
        return log, tuple(insertions)

    def extended(self, entries: Iterable[Entry]) -> "Dictionary":
        """The log with more entries. This one stays as it is."""
        return Dictionary(self._engine, self._nodes, self._insert(self._top, 0, list(entries)))

    def _node(self, digest: bytes) -> Entry | tuple[bytes, bytes] | None:
        if digest == EMPTY:
            return None
        node = self._nodes[digest]
        return Entry(node[1:33], node[33:]) if node[:1] == _LEAF else (node[1:33], node[33:])

    def _descend(self, identifier: bytes) -> tuple[InclusionProof, Entry | None]:
        siblings: list[bytes] = []
        node = self._node(self._top)
        while isinstance(node, tuple):
            bit = _bit(identifier, len(siblings))
            siblings.append(node[1 - bit])
            node = self._node(node[bit])
        return tuple(siblings), node

    def _insert(self, top: bytes, depth: int, entries: list[Entry]) -> bytes:
        if not entries:
            return top
        node = self._node(top)
        if isinstance(node, Entry):
            entries = [node, *entries]
        if not isinstance(node, tuple):
            if len(entries) == 1:
                digest = _leaf(self._engine, entries[0])
                self._nodes[digest] = _LEAF + entries[0].identifier + entries[0].value
                return digest
            node = EMPTY, EMPTY
        if depth == _BITS:
            raise InputError("an identifier can be in the log only once")
        sides: tuple[list[Entry], list[Entry]] = [], []
        for entry in entries:
            sides[_bit(entry.identifier, depth)].append(entry)
        left = self._insert(node[0], depth + 1, sides[0])
        right = self._insert(node[1], depth + 1, sides[1])
        digest = fork(self._engine, left, right)
        self._nodes[digest] = _FORK + left + right
        return digest

    def _entries(self, top: bytes) -> Iterator[Entry]:
        node = self._node(top)
        if isinstance(node, tuple):
            yield from self._entries(node[0])
            yield from self._entries(node[1])
        elif node:
            yield node

    def _added(self, top: bytes, newer: "Dictionary", newer_top: bytes) -> Iterator[Entry]:
        if top == newer_top:
            return
        ours, theirs = self._node(top), newer._node(newer_top)
        if isinstance(ours, tuple) and isinstance(theirs, tuple):
            yield from self._added(ours[0], newer, theirs[0])
            yield from self._added(ours[1], newer, theirs[1])
        else:
            yield from (entry for entry in newer._entries(newer_top) if entry != ours)


def children_of(node: bytes) -> tuple[bytes, ...]:
    """Their digests. A leaf has none."""
    return (node[1:33], node[33:]) if node[:1] == _FORK else ()


def does_include(engine: Engine, digest: bytes, entry: Entry, proof: InclusionProof) -> bool:
    """DoesInclude(d, id, val, proof)."""
    return _climb(engine, _leaf(engine, entry), entry.identifier, proof) == digest


def lookup_holds(engine: Engine, digest: bytes, identifier: bytes, lookup: Lookup) -> bool:
    end = _leaf(engine, lookup.end) if lookup.end else EMPTY
    return _climb(engine, end, identifier, lookup.siblings) == digest


def does_extend(engine: Engine, old: bytes, new: bytes, proof: ExtensionProof) -> bool:
    """DoesExtend(d, d', proof)."""
    digest = old
    for insertion in proof:
        identifier, neighbour = insertion.entry.identifier, insertion.neighbour
        siblings = insertion.siblings
        displaced = _leaf(engine, neighbour) if neighbour else EMPTY
        if _climb(engine, displaced, identifier, siblings) != digest:
            return False
        if neighbour:
            # The two entries move down to the first bit at which they differ.
            difference = int.from_bytes(identifier) ^ int.from_bytes(neighbour.identifier)
            shared = _BITS - difference.bit_length()
            if not len(siblings) <= shared < _BITS:
                return False
            siblings += (EMPTY,) * (shared - len(siblings)) + (displaced,)
        digest = _climb(engine, _leaf(engine, insertion.entry), identifier, siblings)
    return digest == new


def _bit(identifier: bytes, depth: int) -> int:
    return identifier[depth // 8] >> (7 - depth % 8) & 1


def _leaf(engine: Engine, entry: Entry) -> bytes:
    return engine.hash("dictionary/leaf", entry.identifier, entry.value)


def fork(engine: Engine, left: bytes, right: bytes) -> bytes:
    return engine.hash("dictionary/fork", left, right)


def _climb(engine: Engine, node: bytes, identifier: bytes, siblings: InclusionProof) -> bytes:
    for depth in reversed(range(len(siblings))):
        pair = (siblings[depth], node) if _bit(identifier, depth) else (node, siblings[depth])
        node = fork(engine, *pair)
    return node
