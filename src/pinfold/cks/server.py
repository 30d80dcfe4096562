"""An instance as a service. It sees sealed messages only, so it has no accounts or tokens."""

import asyncio
from contextlib import suppress
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp

from pinfold.cks import limits, links
from pinfold.cks.attestation import Report, attested
from pinfold.cks.host import Host
from pinfold.cks.page.cross_origin import open_to_copies
from pinfold.cks.page.document import Document
from pinfold.errors import InputError, PinfoldError
from pinfold.service import gate
from pinfold.service.batches import Batches
from pinfold.service.room import Room
from pinfold.service.server import application, binary

_LARGEST_AT_ONCE = 64  # requests of the greatest size
_PEER_FACTOR = 10  # a peer sends two messages for each of its own batches, and pages after a gap


class Service:
    def __init__(self, host: Host, has_peers: bool, requests_per_minute: int) -> None:
        self._host, self._batches, self._has_peers = (
            host,
            Batches(host.process, limits.MAX_BATCH),
            has_peers,
        )
        self._gate = gate.OpenGate(requests_per_minute)
        self._peers_gate = gate.OpenGate(requests_per_minute * _PEER_FACTOR)
        self._calls = Room(limits.MAX_REQUEST, _LARGEST_AT_ONCE)
        self._messages = Room(limits.MAX_PEER_MESSAGE, 2)
        self._attesting = asyncio.Lock()  # so that batches and peers always find a thread
        self._known_fingerprint = ""

    def app(self, private: Path, page: Document) -> ASGIApp:
        async def show_page(request: Request) -> Response:
            self._gate.admit_anyone(request)
            return HTMLResponse(page.html, headers=page.headers)

        handlers = {
            links.ATTEST: self._attest,
            links.CALL: self._call,
            links.CARD: self._card,
            links.PEER: self._peer,
        }
        app = application(handlers, None, private, {"/": show_page})
        return open_to_copies(app, self._fingerprint)

    async def _fingerprint(self) -> str:
        """Empty until the enclave gives a quote, for which it must have met its peers."""
        if not self._known_fingerprint:
            with suppress(PinfoldError, OSError):
                report = attested(await self._evidence(), Report)
                self._known_fingerprint = report.said.charter.fingerprint
        return self._known_fingerprint

    async def _evidence(self) -> bytes:
        async with self._attesting:
            return await asyncio.to_thread(self._host.attest)

    async def _attest(self, request: Request) -> Response:
        self._gate.admit_anyone(request)
        return binary(await self._evidence())

    async def _call(self, request: Request) -> Response:
        self._gate.admit_anyone(request)
        async with self._calls.body(request, gate.address(request)) as data:
            return binary(await self._batches.answer(bytes(data)))

    async def _card(self, request: Request) -> Response:
        self._peers_gate.admit_anyone(request)
        return binary(self._host.card())

    async def _peer(self, request: Request) -> Response:
        self._peers_gate.admit_anyone(request)
        if not self._has_peers:
            raise InputError("this store has no peers")
        async with self._messages.body(request, gate.address(request)) as data:
            return binary(await asyncio.to_thread(self._host.peer, bytes(data)))
