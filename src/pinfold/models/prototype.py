"""The `paper` design: the operations that the authors' prototype performs, by phase.

The counts and message sizes describe their published firmware. It leaves out the channel to the
client, and checks a log proof against a signature rather than against its own digest.
"""

from math import ceil, log2

from pinfold.engines.engine import sha_blocks
from pinfold.engines.meter import Op

Work = dict[Op, float]

POINT = 33
SCALAR = 32
ELGAMAL_CIPHERTEXT = 65
_NODE = 96  # two 32-byte keys and an HMAC
_INCLUSION_REQUEST = 1221
_INSERTION_REQUEST = 2920
_CHUNK_REQUEST = 2896
_HEADS_TREE_LEVELS = 35


def _levels(entries: int) -> int:
    return ceil(log2(entries))


def decrypt_and_puncture(slots: int, slots_per_tag: int) -> Work:
    """One path is read, and then each of the k paths is read and rewritten by itself."""
    levels = _levels(slots) + 1
    rewritten = slots_per_tag * (levels - 1)
    nodes = levels + 2 * rewritten
    return {
        Op.POINT_MUL: 1,
        Op.AES_BLOCK: 4 * nodes,
        Op.SHA_BLOCK: 4 * nodes,  # one of Table 7's HMACs each
        Op.BYTES_IN: _NODE * (levels + rewritten) + ELGAMAL_CIPHERTEXT,
        Op.BYTES_OUT: _NODE * rewritten + SCALAR,
        Op.ROUND_TRIP: slots_per_tag,
    }


def recovery(slots: int, slots_per_tag: int, log_entries: int) -> dict[str, Work]:
    """One HSM's work."""
    return {
        "log": {
            Op.ECDSA_VERIFY: 1,
            Op.SHA_BLOCK: (_levels(log_entries) + 1) * sha_blocks(64),
            Op.BYTES_IN: _INCLUSION_REQUEST,
            Op.ROUND_TRIP: 1,
        },
        "location_hiding": _one_decryption(ELGAMAL_CIPHERTEXT),
        "puncturable": decrypt_and_puncture(slots, slots_per_tag),
    }


def baseline_recovery() -> dict[str, Work]:
    return {"decrypt": _one_decryption(BASELINE_CIPHERTEXT + 32)}


BASELINE_CIPHERTEXT = ELGAMAL_CIPHERTEXT + 64  # with the PIN's hash and the recovery key


def _one_decryption(request: int) -> Work:
    return {Op.POINT_MUL: 1, Op.BYTES_IN: request, Op.BYTES_OUT: SCALAR, Op.ROUND_TRIP: 1}


def backup(cluster: int, slots_per_tag: int) -> Work:
    """The client's work: for each HSM, k encryptions to its slots and one to its own key."""
    encryptions = cluster * (slots_per_tag + 1)
    return {Op.BASE_MUL: encryptions, Op.POINT_MUL: encryptions}


def ciphertext_size(cluster: int, slots_per_tag: int) -> int:
    return cluster * ((slots_per_tag + 1) * ELGAMAL_CIPHERTEXT + SCALAR)


def audit(chunk_size: float, chunks: int, log_entries: int) -> Work:
    """One HSM's work in one log update: two paths for each insertion and for each chunk's ends."""
    insertions = chunks * chunk_size
    hashes = 2 * (insertions * _levels(log_entries) + chunks * _HEADS_TREE_LEVELS)
    return {
        Op.SHA_BLOCK: hashes * sha_blocks(72),
        Op.BYTES_IN: insertions * _INSERTION_REQUEST + chunks * _CHUNK_REQUEST,
        Op.ROUND_TRIP: insertions + chunks + 3,
        Op.BLS_HASH: 2,
        Op.BLS_MUL: 1,
        Op.BLS_DECODE: 1,
        Op.PAIRING: 2,
    }


def rewrite_whole_key(slots: int) -> Work:
    """Section 9.1's straw man: delete one slot by re-encrypting them all."""
    size = SCALAR * slots
    return {Op.AES_BLOCK: 2 * size / 16, Op.BYTES_IN: size, Op.BYTES_OUT: size}


def transport_encryption() -> Work:
    """Section 9's estimate of the channel that it leaves out."""
    return {Op.POINT_MUL: 2, Op.AES_BLOCK: 2048 / 16}
