"""The attacks by name, and how one is run."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

from pinfold.common.names import unknown
from pinfold.common.temporary import temporary_folder
from pinfold.errors import InputError, Refused
from pinfold.hardware import lone_anchor, softhsm
from pinfold.scaletrust.lab import cover_ups, crossing, probing, tampering, theft
from pinfold.scaletrust.lab.insider import inside
from pinfold.scaletrust.lab.judge import judge
from pinfold.scaletrust.lab.report import Outcome, Report
from pinfold.scaletrust.lab.scene import NotApplicable, Scene
from pinfold.scaletrust.lab.targets import TARGETS, Target, started


class Attack(NamedTuple):
    act: Callable[[Scene], None]
    batch: int = 1  # of Alice's signatures

    @property
    def name(self) -> str:
        return self.act.__name__.replace("_", "-")

    @property
    def summary(self) -> str:
        return (self.act.__doc__ or "").partition("\n")[0]


ATTACKS = {
    each.name: each
    for each in (
        Attack(theft.key_theft),
        Attack(theft.key_in_use),
        Attack(probing.key_at_rest),
        Attack(probing.eavesdropping),
        Attack(tampering.altered_request),
        Attack(tampering.altered_reply),
        Attack(tampering.fake_secret),
        Attack(probing.pad_recovery),
        Attack(probing.changed_attributes),
        Attack(cover_ups.log_truncation),
        Attack(cover_ups.log_replay),
        Attack(cover_ups.log_removal),
        Attack(cover_ups.log_forgery),
        Attack(cover_ups.swapped_verdict),
        Attack(cover_ups.withheld_verdict),
        Attack(theft.killed_enclave),
        Attack(theft.open_batch, batch=3),
        Attack(theft.replayed_mark, batch=3),
        Attack(theft.wrapping_key),
        Attack(tampering.swapped_digest),
        Attack(tampering.swapped_public_key),
        Attack(crossing.crossed_sessions),
        Attack(crossing.redirected_search),
    )
}


class Lab:
    """It starts each target when that is first attacked, and deletes them all on `close`."""

    def __init__(self) -> None:
        self._resources, self._targets = ExitStack(), dict[str, Target]()

    def run(self, name: str, against: str = "scaletrust") -> Report:
        with lone_anchor.naming_a_full_disk(Path(tempfile.gettempdir()), Refused):
            return self.play(attack_named(name), against)

    def play(self, attack: Attack, against: str) -> Report:
        (target := self._target(against)).begin()
        with ExitStack() as cleanup, inside(target) as insider:
            scene = Scene(target, insider, cleanup, attack.batch)
            start = len(insider.written())
            try:
                attack.act(scene)
            except NotApplicable as why:
                return Report(attack.name, against, Outcome.NOT_APPLICABLE, (str(why),))
            return judge(attack.name, scene, start)

    def close(self) -> None:
        self._targets.clear()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _target(self, name: str) -> Target:
        target_named(name)
        if not softhsm.find_module():
            raise InputError(softhsm.HINT)
        if name not in self._targets:
            place = self._resources.enter_context(temporary_folder())
            self._targets[name] = self._resources.enter_context(started(name, place / name))
        return self._targets[name]


def attack_named(name: str) -> Attack:
    if name not in list(ATTACKS):
        raise unknown("attack", str(name), list(ATTACKS), most=5)
    return ATTACKS[name]


def target_named(name: str) -> str:
    if name not in list(TARGETS):
        raise unknown("target", str(name), list(TARGETS))
    return name


def run(name: str, against: str = "scaletrust") -> Report:
    """One attack, on a service that is made for it. A `Lab` reuses its services."""
    with Lab() as lab:
        return lab.run(name, against)
