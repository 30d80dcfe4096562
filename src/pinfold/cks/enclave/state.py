"""All that an instance keeps beside its table of accounts."""

import msgspec

from pinfold.cks.attestation import Charter
from pinfold.cks.enclave.clock import Mark, Time
from pinfold.cks.messages import Login
from pinfold.common.encoding import Mutable, Record

Version = tuple[int, int]  # the term of the leader that made a commit, and the commit's number


class Tries(Record):
    """Passwords that are committed, and whose outcome is not."""

    time: Time
    logins: list[tuple[Login, bool]]  # and whether each is with the reset password


class Shared(Mutable):
    """What the instances replicate."""

    version: Version
    secret: bytes  # seals the audit log, and keys the passwords' hashes
    time: Time
    tries: list[Tries]
    settled: int = 0  # the last commit that a majority is known to have


class State(Mutable):
    key: bytes  # the instance's private key
    charter: Charter
    shared: Shared
    promised: int = 0  # it follows no leader of an earlier term
    leads: bool = False
    mark: Mark = msgspec.field(default_factory=Mark)
