"""Lets a standalone copy of the page read the store's answers, and no website.

A file's origin is `null`, but so is that of any website's sandboxed frame. So a copy must also give
the store's fingerprint, which a website cannot learn from a store on loopback or a private network.
"""

from collections.abc import Awaitable, Callable
from hmac import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pinfold.cks import links

_ALLOWED = {"access-control-allow-origin": "null", "access-control-expose-headers": "retry-after"}


def open_to_copies(app: ASGIApp, fingerprint: Callable[[], Awaitable[str]]) -> ASGIApp:
    """It wraps the whole application, so that errors can be read too."""

    async def is_from_copy(request: Request) -> bool:
        given = request.query_params.get("fingerprint", "").encode()
        return (
            bool(given)
            and request.scope["path"] in (links.ATTEST, links.CALL)
            and request.headers.get("origin") == "null"
            and compare_digest(given, (await fingerprint()).encode())
        )

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_allowed(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_ALLOWED)
            await send(message)

        allowed = scope["type"] == "http" and await is_from_copy(Request(scope))
        await app(scope, receive, send_allowed if allowed else send)

    return wrapped
