"""Running a scenario, and what comes of it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from importlib import import_module
from math import isinf
from typing import Any

import numpy as np

from pinfold.common.display import Row, dataframe, duration, html_table, text_table
from pinfold.common.names import unknown
from pinfold.common.numbers import YEAR, counted
from pinfold.common.user_files import Source, settings_from
from pinfold.errors import InputError
from pinfold.models.fleet import capacity
from pinfold.models.fleet.draws import Streams, stretches
from pinfold.models.fleet.layout import NEVER, SECOND, Table, lay_out, ticks
from pinfold.models.fleet.scenario import Scenario
from pinfold.models.fleet.tally import PERCENTILES, Tally

MAX_JOBS = {"fast": 2e11, "reference": 1e8}  # each is an hour or two
MAX_RECORDS = 2e7

# Lines of a summary. Each part is shown unless it is zero.
_PARTS = {
    "HSMs' time": {
        "serving": "{:.1%} serving",
        "auditing": "{:.1%} auditing",
        "making_keys": "{:.1%} making keys",
    },
    "Log updates": {"updates": "{:,}"},
    "Key rotations": {"rotations": "{:,}"},
    "Shares": {"shares": "{:,} sought", "worn": "{:,} worn away", "expired": "{:,} expired"},
    "Not served": {
        "absent": "{:,} by HSMs that were down",
        "refused": "{:,} by HSMs that were making a key",
    },
}


@dataclass(frozen=True, repr=False)
class Simulation:
    """`summary` is one flat record, and `timeline` one for each step of time.

    `records`, if asked for, has a column for each field of every measured request.
    """

    scenario: Scenario
    summary: Row
    timeline: list[Row]
    records: dict[str, Table] | None
    notes: list[str]

    def to_dataframe(self, table: str = "summary") -> Any:
        """`table` is summary, timeline or records."""
        if table == "records":
            return dataframe(self.kept_records())
        if table not in ("summary", "timeline"):
            raise unknown("table", table, ["summary", "timeline", "records"])
        return dataframe(self.timeline if table == "timeline" else [self.summary])

    def kept_records(self) -> dict[str, Table]:
        if self.records is None:
            raise InputError("no records were kept; simulate with records=True")
        return self.records

    def __repr__(self) -> str:
        return "\n".join([text_table(self._lines()), *self.notes])

    def _repr_html_(self) -> str:
        return html_table(self._lines(), notes=self.notes)

    def _lines(self) -> list[tuple[str, str]]:
        s, row = self.scenario, self.summary

        def time(name: str) -> str:
            return "unknown" if isinf(row[name]) else duration(row[name])

        fleet = " and ".join(f"{count:,} {device}" for device, count in s.kinds())
        wanted = {"one": 1, "threshold": s.shares_needed, "all": "all"}[s.wait]
        lines = [
            ("Fleet (modelled)", f"{fleet}; waits for {wanted} of {s.cluster}; {s.design} design"),
            (
                "Measured",
                f"{counted(s.replications, 'run')} of {duration(s.duration)}; seed {s.seed}",
            ),
            (
                "Recoveries",
                "{arrived:,}: {recovered:,} recovered, "
                "{failed:,} failed, {in_flight:,} in flight".format(**row),
            ),
        ]
        if row["recovered"]:
            sure = "95%" if s.replications > 1 else "95%, within this run"
            lines += [
                (p, f"{time(p + '_s')} ({sure}: {time(p + '_low_s')} to {time(p + '_high_s')})")
                for p in PERCENTILES
            ]
            parts = f"log {time('mean_log_s')}, round one {time('mean_round_one_s')}"
            parts += f", round two {time('mean_round_two_s')}" * (s.rounds == 2)
            lines.append(("Mean", f"{time('mean_s')}: {parts}"))
        for title, parts_of in _PARTS.items():
            if shown := [text.format(row[name]) for name, text in parts_of.items() if row[name]]:
                lines.append((title, ", ".join(shown)))
        return lines


def simulate(
    source: Source | None = None,
    /,
    *,
    engine: str = "fast",
    records: bool = False,
    **settings: object,
) -> Simulation:
    """Simulates a SafetyPin fleet. Keywords override the settings in a TOML file."""
    return run(Scenario.of(settings_from(source, settings)), engine=engine, records=records)


def run(scenario: Scenario, *, engine: str = "fast", records: bool = False) -> Simulation:
    _check_size(scenario, engine, records)
    capacity.check_load(scenario)
    simulator = import_module(f"pinfold.models.fleet.{engine}")
    tally, kept = Tally(scenario), []
    for replication in range(scenario.replications):
        streams = Streams.of(scenario.seed, replication)
        layout = lay_out(scenario, streams.fleet)
        for requests in simulator.run(layout, streams, stretches(scenario, streams), tally.totals):
            measured = tally.add(requests, replication)
            if records:
                kept.append(_columns(measured, replication, ticks(scenario.window[0])))
    columns = (
        {name: np.concatenate([part[name] for part in kept]) for name in kept[0]}
        if records
        else None
    )
    summary = tally.summary()
    return Simulation(scenario, summary, tally.timeline(), columns, list(_notes(scenario, summary)))


def _check_size(s: Scenario, engine: str, records: bool) -> None:
    if engine not in MAX_JOBS:
        raise unknown("engine", engine, list(MAX_JOBS))
    horizon = s.window[2]
    burst = (s.burst_factor - 1) * min(s.burst_length, horizon) if "burst" in s.arrivals else 0
    requests = s.replications * s.recoveries_per_year * (horizon + burst) / YEAR
    upkeep = s.replications * s.hsms * horizon * (1 / s.epoch + bool(s.f_live) / s.repair)
    if (jobs := requests * s.cluster * s.rounds + upkeep) > MAX_JOBS[engine]:
        raise InputError(
            f"this is about {jobs:.1e} jobs for the HSMs, and the {engine} engine's limit is "
            f"{MAX_JOBS[engine]:.0e}; shorten the duration, or lower the load"
        )
    if records and requests > MAX_RECORDS:
        raise InputError(
            f"this is about {requests:,.0f} records, and the limit is {MAX_RECORDS:,.0f}"
        )


def _columns(requests: Table, replication: int, start: int) -> dict[str, Table]:
    """Times are in seconds from the start of measuring, and NaN for what did not happen."""
    times = {
        f"{step}_s": np.where(requests[step] == NEVER, np.nan, (requests[step] - start) / SECOND)
        for step in ("arrival", "sent", "halfway", "finish")
    }
    in_flight = requests["finish"] == NEVER
    outcomes = np.array(["recovered", "failed", "in flight"], object)
    return {
        "replication": np.full(len(requests), replication),
        **times,
        "latency_s": np.where(
            in_flight, np.nan, (requests["finish"] - requests["arrival"]) / SECOND
        ),
        "outcome": outcomes[requests["failed"] + 2 * in_flight],
    }


def _notes(s: Scenario, summary: Row) -> Iterator[str]:
    if late := capacity.late_keys(s):
        yield late
    if (failed := summary["failed"] / max(summary["arrived"], 1)) >= 0.001:
        yield f"{failed:.1%} of the recoveries failed, and are not in the latencies."
    if summary["in_flight"]:
        yield (
            "Recoveries in flight at the end rank above all others in the percentiles, and are "
            "not in the means. A longer cool_down sees them through."
        )
    if summary["stalls"]:
        yield f"{counted(summary['stalls'], 'epoch')} had no quorum of {s.signers_needed:,} HSMs."
    if s.replications == 1 and s.arrivals != "poisson":
        yield "The load varies, which widens intervals from one run. Replications narrow them."
    if s.replications == 1 and capacity.independent_spans(s) < 5:
        yield "One run this short, of queues this busy, gives wide intervals. Try replications."
    for kind in ("burst", "daily"):
        tuned = [
            f.name for f in fields(s) if f.name.startswith(kind) and getattr(s, f.name) != f.default
        ]
        if tuned and kind not in s.arrivals:
            yield f"{tuned[0]} has no effect unless arrivals is {kind}."
    if "burst" in s.arrivals and s.burst_start >= s.duration:
        yield "The burst starts after measuring ends."
    if (settling := capacity.settling_time(s)) > s.window[0]:
        yield f"Queues this busy take about {duration(settling)} to fill; warm_up is shorter."
