"""The commands that only look: `status`, and the audit of the log."""

import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_columns, print_json, print_table, report, say, working
from pinfold.cli.safetypin import options
from pinfold.cli.safetypin.options import Client, Place
from pinfold.cli.values import option
from pinfold.common.numbers import counted
from pinfold.errors import InputError, ServiceUnavailable
from pinfold.service.places import is_url

if TYPE_CHECKING:
    from pinfold.safetypin.results import AuditResult, BackupStatus, HsmQuote, Status

_FOLLOW_SECONDS = 1


def status(
    place: Place,
    client: Client,
    user: Annotated[str | None, option("USER", "List only this user.")] = None,
    quotes: Annotated[
        bool, typer.Option("--quotes", help="For a folder: have each TPM quote its HSM's log head.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Show the fleet, the log and the backups."""
    if quotes and is_url(place):
        raise InputError("--quotes is the operator's: it takes the deployment's folder, not a URL")
    state = client.connect(place).status(user=user)
    quoted = options.deployment(place).quotes() if quotes else ()
    warn_of_renewals(state)
    if json:
        print_json(asdict(state) | {"quotes": quoted} if quotes else state)
        return
    slots = f"{state.slots:,} slots{' derived on demand' if state.lazy else ''}"
    policy, last = "in total", state.period + state.collections_left
    if state.guess_policy == "period":
        policy = f"in each period; this is period {state.period}, of {last} at most"
    print_columns(
        [
            ("Backend", f"{state.backend}: {state.caveat}"),
            ("Roster", f"{state.fingerprint}, {counted(state.config_epoch, 'change')} since setup"),
            ("HSMs", f"{state.online:,} of {state.hsms:,} online; the log needs {state.quorum:,}"),
            ("Cluster", f"any {state.threshold} of {state.cluster}"),
            ("Guesses", f"{state.guesses} {policy}"),
            ("Keys", f"generation {state.key_generation}, {state.generations} kept, of {slots}"),
            ("Key fill", f"{state.key_fill:.1%} on the fullest HSM; {state.rotating:,} rotating"),
            ("Log", f"epoch {state.log_epoch:,}, {counted(state.log_entries, 'attempt')}"),
            ("Revoking", f"{counted(state.punctures_owed, 'puncture')} owed by HSMs that are away"),
        ]
    )
    if state.backups:
        print()
        rows = [
            (b.user, f"{b.stored_size:,}", b.guesses_left, b.state, _outlook(b))
            for b in state.backups
        ]
        print_table(("User", "Stored bytes", "Guesses left", "State", "Outlook"), rows)
    if quoted:
        print()
        _print_quotes(quoted)


def _print_quotes(quotes: tuple["HsmQuote", ...]) -> None:
    rows = [
        (q.hsm, q.epoch, q.digest[:16], "yes" if q.current else "no", q.boot_digest) for q in quotes
    ]
    print_table(("Quoted HSM", "Epoch", "Log digest", "Current", "Boot digest"), rows)


def warn_of_renewals(state: "Status") -> None:
    stored = [backup for backup in state.backups if backup.renew and backup.state != "expired"]
    if expired := [backup for backup in state.backups if backup.state == "expired"]:
        lost = counted(len(expired), "backup")
        say(f"warning: {lost} expired, such as that of {expired[0].user!r}")
    if stored:
        say(
            f"warning: {counted(len(stored), 'backup')} must be renewed, by backing up again, "
            f"before the next rotation, such as that of {stored[0].user!r}"
        )


def _outlook(backup: "BackupStatus") -> str:
    if backup.state == "spent":
        return "revoked" if backup.revoked else "not yet revoked"
    if backup.state == "expired" or not (backup.renew or backup.state == "stored"):
        return ""
    if backup.rotations_left < 0:
        return "renew now: at risk"
    within = f"about {counted(backup.recoveries_left, 'recovery', 'recoveries')}"
    return f"renew now: {within} left" if backup.renew else f"renew within {within}"


def audit(
    place: Place,
    client: Client,
    user: Annotated[str | None, option("USER", "List this user's attempts.")] = None,
    account: Annotated[str | None, option("HEX", "Or those of this account in the log.")] = None,
    sign_as: Annotated[
        Path | None, option("DIR", "Sign the log, as this external auditor.")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep signing each new epoch, until interrupted.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Replay the whole log from public data, and check every epoch of it."""
    if follow and (sign_as is None or json):
        raise InputError("--follow needs --sign-as, and does not go with --json")
    backups = client.connect(place)
    with working("Replaying the log"):
        result = backups.audit(user=user, account=account, sign_as=sign_as)
    _say_sound(result, signed=sign_as is not None)
    if json:
        print_json(result)
        return
    for change in result.roster_changes:
        print(f"Epoch {change.epoch}: {_hsms(change.joined)} joined, and {_hsms(change.left)} left")
    if result.account:
        print(f"Account {result.account}: {counted(len(result.attempts), 'attempt')}")
    if user and not result.attempts:
        say("Note: the log holds no names, so a mistyped one has no attempts either.")
    if result.attempts:
        rows = [(a.epoch, a.period, a.number, a.kind, a.commitment[:16]) for a in result.attempts]
        print_table(("Epoch", "Period", "Number", "Kind", "Commitment"), rows)
    while follow:
        time.sleep(_FOLLOW_SECONDS)
        with suppress(ServiceUnavailable):
            seen, result = result.epochs, backups.audit(sign_as=sign_as)
            if result.epochs != seen:
                _say_sound(result, signed=True)


def auditor_key(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The auditor's own folder.")],
    json: JsonFlag = False,
) -> None:
    """Print an external auditor's public key. A new folder gets a new key."""
    from pinfold import safetypin

    key = safetypin.auditor_key(folder)
    report({"key": key}, json, key)


def _say_sound(result: "AuditResult", *, signed: bool) -> None:
    say(
        f"The log is sound{', and signed' if signed else ''}: {counted(result.epochs, 'epoch')}, "
        f"{counted(result.entries, 'entry', 'entries')}, "
        f"{counted(result.collections, 'collection')}, digest {result.digest[:16]}."
    )


def _hsms(seats: tuple[int, ...]) -> str:
    return f"HSM{'s' * (len(seats) > 1)} {', '.join(map(str, seats))}" if seats else "none"
