"""The models that a sweep can run."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from math import inf

from pinfold.common.display import Row
from pinfold.common.settings import Settings, build, real, whole
from pinfold.errors import InputError
from pinfold.models import failure, security
from pinfold.models.assumptions import Assumptions
from pinfold.models.fleet import simulation
from pinfold.models.fleet.scenario import Scenario
from pinfold.models.planner import latency
from pinfold.models.planner.goals import MAX_F_SECRET, Goals
from pinfold.models.planner.plan import plan_for
from pinfold.primitives.location_hiding import MAX_CLUSTER
from pinfold.safetypin import odds
from pinfold.safetypin.parameters import MAX_GUESSES, MAX_HSMS, default_threshold


@dataclass(frozen=True)
class Subject:
    """It is sent to the workers, so `run` must be something that they can import."""

    name: str
    inputs: type  # see pinfold.common.settings
    run: Callable[[Settings], list[Row]]
    headline: str | None = None  # the result that is plotted, unless another is asked for
    batch: int = 1  # points that make a task worth sending
    reads: tuple[str, ...] | None = None  # the inputs that matter, if not all do


def _simulate(settings: Settings) -> list[Row]:
    result = simulation.run(Scenario.of(settings))
    return [result.summary | {"notes": " ".join(result.notes)}]


def _plan(settings: Settings) -> list[Row]:
    return [plan_for(Goals.of(settings)).row()]


_READ_BY_FORMULAS = (
    *(field.name for field in fields(Assumptions)),
    *("hsms", "cluster", "threshold", "slots", "slice_slots", "epoch", "audit_chunks", "staggered"),
)


def _formulas(settings: Settings) -> list[Row]:
    """The planner's formulas, for a given fleet. A latency is infinite if it falls behind."""
    s = Scenario.of(settings)
    steady = s.steady(s.device)
    row: Row = {
        "kind": "modelled",
        "cost_usd": s.hsms * s.device.price_usd,
        "serving": steady.serving,
        "auditing": steady.auditing,
        "making_keys": steady.making_keys,
        "key_life_s": steady.key_life,
    }
    for queue in ("mm1", "threshold", "full"):
        for name, fraction in (("p50", 0.5), ("p99", 0.99)):
            keeps_up = latency.keeps_up(queue, steady)
            row[f"{queue}_{name}_s"] = (
                latency.percentile(queue, steady, s.shares_needed, fraction) if keeps_up else inf
            )
    return [row | {"recoverable": s.recoverable()}]


@dataclass(frozen=True)
class Threat:
    hsms: int = whole(3100, 1, MAX_HSMS, "HSMs in the fleet, N")
    cluster: int = whole(40, 1, MAX_CLUSTER, "HSMs that share one backup, n")
    threshold: int | None = whole(None, 1, MAX_CLUSTER, "shares that open it, t; else half of n")
    guesses: int = whole(1, 1, MAX_GUESSES, "PIN guesses for each backup, K")
    pins: int = whole(odds.SIX_DIGITS, 100, 10**12, "possible PINs")
    f_secret: float = real(odds.F_SECRET, 0.001, MAX_F_SECRET, "fraction that may be stolen")
    f_live: float = real(odds.F_LIVE, 0, 0.5, "fraction that are down")


def _security(settings: Settings) -> list[Row]:
    at = build(Threat, settings)
    hsms, n, t = at.hsms, at.cluster, at.threshold or default_threshold(at.cluster)
    if not t <= n <= hsms:
        raise InputError(f"t = {t}, n = {n} and N = {hsms:,} are not in rising order")
    return [
        {
            "kind": "modelled",
            "bits_lost": security.derived_bits_lost(hsms, n, t, at.f_secret, at.guesses, at.pins),
            "unconfirmed_bits_lost": security.unconfirmed_bits_lost(hsms, n),
            "log2_blind_theft": odds.log2_blind_theft(hsms, n, t, int(hsms * at.f_secret)),
            "log2_failure": failure.recovery_failure(n, t, at.f_live),
        }
    ]


SUBJECTS = {
    subject.name: subject
    for subject in (
        Subject("simulate", Scenario, _simulate, "p99_s"),
        Subject("plan", Goals, _plan, "cost_usd", batch=10),
        Subject("formulas", Scenario, _formulas, "full_p99_s", batch=50, reads=_READ_BY_FORMULAS),
        Subject("security", Threat, _security, "bits_lost", batch=200),
    )
}
