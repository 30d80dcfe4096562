"""Table 7 on a device with Pinfold's firmware, by MEASURE frames, which change nothing on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from pinfold.errors import InputError
from pinfold.hardware.frames import Status
from pinfold.hardware.operations import ASKED, SLOT_KEYS, Measurement, Operation
from pinfold.hardware.serial_link import NotSupported
from pinfold.hardware.targets import Target
from pinfold.models.measuring import clocking
from pinfold.models.measuring.profile import ROWS, Reading

_SHORT, _LONG = 32, 4096  # bytes in a round trip of Table 7, and in a long message
_ROWS = [operation for operation in Operation if operation.name.lower() in ROWS]
_UNSUPPORTED = "the device does not offer it"


@dataclass(frozen=True)
class Processor:
    """What turns instructions into seconds. The clock is the SoloKey's; the rest is a guess."""

    mhz: float = 80
    cycles_per_instruction: float = 1.5

    def __post_init__(self) -> None:
        if not (1 <= self.mhz <= 10_000 and 0.1 <= self.cycles_per_instruction <= 20):
            raise InputError("--mhz must be from 1 to 10,000, and --cpi from 0.1 to 20")

    def __str__(self) -> str:
        return f"{self.mhz:g} MHz and {self.cycles_per_instruction:g} cycles an instruction"

    def per_second(self, instructions: float) -> float:
        return self.mhz * 1e6 / self.cycles_per_instruction / instructions


def ask(target: Target, operation: Operation, times: int = 0, size: int = _SHORT) -> Measurement:
    reply = target.exchange(Status.MEASURE, ASKED.pack(operation, times).ljust(size, b"\0"))
    return Measurement.decode(reply, target.name)


def counts_instructions(target: Target) -> bool:
    """An emulator that follows the host's clock gives counts too, but they do not repeat."""
    try:
        counts = {ask(target, Operation.MULTIPLY, 1).instructions for _ in range(3)}
    except NotSupported:
        raise InputError(f"{target.name} does not take MEASURE frames; rebuild it") from None
    return len(counts) == 1 and counts != {0}


def instructions(target: Target, operation: Operation) -> float:
    """Of one operation. A second repetition's, so that the counting itself drops out."""
    once, twice = (ask(target, operation, times).instructions for times in (1, 2))
    return (twice - once) / _each(operation)


def counted(target: Target, processor: Processor) -> Iterator[Reading]:
    for operation in _ROWS:
        name = operation.name.lower()
        if operation == Operation.FLASH_READ:
            yield Reading(name, note="an emulator has no flash")
            continue
        try:
            count = instructions(target, operation)
            yield Reading(name, "modelled", processor.per_second(count), instructions=count)
        except NotSupported:
            yield Reading(name, note=_UNSUPPORTED)
    for name in ("round_trip", "transfer"):
        yield Reading(name, note="an emulator's time means nothing")


def timed(target: Target) -> Iterator[Reading]:
    idle = partial(ask, target, Operation.NOTHING)
    overhead = clocking.quickest(idle)
    for operation in _ROWS:
        name, repeat = operation.name.lower(), partial(ask, target, operation)
        if operation == Operation.FLASH_READ and target.port is None:
            yield Reading(name, note="a process has no flash")
            continue
        try:
            yield clocking.timed(name, repeat, overhead, most=operation.most, each=_each(operation))
        except NotSupported:
            yield Reading(name, note=_UNSUPPORTED)
    yield clocking.round_trips(idle)
    yield clocking.timed("transfer", lambda _: idle(size=_SHORT + _LONG), overhead, each=_LONG)


def _each(operation: Operation) -> int:
    return SLOT_KEYS if operation == Operation.SLOT_KEY else 1
