"""A store, in a folder or at a URL."""

import threading
from collections.abc import Iterable
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NoReturn, Self

from pinfold.cks import folder, limits
from pinfold.cks import messages as m
from pinfold.cks.account import Account, Code, user_name
from pinfold.cks.client import Client, stretch
from pinfold.cks.errors import BadQuote
from pinfold.cks.known_stores import KnownStore
from pinfold.cks.links import Http, Link
from pinfold.common.numbers import check_whole
from pinfold.common.pins import canonical_new_pin, canonical_pin
from pinfold.errors import InputError
from pinfold.hardware.enclave.home import Served
from pinfold.hardware.enclave.trust import read_hash
from pinfold.hardware.lone_anchor import read_kind
from pinfold.service.places import Place, address_of, authority_in, folder_of, is_url

_SECONDS = 120  # for a server to answer


@dataclass(frozen=True)
class Identity:
    """What a store's quote says."""

    fingerprint: str  # of its instances, their platforms and its time server
    enclave: str  # the measurement
    instances: int
    time_server: bool


class Store:
    """A folder's enclave runs from here, and the folder is held until `close`.

    The quote must have the `fingerprint`, if one is given. A URL keeps the one that it first had,
    in `client_dir`. `enclave` is a measurement to trust, in place of Pinfold's own. A back-off of
    up to `patience` seconds is waited out.
    """

    def __init__(
        self,
        place: Place,
        *,
        fingerprint: str | None = None,
        enclave: str | None = None,
        ca_file: Place | None = None,
        client_dir: Place | None = None,
        anchor_dir: Place | None = None,
        patience: float = 2,
    ) -> None:
        if type(patience) not in (int, float) or not patience >= 0:
            raise InputError("patience is a number of seconds, from 0")
        self._address, self._authority = address_of(place), authority_in(ca_file)
        self._fingerprint = read_hash(fingerprint, "a fingerprint")
        self._enclave, self._patience = read_hash(enclave, "a measurement"), patience
        self._client_dir = None if client_dir is None else folder_of(client_dir, "client_dir")
        self._anchor_dir = None if anchor_dir is None else folder_of(anchor_dir, "an anchor")
        if is_url(self._address) and self._anchor_dir:
            raise InputError("a store at a URL has its anchor with its server")
        if not is_url(self._address):
            folder.read_header(Path(self._address))
        self._resources, self._connected = ExitStack(), list[Client]()
        self._connecting = threading.Lock()

    @classmethod
    def create(
        cls,
        place: Place,
        anchor_dir: Place,
        *,
        anchor: str = "sim",
        peers: Iterable[Place] = (),
        time_server: str | None = None,
        ca_file: Place | None = None,
    ) -> Self:
        """In new or empty folders. Each of the `peers` is then made, and names the others."""
        path, anchor_path = folder_of(place, "a new store"), folder_of(anchor_dir, "an anchor")
        others = list(map(address_of, [peers] if isinstance(peers, str | PathLike) else peers))
        if len(others) not in range(0, limits.MAX_INSTANCES, 2):
            raise InputError("a store has 2 or 4 peers, or none, so that a majority can lose one")
        if len({str(path), *others}) <= len(others):
            raise InputError("each peer must be another store")
        if time_server is not None and not is_url(time_server):
            raise InputError("a time server is a URL")
        server = None if time_server is None else address_of(time_server)
        settings = read_kind(anchor), str(anchor_path), others, server, authority_in(ca_file)
        folder.create(path, folder.Header(folder.VERSION, str(path), *settings))
        return cls(path)

    def identity(self) -> Identity:
        """Checks the store's quote. Every request does that first."""
        report = self._client().report()
        charter = report.said.charter
        return Identity(
            charter.fingerprint, report.measurement.hex(), charter.size, bool(charter.time_key)
        )

    def create_user(
        self, user: str, password: str, reset_password: str, *, backoff: int = 1
    ) -> Account:
        """A wrong password costs `backoff` seconds, and each one after it twice as long."""
        check_whole("the back-off, in seconds,", backoff, 1, limits.MAX_BACKOFF)
        name, client = user_name(user), self._client()
        canonical_new_pin(password, "password")
        reset = stretch(name, canonical_new_pin(reset_password, "reset password"), client.rounds)
        account = Account(client, name, password, None)
        account._ask(m.CreateUser(reset, backoff), m.Done)
        return account

    def account(self, user: str, password: str, *, code: Code = None) -> Account:
        """Nothing is sent yet. `code` is the second factor's, or a function that asks for it."""
        return Account(self._client(), user, password, code)

    def reset_password(
        self,
        user: str,
        reset_password: str,
        new_password: str,
        *,
        new_reset_password: str | None = None,
    ) -> Account:
        """It ends the back-off, every other password, and the second factor."""
        name, client, new_reset = user_name(user), self._client(), None
        canonical_new_pin(new_password, "new password")
        if new_reset_password is not None:
            typed = canonical_new_pin(new_reset_password, "new reset password")
            new_reset = stretch(name, typed, client.rounds)
        reset = stretch(name, canonical_pin(reset_password, "reset password"), client.rounds)
        account = Account(client, name, new_password, None)
        client.ask(m.Login(name, reset), m.ResetPassword(account._password, new_reset), m.Done)
        return account

    def close(self) -> None:
        """Its accounts stop working. The store itself opens again when it is next used."""
        self._connected.clear()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _client(self) -> Client:
        with self._connecting:
            if not self._connected:
                with ExitStack() as stack:
                    self._connected.append(self._connect(stack))
                    self._resources = stack.pop_all()
            return self._connected[0]

    def _connect(self, stack: ExitStack) -> Client:
        client = Client(self._link(stack), self._fingerprint, self._enclave, self._patience)
        stack.callback(setattr, client, "link", _Closed())
        if not is_url(self._address):
            client.attest()
            return client
        known, remembered = KnownStore(self._address, self._client_dir), None
        with suppress(InputError) if self._fingerprint else nullcontext():
            remembered = known.fingerprint()
        found = client.report().said.charter.fingerprint
        if not self._fingerprint and remembered not in (None, found):
            raise BadQuote(
                f"{self._address} is not the store that it was: its fingerprint is now {found}. "
                "If its operator confirms that, give it with --fingerprint"
            )
        if remembered != found:
            known.remember(found)
        return client

    def _link(self, stack: ExitStack) -> Link:
        url = self._address
        if not is_url(url):
            try:
                with ExitStack() as held:
                    held.enter_context(folder.in_turn(path := Path(url)))
                    host = held.enter_context(folder.opened(path, self._anchor_dir, self._enclave))
                    stack.push(held.pop_all())
                    return host
            except Served as served:
                url = served.url
        return stack.enter_context(closing(Http(url, self._authority, _SECONDS)))


class _Closed:
    def __getattr__(self, name: str) -> NoReturn:
        raise InputError("the account's store has been closed")
