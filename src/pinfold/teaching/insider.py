"""ScaleTrust's attack lab, with reports that show themselves."""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass

from pinfold.scaletrust.lab.attacks import ATTACKS, Attack, Lab, attack_named
from pinfold.scaletrust.lab.report import Logged, Report
from pinfold.scaletrust.lab.scene import Scene
from pinfold.scaletrust.lab.targets import TARGETS
from pinfold.teaching.views import Table


@dataclass(frozen=True, repr=False)
class Incident:
    _report: Report

    def __repr__(self) -> str:
        return "\n".join([*self._report.narration, f"Outcome: {self.outcome}."])

    @property
    def outcome(self) -> str:
        return str(self._report.outcome)

    @property
    def log(self) -> Table:
        """As the HSM wrote it. The auditor is not told the last column."""
        return _table(self._report.log)

    @property
    def findings(self) -> Table:
        return Table([{"finding": kind, "what": what} for kind, what in self._report.findings()])


class InsiderLab:
    """Real services on SoftHSM, which last until `close` or the end of the program."""

    def __init__(self) -> None:
        self._lab = Lab()

    def __repr__(self) -> str:
        return f"<InsiderLab, with {len(ATTACKS)} attacks on {', '.join(TARGETS)}>"

    def attacks(self) -> Table:
        return Table([{"attack": name, "what": each.summary} for name, each in ATTACKS.items()])

    def honest_log(self, against: str = "scaletrust") -> Table:
        """Of making a key pair, with no attack."""
        return _table(self._play(Attack(_make_a_key), against).log)

    def attack(self, name: str, against: str = "scaletrust") -> Incident:
        """Each attack has new tenants: Alice, who is its victim, and Bob."""
        return Incident(self._play(attack_named(name), against))

    def compare(self, *names: str) -> Table:
        """Each attack's outcome on each target."""
        return Table(
            [{"attack": n} | {t: self.attack(n, t).outcome for t in TARGETS} for n in names]
        )

    def close(self) -> None:
        self._lab.close()

    def _play(self, attack: Attack, against: str) -> Report:
        try:
            return self._lab.play(attack, against)
        finally:  # the newest finalizer runs first, and so before those of a service's folders
            weakref.finalize(self, self._lab.close)


def _make_a_key(scene: Scene) -> None:
    scene.alice.generate_key_pair("new")


def _table(log: Iterable[Logged]) -> Table:
    names = "entry", "function", "keys", "result", "insider"
    rows = ((each.number, each.function, each.keys, each.result, each.insider) for each in log)
    return Table([dict(zip(names, row, strict=True)) for row in rows])
