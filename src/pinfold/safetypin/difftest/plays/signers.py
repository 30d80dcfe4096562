"""Who has signed an update, and who is excused."""

from dataclasses import replace as changed

from msgspec.structs import replace

from pinfold.engines.bls12_381 import G2_IDENTITY
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest.errands import (
    accept,
    decreeing,
    excuse,
    naming,
    next_update,
    propose,
    signature,
)
from pinfold.safetypin.difftest.fleets import Fleet
from pinfold.safetypin.difftest.host import Host, Stuck
from pinfold.safetypin.difftest.mangling import flipped

_MOST_ABSENT = 20  # which takes two requests to excuse


def do_without_some(host: Host) -> None:
    absent = _absent(host)
    _certify(host, absent[-1:])
    _certify(host, absent)


def do_without_a_quorum(host: Host) -> None:
    """One more is absent than may be. Where no quorum is needed, all are, and nobody signs."""
    propose(host, next_update(host, absent=2**32 - 1))
    serving = host.fleet.serving
    count = min(len(serving), _spare(host) + 1)
    if count > _MOST_ABSENT:
        propose(host, next_update(host, absent=count))
    else:
        _certify(host, sorted(host.dice.sample(serving, count)))


def sign_wrongly(host: Host) -> None:
    update = next_update(host)
    for forgery in (
        G2_IDENTITY,
        flipped(signature(host, update), host.dice),
        signature(host, replace(update, chunk_root=host.rng(32))),
        signature(host, update, host.fleet.serving[:1]),
    ):
        host.tell(m.Accept(update, forgery))


def excuse_others_than_are_named(host: Host) -> None:
    absent = _absent(host)
    named = naming(host, next_update(host), absent)
    for update in (
        replace(named, absent_digest=flipped(named.absent_digest, host.dice)),
        replace(named, absent=named.absent - 1),
    ):
        excuse(host, absent)
        accept(host, update, absent)
    accept(host, named, absent)  # each Accept has used up its excuses


def excuse_some_and_name_none(host: Host) -> None:
    excuse(host, _absent(host))
    accept(host, next_update(host))


def excuse_a_stranger(host: Host) -> None:
    fleet = host.fleet
    member = fleet.absentee(host.dice.choice(fleet.serving or [0]))
    for stranger in (
        replace(member, log_key=fleet.absentee(member.index + 1).log_key),
        replace(member, index=member.index + 2 ** fleet.seats.bit_length()),
        replace(member, proof=(*member.proof, bytes(32))),
        *map(fleet.absentee, sorted(fleet.vacant)[:1]),
    ):
        host.tell(m.Excuse(0, (stranger,)))


def excuse_the_seat_after_the_last(host: Host) -> None:
    """In a roster of one the leaf is the root, so only the range tells seat 1 from seat 0."""
    fleet, lone = host.fleet, Fleet(seats=1, quorum=1)
    accept(host, decreeing(host, lone))
    host.tell(m.Excuse(0, (replace(lone.absentee(0), index=1),)))
    accept(host, decreeing(host, fleet))


def excuse_out_of_order(host: Host) -> None:
    first, last = map(host.fleet.absentee, (0, host.fleet.seats - 1))
    for sent, absentees in (
        (1, (last,)),
        (0, (last, first)),
        (0, (first, first)),
        (0, (first,)),
        (1, (first,)),
        (2, (last,)),
    ):
        host.tell(m.Excuse(sent, absentees))


def _spare(host: Host) -> int:
    return host.state.config.hsms - host.state.config.quorum


def _absent(host: Host) -> list[int]:
    """As many as may be. A roster that has none to spare is first given a lower quorum."""
    if _spare(host) < 1:
        fleet, quorum = host.fleet, host.state.config.hsms // 2 + 1
        accept(host, decreeing(host, changed(fleet, quorum=quorum)))
    if (most := min(_spare(host), _MOST_ABSENT)) < 1:
        raise Stuck
    return sorted(host.dice.sample(host.fleet.serving, most))


def _certify(host: Host, absent: list[int]) -> None:
    update = naming(host, next_update(host), absent)
    propose(host, update)
    excuse(host, absent)
    accept(host, update, absent)
