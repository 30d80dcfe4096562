"""Joining a fleet, and leaving it."""

from dataclasses import replace
from itertools import pairwise

from msgspec.structs import asdict

from pinfold.common.encoding import pack
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import parameters as limits
from pinfold.safetypin.difftest import errands
from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.mangling import flipped
from pinfold.safetypin.difftest.reference import parse

_LIMITS = (
    *(0, 1, 2, 3, 31, 32, 33, 100, 101, 255, 256, 257, 512, 2**22, 2**22 + 1, 2**24, 2**29),
    *(limits.MAX_HSMS, limits.MAX_COLLECTIONS, limits.MAX_AUDIT_CHUNKS, limits.MAX_SLOTS),
    limits.MAX_GENERATIONS,
)


def join(host: Host) -> None:
    for _ in range(host.dice.choice([1, 1, 2])):
        host.ask(_generate(host), m.Done)
        host.ask(m.Introduce(), m.Introduction)
    host.ask(m.Enrol(host.planned.config, host.planned.head), m.Done)
    if not host.state.parameters.lazy:
        host.tell(m.Activate(2**32 - 1))  # which is not the one before the first
        errands.rotate(host)


def ask_who_it_is(host: Host) -> None:
    host.tell(m.Identify(host.rng(32)))
    host.tell(m.GetReport())


def set_up_again(host: Host) -> None:
    """Backwards, so that a blank HSM stays so."""
    host.tell(m.Enrol(host.planned.config, host.planned.head))
    host.tell(m.Introduce())
    host.tell(_generate(host))


def try_parameters_at_their_limits(host: Host) -> None:
    """Each on both sides of its limits. An enrolled HSM's reason shows whether they parse."""
    values = asdict(host.state.parameters)
    near = sorted({limit + off for limit in (*_LIMITS, *values.values()) for off in (-1, 0, 1)})
    for name, value in values.items():
        tried = [_generate_with(host, {**values, name: other}) for other in near]
        edges = [_generate_with(host, {**values, name: int(value)})]
        for (one, parses), (other, too) in pairwise((d, parse(d) is not None) for d in tried):
            edges += [one, other] * (parses != too)
        for data in dict.fromkeys(edges):
            host.send(data)


def try_the_largest_fleets(host: Host) -> None:
    """By their HSMs, and by all their slots, of which the last has 2^32."""
    values, most = asdict(host.state.parameters), limits.MAX_HSMS
    for hsms, slots in ((most, 32), (most + 1, 32), (256, 2**16), (257, 2**16), (256, 2**24)):
        changes = {"hsms": hsms, "quorum": hsms, "slots": slots, "lazy": False}
        host.send(_generate_with(host, values | changes))


def send_nonsense(host: Host) -> None:
    tags = 0, 19, 63, 64, 65, 127, 128, *range(1, 19)
    report = m.REQUEST.encode(m.GetReport())
    for data in (b"", host.rng(host.dice.randint(1, 40)), b"\2" + report[1:]):
        host.send(data)
    for tag in tags:
        host.send(b"\1" + pack([tag]))


def use_other_forms(host: Host) -> None:
    """A number or a length in a longer form than it needs, or of another type or size."""
    activate, identify = m.REQUEST.encode(m.Activate(0)), m.REQUEST.encode(m.Identify(bytes(32)))
    for number in ("cc 7f", "cd 00ff", "ce 0000ffff", "cf 00000000ffffffff", "d0 00", "80"):
        host.send(activate[:-1] + bytes.fromhex(number))
    for size in ("c5 0020", "c6 00000020"):
        host.send(identify[:3] + bytes.fromhex(size) + bytes(32))
    for length in (31, 33):
        host.send(identify[:3] + pack(bytes(length)))
    for count in ("dc 0002", "dd 00000002"):
        host.send(identify[:1] + bytes.fromhex(count) + identify[2:])


def spoil_each_kind_of_request(host: Host) -> None:
    for data in _last_of_each_kind(host):
        host.send(data + b"\0")
        host.send(data[:-1])


def retire_a_member(host: Host) -> None:
    """With the proof of its own seat, which is taken, and of another that is not."""
    seats = [host.state.index, *sorted(host.fleet.vacant - {host.state.index})[:1]]
    for seat in seats[host.state.index in host.fleet.vacant :]:
        host.tell(m.Retire(host.fleet.absentee(seat).proof))


def retire(host: Host) -> None:
    fleet, seat = host.fleet, host.state.index
    if seat < fleet.seats:
        fleet = replace(fleet, epoch=fleet.epoch + 1, vacant=fleet.vacant | {seat})
        errands.accept(host, errands.decreeing(host, fleet))
        proof = fleet.absentee(seat).proof
        host.tell(m.Retire((*proof[:-1], flipped(proof[-1] if proof else bytes(32), host.dice))))
        spoil_each_kind_of_request(host)
        host.send(m.REQUEST.encode(m.Retire(proof)) + b"\0")
        host.tell(m.Retire(proof))
        for data in _last_of_each_kind(host):
            host.send(data)
        host.trial.reboot()
        for data in _last_of_each_kind(host):
            host.send(data)


def _last_of_each_kind(host: Host) -> list[bytes]:
    return list({data[2]: data for data in host.sent}.values())


def _generate(host: Host) -> m.Generate:
    state = host.planned
    return m.Generate(state.deployment, state.index, state.parameters, state.authority_key)


def _generate_with(host: Host, parameters: dict[str, int]) -> bytes:
    """They need not be valid."""
    state, tag = host.planned, m.Generate.__struct_config__.tag
    fields = tag, state.deployment, 0, list(parameters.values()), state.authority_key
    return bytes([m.REQUEST.version]) + pack(fields)
