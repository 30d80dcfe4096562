"""A plan: the cheapest fleet, with all that follows from it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from math import ceil, log2
from typing import TYPE_CHECKING, Any

from pinfold.common.display import Row, dataframe, duration, html_table, show, text_table
from pinfold.common.settings import tidy
from pinfold.common.user_files import Source, settings_from
from pinfold.errors import InputError
from pinfold.models import security, workload
from pinfold.models.devices import origin_of_rates
from pinfold.models.planner import advice, latency
from pinfold.models.planner.checks import Sizes
from pinfold.models.planner.goals import Goals
from pinfold.models.planner.search import Choice, cheapest
from pinfold.safetypin.parameters import Parameters

if TYPE_CHECKING:
    from pinfold.models.fleet.simulation import Simulation


@dataclass(frozen=True, repr=False)
class Plan:
    """Every number is modelled. `limits` names what keeps each choice from being smaller."""

    design: str
    queue: str
    device: str
    recoveries_per_year: float
    hsms: int
    cluster: int
    threshold: int
    slots: int
    slice_slots: int
    epoch_s: float
    audit_chunks: int
    quorum: int
    cost_usd: float
    p50_s: float
    p99_s: float
    utilisation: float
    key_life_s: float
    tolerated_thefts: int
    bits_lost: float
    guess_chance: float
    theft_chance: float
    failure_probability: float
    unrevoked_probability: float
    first_download_mb: float
    daily_download_mb: float
    binding: str
    limits: dict[str, str] = field(metadata={"flat": False})
    notes: list[str] = field(metadata={"flat": False})
    goals: Goals = field(metadata={"flat": False})

    def row(self) -> Row:
        flat = (f.name for f in fields(self) if f.metadata.get("flat", True))
        return {"kind": "modelled", **{name: getattr(self, name) for name in flat}}

    def to_dataframe(self) -> Any:
        return dataframe([self.row()])

    def simulate(
        self, *, engine: str = "fast", records: bool = False, **changes: object
    ) -> "Simulation":
        """Runs this fleet under the same model of latency, with any settings changed."""
        from pinfold.models.fleet.simulation import run
        from pinfold.models.planner.confirmation import scenario_of

        return run(scenario_of(self, tidy(changes)), engine=engine, records=records)

    def parameters(self) -> Parameters:
        """For trying the plan with `Deployment.create`.

        The plan is for whole keys, which would not fit, so these derive slots on demand. An HSM
        that is down during a backup then loses its share too, which the plan does not count.
        """
        if self.design != "pinfold":
            raise InputError("only a plan of the pinfold design has parameters to deploy")
        goals = self.goals
        return Parameters.preset(
            "paper",
            hsms=self.hsms,
            cluster=self.cluster,
            threshold=self.threshold,
            guesses=goals.guesses,
            slots=self.slots,
            slots_per_tag=goals.slots_per_tag,
            generations=goals.generations,
            slice_slots=self.slice_slots,
            audit_chunks=self.audit_chunks,
            quorum=self.quorum,
        )

    def __repr__(self) -> str:
        return "\n".join([text_table(self._lines()), *self.notes])

    def _repr_html_(self) -> str:
        return html_table(self._lines(), notes=self.notes)

    def _lines(self) -> list[tuple[str, str]]:
        def chosen(name: str, value: str) -> str:
            why = self.limits[name]
            return f"{value} ({_REASONS.get(why, f'set by {why}')})"

        def power(chance: float) -> str:
            return f"2^{log2(chance):.0f}" if chance else "0"

        return [
            (
                "Plan (modelled)",
                f"{self.recoveries_per_year:,.0f} recoveries a year; "
                f"{self.design} design; {self.queue} queue",
            ),
            ("Fleet, N", f"{self.hsms:,} {self.device}"),
            ("Cost", f"${self.cost_usd:,.0f}"),
            ("What binds", self.binding),
            ("Cluster, n", chosen("cluster", str(self.cluster))),
            ("Threshold, t", chosen("threshold", str(self.threshold))),
            ("Slots, M", chosen("slots", f"2^{log2(self.slots):.0f}")),
            ("Epoch", chosen("epoch", duration(self.epoch_s))),
            ("Latency", f"p50 {duration(self.p50_s)}, p99 {duration(self.p99_s)}"),
            ("HSMs' time in use", f"{self.utilisation:.1%}"),
            ("A key's life", duration(self.key_life_s)),
            (
                "Security lost",
                f"{self.bits_lost:.1f} bits, with {self.tolerated_thefts:,} HSMs stolen",
            ),
            (
                "Chance at a backup",
                f"{self.theft_chance:.2g} for that thief, {self.guess_chance:.2g} by guessing",
            ),
            ("Chance of failure", f"{power(self.failure_probability)} at worst"),
            ("Chance of not revoking", power(self.unrevoked_probability)),
            (
                "Client's downloads",
                f"{show(self.first_download_mb)} MB at first, "
                f"then {show(self.daily_download_mb)} MB a day",
            ),
        ]


_INDEPENDENT = 50  # clusters in a fleet, above which two queues share few of their requests
_REASONS = {"fixed": "fixed", "least": "the least that is tried"}


def plan(source: Source | None = None, /, **goals: object) -> Plan:
    """The cheapest SafetyPin fleet that meets the goals. Keywords override those in a TOML file."""
    return plan_for(Goals.of(settings_from(source, goals)))


def plan_for(goals: Goals) -> Plan:
    choice = cheapest(goals)
    if choice is None:
        raise advice.unreachable(goals)
    return assess(goals, choice)


def assess(goals: Goals, choice: Choice) -> Plan:
    steady, t = choice
    hsms, n, slots = steady.hsms, steady.cluster, steady.slots
    sizes, limits = Sizes(goals, hsms, hsms), advice.limits(goals, choice)
    if goals.design == "paper":
        bits_lost = security.unconfirmed_bits_lost(hsms, n)
    else:
        bits_lost = security.derived_bits_lost(
            hsms, n, t, goals.f_secret, goals.guesses, goals.pins.size
        )
    return Plan(
        design=goals.design,
        queue=goals.queue,
        device=goals.device.name,
        recoveries_per_year=goals.recoveries_per_year,
        hsms=hsms,
        cluster=n,
        threshold=t,
        slots=slots,
        slice_slots=steady.slice_slots,
        epoch_s=steady.epoch,
        audit_chunks=steady.audit_chunks,
        quorum=sizes.quorum,
        cost_usd=hsms * goals.device.price_usd,
        p50_s=latency.percentile(goals.queue, steady, t, 0.5),
        p99_s=latency.percentile(goals.queue, steady, t, 0.99),
        utilisation=steady.serving + steady.making_keys + latency.auditing(goals.queue, steady),
        key_life_s=steady.key_life,
        tolerated_thefts=sizes.stolen,
        bits_lost=bits_lost,
        guess_chance=goals.pins.chance(goals.guesses),
        theft_chance=goals.pins.chance(goals.guesses * 2**bits_lost),
        failure_probability=2 ** sizes.log2_failure(n, t, slots),
        unrevoked_probability=2 ** sizes.log2_unrevoked(n, t),
        first_download_mb=hsms * workload.offer_bytes(slots, goals.slots_per_tag) / 1e6,
        daily_download_mb=sizes.daily_mb(n, slots),
        binding=limits["hsms"],
        limits=limits,
        notes=list(_notes(goals, choice)),
        goals=goals,
    )


def _notes(goals: Goals, choice: Choice) -> Iterator[str]:
    steady = choice.steady
    if goals.queue != "full":
        yield f"This latency leaves out the wait for the log, of up to {duration(steady.epoch)}."
    if goals.queue == "threshold" and steady.hsms < _INDEPENDENT * steady.cluster:
        yield "It also takes a cluster's queues to be independent, which flatters so small a fleet."
    if goals.design == "paper":
        yield "Security is by the paper's bound as recalled, which is unconfirmed."
        if steady.hsms < (least := security.unconfirmed_least_fleet(steady.cluster)):
            yield f"That bound needs {ceil(least)} HSMs, and here a cluster is much of the fleet."
    if goals.guesses > 1:
        yield "With over one guess, a provider can hijack a recovery that it sees begin."
    if goals.generations == 1:
        yield "With one generation of keys, each rotation destroys a share of every stored backup."
    if goals.pins.source:
        skew = log2(goals.pins.chance(goals.guesses) * goals.pins.size / goals.guesses)
        yield (
            f"The PINs of {goals.pins} ({goals.pins.counted}) lose {skew:.1f} bits more, against "
            f"{goals.pins.size:,} equally likely ones."
        )
    yield from origin_of_rates(goals.device)
