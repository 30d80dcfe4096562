"""The provider as a service. Attempts wait for a timed epoch; keys are made between requests."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    asynccontextmanager,
    closing,
    contextmanager,
)
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path

import anyio
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from pinfold.common.chunks import CHUNK_SIZE, ChunkReader
from pinfold.common.locking import exclusive, sole
from pinfold.errors import InputError, TooLarge, Unauthorized
from pinfold.hardware.block_store import SqliteStore
from pinfold.hardware.registry import Backend
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin import routes
from pinfold.safetypin.folder import Folder
from pinfold.safetypin.provider.desk import Desk
from pinfold.safetypin.series import MAX_USER_LENGTH, canonical_user
from pinfold.safetypin.timekeeper import Timekeeper
from pinfold.service import gate
from pinfold.service.server import Worker, application, binary, running
from pinfold.service.tokens import Tokens

HOLD_SECONDS = 10  # that a request waits for the log, before it is told to ask again
ACCOUNTS_PER_HOUR = 1000
MAX_UPLOADS = 256  # at once; more wait their turn
_MAX_PUBLIC = 2**10


@dataclass(frozen=True)
class Settings:
    epoch_seconds: float
    max_backup_bytes: int
    requests_per_minute: int
    attempts_per_hour: int
    closed: bool

    def __post_init__(self) -> None:
        for name, least, most in (
            ("epoch_seconds", 0.01, 3600),
            ("max_backup_bytes", 1, 10**15),
            ("requests_per_minute", 1, 10**9),
            ("attempts_per_hour", 1, 10**9),
        ):
            value = getattr(self, name)
            if not isinstance(value, Real) or not least <= float(value) <= most:
                raise InputError(f"{name} must be from {least:,} to {most:,}, not {value!r:.40}")


@contextmanager
def serving(
    folder: Folder,
    opened: AbstractContextManager[tuple[Backend, Desk]],
    settings: Settings,
    address: tuple[str, int],
    tls: tuple[Path | None, Path | None],
) -> Iterator[str]:
    """The folder is locked only for each job, so an operator's commands work while it serves."""
    with sole(folder.serving, f"{folder.root} is already being served"):
        worker, resources = Worker(partial(exclusive, folder.lock)), ExitStack()
        try:
            _, desk = worker.call(lambda: resources.enter_context(opened))
            worker.call(desk.provider.resume)
            worker.call(desk.provider.shelf.sweep)
            SqliteStore(folder.tokens, create=True).close()  # so that damage is reported now
            with running(_Service(folder, desk, worker, settings).app(), *address, *tls) as url:
                yield url
        finally:
            worker.close(resources.close)


class _Service:
    def __init__(self, folder: Folder, desk: Desk, worker: Worker, settings: Settings) -> None:
        self._folder, self._desk, self._worker, self._settings = folder, desk, worker, settings
        self._shelf = desk.provider.shelf
        self._timekeeper = Timekeeper(desk.provider, worker, settings.epoch_seconds)

    def app(self) -> Starlette:
        handlers = {
            routes.PUBLIC: self._public,
            routes.ACCOUNTS: self._register,
            routes.CALL: self._call,
            routes.UPLOAD: self._upload,
            routes.DOWNLOAD: self._download,
        }
        return application(handlers, self._lifespan, private=self._folder.root)

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        # Tokens have a store of their own, so that a stranger is refused even during an epoch.
        with closing(SqliteStore(self._folder.tokens)) as store:
            self._tokens, self._uploads = Tokens(store), anyio.CapacityLimiter(MAX_UPLOADS)
            self._gate = gate.Gate(self._tokens, int(self._settings.requests_per_minute))
            attempts, what = (
                int(self._settings.attempts_per_hour),
                "attempts an hour for one account",
            )
            self._desk.admit_attempt = partial(self._gate.ration, attempts, what)
            async with self._timekeeper.running():
                yield

    async def _public(self, request: Request) -> Response:
        self._gate.admit_anyone(request)
        asked = m.REQUEST.decode(await gate.body(request, _MAX_PUBLIC))
        if not isinstance(asked, m.PublicRequest):
            raise Unauthorized(f"a request about a user goes to {routes.CALL}, with their token")
        reply = await self._worker.run(lambda: m.REPLY.encode(self._desk.answer(asked)))
        if isinstance(asked, m.Endorse):
            self._timekeeper.announce()
        return binary(reply)

    async def _register(self, request: Request) -> Response:
        """Asking again with the same token changes nothing."""
        self._gate.admit_anyone(request)
        token, name = gate.bearer(request), await gate.body(request, 4 * MAX_USER_LENGTH)
        user = canonical_user(name.decode(errors="surrogateescape"))
        has_backup = await self._worker.run(lambda: self._shelf.get(user))
        if not self._tokens.holds(user, token):
            if self._settings.closed:
                raise Unauthorized("only the operator makes accounts here; ask for a token")
            if has_backup or self._tokens.has(user):
                raise Unauthorized(
                    f"the account {user!r} is taken; if it is yours, use --token-file"
                )
            what = "new accounts an hour for one address"
            self._gate.ration(ACCOUNTS_PER_HOUR, what, gate.address(request))
            self._tokens.assign(user, token)
        return binary(m.REPLY.encode(m.Acknowledged()))

    async def _call(self, request: Request) -> Response:
        user = self._gate.admit_user(request)
        asked = _about(user, await gate.body(request, m.REQUEST.limit))
        deadline = asyncio.get_running_loop().time() + HOLD_SECONDS
        while True:
            news = self._timekeeper.news()
            reply = await self._worker.run(partial(self._desk.answer, asked))
            if not isinstance(reply, m.Pending) or not await self._timekeeper.wait(news, deadline):
                return binary(m.REPLY.encode(reply))

    async def _upload(self, request: Request) -> Response:
        user, most = self._gate.admit_user(request), int(self._settings.max_backup_bytes)
        pieces = gate.pieces(request, 4 + m.REQUEST.limit + most)

        async def next_piece() -> bytes:
            return await anext(pieces, b"")

        reader = ChunkReader(iter(partial(anyio.from_thread.run, next_piece), b""))
        await anyio.to_thread.run_sync(self._receive, user, reader, most, limiter=self._uploads)
        return binary(m.REPLY.encode(m.Acknowledged()))

    def _receive(self, user: str, reader: ChunkReader, most: int) -> None:
        """Runs in a thread of its own, so that a slow upload holds up nobody."""
        if (length := int.from_bytes(reader.read(4))) > m.REQUEST.limit:
            raise TooLarge(f"an upload's request is over the limit of {m.REQUEST.limit:,} bytes")
        upload = _about(user, reader.read(length))
        if not isinstance(upload, m.Upload):
            raise InputError(f"{routes.UPLOAD} takes only an upload")

        def data() -> Iterator[bytes]:
            size = sum(part.size for part in self._worker.call(partial(self._shelf.base, upload)))
            while chunk := reader.read(CHUNK_SIZE):
                if (size := size + len(chunk)) > most:
                    raise TooLarge(f"the backup is over this service's limit of {most:,} bytes")
                yield chunk

        self._desk.upload(upload, data(), self._worker.call)

    async def _download(self, request: Request) -> Response:
        user = self._gate.admit_user(request)
        asked = _about(user, await gate.body(request, _MAX_PUBLIC + 4 * MAX_USER_LENGTH))
        if not isinstance(asked, m.Download):
            raise InputError(f"{routes.DOWNLOAD} takes only a download")
        chunks = await self._worker.run(partial(self._desk.download, asked))
        return StreamingResponse(chunks, media_type="application/octet-stream")


def _about(user: str, data: bytes) -> m.Request:
    request = m.REQUEST.decode(data)
    if isinstance(request, m.PublicRequest):
        raise InputError(f"a public request goes to {routes.PUBLIC}")
    if request.user != user:
        raise Unauthorized("the token is another user's")
    return request
