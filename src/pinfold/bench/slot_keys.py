"""What the firmware's fixed-base tables save on a Cortex-M4, and so in a fleet."""

from collections.abc import Iterator
from dataclasses import replace

from pinfold.bench.figure import Figure
from pinfold.hardware.operations import Operation
from pinfold.hardware.targets import open_target
from pinfold.models.devices import SOLOKEY, Device, Rates
from pinfold.models.measuring import operations
from pinfold.models.planner.plan import plan


def slot_keys() -> Iterator[Figure]:
    processor = operations.Processor()
    with open_target("qemu") as target:
        m4 = {r.operation: r.per_second for r in operations.counted(target, processor)}
        batched, alone, library, variable = (
            operations.instructions(target, operation)
            for operation in (
                Operation.SLOT_KEY,
                Operation.MULTIPLY,
                Operation.LIBRARY_MULTIPLY,
                Operation.VARIABLE_MULTIPLY,
            )
        )
    yield Figure("a slot's public key, in a batch", batched, "instructions")
    yield Figure("the same alone, with its own inversion", alone, "instructions")
    yield Figure("the same by BearSSL's tables", library, "instructions")
    yield Figure("baseline: a bare variable-base multiplication", variable, "instructions")
    yield Figure("a slot's key over that", batched / variable, "times").at_most(0.25)

    # Table 7's g^x takes nearly as long as a decryption, so it is taken to have no tables.
    quicker = _solokey(slot_key=Rates().multiply * variable / batched)
    yield _fleet("paper's design, Table 7's rates", SOLOKEY, "paper")
    yield _fleet("the same, with slot keys at that ratio", quicker, "paper")
    rates = {name: rate for name, rate in m4.items() if rate}
    without = _solokey(**rates | {"slot_key": processor.per_second(library)})
    yield _fleet(f"Pinfold at {processor}, BearSSL's tables", without, "pinfold")
    yield _fleet("the same, with batches from the firmware's", _solokey(**rates), "pinfold")


def _solokey(**rates: float) -> Device:
    return replace(SOLOKEY, measured=tuple(rates.items()))


def _fleet(what: str, device: Device, design: str) -> Figure:
    """For a billion recoveries a year, in the paper's clusters."""
    return Figure(
        f"fleet: {what}", plan(device=device, design=design, cluster=40).hsms, "HSMs", "modelled"
    )
