"""Figure 6: the memory that keys need, against the size of the disk."""

from matplotlib.figure import Figure

from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.holepunch.inputs import FORMULAS, GIB, MIB, TIB, Inputs, formulas
from pinfold_experiments.holepunch.keys import filled, key_sizes, settings_for

DISKS_GIB = [2**power for power in range(2, 15)]
ERASER_GIB = (4, 8)  # whose whole trees fit in memory
HOLEPUNCH_GIB = (64, 1024, 4096)
ERASER_MIB, HOLEPUNCH_MIB = 65, 73  # as published


def compute(inputs: Inputs) -> Findings:
    longest = inputs.refresh_interval
    rows = [
        _row("published", "ERASER", 1024, ERASER_MIB * MIB),
        _row("published", "Holepunch", 5 * 1024, HOLEPUNCH_MIB * MIB, 50_000),
    ]
    for gib in DISKS_GIB:
        disk = formulas(inputs, gib / 1024)
        rows.append(_row("modelled", "ERASER", gib, disk.eraser))
        for interval in (longest, longest // 5, longest // 50):
            rows.append(_row("modelled", "Holepunch", gib, disk.holepunch(interval), interval))
    for gib in ERASER_GIB:
        settings = settings_for("eraser", gib * GIB)
        memory = filled(settings, settings.groups, inputs.seed).memory
        rows.append(_row("measured", "ERASER", gib, memory))
    for gib in HOLEPUNCH_GIB:
        sizes = key_sizes(gib * GIB, longest // 5, "random", inputs.seed)
        rows.append(_row("measured", "Holepunch", gib, sizes[-1], len(sizes) - 1))
    return Findings(rows, _claims(inputs, rows))


def _row(kind: str, scheme: str, gib: int, memory: int, punctures: int | None = None) -> Row:
    labels: Row = {"kind": kind, "scheme": scheme, "punctures": punctures}
    return labels | {"disk_gib": gib, "memory_mib": memory / MIB}


def _claims(inputs: Inputs, rows: list[Row]) -> list[Claim]:
    disk, large = formulas(inputs, inputs.disk_tib), formulas(inputs, inputs.large_disk_tib)
    eraser = where(rows, kind="measured", scheme="ERASER")[-1]
    (ours,) = where(rows, kind="measured", scheme="Holepunch", disk_gib=1024)
    return [
        Claim(
            "ERASER on a 1 TB disk",
            "MiB",
            ERASER_MIB,
            disk.eraser / MIB,
            "Section 6.2",
            "The paper's MB and TB are powers of two.",
        ),
        Claim(
            "Holepunch on a 5 TB disk, after 50,000 punctures",
            "MiB",
            HOLEPUNCH_MIB,
            large.holepunch(inputs.refresh_interval) / MIB,
            "Section 5.4",
        ),
        Claim(
            "The longest refresh interval at which Holepunch needs less than ERASER, on 1 TB",
            "punctures",
            None,
            disk.eraser // disk.most_growth,
            "",
            "In the worst case. On a smaller disk, or at a longer interval, ERASER needs less.",
        ),
        Claim(
            "Our ERASER, for each TB",
            "MiB",
            ERASER_MIB,
            eraser["memory_mib"] * TIB / (eraser["disk_gib"] * GIB),
            "Section 6.2",
            f"Scaled from a full tree for {eraser['disk_gib']} GiB. It is a little larger than "
            "the formula's, as one inode number in 128 is not used and blocks are held whole.",
            kind="measured",
        ),
        Claim(
            f"Our PPRF key on a 1 TB disk, after {ours['punctures']:,} random punctures",
            "MiB",
            None,
            ours["memory_mib"],
            "Section 6.2's formula",
            "Punctures share the top of the tree, which the worst case counts each time.",
            at_most=True,
            kind="measured",
            expected=formulas(inputs, 1).holepunch(ours["punctures"]) / MIB,
        ),
    ]


def draw(figure: Figure, rows: list[Row]) -> None:
    axes = figure.add_subplot()

    def plot(label: str, look: style.Look, **wanted: object) -> None:
        points = (column(rows, name, **wanted) for name in ("disk_gib", "memory_mib"))
        axes.plot(*points, label=label, **look)

    intervals = dict.fromkeys(column(rows, "punctures", kind="modelled"))
    for interval, look in zip(intervals, style.LINES, strict=True):
        name = f"Holepunch, refresh after {interval:,}" if interval else "ERASER"
        plot(f"{name} (modelled)", style.plain(look), kind="modelled", punctures=interval)
    punctures = column(rows, "punctures", kind="measured")[-1]
    for scheme, name, look in (
        ("ERASER", "Our ERASER", style.LINES[0]),
        ("Holepunch", f"Our key after {punctures:,} at random", style.LINES[2]),
    ):
        plot(f"{name} (measured)", look | {"linestyle": "none"}, kind="measured", scheme=scheme)
    plot("Published (stated in the text)", style.PUBLISHED, kind="published")
    axes.set(xscale="log", yscale="log", xlabel="Size of the disk", ylabel="Key memory (MiB)")
    ticks = DISKS_GIB[::2]
    axes.set_xticks(ticks, [f"{t} GiB" if t < 1024 else f"{t // 1024} TiB" for t in ticks])
    axes.yaxis.set_major_formatter(style.short_ticks())
    axes.minorticks_off()
    style.legend_above(figure, 2)


ITEM = Item(
    name="fig6",
    title="Figure 6: key memory against the size of the disk",
    caption="Lines are the paper's formulas, which for Holepunch give the worst case just before "
    "a refresh. The printed plot was not available, so the intervals are our choice and only the "
    "two points that the text states are compared. Filled points are the bytes that our code "
    "holds for a full disk: ERASER's upper levels, and the PPRF key. Neither includes a cache.",
    inputs=("disk_tib", "large_disk_tib", "refresh_interval", *FORMULAS, "seed"),
    compute=compute,
    draw=draw,
    size=(5.6, 3.6),
)
