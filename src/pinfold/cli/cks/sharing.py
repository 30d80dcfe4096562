"""Delegations and groups."""

from typing import Annotated

import typer

from pinfold.cli.cks.connection import Login
from pinfold.cli.cks.options import KeyName, Limits
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import report, say
from pinfold.cli.values import option

GroupName = Annotated[str, typer.Argument(metavar="GROUP", help="The group's name.")]
Members = Annotated[list[str], typer.Argument(metavar="USER...", help="Their names.")]


def delegate(
    me: Login,
    key: KeyName,
    to: Annotated[list[str], option("USER", "May be repeated.")],
    limits: Limits,
    json: JsonFlag = False,
) -> None:
    """Let other users use a key, within its policy and these limits."""
    policy = limits.policy()
    with me.account() as account:
        changed = account.delegate(key, to, policy)
    say(f"Delegated the key {changed.key_id} to {', '.join(to)}: {policy}.")
    report(changed, json)


def undelegate(
    me: Login,
    key: KeyName,
    users: Annotated[
        list[str], typer.Option("--from", "--to", metavar="USER", help="May be repeated.")
    ],
    json: JsonFlag = False,
) -> None:
    """End a delegation."""
    with me.account() as account:
        changed = account.undelegate(key, users)
    say(f"The key {changed.key_id} is no longer delegated to {', '.join(users)}.")
    report(changed, json)


def create_group(me: Login, group: GroupName, json: JsonFlag = False) -> None:
    """Found a group, whose keys all its members can use."""
    with me.account() as account:
        account.create_group(group)
    say(f"Made the group {group}. `pinfold cks gen-key --group` gives it a key.")
    report({"group": group}, json)


def add_members(
    me: Login,
    group: GroupName,
    users: Members,
    limits: Limits,
    admin: Annotated[bool, typer.Option("--admin", help="They manage the group too.")] = False,
    json: JsonFlag = False,
) -> None:
    """Add users to a group, or change their limits."""
    policy = limits.policy()
    with me.account() as account:
        account.add_members(group, users, policy, admin=admin)
    say(f"Added {', '.join(users)} to {group}.")
    report({"group": group, "added": users}, json)


def remove_members(me: Login, group: GroupName, users: Members, json: JsonFlag = False) -> None:
    """Remove users from a group."""
    with me.account() as account:
        account.remove_members(group, users)
    say(f"Removed {', '.join(users)} from {group}.")
    report({"group": group, "removed": users}, json)
