"""`pinfold device bench`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pinfold.cli.difftest import Target
from pinfold.cli.options import Force, JsonFlag, Timeout
from pinfold.cli.output import print_columns, print_json, print_table, say, working
from pinfold.cli.paths import check_writable
from pinfold.cli.values import option
from pinfold.common.display import show
from pinfold.common.files import write_text

if TYPE_CHECKING:
    from pinfold.models.measuring.commands import Command
    from pinfold.models.measuring.profile import Profile


def bench(
    target: Target,
    out: Annotated[
        Path | None, option("FILE", "Write the profile, for plan and reproduce --device.")
    ] = None,
    force: Force = False,
    price: Annotated[str | None, option("USD", "Of one device. Default: the SoloKey's 20.")] = None,
    mhz: Annotated[float | None, option("F", "For QEMU: the clock to assume. Default: 80.")] = None,
    cpi: Annotated[
        float | None, option("C", "For QEMU: the cycles an instruction. Default: 1.5.")
    ] = None,
    timeout: Timeout = 60,
    json: JsonFlag = False,
) -> None:
    """Measure the paper's Table 7 on a device.

    Pinfold's firmware keeps its keys. On the published firmware, the log key and the aggregate key
    in memory are replaced.
    """
    from pinfold.hardware.serial_link import NotSupported
    from pinfold.hardware.targets import open_target
    from pinfold.models.device_file import read_price
    from pinfold.models.devices import SOLOKEY
    from pinfold.models.measuring import commands, table7
    from pinfold.models.measuring.operations import Processor

    usd = SOLOKEY.price_usd if price is None else read_price("--price", price)
    settings = {"mhz": mhz, "cycles_per_instruction": cpi}
    assumed = {name: value for name, value in settings.items() if value is not None}
    processor = Processor(**assumed) if assumed else None
    check_writable([out], force, [target])
    counted: list[Command] = []
    with (
        working("Measuring"),
        open_target(target, test_build=target == "qemu", timeout=timeout) as device,
    ):
        profile = table7.measure(device, target, usd, processor, timeout)
        if profile.kind == "modelled" and device.port is None:
            try:
                counted = commands.count_commands(device, profile.instructions())
            except NotSupported:
                say("Commands are not counted: only a test build can repeat them exactly.")
    if out:
        write_text(out, profile.toml())
    if json:
        listed = [asdict(command) | {"predicted": command.predicted} for command in counted]
        print_json(asdict(profile) | {"rates": profile.rates(), "commands": listed})
    else:
        _print_rates(profile)
        _print_commands(counted)
    priced = f", at ${usd:g} a device (--price changes that)" if price is None else ""
    say(f"Wrote {out}{priced}." if out else "--out FILE writes this as a profile.")


def _print_rates(profile: "Profile") -> None:
    from pinfold.models.measuring.profile import ROWS

    counts = profile.kind == "modelled"
    detail = "Instructions (measured)" if counts else "Range"
    rows = [("A second", "SoloKey (published)", f"{profile.name} ({profile.kind})", detail, "")]
    for r in profile.readings:
        title, published = ROWS[r.operation]
        rate = spread = ""
        if r.per_second:
            rate = show(r.per_second)
            spread = show(r.instructions) if counts else f"{show(r.low)} to {show(r.high)}"
        rows.append(
            (title, show(published) if published else "", rate or "not measured", spread, r.note)
        )
    print_columns(rows)
    print(f"\n{profile.method}")


def _print_commands(counted: "list[Command]") -> None:
    if counted:
        header = ("Command", "Instructions (measured)", "From the meter (modelled)", "Ratio")
        rows = [
            (
                c.name,
                f"{c.instructions:,}",
                f"{c.predicted:,.0f}",
                f"{c.instructions / c.predicted:.2f}" if c.predicted else "",
            )
            for c in counted
        ]
        print()
        print_table(header, rows)
