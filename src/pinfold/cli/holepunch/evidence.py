"""The commands that put a store's two promises to the test."""

from dataclasses import asdict
from pathlib import Path
from stat import S_IFDIR, S_IFLNK, S_IFMT, S_IFREG
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pinfold.cli.holepunch.options import Scheme, Store
from pinfold.cli.options import JsonFlag, MovedAnchor, Seed
from pinfold.cli.output import (
    print_columns,
    print_json,
    print_table,
    printable,
    progress,
    say,
    working,
)
from pinfold.cli.values import option
from pinfold.common.files import real_path
from pinfold.common.numbers import counted
from pinfold.common.prompts import ask_secret
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.holepunch.evidence.crashes import Outcome, Tally
    from pinfold.holepunch.evidence.findings import Findings, FoundFile

_KINDS = {S_IFREG: "file", S_IFDIR: "folder", S_IFLNK: "symlink"}
_CAVEATS = {
    "none": "the store keeps no history, so only its present blocks were searched",
    "incomplete": "the history is missing some writes, so a disk that never erases may hold more",
}
_MOST_SHOWN = 5


def forensics(
    store: Store,
    out: Annotated[Path | None, option("DIR", "A new folder, for all that is recovered.")] = None,
    anchor_dir: MovedAnchor = None,
    json: JsonFlag = False,
) -> None:
    """Recover all that a thief could, who has the disk's history, the anchor and the password."""
    from pinfold.holepunch import folder
    from pinfold.holepunch.evidence import export
    from pinfold.holepunch.evidence.forensics import examine_store

    if out:
        export.check_vacant(out)
        for taken in (store, anchor_dir or Path(folder.read_header(store).anchor_dir)):
            if real_path(out).is_relative_to(real_path(taken)):
                raise InputError(f"{out} is inside {taken}, which must not change")
    with folder.opened(store, anchor_dir) as medium:
        password = ask_secret("password")
        with working("Trying every key"):
            findings = examine_store(store, medium, password)
    if out:
        export.export(findings, out)
        say(f"Wrote what was recovered to {out}, unencrypted.")
    if caveat := _CAVEATS.get(findings.history):
        say(f"Note: {caveat}.")
    if json:
        print_json(_described(findings))
    else:
        _print_findings(findings)


def _described(findings: "Findings") -> dict[str, Any]:
    from pinfold.holepunch.paths import join

    def described(file: "FoundFile") -> dict[str, Any]:
        fields = {name: value for name, value in vars(file).items() if name != "pieces"}
        return fields | {"kind": _kind(file), "paths": [join(path) for path in file.paths]}

    return vars(findings) | {
        "files": [described(file) for file in findings.files],
        "names": [{"path": join(name.path), "standing": name.standing} for name in findings.names],
    }


def _print_findings(findings: "Findings") -> None:
    from pinfold.holepunch.evidence.findings import STANDINGS
    from pinfold.holepunch.paths import join

    for file in findings.files:
        if file.standing != "live":
            path = join(file.paths[0]) if file.paths else f"(inode {file.inode})"
            print(printable(f"{file.standing} {_kind(file)}: {path}, {counted(file.size, 'byte')}"))
    for name in findings.names_that_are("deleted"):
        print(printable(f"deleted name: {join(name)}"))
    counts = (
        (s, f"{len(findings.files_that_are(s)):,}", f"{len(findings.names_that_are(s)):,}")
        for s in STANDINGS
    )
    print_table(("Recovered", "Files", "Names"), counts)


def _kind(file: "FoundFile") -> str:
    return _KINDS.get(S_IFMT(file.mode), "special file")


def crash_test(
    scheme: Scheme = "holepunch",
    seed: Seed = 0,
    scenario: Annotated[list[str] | None, option("NAME", "Only this one, such as unlink.")] = None,
    cut: Annotated[str | None, option("NAME", "Trace one cut, such as unlink:3:torn.")] = None,
    json: JsonFlag = False,
) -> None:
    """Cut the power at every step of each operation, in memory. Exit with 1 on any loss."""
    from pinfold.holepunch.evidence.crashes import explore, replay
    from pinfold.holepunch.evidence.scenarios import SCENARIOS

    if cut is not None and scenario:
        raise InputError("a cut names its own scenario; give --cut or --scenario")
    if cut is not None:
        outcome = replay(cut, scheme, seed)
        failures = [outcome] if outcome.verdict.problems else []
        if json:
            print_json(_outcome(outcome) | {"trace": outcome.trace})
        else:
            print(*outcome.trace, *outcome.verdict.problems or ["every promise is kept"], sep="\n")
    else:
        names, tallies = list(dict.fromkeys(scenario or SCENARIOS)), []
        with progress("Scenarios") as advance:
            for tally in explore(scheme, seed, names):
                tallies.append(tally)
                advance(len(tallies), len(names))
        failures = [failure for tally in tallies for failure in tally.failures]
        if json:
            rows = [vars(t) | {"failures": [_outcome(f) for f in t.failures]} for t in tallies]
            totals = {"cuts": sum(tally.cuts for tally in tallies), "failures": len(failures)}
            print_json({"scheme": scheme, "seed": seed, **totals, "scenarios": rows})
        else:
            _print_tallies(tallies, failures)
    if failures:
        raise typer.Exit(1)


def _outcome(outcome: "Outcome") -> dict[str, Any]:
    return {"cut": outcome.cut} | asdict(outcome.verdict)


def _print_tallies(tallies: list["Tally"], failures: list["Outcome"]) -> None:
    rows: list[tuple[object, ...]] = [
        ("Scenario", "Steps", "Cuts", "In recovery", "Failed", "Most files lost", "Stores lost")
    ]
    for t in tallies:
        counts = t.steps, t.cuts, t.cuts_in_recovery, len(t.failures), t.most_lost, t.stores_lost
        rows.append((t.scenario, *counts))
    print_columns(rows)
    print(f"{len(failures):,} of {counted(sum(tally.cuts for tally in tallies), 'cut')} failed")
    worst: dict[tuple[bool, int], Outcome] = {}
    for failure in sorted(failures, key=lambda f: (not f.verdict.opens, -f.verdict.lost)):
        verdict = failure.verdict
        worst.setdefault((verdict.opens, verdict.lost * verdict.opens), failure)
    for failure in list(worst.values())[:_MOST_SHOWN]:
        print(f"--cut {failure.cut}: {failure.verdict.problems[-1]}")
