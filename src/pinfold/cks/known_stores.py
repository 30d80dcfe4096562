"""The fingerprint that each URL had when it was first used."""

import hashlib
from pathlib import Path

import msgspec

from pinfold.common.encoding import check_version
from pinfold.common.files import write_durably
from pinfold.common.locking import exclusive
from pinfold.common.user_files import read_text
from pinfold.errors import InputError, NewerFormat

VERSION = 1


class _Versioned(msgspec.Struct):
    version: int


class _Known(_Versioned):
    url: str = ""
    fingerprint: str = ""


class KnownStore:
    def __init__(self, url: str, client_dir: Path | None) -> None:
        from platformdirs import user_data_path

        folder = client_dir or user_data_path("pinfold", appauthor=False) / "cks"
        self._url, self._path = (
            url,
            folder / f"{hashlib.sha256(url.encode()).hexdigest()[:32]}.json",
        )

    def fingerprint(self) -> str | None:
        if not self._path.exists():
            return None
        known = self._read()
        if known.url != self._url or len(known.fingerprint) != 64:
            raise InputError(f"{self._path} is damaged; give the store's --fingerprint to mend it")
        return known.fingerprint

    def remember(self, fingerprint: str) -> None:
        """In place of a damaged file too, but not of a later version's."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with exclusive(self._path.with_name("lock")):
            if self._path.exists():
                self._read()
            write_durably(
                self._path, [msgspec.json.encode(_Known(VERSION, self._url, fingerprint))]
            )

    def _read(self) -> _Known:
        """Blank, if the file is damaged."""
        try:
            text = read_text(self._path, 2**20)
            found = msgspec.json.decode(text, type=_Versioned).version
            check_version(f"file {self._path}", found=found, known=VERSION)
            return msgspec.json.decode(text, type=_Known)
        except NewerFormat:
            raise
        except (InputError, msgspec.DecodeError, RecursionError):
            return _Known(VERSION)
