"""Matches each entry of the log with the commander's plans, and says what any other exposes."""

from dataclasses import dataclass, field

import msgspec

from pinfold.common.encoding import Mutable, Record
from pinfold.scaletrust.enclave import marks
from pinfold.scaletrust.enclave.log_reader import Position
from pinfold.scaletrust.enclave.marks import Closing, Holding, Opening, Role
from pinfold.scaletrust.hsm.commands import F
from pinfold.scaletrust.hsm.cryptoki import Code
from pinfold.scaletrust.hsm.log_formats import Entry
from pinfold.scaletrust.steps import references, resolved


class Watched(Record):
    """An object that is in the HSM now."""

    tenant: bytes
    script: int  # that made it
    holds: Holding


class Progress(Mutable):
    """Of a script, in one HSM session."""

    opening: Opening
    step: int = 0
    made: dict[int, int] = {}


class Checkpoint(Mutable):
    position: Position = msgspec.field(default_factory=Position)
    floor: int = 0  # the number of the last closing mark
    opened: set[int] = set()  # since then
    running: dict[int, Progress] = {}  # by session
    watched: dict[int, Watched] = {}  # by handle


@dataclass
class Finding:
    entry: int
    what: str
    tenant: bytes = b""
    exposed: tuple[bytes, ...] = ()  # lineages


@dataclass
class Audit:
    """What the log has shown since the last audit."""

    findings: list[Finding] = field(default_factory=list)
    matched: dict[int, dict[int, Entry]] = field(default_factory=dict)  # by script and step
    altered: dict[int, str] = field(default_factory=dict)  # by script: which command
    touched: set[int] = field(default_factory=set)  # handles that someone else has used
    restarted: bool = False


class Auditor:
    def __init__(self, key: bytes, state: Checkpoint) -> None:
        self._key, self.state, self._audit = key, state, Audit()

    def take(self) -> Audit:
        audit, self._audit = self._audit, Audit()
        return audit

    def see(self, entry: Entry) -> None:
        state = self.state
        if entry.function == F.POWER_ON:
            state.running.clear()
            state.watched.clear()
            self._audit.restarted = True
        elif entry.function == F.EXTERNAL_LOG:
            self._see_mark(entry)
        elif not self._is_planned(entry):
            self._see_foreign(entry, "was not the commander's")
        if entry.function == F.DESTROY_OBJECT and entry.code in (
            Code.OK,
            Code.OBJECT_HANDLE_INVALID,
        ):
            state.watched.pop(entry.used[0], None)

    def _see_mark(self, entry: Entry) -> None:
        state, mark = self.state, marks.read(self._key, entry.message)
        if not mark or mark.number <= state.floor or mark.number in state.opened:
            how = "repeats one of the commander's" if mark else "was not the commander's"
            self._audit.findings.append(Finding(entry.number, f"{entry.function} {how}"))
        elif isinstance(mark, Closing):
            state.floor, state.opened, state.running = mark.number, set(), {}
        else:
            state.opened.add(mark.number)
            state.running[entry.session] = Progress(mark)

    def _is_planned(self, entry: Entry) -> bool:
        if not (progress := self.state.running.get(entry.session)):
            return False
        opening, made = progress.opening, progress.made
        for place in range(progress.step, len(opening.plan)):
            if (handles := resolved((planned := opening.plan[place]).uses, made)) is not None:
                break
        else:
            return False
        if (entry.function, entry.used) != (planned.function, handles):
            return False
        progress.step = place + 1
        if entry.asked in (None, planned.asked):
            self._audit.matched.setdefault(opening.number, {})[place] = entry
        else:
            self._see_foreign(entry, "was altered on its way", opening.tenant)
            self._audit.touched.update(entry.made)
            self._audit.altered.setdefault(opening.number, entry.function)
            if not entry.code:  # what it made is the insider's, so the rest is no longer the plan
                del self.state.running[entry.session]
        made |= references(place, entry.made)
        for handle, holds in zip(entry.made, planned.holds, strict=False):
            self.state.watched[handle] = Watched(opening.tenant, opening.number, holds)
        return True

    def _see_foreign(self, entry: Entry, how: str, tenant: bytes = b"") -> None:
        """Whatever it could reach through an object is taken to be lost with that object."""
        findings, what = self._audit.findings, f"{entry.function} {how}"
        known = {h: self.state.watched[h] for h in entry.used if h in self.state.watched}
        for handle, watched in known.items():
            role, reached = watched.holds.role, not entry.code
            if reached:
                self._audit.touched.add(handle)
            exposes = reached and entry.function != F.DESTROY_OBJECT and role != Role.PUBLIC
            said = f"{what}, and {'used' if reached else 'failed to use'} a {role}"
            lineages = watched.holds.lineages if exposes else ()
            findings.append(Finding(entry.number, said, watched.tenant, lineages))
        if not known:
            findings.append(Finding(entry.number, what + ", and failed" * bool(entry.code), tenant))
