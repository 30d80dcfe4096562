"""Random oblivious transfer: the sender gets two keys, and the receiver the one that it chose.

Naor and Pinkas, "Efficient Oblivious Transfer Protocols", in the random-oracle model. The receiver
splits a point, whose logarithm nobody knows, into two public keys. It can know the secret of only
one. Neither side's message depends on the other's, so they cross in one round.
"""

from collections.abc import Sequence

from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.engines.p256 import InvalidPoint, Point
from pinfold.primitives.elgamal import keygen, secret_key
from pinfold.primitives.hash_to_curve import hash_to_curve
from pinfold.primitives.mpc.party import Cheating

POINT = 33


class Sender:
    def __init__(self, engine: Engine, context: bytes, rng: Random) -> None:
        self._engine, self._context = engine, context
        self._secret, self.message = keygen(engine, rng)

    def keys(self, received: bytes) -> list[tuple[bytes, bytes]]:
        engine, whole, pairs = self._engine, _whole(self._engine, self._context), []
        for i, first in enumerate(_points(received)):
            try:
                both = first, (whole - engine.point(first)).encode()
            except InvalidPoint:
                raise Cheating("an oblivious transfer holds a malformed point") from None
            zero, one = (engine.diffie_hellman(self._secret, point) for point in both)
            transcript = self._context + self.message + first
            pairs.append(
                (_key(engine, transcript, i, 0, zero), _key(engine, transcript, i, 1, one))
            )
        return pairs


class Receiver:
    def __init__(self, engine: Engine, context: bytes, choices: Sequence[int], rng: Random) -> None:
        self._engine, self._context, self._choices = engine, context, choices
        self._secrets, whole = [secret_key(rng) for _ in choices], _whole(engine, context)
        self.message = b"".join(
            (whole - engine.point(own)).encode() if choice else own
            for own, choice in zip(map(engine.public_key, self._secrets), choices, strict=True)
        )

    def keys(self, received: bytes) -> list[bytes]:
        try:
            shared = [self._engine.diffie_hellman(secret, received) for secret in self._secrets]
        except InvalidPoint:
            raise Cheating("an oblivious transfer holds a malformed point") from None
        return [
            _key(self._engine, self._context + received + first, i, self._choices[i], shared[i])
            for i, first in enumerate(_points(self.message))
        ]


def _whole(engine: Engine, context: bytes) -> Point:
    return hash_to_curve(engine, context, b"pinfold/base-ot/point")


def _points(data: bytes) -> list[bytes]:
    return [data[start : start + POINT] for start in range(0, len(data), POINT)]


def _key(engine: Engine, transcript: bytes, i: int, choice: int, shared: bytes) -> bytes:
    return engine.hash("base-ot/key", transcript, i.to_bytes(4) + bytes([choice]), shared)[:16]
