"""What a request passes before a service sees it: its token, its rate and its size."""

import asyncio
import math
import time
from collections.abc import AsyncIterator

from limits import RateLimitItem, RateLimitItemPerHour, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.requests import ClientDisconnect, Request

from pinfold.errors import InputError, RateLimited, TooLarge, Unauthorized
from pinfold.service.tokens import Tokens

IDLE_SECONDS = 60  # between the pieces of a request's body
_ADDRESS_FACTOR = 10  # many clients may share an address


class OpenGate:
    """For a service that cannot tell its users apart."""

    def __init__(self, requests_per_minute: int) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._for_address = RateLimitItemPerMinute(requests_per_minute)

    def admit_anyone(self, request: Request) -> None:
        self._count(self._for_address, "requests a minute for one address", address(request))

    def ration(self, per_hour: int, what: str, who: str) -> None:
        """For something that costs far more than a request does."""
        self._count(RateLimitItemPerHour(per_hour), what, who)

    def _count(self, limit: RateLimitItem, what: str, who: str) -> None:
        if not self._limiter.hit(limit, what, who):
            wait = self._limiter.get_window_stats(limit, what, who).reset_time - time.time()
            seconds = max(1, math.ceil(wait))
            error = RateLimited(f"over the limit of {limit.amount:,} {what}; wait {seconds:,} s")
            error.seconds = seconds
            raise error


class Gate(OpenGate):
    def __init__(self, tokens: Tokens, requests_per_minute: int) -> None:
        super().__init__(requests_per_minute * _ADDRESS_FACTOR)
        self._tokens, self._for_account = tokens, RateLimitItemPerMinute(requests_per_minute)

    def admit_user(self, request: Request) -> str:
        """The owner of the request's token. A stranger's requests count against their address."""
        try:
            user = self._tokens.owner(bearer(request))
        except Unauthorized:
            self.admit_anyone(request)
            raise
        self._count(self._for_account, "requests a minute for one account", user)
        return user


def address(request: Request) -> str:
    return request.client.host if request.client else ""


def bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise Unauthorized("this request needs the header 'Authorization: Bearer TOKEN'")
    return token.strip()


async def pieces(request: Request, limit: int) -> AsyncIterator[bytes]:
    """The body, as it arrives."""
    too_large = TooLarge(f"the request is over the limit of {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    stream = aiter(request.stream())
    while True:
        try:
            piece = await asyncio.wait_for(anext(stream, b""), IDLE_SECONDS)
        except (ClientDisconnect, TimeoutError):
            raise InputError("the request's body stopped short") from None
        if not piece:
            return
        if (limit := limit - len(piece)) < 0:
            raise too_large
        yield piece


async def body(request: Request, limit: int) -> bytes:
    return b"".join([piece async for piece in pieces(request, limit)])
