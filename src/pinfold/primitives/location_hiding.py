"""Location-hiding encryption (SafetyPin, section 5).

A message is encrypted to n of N public keys. A PIN picks the n, and the ciphertext does not show
which they are, even to someone who holds some of the secret keys. For that, a share must decrypt
to equally plausible bytes under every key: the first thing that can be checked is the message,
and that takes t right shares.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import Record
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine, Inauthentic
from pinfold.primitives import elgamal, shamir
from pinfold.primitives.hashing import sample

MAX_CLUSTER = 255


class Ciphertext(Record):
    shares: Annotated[tuple[elgamal.Untagged, ...], Meta(max_length=MAX_CLUSTER)]
    sealed: bytes


def choose_cluster(engine: Engine, pin: bytes, salt: bytes, total: int, n: int) -> tuple[int, ...]:
    """Step 3. The n indices are drawn without replacement, and their order matters."""
    seed = engine.hash("location/seed", salt, pin)
    return sample(engine, "location/cluster", seed, total, n)


def encrypt(
    engine: Engine,
    cluster_keys: Sequence[bytes],
    threshold: int,
    context: bytes,
    message: bytes,
    rng: Random,
) -> Ciphertext:
    """Steps 1, 2, 4 and 5. `context` and each share's position enter that share's key."""
    transport_key = rng(shamir.SIZE)
    shares = shamir.split(transport_key, threshold, len(cluster_keys), rng)
    encrypted = tuple(
        elgamal.encrypt_untagged(engine, public, at_position(context, position), share.value, rng)
        for position, (public, share) in enumerate(zip(cluster_keys, shares, strict=True))
    )
    return Ciphertext(encrypted, engine.seal(_key(engine, transport_key, context), 0, message))


def decrypt_share(
    engine: Engine, secret: elgamal.Secret, context: bytes, position: int, share: elgamal.Untagged
) -> bytes:
    """What the holder of one key does. It cannot tell whether the result is a real share."""
    return elgamal.decrypt_untagged(engine, secret, at_position(context, position), share)


def decrypt(
    engine: Engine, threshold: int, context: bytes, sealed: bytes, shares: Mapping[int, bytes]
) -> bytes:
    """Opens the message with decrypted shares, by position. Raises Inauthentic."""
    return engine.open(_key(engine, combine(shares, threshold), context), 0, sealed)


def combine(shares: Mapping[int, bytes], threshold: int) -> bytes:
    """The secret behind shares that are filed by position. Raises Inauthentic."""
    try:
        return shamir.combine((shamir.Share(at + 1, y) for at, y in shares.items()), threshold)
    except shamir.TooManyErrors as error:
        raise Inauthentic(str(error)) from None


def at_position(context: bytes, position: int) -> bytes:
    return context + position.to_bytes(1)


def _key(engine: Engine, transport_key: bytes, context: bytes) -> bytes:
    return engine.hash("location/message", transport_key, context)
