"""`pinfold safetypin plan` and `simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.options import Force, JsonFlag
from pinfold.cli.output import print_json, report, say, working
from pinfold.cli.paths import check_writable
from pinfold.cli.settings import Changes, Listing, print_inputs, settings_of
from pinfold.cli.values import option
from pinfold.common.display import Row
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.models.fleet.simulation import Simulation

File = Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Inputs, in TOML.")]


def plan(
    context: typer.Context,
    file: File = None,
    recoveries_per_year: Annotated[str | None, option("R", "The load. Default: 1e9.")] = None,
    device: Annotated[
        str | None, option("NAME|FILE", "solokey (default), yubihsm2, safenet-a700 or TOML.")
    ] = None,
    p99: Annotated[str | None, option("SECONDS", "A limit, or none. Default: 600.")] = None,
    pins: Annotated[
        str | None, option("COUNT|FILE", "Equally likely PINs (1e6), or a CSV of PIN and count.")
    ] = None,
    f_secret: Annotated[str | None, option("F", "Fraction stolen. Default: 1/16.")] = None,
    f_live: Annotated[str | None, option("F", "Fraction down. Default: 1/64.")] = None,
    cluster: Annotated[str | None, option("n", "Fixes the HSMs that share one backup.")] = None,
    design: Annotated[
        str | None, option("pinfold|paper", "The paper's has no limit unless given.")
    ] = None,
    queue: Annotated[
        str | None, option("full|threshold|mm1", "Default: full, or mm1 for the paper.")
    ] = None,
    changes: Changes = None,
    listing: Listing = False,
    confirm: Annotated[bool, typer.Option("--confirm", help="Simulate the plan too.")] = False,
    frontier: Annotated[
        Path | None, option("PICTURE", "Draw nearby plans: .svg, .pdf or .png, and a CSV.")
    ] = None,
    force: Force = False,
    json: JsonFlag = False,
) -> None:
    """Find the cheapest fleet for a load, a latency and a threat."""
    from pinfold.common.settings import describe
    from pinfold.common.user_files import settings_from
    from pinfold.models.planner.goals import Goals
    from pinfold.models.planner.plan import plan_for

    flags = {
        k: v for k, v in context.params.items() if k in Goals.__dataclass_fields__ and v is not None
    }
    for name in flags.keys() & (changed := settings_of(changes)).keys():
        raise InputError(f"{name} is given twice")
    settings = settings_from(file, changed | flags)
    goals = Goals.of(settings)
    if listing:
        _list(describe(goals), json)
        return
    if frontier:
        _draw_frontier(frontier, settings, force)
    with working("Planning"):
        found = plan_for(goals)
    result = {**found.row(), "limits": found.limits, "notes": found.notes}
    if not json:
        print(found)
    if confirm:
        from pinfold.models.planner.confirmation import verdict

        with working("Simulating"):
            simulation = found.simulate()
        result |= {"simulation": _as_json(simulation), "verdict": verdict(found, simulation)}
        if not json:
            print(f"\n{simulation}\n{result['verdict']}")
    report(result, json)


def _draw_frontier(picture: Path, settings: Row, force: bool) -> None:
    from pinfold.common.tables import write_csv
    from pinfold.report.chart import PICTURES, save_picture
    from pinfold.report.frontier import frontier

    if picture.suffix.lower() not in PICTURES:
        raise InputError(f"--frontier takes a name that ends in {', '.join(PICTURES)}")
    table = picture.with_suffix(".csv")
    check_writable([picture, table], force, settings.values())
    chart = frontier(**settings)
    save_picture(chart.figure, picture, "paper")
    write_csv(table, chart.data)
    say(f"Wrote {picture} and {table}.")


def simulate(
    file: File = None,
    changes: Changes = None,
    listing: Listing = False,
    engine: Annotated[
        str, option("fast|reference", "numba, or simpy. Both give the same.")
    ] = "fast",
    timeline: Annotated[Path | None, option("CSV", "Write a row for each step of time.")] = None,
    records: Annotated[Path | None, option("CSV", "Write a row for each recovery.")] = None,
    force: Force = False,
    json: JsonFlag = False,
) -> None:
    """Simulate a fleet under load, and report its latency and its failures."""
    from pinfold.common.settings import describe
    from pinfold.common.tables import write_csv, write_lines
    from pinfold.common.user_files import settings_from
    from pinfold.models.fleet.scenario import Scenario
    from pinfold.models.fleet.simulation import run

    settings = settings_from(file, settings_of(changes))
    scenario = Scenario.of(settings)
    if listing:
        _list(describe(scenario), json)
        return
    check_writable([timeline, records], force, [file, *settings.values()])
    with working("Simulating"):
        simulation = run(scenario, engine=engine, records=bool(records))
    report(_as_json(simulation), json, simulation)
    if timeline:
        write_csv(timeline, simulation.timeline)
    if records and simulation.records:
        write_lines(records, simulation.records, zip(*simulation.records.values(), strict=True))


def _as_json(simulation: "Simulation") -> Row:
    return {**simulation.summary, "notes": simulation.notes}


def _list(rows: list[tuple[str, str, str, str]], json: bool) -> None:
    keys = ("input", "default", "range", "meaning")
    print_json([dict(zip(keys, row, strict=True)) for row in rows]) if json else print_inputs(rows)
