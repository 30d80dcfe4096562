"""The audit log."""

from typing import Annotated

from pinfold.cks.limits import MAX_TIME
from pinfold.cli.cks.connection import Login
from pinfold.cli.cks.options import WHEN, Group, time_of
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, print_table
from pinfold.cli.values import number, option
from pinfold.common.moments import moment


def audit(
    me: Login,
    key: Annotated[str | None, option("ID", "Only this key's entries.")] = None,
    group: Group = "",
    since: Annotated[str | None, option("WHEN", f"From {WHEN} ago.")] = None,
    until: Annotated[str | None, option("WHEN", "Likewise.")] = None,
    last: Annotated[int | None, number("COUNT", "Only the newest entries.")] = None,
    json: JsonFlag = False,
) -> None:
    """Show what has been done with your account and your keys, oldest first."""
    start = 0 if since is None else time_of(since, ago=True)
    end = MAX_TIME if until is None else time_of(until, ago=True)
    with me.account() as account:
        entries = account.audit(key, group=group, since=start, until=end, last=last)
    rows = [
        (
            moment(each.time),
            each.user,
            each.password,
            each.operation,
            each.key_id,
            f"refused: {each.refused}"
            if each.refused
            else f"{each.detail} {each.input[:16]}".strip(),
        )
        for each in entries
    ]
    if json:
        print_json(entries)
    else:
        header = "Time", "User", "Password", "Operation", "Key", "Detail"
        print_table(header, rows, "There are no such entries.")
