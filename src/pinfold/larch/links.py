"""Reaching a log: by HTTP, or in a folder, where it then runs in this process."""

from contextlib import ExitStack, closing
from pathlib import Path

from pinfold.errors import ServiceUnavailable
from pinfold.larch import limits, routes
from pinfold.larch import messages as m
from pinfold.larch.client.session import Link
from pinfold.larch.log.folder import LogFolder
from pinfold.service import places, require_extra
from pinfold.service.places import Place as Place

_SECONDS = 60  # for a log to answer
_PATHS: dict[type, str] = {m.Identify: routes.IDENTIFY, m.Enroll: routes.ENROLL}


def address_of(place: Place) -> str:
    return places.address_of(place, "a log")


class Links(ExitStack):
    """Each is opened when it is first used. With `create`, a missing folder becomes a new log."""

    def __init__(self, engine: str, authority: str, *, create: bool = False) -> None:
        super().__init__()
        self._engine, self._authority, self._create = engine, authority, create
        self._open: dict[str, Link] = {}

    def __call__(self, address: str) -> Link:
        if address not in self._open:
            self._open[address] = self.enter_context(closing(self._connect(address)))
        return self._open[address]

    def _connect(self, address: str) -> "_Http | LogFolder":
        if places.is_url(address):
            return _Http(address, self._authority)
        try:
            return LogFolder(Path(address), self._engine, create=self._create)
        except OSError as error:
            raise ServiceUnavailable(f"cannot use the log {address}: {error.strerror}") from None


class _Http:
    def __init__(self, url: str, authority: str) -> None:
        require_extra()
        from pinfold.service.caller import Caller

        self._caller = Caller(url, authority, routes.ERRORS, _SECONDS)

    def call(self, token: str, request: bytes) -> bytes:
        path = _PATHS.get(m.kind_of(request), routes.CALL)
        return self._caller.post(path, request, token, limits.MAX_MESSAGE)

    def close(self) -> None:
        self._caller.close()
