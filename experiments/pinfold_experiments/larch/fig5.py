"""Figure 5: the bytes of a password login, against sites."""

from collections.abc import Iterator, Mapping
from math import log2

from matplotlib.figure import Figure

from pinfold.report import style
from pinfold.report.claims import MODEL, Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.larch import measured
from pinfold_experiments.larch.inputs import KIB, TIMING, Inputs
from pinfold_experiments.larch.published import PASSWORD_KIB

FEW, MIDDLE, MANY = PASSWORD_KIB


def compute(inputs: Inputs) -> Findings:
    logins = measured.passwords(inputs.seed, inputs.runs)
    ours = {sites: login.total.traffic / KIB for sites, login in logins.items()}
    rows: list[Row] = [
        {"kind": kind, "sites": sites, "kib": kib}
        for kind, sizes in (("published", PASSWORD_KIB), ("measured", ours))
        for sites, kib in sizes.items()
    ]
    return Findings(rows, list(_claims(ours)))


def _per_doubling(kib: Mapping[int, float]) -> float:
    return (kib[MANY] - kib[FEW]) / log2(MANY / FEW)


def _on_the_line(kib: Mapping[int, float]) -> float:
    return kib[FEW] + _per_doubling(kib) * log2(MIDDLE / FEW)


def _claims(ours: Mapping[int, float]) -> Iterator[Claim]:
    for sites in (FEW, MANY):
        yield Claim(
            f"A password login with {sites} sites",
            "KiB",
            PASSWORD_KIB[sites],
            ours[sites],
            "Section 8.1.3",
            "Ours grows more slowly, from a fixed part that has a greeting and the log's proof.",
            kind="measured",
        )
    yield Claim(
        "Growth for each doubling of the sites",
        "B",
        KIB * _per_doubling(PASSWORD_KIB),
        KIB * _per_doubling(ours),
        "from section 8.1.3",
        "The paper sends two proofs, one for each half of the ciphertext. One of ours covers both.",
        kind="measured",
    )
    note = "Growth is logarithmic if this lies on the line between the two ends."
    what = f"size at {MIDDLE} sites, from those at {FEW} and {MANY}"
    theirs = PASSWORD_KIB[MIDDLE], _on_the_line(PASSWORD_KIB)
    yield Claim(f"The paper's {what}", "KiB", *theirs, "Table 6", note, tolerance=MODEL)
    line = _on_the_line(ours)
    yield Claim(f"Our {what}", "KiB", None, line, "ours, measured", note, expected=ours[MIDDLE])


def draw(figure: Figure, rows: list[Row]) -> None:
    axes = figure.add_subplot()
    for kind, label, look in (
        ("measured", "Pinfold (measured)", style.LINES[0] | {"drawstyle": "steps-pre"}),
        ("published", "Published", style.PUBLISHED),
    ):
        axes.plot(
            *(column(rows, name, kind=kind) for name in ("sites", "kib")), label=label, **look
        )
    axes.set(xscale="log", xlabel="Sites", ylabel="Bytes both ways (KiB)", ylim=(0, 4.5))
    ticks = measured.PASSWORD_SITES[::2]
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.minorticks_off()
    axes.legend(loc="lower right")


ITEM = Item(
    name="fig5",
    title="Figure 5: the bytes of a password login",
    caption="Every byte of a whole login's messages, without HTTP or TLS. The proof grows by one "
    "step just past each power of two. The vertical axis is linear, unlike the paper's, so that "
    "logarithmic growth shows as equal steps.",
    inputs=TIMING,
    compute=compute,
    draw=draw,
    size=(4.4, 2.9),
)
