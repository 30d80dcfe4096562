"""Joining a fleet, and leaving it."""

from dataclasses import replace

from pinfold.common.encoding import pack
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import parameters as limits
from pinfold.safetypin.difftest import errands
from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.mangling import flipped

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
    """An enrolled HSM refuses them all, but its reason shows whether they parse."""
    state = host.state
    for _ in range(12):
        values = [getattr(state.parameters, name) for name in state.parameters.__struct_fields__]
        at, near = host.dice.randrange(len(values)), host.dice.choice([*_LIMITS, *values])
        values[at] = near + host.dice.choice([-1, 0, 0, 1])
        fields = m.Generate.__struct_config__.tag, state.deployment, 0, values, state.authority_key
        host.send(bytes([m.REQUEST.version]) + pack(fields))


def send_nonsense(host: Host) -> None:
    tag = host.dice.choice([0, 19, 63, 64, 65, 127, 128, host.dice.randint(1, 18)])
    report = m.REQUEST.encode(m.GetReport())
    for data in (b"", host.rng(host.dice.randint(1, 40)), b"\1" + pack([tag]), b"\2" + report[1:]):
        host.send(data)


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
        host.tell(m.Retire(proof))
        if host.often():
            host.trial.reboot()
        for data in _last_of_each_kind(host):
            host.send(data)


def _last_of_each_kind(host: Host) -> list[bytes]:
    return list({data[2]: data for data in host.sent}.values())


def _generate(host: Host) -> m.Generate:
    state = host.planned
    return m.Generate(state.deployment, state.index, state.parameters, state.authority_key)
