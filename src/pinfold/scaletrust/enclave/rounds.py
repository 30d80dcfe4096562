"""Runs scripts side by side, and holds their results back until the log bears them out."""

from collections.abc import Sequence
from itertools import count

import msgspec

from pinfold.common.encoding import pack
from pinfold.errors import PinfoldError, Refused
from pinfold.scaletrust.attestation import certified
from pinfold.scaletrust.enclave import marks
from pinfold.scaletrust.enclave.auditor import Audit, Auditor, Finding
from pinfold.scaletrust.enclave.log_reader import Forged, LogReader, Stale
from pinfold.scaletrust.enclave.marks import Closing, Opening
from pinfold.scaletrust.enclave.outside import Host
from pinfold.scaletrust.enclave.registry import Registry
from pinfold.scaletrust.enclave.script import Script
from pinfold.scaletrust.errors import SessionLost, TamperingDetected
from pinfold.scaletrust.hsm.commands import F, Result, digest
from pinfold.scaletrust.steps import references, resolved

_RESULTS = msgspec.msgpack.Decoder(list[list[Result | None]])
_CHECKPOINT_EVERY = 2000  # entries, which a restart would read again
_MAX_UNAUDITED = 2000  # scripts


def send(host: Host, key: bytes, scripts: dict[int, Script], closing: Closing | None) -> None:
    """Sets each script's results to what the host claims."""
    marked = []
    for number, script in scripts.items():
        opening = marks.written(key, Opening(number, script.nonce, script.tenant, script.plan))
        marked.append((opening, script.steps))
    claimed = host.run(pack(marked), marks.written(key, closing) if closing else b"")
    try:
        for script, results in zip(scripts.values(), _RESULTS.decode(claimed), strict=True):
            script.results = [each for each, _ in zip(results, script.steps, strict=True)]
    except (ValueError, msgspec.DecodeError):
        raise Refused("the host does not give the HSM's results") from None


class Rounds:
    """Marks are numbered from the anchor's counter, so that no two enclaves share a number."""

    def __init__(self, host: Host, registry: Registry, counter: int) -> None:
        state = registry.state
        self._host, self._registry, self._key = host, registry, state.secret
        hsm, _ = certified(state.charter.vendor, state.charter.vhsm_key)
        self._log = LogReader(host, state.charter.vendor, hsm, state.checkpoint.position)
        self._auditor = Auditor(state.secret, state.checkpoint)
        self._first = (counter - state.born) << 32
        self._numbers = count(self._first)
        self.unaudited: dict[int, Script] = {}
        self._has_caught_up = False
        self.garbage: set[int] = set()  # handles that no session will destroy
        self.spoilt: set[int] = set()  # handles that someone else has used
        self.resets = 0  # after each, no earlier handle is to be used

    def run(self, scripts: Sequence[Script]) -> list[PinfoldError | None]:
        numbered = {next(self._numbers): script for script in scripts}
        self.unaudited |= numbered
        if len(self.unaudited) < _MAX_UNAUDITED and all(each.on_trust for each in scripts):
            send(self._host, self._key, numbered, None)
            return [script.failure() for script in scripts]
        nonces = [script.nonce for script in scripts if script.nonce]
        send(self._host, self._key, numbered, closing := Closing(next(self._numbers), nonces))
        errors = self._audit(closing.number)
        return [errors.get(number) or script.failure() for number, script in numbered.items()]

    def _audit(self, closing: int) -> dict[int, PinfoldError]:
        state, scripts, self.unaudited = self._auditor.state, self.unaudited, {}
        broken: Stale | Forged | None = None
        try:
            for entry in self._log.entries():
                self._auditor.see(entry)
                if state.floor == closing:
                    break
        except (Stale, Forged) as error:
            broken = error
        audit, errors = self._auditor.take(), dict[int, PinfoldError]()
        self.spoilt |= audit.touched
        if broken:
            audit.findings += self._in_doubt(broken, scripts)
            errors = dict.fromkeys(scripts, TamperingDetected(f"{broken}; no result is given"))
            self._reset()
        elif audit.restarted and self._has_caught_up:
            errors = dict.fromkeys(scripts, SessionLost("the HSM has restarted"))
            self._reset()
        else:
            for number, script in scripts.items():
                if what := self._fault(number, script, audit):
                    errors[number] = TamperingDetected(f"{what}; no result is given")
                if what or script.failure():
                    self._collect(number, script)
            if not self._has_caught_up:
                self.garbage |= {h for h, w in state.watched.items() if w.script < self._first}
            self._has_caught_up = True
        self.spoilt = {handle for handle in self.spoilt if handle in state.watched}
        for finding in audit.findings:
            self._registry.report(finding)
        if audit.findings or state.position.number > self._registry.committed + _CHECKPOINT_EVERY:
            self._registry.commit()
        return errors

    def _fault(self, number: int, script: Script, audit: Audit) -> str:
        if number in audit.altered:
            return f"{audit.altered[number]} was altered on its way"
        matched, made, handles = audit.matched.get(number, {}), dict[int, int](), set[int]()
        for place, (step, claimed) in enumerate(zip(script.steps, script.results, strict=True)):
            entry, used = matched.get(place), resolved(step.uses, made)
            if not entry and used is None and not claimed:
                continue
            if not entry or not claimed:
                what = f"{step.function} did not reach the HSM as the commander gave it"
            elif (entry.code, entry.made) != (claimed.code, claimed.handles) or (
                entry.answered not in (None, digest(claimed.data))
            ):
                what = f"the HSM's answer to {step.function} was altered on its way"
            else:
                made |= references(place, entry.made)
                handles.update(entry.used, entry.made)
                continue
            where = entry.number if entry else self._auditor.state.position.number
            audit.findings.append(Finding(where, what, script.tenant, script.on_trust))
            return what
        return "someone else used this operation's keys in the HSM" * bool(handles & self.spoilt)

    def _collect(self, number: int, script: Script) -> None:
        """What a failed script has made, or was to destroy."""
        doomed = {step.uses[0] for step in script.steps if step.function == F.DESTROY_OBJECT}
        watched = self._auditor.state.watched.items()
        self.garbage |= {handle for handle, w in watched if w.script == number or handle in doomed}

    def _in_doubt(self, broken: Stale | Forged, scripts: dict[int, Script]) -> list[Finding]:
        """With entries missing, the keys in use. With a broken chain, as the paper says, all."""
        state, what = self._auditor.state, str(broken)
        held = [(each.tenant, each.holds) for each in state.watched.values()]
        held += [(s.tenant, holds) for s in scripts.values() for p in s.plan for holds in p.holds]
        exposed: dict[bytes, list[bytes]] = {}
        for id, holds in held:
            exposed.setdefault(id, []).extend(holds.lineages)
        for id in self._registry.ids() if isinstance(broken, Forged) else ():
            if tenant := self._registry.get(id):
                exposed.setdefault(id, []).extend(tenant.lineages())
        entry = state.position.number + 1
        found = [Finding(entry, what, id, tuple(lost)) for id, lost in exposed.items() if lost]
        return [*found, Finding(entry, what)]

    def _reset(self) -> None:
        """What was made before is destroyed once the log can be read."""
        self.resets, self._has_caught_up, self._first = self.resets + 1, False, next(self._numbers)
        self.garbage.clear()
