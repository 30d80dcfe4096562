"""A fleet whose devices run in this process, and keep their anchors on one token."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pinfold.common import randomness
from pinfold.common.encoding import Bytes16, Format, Record
from pinfold.common.extras import lacking, require
from pinfold.common.files import write_durably
from pinfold.errors import DeviceUnavailable, InputError
from pinfold.hardware import softhsm
from pinfold.hardware.device_files import check_claimed, device_files, load_device_file
from pinfold.hardware.link import Link
from pinfold.hardware.registry import Program

PIN = "PINFOLD_PKCS11_PIN"


class _Claim(Record):
    identity: Bytes16
    token_serial: bytes


_CLAIM = Format[_Claim]("claim to a token's objects", _Claim)


class Pkcs11Backend:
    """With no settings, it makes a SoftHSM token in `folder`. It initialises no other token."""

    caveat = (
        "a PKCS#11 token keeps an HSM's two P-256 keys inside, but the HSM runs in this process, "
        "and whoever has the token and its PIN can use those keys and read the rest; SoftHSM's "
        "files can be copied or rolled back, and an erased key may linger"
    )

    def __init__(
        self, folder: Path, *, module: Path | None = None, token: str | None = None
    ) -> None:
        require("pkcs11")
        from pinfold_backends.pkcs11.token import Token

        if module and not module.is_file():
            raise InputError(f"the PKCS#11 module {module} is not a file")
        if not (module := module or softhsm.find_module()):
            raise InputError(softhsm.HINT)
        if token and not os.environ.get(PIN):
            raise InputError(f"set {PIN} to the user's PIN for the token {token!r}")
        if not token and "softhsm" not in module.name:
            raise InputError("a PKCS#11 module other than SoftHSM needs the setting token=LABEL")
        self._folder = folder
        self._home = None if token else softhsm.Home(folder / "softhsm")
        configuration = self._home.configuration if self._home else None
        self._token = Token(module, token or softhsm.LABEL, configuration)

    @staticmethod
    def missing() -> str | None:
        return lacking("pkcs11") or (None if softhsm.find_module() else softhsm.HINT)

    def provision(self, index: int) -> None:
        from pinfold_backends.pkcs11.anchor import make_keys

        if self._home and not self._home.is_complete():
            if any(self._folder.glob("*.pkcs11")):
                raise DeviceUnavailable(f"{self._token.name}: its PIN file is missing")
            self._token.initialise(pin := self._home.begin())
            self._home.complete(pin)
        self._release(self._claim_file(index))
        with self._session() as session:
            claim = _Claim(randomness.system(16), session.token.serial)
            # First, so that a crash orphans no key.
            write_durably(self._claim_file(index), [_CLAIM.encode(claim)])
            make_keys(session, claim.identity)

    def connect(self, index: int, program: Program) -> Link:
        from pinfold_backends.pkcs11.anchor import TokenAnchor

        check_claimed(self._claim_file(index))
        claim = load_device_file(_CLAIM, self._claim_file(index))
        return program(TokenAnchor(partial(self._session, claim), claim.identity, self._token.name))

    def discard(self, first: int = 0) -> int:
        claims = device_files(self._folder, "pkcs11", first)
        for path in claims:
            self._release(path)
        return len(claims)

    def close(self) -> None:
        self._token.close()

    def _release(self, path: Path) -> None:
        from pinfold_backends.pkcs11.anchor import destroy_all

        if path.exists():
            claim = load_device_file(_CLAIM, path)
            with self._session(claim) as session:
                destroy_all(session, claim.identity)
            path.unlink()

    @contextmanager
    def _session(self, claim: _Claim | None = None) -> Iterator[Any]:
        if not self._token.is_open:
            pin = self._home.pin() if self._home else os.environ.get(PIN, "")
            if self._home:
                self._home.configure()
            self._token.open(pin)
        with self._token.session() as session:
            if claim and session.token.serial != claim.token_serial:
                raise DeviceUnavailable(f"{self._token.name}: it is another token of that label")
            yield session

    def _claim_file(self, index: int) -> Path:
        return self._folder / f"{index:04d}.pkcs11"
