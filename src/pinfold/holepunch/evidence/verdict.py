"""Whether a store that lost its power has kept its promises."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from stat import S_IFMT

from pinfold.errors import PinfoldError, StoreDamaged
from pinfold.holepunch import paths
from pinfold.holepunch.check import Survey
from pinfold.holepunch.errors import WrongPassword
from pinfold.holepunch.evidence.findings import Findings, FoundFile
from pinfold.holepunch.evidence.forensics import examine
from pinfold.holepunch.evidence.model import Entry, Model
from pinfold.holepunch.evidence.rig import Rig
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode import ROOT, Inode
from pinfold.holepunch.keys import KINDS


@dataclass(frozen=True)
class Promises:
    states: Sequence[Model]  # from the last that was acknowledged, to the one being made
    unerased: Sequence[Model]  # likewise, from the last whose deletions were said to be final


@dataclass
class Verdict:
    problems: list[str] = field(default_factory=list)
    opens: bool = True
    lost: int = 0  # files that were synced, and are missing or unreadable
    leaked: int = 0  # deleted names and versions of files that forensics finds


def judge(rig: Rig, promises: Promises) -> Verdict:
    """Recovers the store and reads it. The adversary has a turn both before and after."""
    verdict, states = Verdict(), [state.reopened(rig.now) for state in promises.states]
    try:
        password, findings = _break_in(rig, states)
        _note_leaks(verdict, findings, promises.unerased, "before recovery")
        system = FileSystem.open(rig.medium, password)
        tree, trash = dict(_tree(system, ROOT, "")), sorted(_trash(system))
        problems = Survey(system).report.problems
    except (PinfoldError, OSError) as error:
        verdict.problems.append(f"it does not open: {error}")
        verdict.opens, verdict.lost = False, _lost({}, states)
        return verdict
    if problems:
        verdict.problems.append(f"fsck finds {len(problems)}, such as: {problems[0].cause}")
    matching = [s for s in states if (s.tree, sorted(i.entry for i in s.trash)) == (tree, trash)]
    if not matching:
        verdict.lost = _lost(tree, states)
        verdict.problems.append(f"it is as of no commit since the last synced; {verdict.lost} lost")
        return verdict
    findings = examine(rig.medium, password, rig.history)
    _note_leaks(verdict, findings, matching[-1:], "after recovery")
    live = {paths.join(p): _found(f) for f in findings.files_that_are("live") for p in f.paths}
    if live != tree:
        verdict.problems.append("forensics does not find every live file")
    return verdict


def _break_in(rig: Rig, states: Sequence[Model]) -> tuple[str, Findings]:
    old, new = states[0].password, states[-1].password
    with suppress(WrongPassword):
        return old, examine(rig.medium, old, rig.history)
    return new, examine(rig.medium, new, rig.history)


def _note_leaks(verdict: Verdict, findings: Findings, allowed: Sequence[Model], when: str) -> None:
    """A baseline is held only to what it claims."""
    scheme, leaks = KINDS[findings.scheme], []
    if scheme.erases_files:
        versions = set().union(*(state.versions for state in allowed))
        leaks += [f"inode {f.inode}" for f in findings.files if _found(f) not in versions]
    if scheme.erases_names:
        names = set().union(*(state.names for state in allowed))
        found = (os.fsdecode(name.path[-1]) for name in findings.names)
        leaks += [f"the name {name}" for name in found if name not in names]
    if leaks:
        verdict.leaked = max(verdict.leaked, len(leaks))
        verdict.problems.append(f"{when}, forensics finds what is gone: {', '.join(leaks[:3])}")


def _lost(tree: dict[str, Entry], states: Sequence[Model]) -> int:
    always_there = set(states[0].tree).intersection(*(state.tree for state in states))
    return sum(all(tree.get(p) != state.tree[p] for state in states) for p in always_there)


def _tree(system: FileSystem, directory: int, prefix: str) -> Iterator[tuple[str, Entry]]:
    """All that can be read."""
    for _, name, number, _ in list(system.names.listing(directory)):
        with suppress(StoreDamaged):
            inode, path = system.storage.inodes.peek(number), prefix + os.fsdecode(name)
            yield path, _entry(system, inode)
            if inode.is_directory:
                yield from _tree(system, inode.id, f"{path}/")


def _trash(system: FileSystem) -> Iterator[Entry]:
    for number in system.names.trash.items:
        with suppress(StoreDamaged):
            yield _entry(system, system.storage.inodes.peek(number))


def _entry(system: FileSystem, inode: Inode) -> Entry:
    pieces = [] if inode.is_directory else system.files.read(inode.id, 0, inode.size)
    return Entry(inode.uid, S_IFMT(inode.mode), b"".join(pieces))


def _found(file: FoundFile) -> Entry:
    return Entry(file.uid, S_IFMT(file.mode), file.contents)
