"""The IOs of a deletion (sections 3.4.2, 5.4 and 5.5)."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.holepunch import counting
from pinfold_experiments.holepunch.counting import COMMITS, PARTS, Blocks
from pinfold_experiments.holepunch.inputs import TIB, Inputs
from pinfold_experiments.holepunch.published import NAMES

PUNCTURE = "one puncture"
MOST_IOS = 5  # as published
LABELS = ("Key tree", "File keys", "File system", "Second copies", "Journal")


def compute(inputs: Inputs) -> Findings:
    size = inputs.disk_tib * TIB
    lone = counting.lone_punctures(size, inputs.seed)
    rows: list[Row] = [
        {"kind": "published", "scheme": PUNCTURE, "order": "", "batch": 1, "key_tree": MOST_IOS},
        _row(PUNCTURE, "", 1, sum(lone, Blocks()), len(lone)),
    ]
    for scheme, name in reversed(NAMES.items()):
        for order, batch, blocks in counting.deletions(scheme, size, inputs.batch, inputs.seed):
            rows.append(_row(name, order, batch, blocks, COMMITS * batch))
    trees = [blocks["key_tree"] for blocks in lone]
    return Findings(rows, [*_puncture_claims(trees), *_deletion_claims(rows, inputs.batch)])


def _row(scheme: str, order: str, batch: int, blocks: Blocks, deletions: int) -> Row:
    labels: Row = {"kind": "measured", "scheme": scheme, "order": order, "batch": batch}
    means: Row = {part: blocks[part] / deletions for part in PARTS}
    return labels | means | {"total": blocks.total() / deletions}


def _puncture_claims(trees: list[int]) -> Iterator[Claim]:
    over = sum(count > MOST_IOS for count in trees)
    yield Claim(
        "Most blocks of the key tree that a puncture writes",
        "blocks",
        MOST_IOS,
        max(trees),
        "Section 5.4",
        f"{over} of {len(trees)} punctures wrote more than five, without journal or copies. "
        "The paper counts the changed chunk, its two ancestors, and up to two chunks of new "
        "nodes. Our keys each seal one block once, so a chunk of new nodes needs a new key too, "
        "and its branch is written if it is another one.",
        at_most=True,
        kind="measured",
    )
    yield Claim(
        "The same, against what the paper journals",
        "blocks",
        7,
        max(trees),
        "Section 3.4.2",
        "That section allows for three chunks, three branches and the root.",
        at_most=True,
        kind="measured",
    )


def _deletion_claims(rows: list[Row], batch: int) -> Iterator[Claim]:
    def find(scheme: str, order: str, size: int) -> Row:
        return where(rows, scheme=scheme, order=order, batch=size)[0]

    ours, eraser = find("Holepunch", "random", 1), find("ERASER", "random", 1)
    yield Claim(
        "A whole deletion, alone: blocks of keys, without journal or copies",
        "blocks",
        MOST_IOS,
        _keys(ours),
        "Section 5.4",
        f"ERASER writes {_keys(eraser):.1f}. The paper's five leave out the block of file keys. We "
        "write two of those and puncture twice, since the file's name is deleted as well.",
        comparable=False,
        kind="measured",
    )
    yield Claim(
        "A whole deletion, alone: all that is written",
        "blocks",
        None,
        ours["total"],
        "",
        f"With the journal, the second copies and the file system's own blocks. ERASER, which "
        f"journals no keys, writes {eraser['total']:.1f}, and plain "
        f"{find('plain', 'random', 1)['total']:.1f}.",
        kind="measured",
    )
    for order in ("sequential", "random"):
        yield Claim(
            f"Blocks of keys for each {order} deletion, in batches of {batch}",
            "blocks",
            None,
            _keys(find("Holepunch", order, batch)),
            "",
            f"ERASER writes {_keys(find('ERASER', order, batch)):.2f}. Deletions in one block of "
            "the table share a puncture, as section 5.5 has it.",
            kind="measured",
        )


def _keys(row: Row) -> float:
    return float(row["key_tree"] + row["key_table"])


def draw(figure: Figure, rows: list[Row]) -> None:
    measured, batch = where(rows, kind="measured"), max(column(rows, "batch"))
    alone, batched = figure.subplots(1, 2, sharey=True)
    names = list(dict.fromkeys(map(_name, measured)))
    for axes, size, title in ((alone, 1, "Alone"), (batched, batch, f"In batches of {batch}")):
        _stack(axes, where(measured, batch=size), names)
        axes.set(title=f"{title} (measured)", xlabel="Blocks written for each deletion")
    most = column(rows, "key_tree", kind="published")
    alone.plot(most, [0], label="Published: the key tree, at most", **style.PUBLISHED)
    alone.set_yticks(range(len(names)), names)
    alone.invert_yaxis()
    style.legend_above(figure, 3)


def _name(row: Row) -> str:
    return f"{row['scheme']}, {row['order']}" if row["order"] else "One puncture, with no files"


def _stack(axes: Axes, rows: list[Row], names: list[str]) -> None:
    places, starts = [names.index(_name(row)) for row in rows], [0.0] * len(rows)
    for part, label, fill in zip(PARTS, LABELS, style.FILLS, strict=True):
        bars = axes.barh(places, column(rows, part), 0.65, starts, label=label, **fill)
        starts = [start + row[part] for start, row in zip(starts, rows, strict=True)]
    axes.bar_label(bars, [f"{total:.1f}" for total in starts], padding=3, size="small")
    axes.set_xlim(0, 1.15 * max(starts))
    axes.grid(axis="y", visible=False)


ITEM = Item(
    name="ios",
    title="IOs: what a deletion writes",
    caption=f"Means, in blocks of 4 KiB, for empty files in a folder of {counting.FILES:,}. The "
    "paper counts only the first part of each bar. Each commit that erases also writes the "
    "anchor once. The lone punctures are of a key that lies under more than one branch.",
    inputs=("disk_tib", "batch", "seed"),
    compute=compute,
    draw=draw,
    size=(6.8, 3.2),
)
