"""How a vendor writes an entry of its log (section VI-D). Each format is one small adapter."""

import re
import time
from typing import NamedTuple, Protocol

from pinfold.scaletrust.hsm.commands import HANDLES_USED, Function
from pinfold.scaletrust.hsm.cryptoki import code_name


class Entry(NamedTuple):
    number: int
    session: int
    function: Function
    code: int = 0
    used: tuple[int, ...] = ()  # handles
    made: tuple[int, ...] = ()
    message: str = ""  # of EXTERNAL_LOG
    asked: bytes | None = None  # digests of the arguments and the output, if the format has them
    answered: bytes | None = None


class LogFormat(Protocol):
    """A line without its MAC."""

    def write(self, entry: Entry) -> str: ...

    def read(self, line: str) -> Entry:
        """Raises ValueError."""


class Digests:
    """Pinfold's own, which also binds each command's data."""

    def write(self, entry: Entry) -> str:
        handles = (_slashed(entry.used), _slashed(entry.made))
        digests = ((each or b"").hex() for each in (entry.asked, entry.answered))
        return ",".join([*map(str, entry[:4]), *handles, entry.message, *digests])

    def read(self, line: str) -> Entry:
        number, session, function, code, used, made, message, asked, answered = line.split(",")
        head = int(number), int(session), Function(function), int(code)
        digests = bytes.fromhex(asked), bytes.fromhex(answered)
        return Entry(*head, _handles(used), _handles(made), message, *digests)


class Luna:
    """After the paper's Figure 12: functions and handles only. No real Luna's log was tried."""

    _LINE = re.compile(
        r"(\d+),[^,]*,(?:S/N \d+ )?session (\d+) Access \S+ (?:external message follows: (\S*)"
        r"|operation LUNA_(\w+) returned \w+\(0x(\w+)\)(?: \([^=]*=([\d/]*)\))?)"
    )

    def write(self, entry: Entry) -> str:
        when = time.strftime("%y/%m/%d %H:%M:%S", time.gmtime())
        head = f"{entry.number},{when},session {entry.session} Access 0:0"
        if entry.function == Function.EXTERNAL_LOG:
            return f"{head} external message follows: {entry.message}"
        code, handles = f"RC_{code_name(entry.code)}(0x{entry.code:08x})", entry.made + entry.used
        listed = f" (handles={_slashed(handles)})" if handles else ""
        return f"{head} operation LUNA_{entry.function} returned {code}{listed}"

    def read(self, line: str) -> Entry:
        if not (found := self._LINE.fullmatch(line)):
            raise ValueError("the line is not in Luna's format")
        number, session, message, name, code, listed = found.groups()
        if message is not None:
            return Entry(int(number), int(session), Function.EXTERNAL_LOG, message=message)
        function, handles = Function(name), _handles(listed)
        made = len(handles) - HANDLES_USED[function]
        return Entry(
            int(number), int(session), function, int(code, 16), handles[made:], handles[:made]
        )


FORMATS: dict[str, LogFormat] = {"digests": Digests(), "luna": Luna()}


def _slashed(handles: tuple[int, ...]) -> str:
    return "/".join(map(str, handles))


def _handles(text: str | None) -> tuple[int, ...]:
    return tuple(map(int, text.split("/"))) if text else ()
