"""Running one experiment."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from io import StringIO
from typing import Any

from matplotlib.figure import Figure

from pinfold.common.display import dataframe
from pinfold.errors import InputError
from pinfold.report import inputs as paper_inputs
from pinfold.report.claims import Claim
from pinfold.report.experiments import Item, Paper, Row, select
from pinfold.report.style import check_style, new_figure, styled


@dataclass(frozen=True)
class Reproduction:
    """A figure or table. It also unpacks as `data, figure`."""

    data: list[Row]
    figure: Figure
    claims: list[Claim]

    def __iter__(self) -> Iterator[Any]:
        return iter((self.data, self.figure))

    def to_dataframe(self) -> Any:
        return dataframe(self.data)

    def _repr_svg_(self) -> str:
        text = StringIO()
        self.figure.savefig(text, format="svg")
        return text.getvalue()


def reproduce(
    item: str, /, *, style: str = "paper", full: bool = False, **inputs: float | str
) -> Reproduction:
    """Reproduces one figure or table, such as "safetypin/fig13", with any inputs changed."""
    check_style(style)
    [(paper, items)] = select([str(item)])
    if len(items) > 1:
        raise InputError(f"name one item, such as {paper.name}/{items[0].name}")
    return run(paper, items[0], resolve(paper, items, inputs, full), style)


def resolve(paper: Paper, items: Sequence[Item], settings: Mapping[str, object], full: bool) -> Any:
    """The paper's inputs with the user's changes, checked before anything runs."""
    inputs = paper_inputs.build(paper.inputs, {**(paper.full if full else {}), **settings})
    for name in settings:
        if not any(name in item.inputs for item in items):
            warnings.warn(f"{name} is not an input of the chosen items", stacklevel=3)
    return inputs


def run(paper: Paper, item: Item, inputs: Any, style: str) -> Reproduction:
    findings = item.compute(inputs)
    claims = findings.claims
    # The seed and the effort are our own choices. All other inputs are the paper's.
    own = {name: getattr(inputs, name) for name in ("seed", *paper.full)}
    as_published = paper.inputs(**own)
    if any(getattr(inputs, name) != getattr(as_published, name) for name in item.inputs):
        before = {claim.what: claim for claim in item.compute(as_published).claims}
        claims = [_unless_moved(claim, before.get(claim.what)) for claim in claims]
    with styled(style):
        figure = new_figure(item.size, style)
        item.draw(figure, findings.rows)
        figure.draw_without_rendering()  # so that ticks take the style while it applies
    return Reproduction(findings.rows, figure, claims)


def _unless_moved(claim: Claim, before: Claim | None) -> Claim:
    """A value that follows a changed input is no longer a test of the paper."""
    if claim.kind == "measured" or claim.published is None:
        return claim
    if before and before.reproduced == claim.reproduced:
        return claim
    return replace(claim, comparable=False, note="Computed from other inputs than the paper's.")
