"""`pinfold larch policy`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pinfold.cli.larch.options import Folder, open_vault
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, print_table, say
from pinfold.cli.values import option, period_of, whole_number
from pinfold.common.display import duration
from pinfold.common.moments import moment
from pinfold.errors import InputError, ServiceUnavailable

if TYPE_CHECKING:
    from pinfold.larch import Policy, Vault
    from pinfold.larch.results import Proposal, Status

_LIFTS = "none", "any", "unlimited"

Limit = Annotated[str | None, option("N|none", "At each log.")]


def policy(
    folder: Folder,
    logins_per_hour: Limit = None,
    logins_per_day: Limit = None,
    network: Annotated[
        list[str] | None, option("CIDR|any", "Where logins may come from. Repeat it for each.")
    ] = None,
    keep_days: Annotated[str | None, option("N|none", "Delete records after so many days.")] = None,
    objection_period: Annotated[str | None, option("TIME", "Such as '3 days'.")] = None,
    json: JsonFlag = False,
) -> None:
    """Show what the logs enforce, or change the parts that are given.

    A stricter policy holds at once. One that is looser in any part waits out the objection period.
    """
    limits = {
        "logins_per_hour": logins_per_hour,
        "logins_per_day": logins_per_day,
        "keep_days": keep_days,
    }
    changes: dict[str, Any] = {
        name: None if _lifts(text) else whole_number(text)
        for name, text in limits.items()
        if text is not None
    }
    if network:
        changes["networks"] = _networks(network)
    if objection_period is not None:
        changes["objection_seconds"] = period_of(objection_period)

    vault = open_vault(folder)
    if changes:
        _change(vault, changes)
    status = vault.status()
    in_force, waiting = _in_force(status), [each for each in status.proposals or () if each.policy]
    if json:
        print_json({"policy": in_force, "proposals": waiting})
    else:
        print_table(("Rule", "In force"), _rules(in_force).items())
        print_proposals(waiting)


def print_proposals(proposals: Sequence["Proposal"]) -> None:
    if proposals:
        print()
        print_table(
            ("Proposal", "Device", "Waits until", "For"),
            ((p.id, p.device, moment(p.ready_at), _subject(p.policy)) for p in proposals),
        )


def _change(vault: "Vault", changes: dict[str, Any]) -> None:
    from msgspec.structs import asdict

    from pinfold.larch import Policy

    status = vault.status()
    ready_at = vault.set_policy(Policy(**asdict(_in_force(status)) | changes))
    for earlier in status.proposals or ():
        if earlier.policy:
            say(f"This takes the place of the proposal {earlier.id}.")
    if ready_at:
        say(f"The new policy allows more, so all of it waits until {moment(ready_at)}.")
    else:
        say("The new policy is in force. To loosen it again takes the objection period.")


def _in_force(status: "Status") -> "Policy":
    """That of the first log to answer, with a warning of each that differs."""
    answered = [(log.address, log.policy) for log in status.logs if log.policy]
    if not answered:
        raise ServiceUnavailable("; ".join(str(log.problem) for log in status.logs))
    for address, other in answered:
        if other != answered[0][1]:
            say(f"warning: the log {address} has another, which is {_subject(other)}")
    return answered[0][1]


def _lifts(text: str) -> bool:
    return text.strip().lower() in _LIFTS


def _networks(given: list[str]) -> list[str]:
    networks = [each for text in given for each in text.split(",")]
    if not any(map(_lifts, networks)):
        return networks
    if len(networks) > 1:
        raise InputError("--network any goes with no other network")
    return []


def _rules(policy: "Policy") -> dict[str, str]:
    """By the option that sets each."""

    def limit(value: int | None) -> str:
        return "none" if value is None else f"{value:,}"

    return {
        "logins-per-hour": limit(policy.logins_per_hour),
        "logins-per-day": limit(policy.logins_per_day),
        "network": ",".join(policy.networks) or "any",
        "keep-days": limit(policy.keep_days),
        "objection-period": duration(policy.objection_seconds),
    }


def _subject(policy: "Policy | None") -> str:
    if policy is None:
        return "new presignatures"
    return "a policy of " + ", ".join(f"{name} {value}" for name, value in _rules(policy).items())
