"""A bound on the memory that requests' bodies take at once."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request

from pinfold.errors import InputError, ServiceUnavailable
from pinfold.service import gate

FREE_BYTES = 2**16  # of each body, so that small requests pass when the room is full
BODY_SECONDS = 600  # for a whole body to arrive


class Room:
    """For `senders` bodies of `limit` bytes. No one sender holds more than one body's worth.

    Bytes count as they arrive, so that a length which is only claimed shuts nobody out.
    """

    def __init__(self, limit: int, senders: int) -> None:
        self._limit, self._size, self._held = limit, limit * senders, Counter[str]()

    @asynccontextmanager
    async def body(self, request: Request, sender: str) -> AsyncIterator[bytearray]:
        """It counts until the block ends."""
        data, taken = bytearray(), 0
        try:
            try:
                async with asyncio.timeout(BODY_SECONDS):
                    async for piece in gate.pieces(request, self._limit):
                        if (more := len(data) + len(piece) - FREE_BYTES - taken) > 0:
                            self._take(sender, more)
                            taken += more
                        data += piece
            except TimeoutError:
                raise InputError(f"the request's body took over {BODY_SECONDS} s") from None
            yield data
        finally:
            data.clear()
            self._held -= Counter({sender: taken})

    def _take(self, sender: str, size: int) -> None:
        if self._held[sender] + size > self._limit or self._held.total() + size > self._size:
            raise ServiceUnavailable("the service is busy with large requests; run this again soon")
        self._held[sender] += size
