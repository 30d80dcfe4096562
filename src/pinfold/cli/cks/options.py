"""How keys, policies, times and files are given to a command, and shown by it."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cks.limits import MAX_TIME
from pinfold.cli.values import number, option, period_of
from pinfold.common.moments import moment
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.cks import Policy

KeyName = Annotated[
    str, typer.Option("--key", metavar="ID", help="The key's id, or the label of your own.")
]
Label = Annotated[str, option("TEXT", "Your name for the key.")]
Group = Annotated[str, option("NAME", "A group that you administer.")]

WHEN = "a date in UTC, such as '2030-01-31 12:00', or a period in s, min, h, days or years"


@dataclass(frozen=True, kw_only=True)
class Limits:
    allow: Annotated[
        list[str] | None, option("OPERATION", "sign, decrypt or none. Default: both.")
    ] = None
    expires: Annotated[str | None, option("WHEN", f"At {WHEN}.")] = None
    uses: Annotated[int | None, number("COUNT", "How often it may be used.")] = None

    def policy(self) -> "Policy":
        from pinfold.cks import Policy

        words = ",".join(self.allow or ()).lower().replace(",", " ").split()
        allowed = None if not self.allow else () if words == ["none"] else tuple(words)
        expires = None if self.expires is None else time_of(self.expires)
        if expires is not None and expires <= time.time():
            raise InputError(f"{moment(expires)} has passed")
        return Policy(operations=allowed, expires=expires, uses=self.uses)


def time_of(text: str, *, ago: bool = False) -> int:
    """In Unix seconds."""
    try:
        when = datetime.fromisoformat(text.strip().removesuffix("UTC").strip())
        seconds = int(when.replace(tzinfo=when.tzinfo or UTC).timestamp())
    except ValueError:
        try:
            seconds = int(time.time()) + period_of(text) * (-1 if ago else 1)
        except InputError:
            raise InputError(f"{text!r:.40} is not {WHEN}") from None
    if seconds > MAX_TIME:
        raise InputError(f"{text!r:.40} is after {moment(MAX_TIME)}, the last time a store knows")
    return max(0, seconds)
