"""Table 7 on any target."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pinfold.errors import InputError
from pinfold.hardware.targets import Target, is_emulated, profile_of
from pinfold.models.device_file import MAX_NAME
from pinfold.models.measuring import clocking, operations, published
from pinfold.models.measuring.operations import Processor
from pinfold.models.measuring.profile import ROWS, Profile, Reading
from pinfold.models.timing import machine
from pinfold.safetypin.published.key import InsecureKey

_GREETING_SECONDS = 3.0
_NEVER = {
    "hid_round_trip": "a target is reached by serial",
    "flash_write": "it would wear the flash that holds the keys",
}


def measure(
    target: Target, name: str, price_usd: float, processor: Processor, timeout: float
) -> Profile:
    port = target.port
    firmware = profile_of(port, min(timeout, _GREETING_SECONDS)) if port else "pinfold"
    counts = firmware == "pinfold" and operations.counts_instructions(target)
    if counts:
        found = list(operations.counted(target, processor))
        method = f"Instructions counted by an emulator, at an assumed {processor}."
    else:
        if port and firmware == "published":
            with InsecureKey.serial(port, timeout=timeout) as key:
                found = list(published.timed(key))
        else:
            found = list(operations.timed(target))
        method = clocking.METHOD
        if port is None or is_emulated(port):
            method += " The device is a process behind a pseudo-terminal, and not hardware."
    if not any(r.per_second for r in found if r.operation in ("multiply", "elgamal_decrypt")):
        raise InputError(f"{target.name} gives no rate for P-256, which a profile needs")

    readings = {row: Reading(row, note=_NEVER.get(row, published.ABSENT)) for row in ROWS}
    readings |= {reading.operation: reading for reading in found}
    if readings["round_trip"].per_second and (port is None or is_emulated(port)):
        readings["round_trip"] = replace(readings["round_trip"], note="over a pty, not USB")
    return Profile(
        name="".join(filter(str.isprintable, port or Path(name).name))[:MAX_NAME],
        price_usd=price_usd,
        kind="modelled" if counts else "measured",
        firmware=firmware,
        method=method,
        machine=machine(),
        date=f"{datetime.now(UTC):%Y-%m-%d}",
        readings=list(readings.values()),
    )
