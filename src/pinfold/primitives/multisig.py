"""BLS multisignatures on BLS12-381, with proofs of possession.

This is the IETF draft's proof-of-possession suite with keys in G1. Many signers of one message
add up to one signature, which verifies under the sum of their keys. Keys may be added only
after their proofs have been checked; otherwise one signer can cancel the keys of the others.
"""

from collections.abc import Iterable
from functools import reduce

from pinfold.common.randomness import Random, below
from pinfold.engines.bls12_381 import G1_IDENTITY, G2_IDENTITY, ORDER
from pinfold.engines.engine import Engine
from pinfold.engines.p256 import InvalidPoint

_SIGNATURE = b"BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_POP_"
_POSSESSION = b"BLS_POP_BLS12381G2_XMD:SHA-256_SSWU_RO_POP_"


def keygen(engine: Engine, rng: Random) -> tuple[int, bytes]:
    secret = 1 + below(ORDER - 1, rng)
    return secret, engine.bls.encode(engine.bls.multiply(secret, engine.bls.generator))


def sign(engine: Engine, secret: int, message: bytes) -> bytes:
    return _sign(engine, secret, message, _SIGNATURE)


def verify(engine: Engine, public: bytes, message: bytes, signature: bytes) -> bool:
    return _verify(engine, public, message, signature, _SIGNATURE)


def prove_possession(engine: Engine, secret: int, public: bytes) -> bytes:
    return _sign(engine, secret, public, _POSSESSION)


def verify_possession(engine: Engine, public: bytes, proof: bytes) -> bool:
    return _verify(engine, public, public, proof, _POSSESSION)


def add_signatures(engine: Engine, signatures: Iterable[bytes]) -> bytes:
    bls = engine.bls
    return bls.encode(reduce(bls.add, map(bls.decode_g2, signatures), bls.decode_g2(G2_IDENTITY)))


def add_keys(engine: Engine, keys: Iterable[bytes]) -> bytes:
    bls = engine.bls
    return bls.encode(reduce(bls.add, map(bls.decode_g1, keys), bls.decode_g1(G1_IDENTITY)))


def remove_keys(engine: Engine, total: bytes, keys: Iterable[bytes]) -> bytes:
    """The sum `total` without some of the keys in it."""
    bls = engine.bls
    opposites = (bls.negate(bls.decode_g1(key)) for key in keys)
    return bls.encode(reduce(bls.add, opposites, bls.decode_g1(total)))


def _sign(engine: Engine, secret: int, message: bytes, domain: bytes) -> bytes:
    bls = engine.bls
    return bls.encode(bls.multiply(secret, bls.hash_to_g2(message, domain)))


def _verify(engine: Engine, public: bytes, message: bytes, signature: bytes, domain: bytes) -> bool:
    """e(public, H(message)) = e(generator, signature)."""
    bls = engine.bls
    if public == G1_IDENTITY:  # under which one signature would fit every message
        return False
    try:
        key, point = bls.decode_g1(public), bls.decode_g2(signature)
    except InvalidPoint:
        return False
    return bls.pairings_equal(key, bls.hash_to_g2(message, domain), bls.generator, point)
