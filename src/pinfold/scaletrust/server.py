"""A service over HTTP, which carries the TLS records of tenants' connections to the enclave."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from pinfold.scaletrust import limits, links
from pinfold.service import gate
from pinfold.service.batches import Batches
from pinfold.service.server import application, binary


class Backend(Protocol):
    def attest(self) -> bytes: ...

    def process(self, arrivals: Sequence[bytes]) -> list[bytes]: ...


def app(
    host: Backend, private: Path, requests_per_minute: int, width: int = limits.MAX_ROUND
) -> Starlette:
    """Up to `width` requests run side by side."""
    door, batches, attesting = (
        gate.OpenGate(requests_per_minute),
        Batches(host.process, width),
        asyncio.Lock(),
    )

    async def attest(request: Request) -> Response:
        door.admit_anyone(request)
        async with attesting:  # so that batches always find a thread
            return binary(await asyncio.to_thread(host.attest))

    async def call(request: Request) -> Response:
        door.admit_anyone(request)
        return binary(await batches.answer(await gate.body(request, limits.MAX_REQUEST)))

    return application({links.ATTEST: attest, links.CALL: call}, None, private)
