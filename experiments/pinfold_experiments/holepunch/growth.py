"""How the PPRF key grows as it is punctured, and what a refresh does to it."""

from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pinfold.holepunch.keys.holepunch import HolepunchKeys
from pinfold.holepunch.layout import GROUP
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.holepunch.inputs import FORMULAS, KIB, MIB, TIB, Inputs, formulas
from pinfold_experiments.holepunch.keys import filled, key_sizes, settings_for, victims

ORDERS = ("random", "sequential")
POINTS = 40
GROUPS, REFRESH_EVERY, DELETIONS = 512, 100, 350  # of the small store that is refreshed


def compute(inputs: Inputs) -> Findings:
    disk = formulas(inputs, inputs.disk_tib)
    most = int(inputs.key_limit_mib * MIB / disk.most_growth)
    sizes = {order: key_sizes(inputs.disk_tib * TIB, most, order, inputs.seed) for order in ORDERS}
    done = len(sizes["random"]) - 1
    rows = [_row("published", "growth", "worst case", 37_000, 50 * MIB)]
    for count in sorted({done * step // POINTS for step in range(POINTS + 1)}):
        rows.append(_row("modelled", "growth", "worst case", count, disk.holepunch(count)))
        rows += [_row("measured", "growth", order, count, sizes[order][count]) for order in ORDERS]
    refreshed = _through_refreshes(inputs)
    rows += [_row("measured", "refresh", "random", *point) for point in enumerate(refreshed)]
    claims = [
        Claim(
            "The most that one puncture added",
            "kB",
            1.4,
            max(after - before for before, after in pairwise(sizes["random"])) / 1000,
            "Section 6.2",
            "Only the first puncture of a key adds this much. The paper's is for 1 TB.",
            precision=0.05,
            comparable=inputs.disk_tib == 1,
            kind="measured",
        ),
        *(
            Claim(
                f"The key after {done:,} {order} punctures",
                "MiB",
                None,
                sizes[order][-1] / MIB,
                "Section 5.5's limit",
                f"That is {sizes[order][-1] / done:,.0f} bytes a puncture.",
                at_most=True,
                kind="measured",
                expected=inputs.key_limit_mib,
            )
            for order in ORDERS
        ),
        Claim(
            "The key after a refresh",
            "B",
            32,
            refreshed[REFRESH_EVERY + 1],
            "Section 5.5",
            "The text says λ bits. As a node of the paper's Figure 5, it also has a byte of type.",
            kind="measured",
        ),
    ]
    return Findings(rows, claims)


def _row(kind: str, panel: str, order: str, deletions: int, size: int) -> Row:
    return {"kind": kind, "panel": panel, "order": order, "deletions": deletions, "key_bytes": size}


def _through_refreshes(inputs: Inputs) -> list[int]:
    settings = settings_for("holepunch", inputs.disk_tib * TIB, REFRESH_EVERY)
    keys = filled(settings, GROUPS, inputs.seed)
    assert isinstance(keys, HolepunchKeys)
    sizes = [len(keys.pprf.nodes)]
    for group in victims(GROUPS, DELETIONS, "random", inputs.seed):
        keys.replace(group * GROUP)
        keys.commit({})
        sizes.append(len(keys.pprf.nodes))
    return sizes


def draw(figure: Figure, rows: list[Row]) -> None:
    left, right = figure.subplots(1, 2)
    growth, refresh = where(rows, panel="growth"), where(rows, panel="refresh")
    bound, *looks = style.LINES[1], style.LINES[0], style.LINES[2]
    _plot(left, where(growth, kind="modelled"), MIB, "Worst case (modelled)", style.plain(bound))
    for order, look in zip(ORDERS, looks, strict=True):
        label = f"{order.title()} blocks (measured)"
        _plot(left, where(growth, order=order), MIB, label, style.plain(look))
    _plot(left, where(growth, kind="published"), MIB, "Published", style.PUBLISHED)
    left.set(title="A full disk", xlabel="Punctures", ylabel="PPRF key (MiB)")
    left.xaxis.set_major_formatter(style.short_ticks())
    _plot(right, refresh, KIB, "Random blocks (measured)", style.plain(looks[0]))
    title = f"{GROUPS} blocks, refreshed after {REFRESH_EVERY} punctures"
    right.set(title=title, xlabel="Deletions", ylabel="PPRF key (KiB)")
    style.legend_above(figure, 4)


def _plot(axes: Axes, rows: list[Row], unit: int, label: str, look: style.Look) -> None:
    sizes = [size / unit for size in column(rows, "key_bytes")]
    axes.plot(column(rows, "deletions"), sizes, label=label, **look)


ITEM = Item(
    name="growth",
    title="Growth: the PPRF key as it is punctured",
    caption="Left: a real key, punctured at the tags of a full disk's table until the worst case "
    "would call for a refresh. Right: the whole scheme, with a commit for each deletion and a "
    "short refresh interval.",
    inputs=("disk_tib", "key_limit_mib", *FORMULAS, "seed"),
    compute=compute,
    draw=draw,
    size=(6.8, 2.8),
)
