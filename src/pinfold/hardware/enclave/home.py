"""An enclave's folder, with its image and its sealed database, and the anchor that it runs on."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

from pinfold.common import randomness
from pinfold.common.files import create_private, write_durably
from pinfold.common.locking import is_held, sole
from pinfold.common.user_files import read_text
from pinfold.errors import Refused, ServiceUnavailable, StoreDamaged
from pinfold.hardware import lone_anchor
from pinfold.hardware.anchor import FullAnchor
from pinfold.hardware.block_store import SqliteStore
from pinfold.hardware.enclave import image, platform, trust
from pinfold.hardware.enclave.process import EnclaveProcess

IMAGE, DATABASE = "enclave.pyz", "sealed.sqlite"
SERVING, URL = "serving", "url"
WAIT_SECONDS = 120  # for another command to finish
_MAX_FILE = 2**24


class Served(Refused):
    """A server has the folder."""

    url = ""


@dataclass
class Home:
    folder: Path
    anchor: FullAnchor
    disk: SqliteStore

    def launch(
        self, program: str, trusted: str | None, host: object, ocalls: Iterable[str]
    ) -> EnclaveProcess:
        """`trusted` is a measurement, in place of those of the program's releases."""
        measurement = image.measure(read_part(path := self.folder / IMAGE))
        if not trust.is_trusted(program, measurement, trusted):
            raise Refused(
                f"{path} is not an enclave that you trust, so it was not run: "
                f"its measurement is {measurement.hex()}"
            )
        return EnclaveProcess(path, platform.AnchorPlatform(self.anchor, measurement), host, ocalls)


@contextmanager
def founded(folder: Path, anchor_dir: Path, kind: str, program: str) -> Iterator[Home]:
    """In folders that are new or empty, as a failure in the block leaves them."""
    for each in (folder, anchor_dir):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        _locked(folder, anchor_dir, 0),
        lone_anchor.all_or_nothing(folder, anchor_dir, kind),
        lone_anchor.open_anchor(anchor_dir, kind, provision=True) as anchor,
    ):
        platform.provision(anchor, randomness.system)
        write_durably(folder / IMAGE, [image.build(program)])
        create_private(folder / DATABASE).close()
        with closing(SqliteStore(folder / DATABASE, create=True)) as disk:
            yield Home(folder, anchor, disk)


@contextmanager
def opened(folder: Path, anchor_dir: Path, kind: str, wait: float) -> Iterator[Home]:
    """Holds both against all others."""
    with _locked(folder, anchor_dir, wait), lone_anchor.open_anchor(anchor_dir, kind) as anchor:
        if not platform.is_provisioned(anchor):
            raise Refused(f"the anchor {anchor_dir} is not an enclave's")
        with closing(SqliteStore(folder / DATABASE, any_thread=True)) as disk:
            yield Home(folder, anchor, disk)


@contextmanager
def announced(folder: Path, url: str) -> Iterator[None]:
    """So that a command on the folder goes to its server."""
    write_durably(folder / URL, [url.replace("//0.0.0.0:", "//127.0.0.1:").encode()])
    with sole(folder / SERVING, f"{folder} is already being served", seconds=5):
        yield


def read_part(path: Path) -> bytes:
    if not path.is_file():
        raise StoreDamaged(f"the store is damaged: {path} is missing")
    with path.open("rb") as file:
        return file.read(_MAX_FILE)


@contextmanager
def _locked(folder: Path, anchor_dir: Path, wait: float) -> Iterator[None]:
    """Two enclaves on one anchor could each seal the counter's next value."""
    busy, start, told = f"{folder}, or its anchor, is open elsewhere", time.monotonic(), False
    with ExitStack() as stack:
        for seconds in chain([0], repeat(min(wait, 0.5))):  # so that a server is noticed at once
            try:
                stack.enter_context(sole(anchor_dir / lone_anchor.LOCK, busy, seconds=seconds))
                break
            except Refused:
                _check_unserved(folder)
            if (waited := time.monotonic() - start) >= wait:
                raise ServiceUnavailable(busy)
            if waited > 2 and not told:
                logging.getLogger("pinfold").info("waiting for another command on %s", folder)
                told = True
        yield


def _check_unserved(folder: Path) -> None:
    if is_held(folder / SERVING):
        url = read_text(folder / URL, _MAX_FILE)
        served = Served(f"{folder} is already being served, at {url}")
        served.url = url
        raise served
