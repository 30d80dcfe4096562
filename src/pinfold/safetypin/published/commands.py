"""The commands of the insecure published firmware. No message has a length: both ends know it."""

from dataclasses import dataclass
from enum import IntEnum
from struct import Struct

from pinfold.common.numbers import check_whole

NODE_SIZE = 96
CIPHERTEXT_SIZE = 65
MAX_GROUP = 100
INCLUSION_DEPTH = 30
PROOF_SLOTS = 35
CHALLENGED_CHUNKS = 92
TRANSFER_SIZE = 4080


class Op(IntEnum):
    READ_LEAF = 0x71
    PUNCTURE = 0x72
    DECRYPT_AND_PUNCTURE = 0x76
    INSTALL_TREE = 0x77
    NOTHING = 0x78
    TRANSFER = 0x79
    ENCRYPTION_KEY = 0x7E
    DECRYPT = 0x7F
    SET_PARAMETERS = 0x86
    CHECK_INCLUSION = 0x87
    RECOVER_BASELINE = 0x88
    SIGNING_KEY = 0x89
    SIGN = 0x8A
    VERIFY = 0x8B
    SET_AGGREGATE_KEY = 0x8C
    CHECK_INSERTION = 0x8D
    START_AUDIT = 0x8E
    CHECK_CHUNK = 0x8F

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


CHANGES_STATE = frozenset(
    {
        Op.PUNCTURE,
        Op.DECRYPT_AND_PUNCTURE,
        Op.INSTALL_TREE,
        Op.SET_PARAMETERS,
        Op.SET_AGGREGATE_KEY,
        Op.CHECK_INSERTION,
        Op.START_AUDIT,
        Op.CHECK_CHUNK,
    }
)

_SIBLINGS, _SPLITS = f"{32 * PROOF_SLOTS}s", f"{8 * PROOF_SLOTS}s"

# Group size, threshold, chunk size, log key, and the public-key and symmetric switches.
PARAMETERS = Struct("<3B33s??")
# Ciphertext, HSM ids, siblings, signature, opening.
INCLUSION = Struct(f"<{CIPHERTEXT_SIZE}s{MAX_GROUP}s{32 * INCLUSION_DEPTH}s64s32s")
# Both heads; the old proof and its length; the new siblings, leaf, splits, id and length.
INSERTION = Struct(f"<32s32s{_SIBLINGS}{_SPLITS}i{_SIBLINGS}32s4x{_SPLITS}Qi4x")
# Both heads, siblings and splits, old first; then each id and length, new first.
CHUNK = Struct(f"<32s32s{_SIBLINGS}{_SIBLINGS}{_SPLITS}{_SPLITS}Qi4xQi4x")
CHALLENGE = Struct(f"<{CHALLENGED_CHUNKS}i")

_FIXED_SIZES = {
    Op.INSTALL_TREE: (64, 0),
    Op.NOTHING: (0, 0),
    Op.TRANSFER: (TRANSFER_SIZE, TRANSFER_SIZE),
    Op.ENCRYPTION_KEY: (0, 33),
    Op.DECRYPT: (CIPHERTEXT_SIZE, 32),
    Op.SET_PARAMETERS: (PARAMETERS.size, 0),
    Op.CHECK_INCLUSION: (INCLUSION.size, 1),
    Op.RECOVER_BASELINE: (CIPHERTEXT_SIZE + 96, 32),
    Op.SIGNING_KEY: (0, 96),
    Op.SIGN: (32, 48),
    Op.VERIFY: (80, 1),
    Op.SET_AGGREGATE_KEY: (96, 0),
    Op.CHECK_INSERTION: (INSERTION.size, 1),
    Op.START_AUDIT: (32, CHALLENGE.size),
    Op.CHECK_CHUNK: (CHUNK.size, 1),
}


@dataclass(frozen=True)
class Build:
    """What was fixed when a key's firmware was compiled. A key cannot be asked for it.

    The defaults are as released. They are a level apart, so two indices share each leaf.
    """

    levels: int = 21  # nodes on a path of the key tree, with the leaf
    indices: int = 2**21

    def __post_init__(self) -> None:
        check_whole("the levels of the key tree", self.levels, 2, 32)
        check_whole("the range of indices", self.indices, 2, 2**32)

    def sizes(self, op: Op) -> tuple[int, int]:
        """Of the request and of the reply."""
        path = NODE_SIZE * self.levels
        inner = path - NODE_SIZE
        match op:
            case Op.READ_LEAF:
                return 4 + path, NODE_SIZE
            case Op.PUNCTURE:
                return 4 + inner, inner
            case Op.DECRYPT_AND_PUNCTURE:
                return 4 + path + CIPHERTEXT_SIZE + 3, 32 + inner
        return _FIXED_SIZES[op]

    def turns(self, index: int) -> list[int]:
        """The way from the root to an index's leaf: 0 for left and 1 for right."""
        turns, half = [], self.indices // 2
        for _ in range(self.levels - 1):
            turns.append(int(index >= half))
            index -= half * turns[-1]
            half //= 2
        return turns


RELEASED = Build()
