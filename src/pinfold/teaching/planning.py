"""The planner, with sliders."""

from collections.abc import Callable, Iterator
from html import escape
from typing import Any

from pinfold.common.display import duration
from pinfold.common.extras import require
from pinfold.common.numbers import DAY, HOUR
from pinfold.common.settings import Settings, tidy
from pinfold.errors import InputError
from pinfold.models.devices import DEVICES
from pinfold.models.planner import advice, latency
from pinfold.models.planner.goals import Goals
from pinfold.models.planner.plan import assess
from pinfold.models.planner.search import Choice, cheapest
from pinfold.report import style

# Each slider's label, its stops, and how they are shown.
_SLIDERS: dict[str, tuple[str, list[float], Callable[[float], str]]] = {
    "recoveries_per_year": (
        "Recoveries a year",
        [digit * 10**power for power in range(5, 10) for digit in (1, 2, 5)],
        style.short,
    ),
    "p99": ("Limit on p99", [10, 30, 60, 120, 180, 300, 450, 600, 900, 1800, 3600], duration),
    "f_secret": ("Stolen", [1 / part for part in (64, 32, 16, 8, 6, 4)], "{:.1%}".format),
    "f_live": ("Down", [1 / part for part in (1024, 256, 64, 32, 16, 8)], "{:.1%}".format),
    "max_bits_lost": ("Bits of security lost", [4, 5, 6, 7, 8, 10, 12], "{:g}".format),
    "backup_age": (
        "Age of a backup",
        [6 * HOUR, *(days * DAY for days in (1, 3, 7, 30, 90))],
        duration,
    ),
}


def planner(**goals: object) -> Any:
    """Sliders that begin at these goals, and the plan that follows them."""
    require("notebooks", "ipywidgets")
    import ipywidgets as widgets

    given = tidy(goals)
    start, label_width = Goals.of(given), {"description_width": "11em"}
    devices = dict.fromkeys([*DEVICES.values(), start.device])
    controls = {
        "device": widgets.Dropdown(
            description="Device",
            options=[(d.name, d) for d in devices],
            value=start.device,
            style=label_width,
        )
    }
    for name, (label, stops, show) in _SLIDERS.items():
        value = getattr(start, name)
        options = [(show(stop), stop) for stop in sorted({*stops, value} - {None})]
        options += [("none", None)] * (value is None)
        controls[name] = widgets.SelectionSlider(
            description=label,
            options=options,
            index=[stop for _, stop in options].index(value),
            continuous_update=False,
            style=label_width,
            layout={"width": "30em"},
        )
    view = widgets.HTML(layout={"width": "44em"})

    def redraw(_: object = None) -> None:
        for page in plan_views(given | {name: control.value for name, control in controls.items()}):
            view.value = f'<div class="jp-RenderedHTMLCommon">{page}</div>'

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    return widgets.HBox(
        [widgets.VBox(list(controls.values())), view], layout={"flex_flow": "row wrap"}
    )


def plan_views(settings: Settings) -> Iterator[str]:
    """HTML to show, in turn. Advice on goals that cannot be met is slower, so it comes second."""
    try:
        goals = Goals.of(settings)
        if choice := cheapest(goals):
            yield _time_bar(goals, choice) + assess(goals, choice)._repr_html_()
            return
        yield "<p><b>No fleet meets these goals.</b> Looking for the smallest change...</p>"
        raise advice.unreachable(goals)
    except InputError as error:
        yield f'<p style="max-width:32em"><b>No plan:</b> {escape(str(error))}.</p>'


def _time_bar(goals: Goals, choice: Choice) -> str:
    steady = choice.steady
    parts = {
        "serving": (steady.serving, style.SKY),
        "making keys": (steady.making_keys, style.ORANGE),
        "auditing": (latency.auditing(goals.queue, steady), style.YELLOW),
    }
    bar = "".join(
        f'<div style="width:{share:.2%};background:{colour};border-right:1px solid #222"></div>'
        for share, colour in parts.values()
    )
    caption = ", ".join(f"{share:.0%} {name}" for name, (share, _) in parts.items())
    return (
        f"<div>One HSM's time, from the left: {caption}</div>"
        f'<div style="display:flex;width:32em;height:1.3em;border:1px solid #222">{bar}</div>'
    )
