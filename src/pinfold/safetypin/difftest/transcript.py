"""What a test does and expects, and the JSON file that holds it. See docs/difftest.md."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from pinfold.common.encoding import Bytes32, Uint, check_version
from pinfold.common.refusals import one_line
from pinfold.common.user_files import read_text
from pinfold.errors import InputError
from pinfold.hardware.frames import MAX_PAYLOAD
from pinfold.safetypin.parameters import Parameters

FORMAT, VERSION = "pinfold-difftest", 1
MAX_FILE_BYTES = 2**26
_HEX_FIELDS = frozenset({"seed", "request", "reply", "state", "dice"})

Weather = Literal["calm", "mangled", "echoes", "reboots", "cuts"]
Payload = Annotated[bytes, Meta(max_length=MAX_PAYLOAD)]
Name = Annotated[str, Meta(pattern=r"^[ -~]{0,200}$")]


class _Plain(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Move(_Plain, frozen=True):
    play: Name
    weather: Weather
    dice: Payload  # seeds every choice that the play makes


class Script(_Plain, frozen=True):
    """One life of an HSM, told in a way that does not depend on its keys."""

    parameters: Parameters
    seat: Uint
    epoch: Uint  # of the log, when the HSM joins
    period: Annotated[int, Meta(ge=0, le=2**20)]
    moves: tuple[Move, ...]


class Step(_Plain, frozen=True):
    do: Literal["request", "reboot", "primitive", "published"]
    name: Name = ""  # of the request, primitive or command
    play: Name = ""  # that it is part of
    seed: Bytes32 | None = None  # of the random bytes that it draws, if it draws any
    cut: Uint = 0  # the flash write at which power fails; a reboot follows in any case
    request: Payload = b""
    reply: Payload = b""
    refused: Name = ""  # the reason, if the reply is a refusal
    check: Name = ""  # the named check that it fails, if any
    state: tuple[Payload, Payload] | None = None  # the records afterwards, if they change


WIPE = Step("reboot", name="the wipe")  # stands in a transcript only where it has failed


class Case(_Plain, frozen=True):
    """It starts on a blank device. `script` suits any, and `steps` only a test build."""

    name: Annotated[str, Meta(max_length=200)]
    steps: tuple[Step, ...] = ()
    script: Script | None = None
    unseeded: bool = False  # the steps are then one device's own, and are only to be read

    @property
    def exact(self) -> bool:
        return bool(self.steps) and not self.unseeded


class _File(_Plain, frozen=True):
    format: str
    version: int
    cases: Annotated[tuple[Case, ...], Meta(min_length=1)]


def to_json(cases: Sequence[Case]) -> str:
    plain = msgspec.to_builtins(_File(FORMAT, VERSION, tuple(cases)), builtin_types=[bytes])
    return json.dumps(plain, indent=1, default=bytes.hex) + "\n"


def read_cases(path: Path) -> tuple[Case, ...]:
    text = read_text(path, MAX_FILE_BYTES)
    try:
        plain = json.loads(text, object_pairs_hook=_fields)
    except RecursionError:
        raise InputError(f"{path} nests too deeply to be a file of test cases") from None
    except ValueError as error:
        raise InputError(f"{path} is not a file of test cases: {error}") from None
    if not isinstance(plain, dict) or plain.get("format") != FORMAT:
        raise InputError(f'{path} is not a file of test cases: it lacks "format": "{FORMAT}"')
    if (version := plain.get("version")) is None:
        raise InputError(f"{path} names no version of its format")
    if type(version) is not int or version < 1:
        raise InputError(
            f"{path}: the version must be a whole number, such as {VERSION} without quotes or a "
            f"point, not {json.dumps(version, default=bytes.hex):.40}"
        )
    check_version(f"file {path}", found=version, known=VERSION)
    try:
        cases = msgspec.convert(plain, _File, builtin_types=[bytes]).cases
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{path}: {one_line(error):.300}") from None
    for case in cases:
        if not case.name.isprintable():
            raise InputError(f"{path}: the name of the case {case.name!r} is not printable")
        if not (case.steps or (case.script and case.script.moves)):
            raise InputError(f"{path}: the case {case.name!r} has no steps")
    return cases


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"{name!r:.40} is given twice")
        try:
            fields[name] = _unhexed(value) if name in _HEX_FIELDS else value
        except ValueError:
            raise ValueError(f"a {name} is not in hexadecimal") from None
    return fields


def _unhexed(value: Any) -> Any:
    if isinstance(value, list):
        return [_unhexed(item) for item in value]
    return bytes.fromhex(value) if isinstance(value, str) else value
