"""Fleets for a device to be enrolled in. The host holds every log key, so it can sign for all."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.engines.bls12_381 import G1_IDENTITY, ORDER
from pinfold.primitives import multisig
from pinfold.primitives.merkle_list import MerkleList
from pinfold.safetypin.hsm_messages import Absentee
from pinfold.safetypin.roster import VACANT, Config, signer_leaf

_DIFFERENT_KEYS = 61  # a larger fleet uses them again, which no HSM can tell


@dataclass(frozen=True)
class Fleet:
    seats: int
    quorum: int
    epoch: int = 0
    vacant: frozenset[int] = frozenset()

    @property
    def serving(self) -> list[int]:
        return [seat for seat in range(self.seats) if seat not in self.vacant]

    @property
    def config(self) -> Config:
        tree, key, _ = _public(self.seats, self.vacant)
        hsms, digest = self.seats - len(self.vacant), bytes([self.epoch % 256]) * 32
        return Config(self.epoch, self.seats, hsms, self.quorum, tree.root, key, digest)

    def secret_without(self, absent: Iterable[int]) -> int:
        total = _public(self.seats, self.vacant)[2]
        return (total - sum(_pair(seat)[0] for seat in absent)) % ORDER

    def absentee(self, seat: int) -> Absentee:
        return Absentee(seat, _pair(seat)[1], _public(self.seats, self.vacant)[0].prove(seat))


def _pair(seat: int) -> tuple[int, bytes]:
    return _numbered_pair(seat % _DIFFERENT_KEYS)


@cache
def _numbered_pair(number: int) -> tuple[int, bytes]:
    return multisig.keygen(new_engine(), seeded(number, "difftest/log key"))


@lru_cache(maxsize=64)
def _public(seats: int, vacant: frozenset[int]) -> tuple[MerkleList, bytes, int]:
    """The tree of signers, the sum of their keys, and the sum of their secrets."""
    engine, bls = new_engine(), new_engine().bls
    keys = [VACANT if seat in vacant else _pair(seat)[1] for seat in range(seats)]
    total = sum(_pair(seat)[0] for seat in range(seats) if seat not in vacant) % ORDER
    key = bls.encode(bls.multiply(total, bls.generator)) if total else G1_IDENTITY
    return MerkleList(engine, [signer_leaf(engine, key) for key in keys]), key, total
