"""Commands to a mounted store, by ioctls on its root: a question in JSON, and then its answer.

The kernel says who is asking, and there is no socket or special file to guard or clean up.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from errno import E2BIG, EINVAL, ENOTTY, EPERM
from io import BytesIO
from itertools import count
from pathlib import Path
from types import UnionType
from typing import Any

import msgspec

from pinfold.errors import InputError, PinfoldError, Refused
from pinfold.holepunch import paths
from pinfold.holepunch.check import Report
from pinfold.holepunch.errors import WrongPassword, failure
from pinfold.holepunch.fuse import wire
from pinfold.holepunch.fuse.operations import Reply
from pinfold.holepunch.inode import ROOT
from pinfold.holepunch.namespace import Owner
from pinfold.holepunch.status import Status
from pinfold.holepunch.undelete import Deleted
from pinfold.holepunch.volume import Volume

_PAGE = 1024  # with more, Python would hold its global lock while it waits
_ASK, _HEAR = (3 << 30 | _PAGE << 16 | ord("h") << 8 | number for number in (0xE0, 0xE1))
_MAX_QUESTION = 2**20
_COMMANDS: dict[str, dict[str, type | UnionType]] = {  # with their arguments
    "status": {},
    "sync": {"end_grace": bool},
    "check": {},
    "deleted": {},
    "undelete": {"path": str, "to": str | None},
    "change_password": {"password": str, "current": str},
}
_ERRORS = WrongPassword, InputError, Refused, PinfoldError  # the narrowest first


class Mounted:
    """Those methods of `Volume` that concern the whole store, for one that is mounted."""

    def __init__(self, mountpoint: Path) -> None:
        self._mountpoint = mountpoint

    def status(self) -> Status:
        return msgspec.convert(self._call("status"), Status)

    def sync(self, *, end_grace: bool = False) -> None:
        self._call("sync", end_grace=end_grace)

    def check(self) -> Report:
        return msgspec.convert(self._call("check"), Report)

    def deleted(self) -> list[Deleted]:
        return msgspec.convert(self._call("deleted"), list[Deleted])

    def undelete(self, path: str, to: str | None = None) -> int:
        return int(self._call("undelete", path=path, to=to))

    def change_password(self, password: str, *, current: str) -> None:
        self._call("change_password", password=password, current=current)

    def _call(self, command: str, **arguments: object) -> Any:
        try:
            answer = json.loads(self._exchange(json.dumps([command, arguments]).encode()))
        except OSError as error:
            raise Refused(f"the mount at {self._mountpoint} refuses: {error.strerror}") from None
        if "errno" in answer:
            raise OSError(*answer["errno"])
        if "error" in answer:
            raise _ERRORS[answer["error"]](answer["message"])
        return answer["result"]

    def _exchange(self, question: bytes) -> bytearray:
        import fcntl  # not on Windows, where this module must still load

        root = os.open(self._mountpoint, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for start in range(0, len(question), _PAGE):
                fcntl.ioctl(
                    root, _ASK, bytearray(question[start : start + _PAGE].ljust(_PAGE, b"\0"))
                )
            answer, page = bytearray(), bytearray(_PAGE)
            while size := fcntl.ioctl(root, _HEAR, page):
                answer += page[:size]
            return answer
        finally:
            os.close(root)


class Desk:
    """The mount's side. Each open directory is a conversation of its own."""

    def __init__(self, volume: Volume, invalidate: Callable[[int], None]) -> None:
        self._volume, self._invalidate, self._handles = volume, invalidate, count(1)
        self._questions: dict[int, bytearray] = {}
        self._answers: dict[int, BytesIO] = {}

    def opendir(self, node: int, body: memoryview, caller: Owner) -> Reply:
        return [wire.OPEN_OUT.pack(next(self._handles), 0)]

    def releasedir(self, node: int, body: memoryview, caller: Owner) -> Reply:
        (handle,) = wire.RELEASE_IN.unpack_from(body)
        self._questions.pop(handle, None)
        self._answers.pop(handle, None)
        return []

    def ioctl(self, node: int, body: memoryview, caller: Owner) -> Reply:
        handle, command = wire.IOCTL_IN.unpack_from(body)
        if node != ROOT or command not in (_ASK, _HEAR):
            raise failure(ENOTTY)
        if caller[0] not in (0, os.getuid()):
            raise failure(EPERM)
        if command == _ASK:
            question = self._questions.setdefault(handle, bytearray())
            if len(question) >= _MAX_QUESTION:
                raise failure(E2BIG)
            question += bytes(body[wire.IOCTL_IN.size :]).rstrip(b"\0")
            return [wire.IOCTL_OUT.pack(0)]
        if handle not in self._answers:
            answer = self._answer(self._questions.pop(handle, bytearray()))
            self._answers[handle] = BytesIO(json.dumps(answer, default=asdict).encode())
        page = self._answers[handle].read(_PAGE)
        return [wire.IOCTL_OUT.pack(len(page)), page]

    def _answer(self, question: bytearray) -> dict[str, object]:
        command, arguments = _parse(question)
        try:
            if cause := self._volume.session.broken:
                raise Refused(f"the store has stopped, and must be unmounted: {cause}")
            return {"result": getattr(self._volume, command)(**arguments)}
        except OSError as error:
            return {"errno": (error.errno, error.strerror, error.filename)}
        except PinfoldError as error:
            kind = next(at for at, kind in enumerate(_ERRORS) if isinstance(error, kind))
            return {"error": kind, "message": str(error)}
        finally:
            if command == "undelete":
                self._invalidate_above(arguments.get("to") or arguments.get("path", ""))

    def _invalidate_above(self, path: str) -> None:
        with suppress(OSError), self._volume.session as system:
            parts = paths.split(path)
            for length in range(len(parts)):
                self._invalidate(paths.find(system, paths.join(parts[:length])).id)


def _parse(question: bytearray) -> tuple[str, dict[str, Any]]:
    with suppress(ValueError, RecursionError):
        match json.loads(question):
            case [str(command), dict(given)] if command in _COMMANDS:
                kinds = _COMMANDS[command]
                if given.keys() == kinds.keys() and all(
                    isinstance(given[name], kind) for name, kind in kinds.items()
                ):
                    return command, given
    raise failure(EINVAL)
