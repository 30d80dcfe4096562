"""How an instance lies in a folder, and how it is run from there."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import msgspec

from pinfold.cks import timestamps
from pinfold.cks.client import PROGRAM
from pinfold.cks.enclave.outside import OCALLS
from pinfold.cks.host import Host
from pinfold.cks.links import Http, Peer, is_url
from pinfold.cks.services import Services
from pinfold.common import randomness
from pinfold.common.encoding import check_version
from pinfold.common.files import create_private, write_durably
from pinfold.common.locking import is_held, sole
from pinfold.common.user_files import read_text
from pinfold.errors import InputError, Refused, ServiceUnavailable, StoreDamaged
from pinfold.hardware import lone_anchor
from pinfold.hardware.anchor import FullAnchor
from pinfold.hardware.block_store import SqliteStore
from pinfold.hardware.enclave import evidence, image, platform, trust
from pinfold.hardware.enclave.process import EnclaveProcess

VERSION = 1
HEADER, IMAGE, CARD, DATABASE = "cks.json", "enclave.pyz", "card", "sealed.sqlite"
LOCK, SERVING, URL = "lock", "serving", "url"
WAIT_SECONDS = 120  # for another command to finish
_MAX_FILE = 2**24
_PEER_SECONDS, _TIME_SECONDS = 20, 5


class Header(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The host's settings. The enclave relies on none of them."""

    version: int
    anchor: str  # its backend, with any settings
    anchor_dir: str
    peers: list[str]
    time_server: str | None
    authority: str  # the TLS certificates to trust for both


class Served(Refused):
    """A server has the folder."""

    url = ""


def read_header(store: Path) -> Header:
    path = store / HEADER
    if not path.is_file():
        raise InputError(f"{store} is not a key store: it has no {HEADER}")
    try:
        fields = msgspec.json.decode(read_text(path, _MAX_FILE))
        if isinstance(fields, dict) and type(fields.get("version")) is int:
            check_version(f"store {store}", found=fields["version"], known=VERSION)
        header = msgspec.convert(fields, Header)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise StoreDamaged(f"the store is damaged: {path}: {error}") from None
    if any("\0" in place for place in (header.anchor_dir, *header.peers)):
        raise StoreDamaged(f"the store is damaged: {path} names an impossible place")
    return header


def create(store: Path, header: Header) -> None:
    """The header is written last."""
    anchor_dir = Path(header.anchor_dir)
    lone_anchor.check_vacant(store, anchor_dir, HEADER)
    time_key = _time_key(header.time_server, header.authority) if header.time_server else None
    for folder in (store, anchor_dir):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        _locked(store, anchor_dir, 0),
        lone_anchor.all_or_nothing(store, anchor_dir, header.anchor),
        lone_anchor.open_anchor(anchor_dir, header.anchor, provision=True) as anchor,
    ):
        platform.provision(anchor, randomness.system)
        write_durably(store / IMAGE, [image.build(PROGRAM)])
        create_private(store / DATABASE).close()
        with (
            closing(SqliteStore(store / DATABASE, create=True)) as disk,
            closing(_launch(store, None, anchor, Services(disk))) as enclave,
        ):
            enclave.call("create", 1 + len(header.peers), time_key)
            write_durably(store / CARD, [enclave.call("attest")])
        write_durably(store / HEADER, [msgspec.json.format(msgspec.json.encode(header)), b"\n"])


@contextmanager
def opened(
    store: Path,
    anchor_dir: Path | None = None,
    enclave: str | None = None,
    wait: float = WAIT_SECONDS,
) -> Iterator[Host]:
    """Holds the store and its anchor against all others. `enclave` is the measurement to trust."""
    header = read_header(store)
    anchor_dir = anchor_dir or Path(header.anchor_dir)
    lone_anchor.check_apart(store, anchor_dir)
    if not anchor_dir.is_dir() or not any(path.name != LOCK for path in anchor_dir.iterdir()):
        raise Refused(
            f"the anchor {anchor_dir} is missing; if it has moved, give its place with --anchor-dir"
        )
    with ExitStack() as stack:
        stack.enter_context(_locked(store, anchor_dir, wait))
        anchor = stack.enter_context(lone_anchor.open_anchor(anchor_dir, header.anchor))
        if not platform.is_provisioned(anchor):
            raise Refused(f"the anchor {anchor_dir} is not a key store's")
        disk = stack.enter_context(closing(SqliteStore(store / DATABASE, any_thread=True)))
        peers = [stack.enter_context(closing(_peer(each, header))) for each in header.peers]
        ask_time = None
        if header.time_server:
            server = Http(header.time_server, header.authority, _TIME_SECONDS)
            ask_time = stack.enter_context(closing(server)).time
        services = Services(disk, peers, ask_time)
        launch = partial(_launch, store, enclave, anchor, services)
        host = stack.enter_context(closing(Host(launch, services, _card(store))))
        host.start()
        yield host


@contextmanager
def announced(store: Path, url: str) -> Iterator[None]:
    """So that a command on the folder goes to its server."""
    write_durably(store / URL, [url.encode()])
    with sole(store / SERVING, f"{store} is already being served", seconds=5):
        yield


class _Neighbour(ExitStack):
    """A peer in a folder, which runs from here once it is needed."""

    def __init__(self, store: Path) -> None:
        super().__init__()
        self._store = store
        self._link: Peer | None = None

    def card(self) -> bytes:
        read_header(self._store)
        return _card(self._store)

    def peer(self, message: bytes) -> bytes:
        if not self._link:
            try:
                self._link = self.enter_context(opened(self._store, wait=1))
            except Served as served:
                with closing(Http(served.url, "", _PEER_SECONDS)) as link:
                    return link.peer(message)
        return self._link.peer(message)


def _peer(address: str, header: Header) -> Http | _Neighbour:
    if is_url(address):
        return Http(address, header.authority, _PEER_SECONDS)
    return _Neighbour(Path(address))


def _launch(
    store: Path, trusted: str | None, anchor: FullAnchor, services: Services
) -> EnclaveProcess:
    measurement = image.measure(_read(store / IMAGE, _MAX_FILE))
    if not trust.is_trusted(PROGRAM, measurement, trusted):
        raise Refused(
            f"{store / IMAGE} is not an enclave that you trust, so it was not run: "
            f"its measurement is {measurement.hex()}"
        )
    own = platform.AnchorPlatform(anchor, measurement)
    return EnclaveProcess(store / IMAGE, own, services, OCALLS)


def _card(store: Path) -> bytes:
    return _read(store / CARD, evidence.MAX_SIZE)


def _read(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise StoreDamaged(f"the store is damaged: {path} is missing")
    with path.open("rb") as file:
        return file.read(limit + 1)


def _time_key(url: str, authority: str) -> bytes:
    nonce = randomness.system(timestamps.NONCE_SIZE)
    with closing(Http(url, authority, _TIME_SECONDS)) as server:
        answer = server.time(nonce)
    if timestamps.milliseconds(key := timestamps.key_in(answer), nonce, answer) is None:
        raise Refused(f"{url} does not sign the time")
    return key


@contextmanager
def _locked(store: Path, anchor_dir: Path, wait: float) -> Iterator[None]:
    """Two enclaves on one anchor could each seal the counter's next value."""
    busy, start, told = f"{store}, or its anchor, is open elsewhere", time.monotonic(), False
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(sole(anchor_dir / LOCK, busy, seconds=min(wait, 0.5)))
                break
            except Refused:
                _check_unserved(store)
            if (waited := time.monotonic() - start) >= wait:
                raise ServiceUnavailable(busy)
            if waited > 2 and not told:
                logging.getLogger("pinfold").info("waiting for another command on %s", store)
                told = True
        yield


def _check_unserved(store: Path) -> None:
    if is_held(store / SERVING):
        url = read_text(store / URL, _MAX_FILE)
        served = Served(f"{store} is already being served, at {url}")
        served.url = url
        raise served
