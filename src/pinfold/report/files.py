"""Writing a report's folder: index.html, claims.json, and four files for each item."""

import base64
import json
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from math import isfinite
from pathlib import Path
from typing import Any

import jinja2

from pinfold.common.display import show
from pinfold.common.settings import describe
from pinfold.errors import InputError
from pinfold.models.timing import machine
from pinfold.report import claims
from pinfold.report.chart import save_all
from pinfold.report.experiments import Item, Paper, select
from pinfold.report.run import Reproduction, resolve, run
from pinfold.report.style import check_style

_MARKER = ".pinfold-report"  # says that the files here are ours to replace
_PACKAGES = "pinfold", "cryptography", "matplotlib", "numba", "numpy", "pyblst", "scipy", "simpy"


@dataclass(frozen=True)
class _Section:
    paper: Paper
    inputs: Any
    results: list[tuple[Item, Reproduction]]

    @property
    def verdicts(self) -> Counter[str]:
        return Counter(claim.verdict for _, result in self.results for claim in result.claims)

    @property
    def errata(self) -> list[tuple[Item, claims.Claim]]:
        """One claim for each."""
        found = [(item, c) for item, result in self.results for c in result.claims if c.is_erratum]
        return list({claim.note: (item, claim) for item, claim in found}.values())


def write_report(
    targets: Sequence[str],
    out: Path,
    settings: Mapping[str, object],
    *,
    style: str,
    full: bool,
    starting: Callable[[str], object] = lambda paper: None,
) -> Counter[str]:
    """Returns how many claims got each verdict."""
    check_style(style)
    chosen = select(targets)
    resolved = resolve(chosen, settings, full)
    _check_ours(out, ["index.html", "claims.json", *(paper.name for paper, _ in chosen)])
    sections = []
    for (paper, items), inputs in zip(chosen, resolved, strict=True):
        starting(paper.name)
        results = [(item, run(paper, item, inputs, style)) for item in items]
        sections.append(_Section(paper, inputs, results))

    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()
    records = []
    for section in sections:
        (out / section.paper.name).mkdir(exist_ok=True)
        for item, result in section.results:
            save_all(result, out / section.paper.name / item.name, style, digits=6)
            records += [_record(section.paper, item, claim) for claim in result.claims]
        written = {item.name for item, _ in section.results}
        if older := sorted({f.stem for f in (out / section.paper.name).glob("*.csv")} - written):
            warnings.warn(
                f"kept from an earlier run, and not in the report: {', '.join(older)}", stacklevel=2
            )
    (out / "claims.json").write_text(json.dumps(records, indent=2) + "\n")
    verdicts = Counter(record["verdict"] for record in records)
    (out / "index.html").write_text(_page(out, sections, settings, verdicts), "utf-8")
    return verdicts


def _check_ours(out: Path, names: Sequence[str]) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is not a folder")
    for name in names:
        if (out / name).exists() and not (out / _MARKER).exists():
            raise InputError(
                f"{out / name} exists, and is not part of a report; choose another --out"
            )


def _record(paper: Paper, item: Item, claim: claims.Claim) -> dict[str, Any]:
    finite = claim.reproduced is not None and isfinite(claim.reproduced)  # JSON has no infinity
    return {
        "paper": paper.name,
        "item": item.name,
        "what": claim.what,
        "unit": claim.unit,
        "published": claim.published,
        "expected": claim.expected,
        "reproduced": claim.reproduced if finite else None,
        "kind": claim.kind,
        "verdict": claim.verdict,
        "note": claim.note,
        "source": claim.source,
        "tolerance": claim.rule,
    }


def _page(
    out: Path, sections: list[_Section], settings: Mapping[str, object], verdicts: Counter[str]
) -> str:
    def picture(paper: Paper, item: Item) -> str:
        svg = (out / paper.name / f"{item.name}.svg").read_bytes()
        return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pinfold.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("index.html.jinja").render(
        sections=sections,
        settings=settings,
        verdicts=verdicts,
        picture=picture,
        claims=claims,
        show=show,
        describe=describe,
        versions={name: version(name) for name in _PACKAGES},
        machine=machine(),
    )
