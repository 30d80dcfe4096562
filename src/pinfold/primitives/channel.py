"""One encrypted, authenticated message between the holders of two P-256 key pairs.

Either side derives the key from its own secret and the other's public key. The channel is
forward secret exactly when both secrets are erased after use.
"""

from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine, Inauthentic
from pinfold.engines.p256 import InvalidPoint
from pinfold.primitives.elgamal import Secret, agree

_NONCE_SIZE = 12


def send(
    engine: Engine, secret: Secret, peer: bytes, context: bytes, message: bytes, rng: Random
) -> bytes:
    """Raises InvalidPoint if `peer` is no public key."""
    nonce = rng(_NONCE_SIZE)
    return nonce + engine.seal(_key(engine, secret, peer, context), int.from_bytes(nonce), message)


def receive(engine: Engine, secret: int, peer: bytes, context: bytes, sealed: bytes) -> bytes:
    """Raises Inauthentic."""
    try:
        key = _key(engine, secret, peer, context)
    except InvalidPoint as error:
        raise Inauthentic(str(error)) from None
    return engine.open(key, int.from_bytes(sealed[:_NONCE_SIZE]), sealed[_NONCE_SIZE:])


def _key(engine: Engine, secret: Secret, peer: bytes, context: bytes) -> bytes:
    return engine.hash("channel/key", agree(engine, secret, peer), context)[:16]
