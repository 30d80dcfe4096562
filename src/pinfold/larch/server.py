"""The log as a service."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from pinfold.common.locking import sole
from pinfold.errors import InputError, Refused
from pinfold.hardware.block_store import SqliteStore
from pinfold.larch import limits, routes
from pinfold.larch import messages as m
from pinfold.larch.log.folder import DATABASE, LogFolder
from pinfold.larch.log.service import read_call
from pinfold.larch.warmup import warm_up
from pinfold.service import gate
from pinfold.service.places import Place
from pinfold.service.room import Room
from pinfold.service.server import Worker, application, binary, running
from pinfold.service.tokens import Tokens

ENROLMENTS_PER_HOUR = 60  # for one address
LARGEST_AT_ONCE = 2  # bodies of the greatest size, on each route
_SMALL, _SMALL_AT_ONCE = 2**22, 64  # these have a room of their own, so that FIDO2 logins go on
_MAX_IDENTIFY = 2**6
_SERVING = "larch-log.serving"
_ROUTES: dict[type, str] = {m.Identify: routes.IDENTIFY, m.Enroll: routes.ENROLL}


class _Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=_Closable)


@contextmanager
def serving(
    path: Path,
    engine: str,
    requests_per_minute: int,
    closed: bool,
    address: tuple[str, int],
    tls: tuple[Place | None, Place | None],
) -> Iterator[str]:
    with (
        _in_a_thread(partial(LogFolder, path, engine, create=True)) as (worker, folder),
        sole(path / _SERVING, f"{path} is already being served"),
        # Tokens are read by a thread of their own, so that no stranger waits in the log's queue.
        _in_a_thread(partial(SqliteStore, path / DATABASE)) as (doorman, store),
    ):
        door = gate.Gate(Tokens(store), requests_per_minute)
        app = _Service(folder, worker, door, doorman, closed).app()
        with running(app, *address, *tls, believe_proxy=False) as url:
            if folder.log.engine.compiles:
                warm_up()
            yield url


@contextmanager
def _in_a_thread(opener: Callable[[], C]) -> Iterator[tuple[Worker, C]]:
    """A database may be used only by the thread that opened it."""
    worker, resources = Worker(nullcontext), ExitStack()
    try:
        yield worker, worker.call(lambda: resources.enter_context(closing(opener())))
    finally:
        worker.close(resources.close)


class _Service:
    def __init__(
        self, folder: LogFolder, worker: Worker, door: gate.Gate, doorman: Worker, closed: bool
    ) -> None:
        self._folder, self._worker, self._closed = folder, worker, closed
        self._gate, self._doorman = door, doorman
        self._enrolments = Room(limits.MAX_ENROLMENT, LARGEST_AT_ONCE)
        self._calls = Room(limits.MAX_MESSAGE, LARGEST_AT_ONCE)
        self._small_calls = Room(_SMALL, _SMALL_AT_ONCE)

    def app(self) -> Starlette:
        handlers = {
            routes.IDENTIFY: self._identify,
            routes.ENROLL: self._enroll,
            routes.CALL: self._call,
        }
        return application(handlers, None, private=self._folder.path)

    async def _identify(self, request: Request) -> Response:
        self._gate.admit_anyone(request)
        return await self._reply(
            request, routes.IDENTIFY, "", await gate.body(request, _MAX_IDENTIFY)
        )

    async def _enroll(self, request: Request) -> Response:
        self._gate.admit_anyone(request)
        token, address = gate.bearer(request), gate.address(request)
        if self._closed:
            # A client that is cut off while it sends would not hear why.
            async for _ in gate.pieces(request, limits.MAX_ENROLMENT):
                pass
            raise Refused("this log takes no new users")
        self._gate.ration(ENROLMENTS_PER_HOUR, "enrolments an hour for one address", address)
        async with self._enrolments.body(request, address) as data:
            return await self._reply(request, routes.ENROLL, token, data)

    async def _call(self, request: Request) -> Response:
        owner = await self._doorman.run(partial(self._gate.admit_user, request))
        small = int(request.headers.get("content-length", limits.MAX_MESSAGE)) <= _SMALL
        room = self._small_calls if small else self._calls
        async with room.body(request, owner.partition("/")[0]) as data:
            return await self._reply(request, routes.CALL, gate.bearer(request), data)

    async def _reply(
        self, request: Request, route: str, token: str, data: bytes | bytearray
    ) -> Response:
        def answer() -> bytes:
            call = read_call(bytes(data))
            if (proper := _ROUTES.get(type(call.request), routes.CALL)) != route:
                raise InputError(f"that request goes to {proper}")
            with self._folder.locked():
                reply = self._folder.log.answer(token, call, gate.address(request))
            return m.REPLY.encode(reply)

        return binary(await self._worker.run(answer))
