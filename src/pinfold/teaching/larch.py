"""Larch in memory: Alice with a laptop and a phone, her log, some sites, and people who cheat."""

import hashlib
import re
from collections.abc import Callable

from msgspec.structs import replace

from pinfold.common.moments import moment
from pinfold.common.names import unknown
from pinfold.common.randomness import seeded
from pinfold.errors import InputError, Refused
from pinfold.larch import messages as m
from pinfold.larch.client import fido2
from pinfold.larch.records import LOGINS, STORED
from pinfold.larch.statements import SIGNED_SIZE
from pinfold.larch.testbed import Device, Testbed
from pinfold.teaching.sightings import Login, sighted
from pinfold.teaching.sites import SITES, Fido2Site, Site, brief
from pinfold.teaching.views import Table

_HOME, _ELSEWHERE = "192.0.2.1", "203.0.113.66"
_PRESIGNATURES, _PAUSE_SECONDS = 1000, 600


class Larch:
    """Ten minutes pass before each login."""

    def __init__(self, *, seed: int = 0) -> None:
        self._bed = Testbed(presignatures=_PRESIGNATURES, seed=seed, device="laptop")
        self._rng, self._sites = seeded(seed, "sites"), dict[str, Site]()
        self._laptop = self._bed.device
        self._devices = {"laptop": self._laptop, "phone": self._laptop.add_device("phone")}

    def __repr__(self) -> str:
        return f"<Larch, with accounts at {', '.join(self._sites) or 'no site'}>"

    def register(self, method: str, *sites: str) -> None:
        if method not in SITES:
            raise unknown("method", str(method), list(SITES))
        for site in sites:
            if not isinstance(site, str) or not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", site):
                raise InputError(f"{site!r:.40} is not a site's name, such as bank.example")
            if site in self._sites:
                raise InputError(f"Alice has an account at {site} already")
            self._sites[site] = SITES[method](site, self._laptop, self._rng)

    def log_in(self, site: str, by: str = "laptop") -> Login | str:
        """By the laptop, the phone or the thief. If it is refused, this returns why."""
        return self._log_in(site, by)

    def records(self) -> Table:
        """Of logins, as the log stores them."""
        store = self._bed.logs[0].store
        stored = [STORED.load(store.get(key)) for key in store.keys("user/") if "/record/" in key]
        return Table(
            [
                {
                    "time": moment(statement.time // 1000),
                    "method": statement.kind.name.lower(),
                    "site": brief(statement.body),
                    "device": statement.device.hex(),
                    "address": each.address,
                }
                for each in stored
                if (statement := each.signed.statement).kind in LOGINS
            ]
        )

    def audit(self) -> Table:
        """The same records, as Alice's laptop decrypts them."""
        return Table(
            [
                {
                    "time": moment(record.time),
                    "method": record.method,
                    "site": record.site or record.name,
                    "device": record.device,
                    "address": record.address,
                }
                for record in self._laptop.audit()
            ]
        )

    def steal_phone(self) -> None:
        """The thief gets all that is on it."""
        self._devices["thief"] = self._devices["phone"].stolen()

    def revoke_phone(self) -> None:
        self._laptop.revoke("phone")

    def misreport(self, site: str, recorded_as: str, by: str = "thief") -> Login | str:
        """A FIDO2 login, with a record of another site and a true proof about that record."""
        self._need_fido2(site)
        message = hashlib.sha256(str(recorded_as).encode()).digest().ljust(SIGNED_SIZE, b"\0")
        session = self._device(by).session()

        def swap(request: m.Request) -> m.Request:
            if not isinstance(request, m.Sign):
                return request
            signed, proof = fido2.prove(session, message, request.signed.statement.quorum)
            return replace(request, signed=signed, proof=proof)

        return self._log_in(site, by, swap)

    def corrupt_log(self, site: str) -> Login | str:
        """A FIDO2 login, in which the log changes one bit of its share of the signature."""
        self._need_fido2(site)

        def flip(_: int, reply: m.Reply) -> m.Reply:
            if not isinstance(reply, m.SignatureShare):
                return reply
            return replace(reply, s=(int.from_bytes(reply.s) ^ 1).to_bytes(32))

        self._bed.on_reply = flip
        try:
            return self._log_in(site, "laptop")
        finally:
            self._bed.on_reply = None

    def _log_in(
        self, site: str, by: str, change: Callable[[m.Request], m.Request] = lambda same: same
    ) -> Login | str:
        bed, device, party = self._bed, self._device(by), self._site(site)
        requests: list[m.Request] = []

        def watch(_: int, request: m.Request) -> m.Request:
            requests.append(change(request))
            return requests[-1]

        bed.now += _PAUSE_SECONDS
        bed.exchanges.clear()
        bed.on_request, bed.address = watch, _ELSEWHERE if by == "thief" else _HOME
        try:
            at_client, at_site = party.log_in(device)
        except Refused as refusal:
            return f"refused: {refusal}"
        finally:
            bed.on_request, bed.address = None, _HOME
        return sighted({"site": site, **at_client}, at_site, requests, bed.exchanges)

    def _device(self, name: str) -> Device:
        if name == "thief" and name not in self._devices:
            raise InputError("there is no thief yet; call steal_phone first")
        if name not in self._devices:
            raise unknown("device", str(name), list(self._devices))
        return self._devices[name]

    def _site(self, name: str) -> Site:
        if name not in self._sites:
            raise unknown("site", str(name), list(self._sites))
        return self._sites[name]

    def _need_fido2(self, site: str) -> None:
        if not isinstance(self._site(site), Fido2Site):
            raise InputError(f"{site} does not use FIDO2")
