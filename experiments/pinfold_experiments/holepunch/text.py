"""The numbers that sections 5 and 6 give only in their text."""

from collections.abc import Iterator
from functools import partial
from math import log2

from pinfold.models.key_memory import BLOCK, KEY, keys_in_tree
from pinfold.primitives import pprf
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row
from pinfold.report.ratios import draw_ratios
from pinfold_experiments.holepunch import published
from pinfold_experiments.holepunch.inputs import FORMULAS, GIB, KIB, MIB, Inputs, formulas


def compute(inputs: Inputs) -> Findings:
    claims = [*_table(inputs), *_key(inputs), *_key_tree(inputs), *_speed()]
    rows: list[Row] = [
        {"kind": kind, "what": claim.what, "unit": claim.unit, "value": value}
        for claim in claims
        if claim.published is not None and claim.reproduced is not None
        for kind, value in (("published", claim.published), (claim.kind, claim.reproduced))
    ]
    return Findings(rows, claims)


def _table(inputs: Inputs) -> Iterator[Claim]:
    disk = formulas(inputs, inputs.disk_tib)
    yield Claim("Inodes on a 1 TB disk", "", 2**26, disk.inodes, "Section 6.2")
    yield Claim(
        "File keys in a block of the table",
        "",
        127,
        (BLOCK - 32) // KEY,
        "Sections 5.2 and 6.2",
        "Beside a tag of 32 bytes. Section 3.2 splits those into a tag of 8, magic and padding.",
        tolerance=0,
    )
    yield Claim("Its file key table", "GiB", 2, disk.table_blocks * BLOCK / GIB, "Section 5.2")
    yield Claim(
        "Time to refresh that table",
        "s",
        None,
        None,
        "Section 5.2",
        'The paper says "a handful of seconds", with no measurement. We fill no table of 2 GiB.',
    )
    yield Claim(
        "Entries in a block of ERASER's tree", "", 64, BLOCK // inputs.entry_bytes, "Section 6.2"
    )


def _key(inputs: Inputs) -> Iterator[Claim]:
    disk, large = formulas(inputs, inputs.disk_tib), formulas(inputs, inputs.large_disk_tib)
    expanded = b"".join(pprf.expand(bytes(pprf.SEED_SIZE)))
    fresh = pprf.Pprf.from_seed(disk.depth, bytes(pprf.SEED_SIZE))
    for what, unit, theirs, ours in (
        ("Output of the generator", "bits", 512, 8 * len(expanded)),
        ("A node of the PPRF key", "B", 33, len(fresh.nodes)),
    ):
        yield Claim(what, unit, theirs, ours, "Section 5.1", tolerance=0, kind="measured")
    yield Claim(
        "Least domain of tags at 1 TB",
        "bits",
        20,
        disk.depth - 1,
        "Section 6.2",
        f"The table has 2^{log2(disk.table_blocks):.2f} blocks.",
    )
    yield Claim("Depth of the PPRF at 1 TB", "", 21, disk.depth, "Section 6.2")
    yield Claim("Depth of the PPRF at 5 TB", "", 23, large.depth, "Note 8")
    growth = disk.most_growth
    yield Claim("Most growth in a puncture", "kB", 1.4, growth / 1000, "Section 6.2")
    yield Claim(
        "Deletions before the key reaches 50 MB",
        "",
        37_000,
        inputs.key_limit_mib * MIB // growth,
        "Section 5.5",
        "The paper rounds down to a thousand.",
        precision=1000,
    )
    yield Claim(
        "Refreshes a day on a desktop, at 50,000 punctures each",
        "",
        1,
        None,
        "Section 5.4",
        "It rests on a study of desktop workloads that the paper cites. We have no such trace.",
    )


def _key_tree(inputs: Inputs) -> Iterator[Claim]:
    keys = keys_in_tree(formulas(inputs, inputs.large_disk_tib).holepunch(inputs.refresh_interval))
    yield Claim(
        "Keys in the tree over a 73 MB key",
        "",
        20_000,
        keys,
        "Section 5.4",
        'Printed as "~20K", which we read as one digit.',
        precision=5000,
    )
    yield Claim(
        "Size of that tree",
        "KiB",
        625,
        keys * KEY / KIB,
        "Section 5.4",
        "The printed size is that of exactly 20,000 keys, a count that was already rounded up.",
    )


def _speed() -> Iterator[Claim]:
    slower = {
        test: published.percent_slower(test, published.values(test)) for test in published.TESTS
    }
    random_delete = slower.pop("Random delete")
    worst = max(slower, key=slower.__getitem__)
    checked = "This checks the text against the printed Table 1, and times nothing."
    for what, theirs, ours, note in (
        ("Slower than ERASER at random deletion", 12.7, random_delete, checked),
        ("Slower than ERASER otherwise, at worst", 3.87, slower[worst], f"{worst}. {checked}"),
    ):
        yield Claim(what, "%", theirs, ours, "Section 6.1", note)
    yield Claim(
        "Difference between the schemes on large files",
        "%",
        None,
        None,
        "Section 6.1",
        'The paper says "negligible". Our three schemes run the same code for a file\'s data.',
    )


ITEM = Item(
    name="text",
    title="The text: every other number",
    caption="The rest of sections 5 and 6, worked out again from the paper's own inputs.",
    inputs=("disk_tib", "large_disk_tib", "refresh_interval", "key_limit_mib", *FORMULAS),
    compute=compute,
    draw=partial(draw_ratios, first=0.42),
    size=(6.4, 3.2),
)
