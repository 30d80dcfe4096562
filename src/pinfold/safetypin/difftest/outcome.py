"""What a differential test found, and what it did not reach."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from pinfold.common.display import show, text_table
from pinfold.common.numbers import counted
from pinfold.safetypin.difftest.difference import Difference
from pinfold.safetypin.difftest.transcript import WIPE, Case, Step
from pinfold.safetypin.published.guarantees import Finding

_STEPS_SHOWN = 20


@dataclass(frozen=True)
class Divergence:
    case: Case  # whose last step is the one that differs
    difference: Difference
    hint: str = ""

    @property
    def is_at_the_wipe(self) -> bool:
        """Every life begins with one, so nothing more can be tried."""
        return self.case.steps[-1] == WIPE

    @property
    def at(self) -> str:
        return self.case.steps[-1].name or "a reboot"

    def __str__(self) -> str:
        steps, found = self.case.steps, self.difference
        rows = [(f"{number}.", *_cells(step)) for number, step in enumerate(steps, start=1)]
        lines = [
            f"Divergence at {self.at}, in {counted(len(steps), 'step')}. The reference has:",
            *["..."] * (len(rows) > _STEPS_SHOWN),
            *text_table(rows[-_STEPS_SHOWN:]).splitlines(),
            f"First difference: {found.field}",
            f"  reference: {found.expected}",
            f"  device:    {found.got}",
            *filter(None, [self.hint]),
        ]
        return "\n  ".join(lines)


@dataclass
class Outcome:
    target: str
    mode: str = ""  # seeded, unseeded or published
    seconds: float = 0  # without the shrinking
    granted: Counter[str] = field(default_factory=Counter)  # by request, primitive or command
    refused: Counter[str] = field(default_factory=Counter)
    checks: Counter[str] = field(
        default_factory=Counter
    )  # the requests that were made to fail each
    reboots: int = 0
    power_cuts: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # what, and why
    divergences: list[Divergence] = field(default_factory=list)
    guarantees: list[Finding] = field(default_factory=list)

    @property
    def commands(self) -> int:
        return self.granted.total() + self.refused.total()

    def count(self, step: Step) -> None:
        if step.do == "reboot":
            self.reboots += 1
            return
        (self.refused if step.refused else self.granted)[step.name] += 1
        if step.check:
            self.checks[step.check] += 1

    def to_dict(self) -> dict[str, Any]:
        found = [
            {"at": d.at, "steps": len(d.case.steps), **asdict(d.difference), "hint": d.hint}
            for d in self.divergences
        ]
        return {
            **vars(self),
            "commands": self.commands,
            "divergences": found,
            "guarantees": list(map(asdict, self.guarantees)),
        }

    def __str__(self) -> str:
        names = sorted(self.granted.keys() | self.refused.keys())
        rows = [(name, f"{self.granted[name]:,}", f"{self.refused[name]:,}") for name in names]
        parts = [text_table([("Covered", "granted", "refused"), *rows])]
        if self.mode != "published":
            parts.append(
                f"Also {counted(len(self.checks), 'named check')} made to fail, "
                f"{counted(self.reboots, 'reboot')} and {counted(self.power_cuts, 'power cut')}."
            )
        if self.skipped:
            parts.append(text_table([("Skipped", "because"), *self.skipped.items()]))
        if self.guarantees:
            parts.append("\n".join(["The paper's guarantees:", *map(_verdict, self.guarantees)]))
        found = (
            counted(len(self.divergences), "divergence") if self.divergences else "no divergence"
        )
        rate = f", {show(round(self.commands / self.seconds))} a second" if self.seconds else ""
        last = f"{self.target} ({self.mode}): {found} in {counted(self.commands, 'command')}{rate}."
        return "\n\n".join([*parts, *map(str, self.divergences), last])


def _cells(step: Step) -> tuple[str, str, str]:
    if step.do == "reboot":
        return step.name or "reboot", "", ""
    result = f"refused: {step.refused}" if step.refused else "granted"
    if step.check:
        result += f", by the check {step.check}"
    if step.cut:
        result += f", with a power cut at write {step.cut}"
    return step.name, result, f"({step.play})" if step.play else ""


def _verdict(finding: Finding) -> str:
    title = f"{finding.guarantee} (section {finding.section})"
    if finding.broken:
        return f"  BROKEN  {title}\n          {finding.name}: {finding.shown_by}"
    return f"  held    {title}\n          {finding.name}: this one attack fails"
