"""The adversary of section 2.2, with all that the disk ever held, the anchor and the password."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pinfold.hardware.history import read_history
from pinfold.hardware.recording import Write
from pinfold.holepunch import folder
from pinfold.holepunch.evidence.carving import Carving
from pinfold.holepunch.evidence.closure import Closure
from pinfold.holepunch.evidence.findings import Findings
from pinfold.holepunch.evidence.remains import Remains
from pinfold.holepunch.evidence.salvage import Salvage
from pinfold.holepunch.filesystem import Medium
from pinfold.holepunch.master import Master

Folder = str | os.PathLike[str]


def forensics(store: Folder, password: str, *, anchor_dir: Folder | None = None) -> Findings:
    """All that can be recovered from a store that is not open. It changes nothing."""
    with folder.opened(Path(store), None if anchor_dir is None else Path(anchor_dir)) as medium:
        return examine_store(Path(store), medium, password)


def examine_store(store: Path, medium: Medium, password: str) -> Findings:
    """For one who holds the store already, with `folder.opened`."""
    if not medium.settings.keep_history:
        return examine(medium, password)
    writes, has_gaps = read_history(store / folder.HISTORY)
    findings = examine(medium, password, writes)
    return replace(findings, history="incomplete") if has_gaps else findings


def examine(medium: Medium, password: str, history: Sequence[Write] = ()) -> Findings:
    master = Master(medium.anchor, medium.store, medium.settings, medium.rng)
    master.unlock(password)
    remains = Remains(medium.disk, history)
    carving = Carving(remains, master.key)
    salvage = Salvage(remains, Closure(remains, carving, medium.settings))
    return Findings(
        scheme=medium.settings.scheme,
        history="complete" if history else "none",
        writes=len(history),
        journal_records=carving.records,
        files=salvage.files(),
        names=salvage.names(),
    )
