"""How an instance lies in a folder, and how it is run from there."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import msgspec

from pinfold.cks import timestamps
from pinfold.cks.client import PROGRAM
from pinfold.cks.enclave.outside import OCALLS
from pinfold.cks.host import Host
from pinfold.cks.links import Http, Peer
from pinfold.cks.services import Services
from pinfold.common import headers, randomness
from pinfold.common.files import write_durably
from pinfold.common.locking import sole
from pinfold.common.text import check_recordable
from pinfold.errors import Refused, StoreDamaged, StoreRolledBack
from pinfold.hardware import lone_anchor
from pinfold.hardware.enclave import home
from pinfold.service.places import is_url

VERSION = 1
HEADER, CARD = "cks.json", "card"
_PEER_SECONDS, _TIME_SECONDS = 20, 5


class Header(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The host's settings. The enclave relies on none of them."""

    version: int
    folder: str  # where it was last used
    anchor: str  # its backend, with any settings
    anchor_dir: str
    peers: list[str]
    time_server: str | None
    authority: str  # the TLS certificates to trust for both


def read_header(store: Path) -> Header:
    header = headers.read_header(path := store / HEADER, Header, VERSION, "a key store")
    if any("\0" in place for place in (header.folder, header.anchor_dir, *header.peers)):
        raise StoreDamaged(f"the store is damaged: {path} names an impossible place")
    return header


def create(store: Path, header: Header) -> None:
    """The header is written last."""
    anchor_dir = Path(header.anchor_dir)
    lone_anchor.check_vacant(store, anchor_dir, HEADER)
    check_recordable(store, *header.peers)
    time_key = _time_key(header.time_server, header.authority) if header.time_server else None
    with home.founded(store, anchor_dir, header.anchor, PROGRAM) as own:
        with closing(own.launch(PROGRAM, None, Services(own.disk), OCALLS)) as enclave:
            enclave.call("create", 1 + len(header.peers), time_key)
            write_durably(store / CARD, [enclave.call("attest")])
        headers.write_header(store / HEADER, header)


@contextmanager
def opened(
    store: Path,
    anchor_dir: Path | None = None,
    enclave: str | None = None,
    wait: float = home.WAIT_SECONDS,
) -> Iterator[Host]:
    """Holds the store and its anchor against all others. `enclave` is the measurement to trust."""
    header = read_header(store := store.resolve())
    anchor_dir = anchor_dir and anchor_dir.resolve()
    if not anchor_dir:
        _check_no_copy(store, Path(header.folder))
    anchor_dir = anchor_dir or Path(header.anchor_dir)
    lone_anchor.check_apart(store, anchor_dir)
    check_recordable(store, anchor_dir)
    lone_anchor.check_present(anchor_dir)
    with ExitStack() as stack:
        own = stack.enter_context(home.opened(store, anchor_dir, header.anchor, wait))
        peers = [stack.enter_context(closing(_peer(each, header))) for each in header.peers]
        ask_time = None
        if header.time_server:
            server = Http(header.time_server, header.authority, _TIME_SECONDS)
            ask_time = stack.enter_context(closing(server)).time
        services = Services(own.disk, peers, ask_time)
        launch = partial(own.launch, PROGRAM, enclave, services, OCALLS)
        host = stack.enter_context(closing(Host(launch, services, home.read_part(store / CARD))))
        host.start()
        placed = msgspec.structs.replace(header, folder=str(store), anchor_dir=str(anchor_dir))
        if placed != header:
            headers.write_header(store / HEADER, placed)
        yield host


@contextmanager
def in_turn(store: Path) -> Iterator[None]:
    """Two instances that ran their peers at once would each hold what the other needs."""
    peers = [Path(each) for each in read_header(store).peers if not is_url(each)]
    folders = [each for each in peers if (each / HEADER).is_file()]
    busy = f"{store}, or one of its peers, is open elsewhere"
    with (
        sole(min(store, *folders) / "turn", busy, seconds=home.WAIT_SECONDS)
        if folders
        else nullcontext()
    ):
        yield


def _check_no_copy(store: Path, last: Path) -> None:
    """Whichever of two copies is used first leaves the other rolled back, for good."""
    is_another = os.path.isfile(last / CARD) and not last.samefile(store)
    if is_another and home.read_part(last / CARD) == home.read_part(store / CARD):
        raise StoreRolledBack(
            f"{store} is a copy of {last}, and only one can go on: the other is then rolled "
            "back. To use this one, name its anchor with --anchor-dir"
        )


class _Neighbour(ExitStack):
    """A peer in a folder, which runs from here once it is needed."""

    def __init__(self, store: Path) -> None:
        super().__init__()
        self._store = store
        self._link: Peer | None = None

    def card(self) -> bytes:
        read_header(self._store)
        return home.read_part(self._store / CARD)

    def peer(self, message: bytes) -> bytes:
        if not self._link:
            try:
                self._link = self.enter_context(opened(self._store, wait=1))
            except home.Served as served:
                with closing(Http(served.url, "", _PEER_SECONDS)) as link:
                    return link.peer(message)
        return self._link.peer(message)


def _peer(address: str, header: Header) -> Http | _Neighbour:
    if is_url(address):
        return Http(address, header.authority, _PEER_SECONDS)
    return _Neighbour(Path(address))


def _time_key(url: str, authority: str) -> bytes:
    nonce = randomness.system(timestamps.NONCE_SIZE)
    with closing(Http(url, authority, _TIME_SECONDS)) as server:
        answer = server.time(nonce)
    if timestamps.milliseconds(key := timestamps.key_in(answer), nonce, answer) is None:
        raise Refused(f"{url} does not sign the time")
    return key
