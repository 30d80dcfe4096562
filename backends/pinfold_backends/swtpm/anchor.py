"""A trust anchor in a TPM."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from pinfold.engines.p256 import Point
from pinfold.hardware.copies import MAX_COPY_SIZE, Records
from pinfold.hardware.features import Clock, Feature, Key
from pinfold.hardware.quote import Quote, challenge
from pinfold_backends.swtpm.claim import Claim, proven
from pinfold_backends.swtpm.commands import Entity, Tpm


class _Pages:
    """The medium of the records: an NV index for each copy, all zeros when it is free."""

    def __init__(self, tpm: Tpm, pages: list[Entity]) -> None:
        self._tpm, self._pages = tpm, pages

    def occupied(self) -> list[Entity]:
        return [page for page in self._pages if any(self.load(page))]

    def load(self, place: Entity) -> bytes:
        return self._tpm.nv_read(place, MAX_COPY_SIZE)

    def add(self, copy: bytes, taken: list[Entity]) -> Entity:
        page = next(page for page in self._pages if page not in taken)
        self._tpm.nv_write(page, copy)
        return page

    def erase(self, place: Entity) -> None:
        self._tpm.nv_write(place, bytes(MAX_COPY_SIZE))


class TpmAnchor:
    """Reaches the TPM only when it is used, so one that is absent can still be connected to."""

    lacks: frozenset[Feature] = frozenset()

    def __init__(self, tpm: Tpm, claim_file: Path) -> None:
        self._tpm, self._claim_file = tpm, claim_file

    def read(self, name: str) -> bytes | None:
        return self._records.read(name)

    def write(self, name: str, value: bytes) -> None:
        self._records.write(name, value)

    def counter(self) -> int:
        return int.from_bytes(self._tpm.nv_read(self._claim.counter, 8))

    def increment(self) -> int:
        self._tpm.nv_increment(self._claim.counter)
        return self.counter()

    def clock(self) -> Clock:
        return self._tpm.read_clock()

    def public_key(self, key: Key) -> bytes:
        with self._loaded(key) as (_, point):
            return point.encode()

    def sign(self, message: bytes) -> bytes:
        with self._loaded(Key.SIGNING) as (key, _):
            return self._tpm.sign(key, hashlib.sha256(message).digest())

    def agree(self, point: bytes) -> bytes:
        peer = Point.decode(point)
        with self._loaded(Key.AGREEMENT) as (key, _):
            return self._tpm.ecdh(key, peer)

    def check_keys(self) -> None:
        """They are derived, and so cannot be lost while the records last."""

    def erase_keys(self) -> None:
        self._tpm.nv_increment(self._claim.key_counter)

    def quote(self, nonce: bytes) -> Quote:
        with self._loaded(Key.ATTESTATION) as (key, _):
            return self._tpm.quote(key, challenge(nonce))

    @contextmanager
    def _loaded(self, key: Key) -> Iterator[tuple[Entity, Point]]:
        """Derived anew for each use, so that it takes none of the TPM's few persistent slots.

        What can be derived cannot be deleted, so its policy ties it to one value of a counter.
        """
        tpm, counter = self._tpm, self._claim.key_counter
        with (
            tpm.policy(counter, tpm.nv_read(counter, 8)) as policy,
            tpm.primary(key, self._claim.derive("key"), policy) as loaded,
        ):
            yield loaded

    @cached_property
    def _claim(self) -> Claim:
        return proven(self._tpm, self._claim_file)

    @cached_property
    def _records(self) -> Records[Entity]:
        return Records(_Pages(self._tpm, self._claim.pages), self._tpm.name)
