"""The honest exchanges that plays are made of: keys, and updates of the log."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from pinfold.engines.bls12_381 import G2_IDENTITY
from pinfold.primitives import ecdsa, multisig
from pinfold.primitives.merkle_dictionary import EMPTY, Entry
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import log_update
from pinfold.safetypin.difftest.fleets import Fleet
from pinfold.safetypin.difftest.host import AUTHORITY, Host, Stuck
from pinfold.safetypin.log_update import Chunk, Update
from pinfold.safetypin.roster import Decree, decree_statement

_MOST_SLICES = 16  # in one play
_MOST_CHUNKS = 6


def rotate(host: Host) -> None:
    generation, made = host.state.keys.next_generation, host.trial.reference.slices_made
    for number in range(made, m.slices_in(host.state.parameters))[:_MOST_SLICES]:
        host.ask(m.MakeSlots(generation, number), m.Slice)
    host.ask(m.Activate(generation), m.SignedRoot)


def next_update(host: Host, **changes: Any) -> Update:
    """One that changes nothing, but for `changes`."""
    head, config = host.state.head, host.state.config
    epoch = (head.epoch + 1) % 2**32  # after the last there is none, as an HSM must see
    update = Update(epoch, config.epoch, head.period, head.digest, head.digest)
    return replace(update, **changes)


def collecting(host: Host) -> Update:
    return next_update(host, period=host.state.head.period + 1, new=EMPTY)


def decreeing(host: Host, fleet: Fleet, secret: int = AUTHORITY) -> Update:
    config = host.config_of(fleet)
    statement = decree_statement(host.engine, host.state.deployment, config)
    return next_update(host, decree=Decree(config, ecdsa.sign(host.engine, secret, statement)))


def new_entries(host: Host, count: int) -> list[Entry]:
    """Some share a long prefix, which random identifiers never would."""
    stem = host.rng(32)
    shared = [host.dice.choice([0] * 12 + [1, 2, 8, 31]) for _ in range(count)]
    identifiers = dict.fromkeys(stem[:size] + host.rng(32 - size) for size in shared)
    log = host.log()
    return [Entry(i, host.rng(32)) for i in identifiers if log.look_up(i).value_of(i) is None]


def chunk_count(host: Host) -> int:
    return host.dice.randint(1, max(1, min(host.state.config.hsms, _MOST_CHUNKS)))


def adding(host: Host, count: int | None = None) -> tuple[Update, list[Chunk]]:
    count = count or chunk_count(host)
    entries = new_entries(host, host.dice.choice([1, count, 3 * count]))
    root, chunks = log_update.cut(host.engine, host.log(), entries, count)
    return next_update(host, new=chunks[-1].after, chunk_root=root, chunks=count), chunks


def propose(host: Host, update: Update, chunks: Sequence[Chunk] = ()) -> None:
    """Shows every chunk that is asked for, even after a refusal."""
    if isinstance(reply := host.tell(m.Propose(update)), m.Challenge):
        for number in reply.chunks:
            host.tell(m.Audit(chunks[number]))


def naming(host: Host, update: Update, absent: Sequence[int]) -> Update:
    digest = log_update.absent_digest(host.engine, absent)
    return replace(update, absent=len(absent), absent_digest=digest)


def excuse(host: Host, absent: Sequence[int]) -> None:
    size = host.dice.choice([1, 2, m.MAX_EXCUSED]) if len(absent) < 8 else m.MAX_EXCUSED
    for start in range(0, len(absent), size):
        host.tell(m.Excuse(start, tuple(map(host.fleet.absentee, absent[start : start + size]))))


def signature(host: Host, update: Update, absent: Sequence[int] = ()) -> bytes:
    secret = host.fleet.secret_without(absent)
    statement = log_update.statement(host.engine, host.state.deployment, update)
    return multisig.sign(host.engine, secret, statement) if secret else G2_IDENTITY


def accept(host: Host, update: Update, absent: Sequence[int] = ()) -> None:
    host.tell(m.Accept(update, signature(host, update, absent)))


def log_entries(host: Host, entries: Sequence[Entry]) -> None:
    """The HSM is only told of the update, as one that is catching up would be."""
    log = host.log()
    if any(log.look_up(entry.identifier).value_of(entry.identifier) for entry in entries):
        raise Stuck
    others = new_entries(host, host.dice.choice([0, 0, 3]))
    accept(host, next_update(host, new=log.extended([*entries, *others]).digest(), chunks=1))
