"""How keys, policies, times and files are given to a command, and shown by it."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from pinfold.cks.limits import MAX_TIME
from pinfold.cli.inputs import period_of
from pinfold.cli.output import print_json
from pinfold.cli.safetypin.options import number
from pinfold.common.moments import moment
from pinfold.common.pins import canonical_new_pin
from pinfold.common.prompts import ask_secret
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.cks import Policy

KeyName = Annotated[
    str, typer.Option("--key", metavar="ID", help="The key's id, or the label of your own.")
]
Label = Annotated[str, typer.Option(metavar="TEXT", help="Your name for the key.")]
Group = Annotated[str, typer.Option(metavar="NAME", help="A group that you administer.")]

WHEN = "a date in UTC, such as '2030-01-31 12:00', or a period in s, min, h, days or years"


@dataclass(frozen=True, kw_only=True)
class Limits:
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="OPERATION", help="sign, decrypt or none. Default: both."),
    ] = None
    expires: Annotated[str | None, typer.Option(metavar="WHEN", help=f"At {WHEN}.")] = None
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


def ask_new(name: str) -> str:
    spell = partial(canonical_new_pin, what=name)
    spell(typed := ask_secret(name, confirm_as=spell))
    return typed


def report(result: object, json: bool) -> None:
    if json:
        print_json(_untagged(result))


def _untagged(result: object) -> object:
    """Without the field that tells one kind of reply from another on the wire."""
    if isinstance(result, msgspec.Struct):
        return _untagged(msgspec.structs.asdict(result))
    if isinstance(result, dict):
        return {name: _untagged(each) for name, each in result.items()}
    return list(map(_untagged, result)) if isinstance(result, list) else result
