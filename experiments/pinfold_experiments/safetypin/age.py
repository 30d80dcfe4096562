"""The chance that a backup comes back, against its age, as keys rotate under it."""

from dataclasses import replace

from matplotlib.figure import Figure

from pinfold.common.numbers import HOUR, YEAR
from pinfold.models.devices import SAFENET_A700
from pinfold.models.fleet.scenario import Scenario
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.inputs import FLEET, Inputs

BACKUP_INTERVAL = 72 * HOUR  # the paper's
_KEYS = {1: "One key (the paper)", 2: "Two keys (Pinfold)"}
_LIVES = [step / 50 for step in range(106)]
_SIMULATED = (0.3, 0.4, 0.5, 0.6, 0.7)  # of a key's life, after those that the older keys last
_RECOVERIES = 4000  # in each simulation


def compute(inputs: Inputs) -> Findings:
    # Only punctures matter here, so the device is one that is never short of time.
    base = replace(
        model.scenario(inputs, SAFENET_A700, inputs.hsms),
        threshold=model.threshold(inputs),
        epoch_wait=False,
        audit="off",
        warm_up=0,
        duration=min(inputs.effort * _RECOVERIES * YEAR / inputs.recoveries_per_year, HOUR),
        cool_down=60,
    )
    life = base.steady(base.device).key_life
    rows: list[Row] = []
    claims = []
    for generations, name in _KEYS.items():
        kept = replace(base, generations=generations)
        for staggered in (True, False):
            for lives in _LIVES:
                scenario = replace(kept, staggered=staggered, backup_age=lives * life)
                rows.append(_row(scenario, "formula", scenario.recoverable()))
        for lives in _SIMULATED:
            scenario = replace(kept, backup_age=min((generations - 1 + lives) * life, 100 * YEAR))
            if (result := model.simulated(scenario)) and result.summary["arrived"]:
                recovered = result.summary["recovered"] / result.summary["arrived"]
                rows.append(_row(scenario, "simulation", recovered))
        claims.append(_claim(name, replace(kept, backup_age=BACKUP_INTERVAL), life))
    return Findings(rows, claims)


def _row(scenario: Scenario, method: str, recoverable: float) -> Row:
    return {
        "kind": "modelled",
        "method": method,
        "generations": scenario.generations,
        "rotations": "staggered" if scenario.staggered else "in step",
        "age_h": scenario.backup_age / HOUR,
        "recoverable": round(recoverable, 6),
    }


def _claim(name: str, scenario: Scenario, life: float) -> Claim:
    in_step = replace(scenario, staggered=False).recoverable()
    return Claim(
        f"Backups that come back after three days: {name}",
        "%",
        None,
        100 * scenario.recoverable(),
        "Section 9.1",
        f"With rotations staggered; in step it is {in_step:.1%}. "
        f"A key fills in {life / HOUR:,.0f} h.",
    )


def draw(figure: Figure, rows: list[Row]) -> None:
    axes = figure.add_subplot()

    def plot(chosen: list[Row], label: str, look: style.Look) -> None:
        percent = [100 * chance for chance in column(chosen, "recoverable")]
        axes.plot(column(chosen, "age_h"), percent, label=label, **look)

    looks = iter(style.LINES)
    for generations, name in _KEYS.items():
        for rotations in ("staggered", "in step"):
            line = where(rows, method="formula", generations=generations, rotations=rotations)
            plot(line, f"{name}, {rotations}", style.plain(next(looks)))
    plot(where(rows, method="simulation"), "Simulated", style.SIMULATED)
    axes.axvline(BACKUP_INTERVAL / HOUR, color="#555555", linewidth=0.7, label="Three days")
    axes.set(
        xlabel="Age of the backup (h)",
        ylabel="Recoverable (%, modelled)",
        xlim=(0, max(column(rows, "age_h"))),
    )
    style.legend_above(figure, 2)


ITEM = Item(
    name="age",
    title="Beyond the paper: recoverability against a backup's age",
    caption="An HSM that rotates erases its oldest key, and with it a share of every backup made "
    "under that key. The paper keeps one key and backs up every three days, which is half a key's "
    "life. HSMs that entered service together rotate in step.",
    inputs=(*FLEET, "hsms", "threshold"),
    compute=compute,
    draw=draw,
    size=(4.6, 3.3),
)
