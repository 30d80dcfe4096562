"""The fleet's public keys (the paper's mpk), and how HSMs join and leave it (section 6).

Each HSM has a seat, whose number is never given to another. A configuration epoch is the time
from one change of the seats to the next.
"""

import hashlib
from collections.abc import Sequence
from itertools import chain
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from pinfold.common.encoding import (
    Bytes16,
    Bytes32,
    Bytes33,
    Bytes48,
    Bytes64,
    Bytes96,
    Format,
    Record,
    Uint,
    pack,
)
from pinfold.engines.engine import Engine
from pinfold.engines.p256 import InvalidPoint, Point
from pinfold.errors import InputError
from pinfold.primitives import multisig
from pinfold.primitives.merkle_list import MerkleList
from pinfold.safetypin.parameters import MAX_HSMS, Parameters

MAX_CHANGE = 1000  # HSMs that join, or that leave, at once
VACANT = b""  # in place of the log key of an HSM that has left


class Member(Record):
    encryption_key: Bytes33  # for the outer layer
    signing_key: Bytes33  # ECDSA, for the slot keys of each generation
    log_key: Bytes48  # BLS
    possession_proof: Bytes96


class Config(Record):
    """All that an HSM knows of its fleet."""

    epoch: Uint
    seats: Uint
    hsms: Uint  # the seats that are not vacant
    quorum: Uint
    signer_root: Bytes32  # over each seat's log key
    aggregate_key: Bytes48  # the sum of those keys
    digest: Bytes32  # a hash chain over the changes so far


class Change(Record):
    joined: Annotated[tuple[Member, ...], Meta(max_length=MAX_CHANGE)]
    left: Annotated[tuple[Uint, ...], Meta(max_length=MAX_CHANGE)]


class Decree(Record):
    """The authority's word that the next configuration holds only real HSMs."""

    config: Config
    signature: Bytes64


class Roster(Record):
    deployment: Bytes16  # random; the paper's service name
    parameters: Parameters
    authority_key: Bytes33  # ECDSA, of whoever ran the setup
    naming_key: Bytes48 | None  # the provider's, if the log's identifiers are opaque
    members: tuple[Member, ...]  # by seat, with those that have left
    configs: Annotated[tuple[Config, ...], Meta(min_length=1)]  # by epoch
    departures: tuple[tuple[Uint, ...], ...]  # at each change

    @property
    def config(self) -> Config:
        return self.configs[-1]

    def serving(self, epoch: int | None = None) -> tuple[int, ...]:
        """The seats that were taken in an epoch, by default the latest."""
        config = self.config if epoch is None else self.configs[epoch]
        gone = set(chain.from_iterable(self.departures[: config.epoch]))
        seats = range(config.seats)
        return tuple(seat for seat in seats if seat not in gone) if gone else tuple(seats)

    def after(self, change: Change, config: Config) -> "Roster":
        """With a change that `amend` has checked before."""
        return replace(
            self,
            members=self.members + change.joined,
            configs=(*self.configs, config),
            departures=(*self.departures, change.left),
        )

    def at_setup(self) -> "Roster":
        members = self.members[: self.configs[0].seats]
        return replace(self, members=members, configs=self.configs[:1], departures=())

    def fingerprint(self) -> bytes:
        """Names a deployment for life."""
        return hashlib.sha256(ROSTER.encode(self.at_setup())).digest()


ROSTER = Format[Roster]("roster", Roster, limit=2**26)


def first_config(engine: Engine, parameters: Parameters, members: Sequence[Member]) -> Config:
    keys = [member.log_key for member in members]
    root, total = _tree(engine, keys).root, multisig.add_keys(engine, keys)
    return Config(0, len(keys), len(keys), parameters.quorum, root, total, digest=bytes(32))


def is_whole(engine: Engine, roster: Roster) -> bool:
    """Whether a roster that is said to be from a setup could be."""
    members, parameters = roster.members, roster.parameters
    try:
        return (
            (len(members), roster.departures) == (parameters.hsms, ())
            and roster.configs == (first_config(engine, parameters, members),)
            and all(map(_has_point, members))
        )
    except InvalidPoint:
        return False


def amend(engine: Engine, roster: Roster, change: Change) -> Roster:
    """The roster of the next configuration epoch. Raises InputError."""
    old, serving = roster.config, set(roster.serving())
    if not change.joined and not change.left:
        raise InputError("no HSM joins or leaves")
    if max(len(change.joined), len(change.left)) > MAX_CHANGE:
        raise InputError(f"at most {MAX_CHANGE:,} HSMs can join or leave at once")
    for seat in change.left:
        if seat not in serving:
            raise InputError(f"HSM {seat} is not in the fleet")
        serving.remove(seat)
    seats, hsms = old.seats + len(change.joined), len(serving) + len(change.joined)
    if hsms < roster.parameters.cluster:
        raise InputError(f"{hsms} HSMs would be left for a cluster of {roster.parameters.cluster}")
    if seats > MAX_HSMS:
        raise InputError(f"a fleet can have {MAX_HSMS:,} HSMs over its life")
    for seat, member in enumerate(change.joined, start=old.seats):
        if not _has_point(member) or not proves_possession(engine, member):
            raise InputError(f"HSM {seat} cannot prove that it holds its keys")

    added = [member.log_key for member in change.joined]
    total = multisig.remove_keys(
        engine,
        multisig.add_keys(engine, [old.aggregate_key, *added]),
        (roster.members[seat].log_key for seat in change.left),
    )
    root = _tree(engine, _log_keys(roster.members[: old.seats], serving) + added).root
    digest = engine.hash("roster/change", old.digest, pack(change))
    quorum = roster.parameters.quorum_of(hsms)
    return roster.after(change, Config(old.epoch + 1, seats, hsms, quorum, root, total, digest))


def proves_possession(engine: Engine, member: Member) -> bool:
    return multisig.verify_possession(engine, member.log_key, member.possession_proof)


def _has_point(member: Member) -> bool:
    """A key that failed only when a cluster held it would show who is in that cluster."""
    try:
        Point.decode(member.encryption_key)
    except InvalidPoint:
        return False
    return True


def decree_statement(engine: Engine, deployment: bytes, config: Config) -> bytes:
    return engine.hash("roster/decree", deployment, pack(config))


def identity_statement(engine: Engine, deployment: bytes, seat: int, nonce: bytes) -> bytes:
    """What an HSM signs to show that it is there."""
    return engine.hash("roster/identity", deployment, seat.to_bytes(4), nonce)


def signer_leaf(engine: Engine, log_key: bytes) -> bytes:
    return engine.hash("roster/signer", log_key)


def signer_tree(engine: Engine, roster: Roster, epoch: int) -> MerkleList:
    """An HSM keeps this tree's root, to check the keys of absent signers against."""
    members = roster.members[: roster.configs[epoch].seats]
    return _tree(engine, _log_keys(members, set(roster.serving(epoch))))


def _log_keys(members: Sequence[Member], serving: set[int]) -> list[bytes]:
    return [member.log_key if seat in serving else VACANT for seat, member in enumerate(members)]


def _tree(engine: Engine, log_keys: Sequence[bytes]) -> MerkleList:
    return MerkleList(engine, [signer_leaf(engine, key) for key in log_keys])
