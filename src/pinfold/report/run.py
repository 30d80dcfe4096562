"""Running one experiment."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pinfold.common.names import unknown
from pinfold.common.settings import build, tidy
from pinfold.errors import InputError
from pinfold.report.chart import Chart, drawn
from pinfold.report.claims import Claim
from pinfold.report.experiments import Item, Paper, Selection, select
from pinfold.report.style import check_style


@dataclass(frozen=True)
class Reproduction(Chart):
    """A figure or table, with the paper's numbers beside ours."""

    claims: list[Claim]


def reproduce(
    item: str, /, *, style: str = "paper", full: bool = False, **inputs: float | str
) -> Reproduction:
    """Reproduces one figure or table, such as "safetypin/fig13", with any inputs changed."""
    check_style(style)
    [(paper, items)] = chosen = select([str(item)])
    if len(items) > 1:
        raise InputError(f"name one item, such as {paper.name}/{items[0].name}")
    return run(paper, items[0], resolve(chosen, inputs, full)[0], style)


def resolve(chosen: Selection, settings: Mapping[str, object], full: bool) -> list[Any]:
    """Each paper's inputs, with the user's changes to those that it has. Nothing has run yet."""
    settings = tidy(settings)
    known = [name for paper, _ in chosen for name in paper.input_names]
    for name in settings:
        if name not in known:
            raise _foreign(name, [paper for paper, _ in chosen]) or unknown("input", name, known)
    resolved = [_inputs(paper, items, settings, full) for paper, items in chosen]
    for name in settings:
        if not any(name in item.inputs for _, items in chosen for item in items):
            warnings.warn(f"{name} is not an input of the chosen items", stacklevel=3)
    return resolved


def _inputs(paper: Paper, items: Sequence[Item], settings: Mapping[str, object], full: bool) -> Any:
    named = items if len(items) < len(paper.items) else ()
    switches = {item.switch: True for item in named if item.switch}
    own = {name: value for name, value in settings.items() if name in paper.input_names}
    return build(paper.inputs, {**(paper.full if full else {}), **switches, **own})


def _foreign(name: str, chosen: Sequence[Paper]) -> InputError | None:
    owners = " and ".join(paper.name for paper, _ in select([]) if name in paper.input_names)
    others = " or ".join(paper.name for paper in chosen)
    return InputError(f"{name} is an input of {owners}, and not of {others}") if owners else None


def run(paper: Paper, item: Item, inputs: Any, style: str) -> Reproduction:
    findings = item.compute(inputs)
    claims = findings.claims
    # The seed and the effort are our own choices. All other inputs are the paper's.
    own = {n: getattr(inputs, n) for n in paper.input_names if n in ("seed", *paper.full)}
    as_published = paper.inputs(**own)
    changed = any(getattr(inputs, name) != getattr(as_published, name) for name in item.inputs)
    if changed and any(claim.kind == "modelled" for claim in claims):
        before = {claim.what: claim for claim in item.compute(as_published).claims}
        claims = [_unless_moved(claim, before.get(claim.what)) for claim in claims]
    figure = drawn(lambda figure: item.draw(figure, findings.rows), item.size, style)
    return Reproduction(findings.rows, figure, claims)


def _unless_moved(claim: Claim, before: Claim | None) -> Claim:
    """A value that follows a changed input is no longer a test of the paper."""
    if claim.kind == "measured" or claim.published is None:
        return claim
    if before and before.reproduced == claim.reproduced:
        return claim
    return replace(claim, comparable=False, note="Computed from other inputs than the paper's.")
