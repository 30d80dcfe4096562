"""A real store in a temporary folder, with many users, whose every reply is checked."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from pinfold.cks import Store, channel, folder
from pinfold.cks import messages as m
from pinfold.cks.client import Client, open_reply
from pinfold.cks.host import Host
from pinfold.cks.limits import MAX_BATCH
from pinfold.common.temporary import temporary_folder
from pinfold.errors import PinfoldError
from pinfold.hardware.enclave.process import EnclaveProcess

ECDSA = ec.ECDSA(Prehashed(SHA256()))


class User(NamedTuple):
    login: m.Login
    key: m.Key

    def public_key(self) -> ec.EllipticCurvePublicKey:
        key = load_pem_public_key(self.key.public_key_pem.encode())
        assert isinstance(key, ec.EllipticCurvePublicKey)
        return key


@dataclass(frozen=True)
class Job:
    login: m.Login
    request: m.Request
    is_right: Callable[[m.Reply], bool]

    def checked(self, key: bytes, outcome: bytes | PinfoldError) -> m.Reply:
        if isinstance(outcome, PinfoldError):
            raise outcome
        if not self.is_right(reply := open_reply(key, outcome)):
            raise PinfoldError(f"a measured request got a wrong reply: {reply!r:.200}")
        return reply


Work = Callable[[User, random.Random], Job]


def signing(user: User, chance: random.Random) -> Job:
    digest = chance.randbytes(32)

    def verifies(reply: m.Reply) -> bool:
        try:
            signature = reply.data if isinstance(reply, m.Output) else b""
            user.public_key().verify(signature, digest, ECDSA)
        except InvalidSignature:
            return False
        return True

    return Job(user.login, m.Sign(user.key.key_id, digest), verifies)


def decrypting(user: User, chance: random.Random) -> Job:
    sender = channel.new_key(chance.randbytes)
    shared = m.Output(sender.exchange(channel.ECDH, user.public_key()))
    request = m.Decrypt(user.key.key_id, channel.point_of(sender))
    return Job(user.login, request, lambda reply: reply == shared)


class Load:
    """Each user has a P-256 key. Passwords are random bytes, which stand for stretched ones."""

    def __init__(self, host: Host, seed: int) -> None:
        self.host, self.client, self.users = host, Client(host), list[User]()
        self._chance = random.Random(seed)

    @property
    def pid(self) -> int:
        assert isinstance(self.host.enclave, EnclaveProcess)
        return self.host.enclave.process.pid

    def grow(self, users: int) -> None:
        """To that many, each by the two requests that a client would make."""
        secret = self._chance.randbytes
        while (first := len(self.users)) < users:
            numbers = range(first, min(users, first + MAX_BATCH))
            logins = [m.Login(f"user{number:06}@example.org", secret(32)) for number in numbers]
            self.run([Job(each, m.CreateUser(secret(32)), _is(m.Done)) for each in logins])
            keys, _ = self.run([Job(each, m.GenKey("p256"), _is(m.Key)) for each in logins])
            self.users += map(User, logins, (key for key in keys if isinstance(key, m.Key)))

    def jobs(self, count: int, work: Work = signing) -> list[Job]:
        """Each is for a user drawn at random."""
        return [work(user, self._chance) for user in self._chance.choices(self.users, k=count)]

    def sealed(self, jobs: Sequence[Job]) -> list[tuple[bytes, bytes]]:
        """To a fresh quote, whose channel key is good for some thousands of requests."""
        self.client.attest()
        return [self.client.seal(self._chance.randbytes(4), j.login, j.request) for j in jobs]

    def run(self, jobs: Sequence[Job], batch: int = MAX_BATCH) -> tuple[list[m.Reply], list[float]]:
        """The replies, and each batch's seconds. Sealing and checking are not timed."""
        sealed, outcomes, times = self.sealed(jobs), list[bytes | PinfoldError](), []
        for at in range(0, len(sealed), batch):
            requests = [request for request, _ in sealed[at : at + batch]]
            start = time.perf_counter()
            outcomes += self.host.process(requests)
            times.append(time.perf_counter() - start)
        answered = zip(jobs, sealed, outcomes, strict=True)
        return [job.checked(key, outcome) for job, (_, key), outcome in answered], times

    def times(self, count: int, batch: int = MAX_BATCH, work: Work = signing) -> list[float]:
        """The seconds of each batch, for `count` requests in all."""
        return [t for size in pieces(count) for t in self.run(self.jobs(size, work), batch)[1]]


def pieces(count: int) -> list[int]:
    """Full batches, and what is left."""
    return [min(MAX_BATCH, count - at) for at in range(0, count, MAX_BATCH)]


@contextmanager
def new_store(anchor: str = "sim") -> Iterator[Path]:
    with temporary_folder() as root:
        Store.create(Path(root, "store"), Path(root, "anchor"), anchor=anchor)
        yield Path(root, "store")


@contextmanager
def loaded(users: int, *, seed: int = 0, anchor: str = "sim") -> Iterator[Load]:
    with new_store(anchor) as store, folder.opened(store) as host:
        load = Load(host, seed)
        load.grow(users)
        yield load


def _is(kind: type[m.Answer]) -> Callable[[m.Reply], bool]:
    return lambda reply: isinstance(reply, kind)
