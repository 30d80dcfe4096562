"""Table 7 on any target."""

import warnings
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
    target: Target, name: str, price_usd: float, processor: Processor | None, timeout: float
) -> Profile:
    """Only a target that counts instructions takes a `processor`, and it has a default."""
    port = target.port
    firmware = profile_of(port, min(timeout, _GREETING_SECONDS)) if port else "pinfold"
    counts = firmware == "pinfold" and operations.counts_instructions(target)
    if processor and not counts:
        raise InputError(f"--mhz and --cpi are only for QEMU; {target.name} is timed by the clock")
    if counts:
        processor = processor or Processor()
        found = list(operations.counted(target, processor))
        method = f"Instructions counted by an emulator, at an assumed {processor}."
    else:
        if port and firmware == "published":
            warnings.warn(
                f"{target.name} runs the published firmware, so the log key and the aggregate key "
                "in its memory are replaced",
                stacklevel=2,
            )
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
        name=_device_name(name, port),
        price_usd=price_usd,
        kind="modelled" if counts else "measured",
        firmware=firmware,
        method=method,
        machine=machine(),
        date=f"{datetime.now(UTC):%Y-%m-%d}",
        readings=list(readings.values()),
    )


def _device_name(target: str, port: str | None) -> str:
    """A plan counts devices by this name, so it says what they are and not where one was."""
    if port:
        return "emulated key" if is_emulated(port) else "serial key"
    return "".join(filter(str.isprintable, Path(target).name))[:MAX_NAME]
