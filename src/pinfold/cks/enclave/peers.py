"""Messages between the instances of one store, under keys that only attested instances have."""

import hashlib
from collections.abc import Callable

import msgspec
from cryptography.hazmat.primitives.asymmetric import ec

from pinfold.cks import channel
from pinfold.cks.attestation import Charter
from pinfold.cks.enclave.outside import Host
from pinfold.cks.enclave.state import Shared, Version
from pinfold.common.encoding import Record, pack
from pinfold.common.randomness import Random
from pinfold.hardware.enclave.journal import Table
from pinfold.hardware.enclave.sealing import Seal


class Canvass(Record, tag=0):
    term: int


class Append(Record, tag=1):
    term: int
    previous: Version
    shared: Shared
    changes: Table
    blocks: dict[str, bytes]  # of the audit log


class Page(Record, tag=2):
    """One part of a whole database, for an instance that has missed a commit."""

    term: int
    version: Version
    transfer: bytes  # random, so that the pages of two cannot be mixed
    number: int
    rows: Table
    blocks: dict[str, bytes]
    shared: Shared | None  # on the last


class Fetch(Record, tag=3):
    term: int
    number: int  # of the page
    settled: int  # the asker has the audit log up to here


Request = Canvass | Append | Page | Fetch


class Standing(Record):
    """The answer to each request."""

    agrees: bool
    promised: int
    version: Version
    settled: int
    page: Page | None = None


class Peers:
    def __init__(
        self, host: Host, rng: Random, key: ec.EllipticCurvePrivateKey, charter: Charter
    ) -> None:
        keys = [instance.key for instance in charter.instances]
        self._host, self._keys, self.place = host, keys, keys.index(channel.point_of(key))
        context = b"pinfold/cks/peers\0" + charter.fingerprint.encode()
        self._seals = {
            place: Seal(hashlib.sha256(context + channel.agree(key, other)).digest(), rng)
            for place, other in enumerate(keys)
            if place != self.place
        }
        self.others = list(self._seals)

    def ask(self, other: int, request: Request) -> Standing | None:
        sender, seal = bytes([self.place]), self._seals[other]
        sealed = seal.close(sender, pack(request))
        answer = seal.open(sealed[-16:], self._host.send(self._keys[other], sender + sealed))
        return msgspec.msgpack.decode(answer, type=Standing) if answer else None

    def answer(self, message: bytes, handle: Callable[[Request], Standing]) -> bytes | None:
        seal = self._seals.get(int.from_bytes(message[:1]))
        if not seal or not (request := seal.open(message[:1], message[1:])):
            return None
        return seal.close(
            message[-16:], pack(handle(msgspec.msgpack.decode(request, type=Request)))
        )
