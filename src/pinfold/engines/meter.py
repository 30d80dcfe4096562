"""Counts what one party does, so that a device profile can price it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial


class Op(StrEnum):
    """The things that are counted."""

    BASE_MUL = "base_mul"  # a P-256 multiplication of the generator
    POINT_MUL = "point_mul"  # decompressing a P-256 point and multiplying it
    ECDSA_VERIFY = "ecdsa_verify"  # as one operation, which only the published prototype has
    PAIRING = "pairing"
    BLS_HASH = "bls_hash"  # hashing to a BLS12-381 point
    BLS_MUL = "bls_mul"
    BLS_DECODE = "bls_decode"  # decompressing a BLS12-381 point and checking its subgroup
    SHA_BLOCK = "sha_block"  # one compression of SHA-256
    AES_BLOCK = "aes_block"
    GHASH_BLOCK = "ghash_block"
    ARGON2 = "argon2"
    BYTES_IN = "bytes_in"
    BYTES_OUT = "bytes_out"
    ROUND_TRIP = "round_trip"
    STATE_WRITE = "state_write"  # one durable write to the trust anchor


Counts = Counter[Op]
_Tally = defaultdict[Op, int]


class Meter:
    """One party's counts, kept apart by the phase of the protocol that incurred them."""

    def __init__(self) -> None:
        self._phases: defaultdict[str, _Tally] = defaultdict(partial(defaultdict, int))
        self._phase = "other"
        self.tally = self._phases[self._phase]  # of the current phase, for hot paths to add to

    def count(self, op: Op, amount: int = 1) -> None:
        self.tally[op] += amount

    def count_exchange(self, *, received: int, sent: int) -> None:
        self.count(Op.ROUND_TRIP)
        self.count(Op.BYTES_IN, received)
        self.count(Op.BYTES_OUT, sent)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Charges the block to `name`. The innermost phase wins."""
        outer = self._phase
        self._enter(name)
        try:
            yield
        finally:
            self._enter(outer)

    def take(self) -> dict[str, Counts]:
        """Returns the counts by phase, and starts again from zero."""
        taken = {phase: Counter(tally) for phase, tally in self._phases.items() if tally}
        self._phases.clear()
        self._enter(self._phase)
        return taken

    def _enter(self, phase: str) -> None:
        self._phase, self.tally = phase, self._phases[phase]
