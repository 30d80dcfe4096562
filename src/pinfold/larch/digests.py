"""The hashes that a client and a log must both compute."""

from collections.abc import Iterable

from pinfold.engines.engine import Engine
from pinfold.engines.p256 import Point
from pinfold.primitives.hash_to_curve import hash_to_curve


def site_point(engine: Engine, account: bytes) -> Point:
    """Section 5's Hash(id)."""
    return hash_to_curve(engine, account, b"pinfold/larch/password")


def list_digest(engine: Engine, accounts: Iterable[bytes]) -> bytes:
    return engine.hash("larch/passwords", b"".join(sorted(accounts)))[:16]


def chained(engine: Engine, chain: bytes, entry: bytes) -> bytes:
    """A journal's hash, after one more entry. That of an empty journal is empty."""
    return engine.hash("larch/journal/chain", chain, entry)
