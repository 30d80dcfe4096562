"""A puncturable PRF from the tree of Goldreich, Goldwasser and Micali (Holepunch, section 5.1).

The value at x is the seed of leaf x, where each seed expands into its two children's. To puncture
x, replace the seed above it with the siblings of its path: they give every other leaf, and not x.

The key is an array of 33-byte nodes, as in the paper's Figure 5. The root is node 0.
"""

from collections import OrderedDict
from collections.abc import Iterator
from enum import IntEnum
from struct import Struct

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

SEED_SIZE, NODE_SIZE = 32, 33
_CHILDREN, _INNER_NODE = Struct(">II"), Struct(">II24xB")
_COUNTERS = b"".join(number.to_bytes(16) for number in range(4))
_ECB = modes.ECB()
_CACHED = 4096  # expansions
_SHORTCUT = 5  # the height of the nodes from which a search can start


class Kind(IntEnum):
    """The last byte of a node."""

    PUNCTURED = 0
    SEED = 1
    INNER = 2


_SEED, _PUNCTURED_NODE = bytes([Kind.SEED]), bytes(NODE_SIZE)


class Punctured(ValueError):
    """The key has forgotten its value at this point."""


def expand(seed: bytes) -> tuple[bytes, bytes]:
    """G(s) = AES(s, 0) || AES(s, 1) || AES(s, 2) || AES(s, 3), in halves."""
    output = Cipher(algorithms.AES(seed), _ECB).encryptor().update(_COUNTERS)
    return output[:SEED_SIZE], output[SEED_SIZE:]


def children_of(inner_node: bytes) -> tuple[int, int]:
    left, right = _CHILDREN.unpack_from(inner_node)
    return left, right


def most_growth(depth: int) -> int:
    """The bytes that one puncture can add to a key."""
    return 2 * depth * NODE_SIZE


class Pprf:
    """On the points from 0 to 2^depth - 1."""

    def __init__(self, depth: int, nodes: bytes | bytearray) -> None:
        self.depth, self.nodes = depth, bytearray(nodes)
        self._recent: OrderedDict[bytes, tuple[bytes, bytes]] = OrderedDict()
        self._shortcuts: dict[int, int] = {}  # by leading bits; a node never moves

    @classmethod
    def from_seed(cls, depth: int, seed: bytes) -> "Pprf":
        return cls(depth, seed + _SEED)

    def __len__(self) -> int:
        """In nodes."""
        return len(self.nodes) // NODE_SIZE

    def __call__(self, x: int) -> bytes:
        """Raises Punctured."""
        _, height, seed = self._find(x)
        recent = self._recent  # points that are near each other share most of a path
        for below in reversed(range(height)):
            children = recent.pop(seed, None) or expand(seed)
            recent[seed] = children
            seed = children[x >> below & 1]
        while len(recent) > _CACHED:
            recent.popitem(last=False)
        return seed

    def puncture(self, x: int) -> int:
        """Returns the one node that it changes. All else is appended. Raises Punctured."""
        changed, height, seed = self._find(x)
        node, left = changed, len(self)
        for below in reversed(range(height)):
            children = self._recent.pop(seed, None) or expand(seed)  # no seed above x may stay
            self.nodes += _SEED.join(children) + _SEED
            self._set(node, _INNER_NODE.pack(left, left + 1, Kind.INNER))
            bit = x >> below & 1
            node, seed, left = left + bit, children[bit], left + 2
        self._set(node, _PUNCTURED_NODE)
        return changed

    def walk(self) -> Iterator[tuple[int, int, Kind, bytes]]:
        """Each node's level, the leading bits of the points under it, its kind and its contents."""
        waiting = [(0, 0, 0)]
        while waiting:
            node, level, prefix = waiting.pop()
            contents, kind = self._get(node)
            yield level, prefix, Kind(kind), contents
            if kind == Kind.INNER:
                left, right = children_of(contents)
                waiting += [(right, level + 1, 2 * prefix + 1), (left, level + 1, 2 * prefix)]

    def _find(self, x: int) -> tuple[int, int, bytes]:
        """The node whose seed gives x, its height above the leaves, and that seed."""
        if not 0 <= x < 2**self.depth:
            raise ValueError(f"{x} is outside a domain of {self.depth} bits")
        nodes, inner, children = self.nodes, int(Kind.INNER), _CHILDREN.unpack_from
        node = self._shortcuts.get(x >> _SHORTCUT, 0)
        height = _SHORTCUT if node else self.depth
        while nodes[(start := node * NODE_SIZE) + SEED_SIZE] == inner:
            height -= 1
            node = children(nodes, start)[x >> height & 1]
            if height == _SHORTCUT:
                self._shortcuts[x >> height] = node
        seed, kind = self._get(node)
        if kind == Kind.PUNCTURED:
            raise Punctured(f"the key is punctured at {x}")
        return node, height, seed

    def _get(self, node: int) -> tuple[bytes, int]:
        start = node * NODE_SIZE
        return bytes(self.nodes[start : start + SEED_SIZE]), self.nodes[start + SEED_SIZE]

    def _set(self, node: int, contents: bytes) -> None:
        self.nodes[node * NODE_SIZE : (node + 1) * NODE_SIZE] = contents
