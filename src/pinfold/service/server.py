"""Running an application on Starlette and uvicorn, in a thread of its own."""

import asyncio
import ipaddress
import logging
import ssl
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from pinfold.common.encoding import Malformed
from pinfold.errors import InputError, PinfoldError, RateLimited
from pinfold.service.places import Place
from pinfold.service.replies import encode_error, problem
from pinfold.service.sockets import listen

T = TypeVar("T")
Handler = Callable[[Request], Awaitable[Response]]

MAX_CONNECTIONS = 1000
_SHUTDOWN_SECONDS = 3


class Worker:
    """The one thread that touches a service's state. Jobs run in turn, each inside `guard`."""

    def __init__(self, guard: Callable[[], AbstractContextManager[object]]) -> None:
        self._guard, self._thread = guard, ThreadPoolExecutor(1, "pinfold-worker")

    def call(self, job: Callable[[], T]) -> T:
        return self._thread.submit(self._guarded, job).result()

    async def run(self, job: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(self._guarded, job))

    def close(self, last_job: Callable[[], object]) -> None:
        self._thread.submit(last_job)
        self._thread.shutdown()

    def _guarded(self, job: Callable[[], T]) -> T:
        with self._guard():
            return job()


def application(
    routes: Mapping[str, Handler],
    lifespan: Callable[[Starlette], AbstractAsyncContextManager[None]] | None,
    private: Path,
    pages: Mapping[str, Handler] | None = None,
) -> Starlette:
    """Each route takes POST, and each page GET. Errors are JSON, without the path `private`."""

    async def answer_error(request: Request, error: Exception) -> Response:
        headers = {"connection": "close"}  # rather than read the rest of a body that is refused
        if isinstance(error, HTTPException):
            message = f"{error.detail.lower()}: this service takes POST at {', '.join(routes)}"
            status, data = error.status_code, problem("InputError", message)
        else:
            status, data = encode_error(error, str(private))
        if isinstance(error, RateLimited):
            headers["retry-after"] = str(error.seconds)
        if status == 401:
            headers["www-authenticate"] = "Bearer"
        return Response(data, status, headers, "application/json")

    return Starlette(
        routes=[
            *(Route(path, handler, methods=["POST"]) for path, handler in routes.items()),
            *(Route(path, handler, methods=["GET"]) for path, handler in (pages or {}).items()),
        ],
        exception_handlers=dict.fromkeys(
            (PinfoldError, Malformed, OSError, HTTPException, Exception), answer_error
        ),
        lifespan=lifespan,
    )


def binary(data: bytes) -> Response:
    return Response(data, media_type="application/octet-stream")


@contextmanager
def running(
    app: ASGIApp,
    host: str,
    port: int,
    tls_certificate: Place | None,
    tls_key: Place | None,
    *,
    believe_proxy: bool = True,
) -> Iterator[str]:
    """Serves until the block ends. Gives the URL, whose port is a free one if `port` is 0."""
    certificate, key = (Path(each) if each else None for each in (tls_certificate, tls_key))
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=believe_proxy,  # about a client's address, and only from loopback
        limit_concurrency=MAX_CONNECTIONS,
        timeout_keep_alive=60,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        ws="none",
    )
    _check_tls(certificate, key)
    server = uvicorn.Server(config)
    with listen(host, port, MAX_CONNECTIONS) as listener:
        address, port = listener.getsockname()[:2]
        if not certificate and not ipaddress.ip_address(address).is_loopback:
            message = "warning: without TLS, requests cross the network in the clear"
            logging.getLogger("pinfold").warning(message)
        thread = threading.Thread(target=server.run, args=([listener],), name="pinfold-server")
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise PinfoldError("the server failed to start")
                thread.join(0.01)
            scheme, name = "https" if certificate else "http", f"[{host}]" if ":" in host else host
            yield f"{scheme}://{name}:{port}"
        finally:
            server.should_exit = True
            thread.join()


def _check_tls(certificate: Path | None, key: Path | None) -> None:
    if key and not certificate:
        raise InputError("a TLS key needs its certificate")
    if certificate:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key, password="")
        except OSError as error:
            cause = "they are not a PEM certificate and its unencrypted key"
            cause += "" if key else "; a key in another file is given with --tls-key"
            cause = cause if isinstance(error, ssl.SSLError) else str(error.strerror)
            raise InputError(f"cannot use {certificate} and its key for TLS: {cause}") from None
