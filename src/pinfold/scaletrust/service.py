"""A service, in a folder or at a URL."""

import os
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self
from weakref import WeakSet

from pinfold.common import randomness
from pinfold.common.files import real_path
from pinfold.common.numbers import check_whole
from pinfold.errors import InputError
from pinfold.hardware import softhsm
from pinfold.hardware.enclave.home import Served
from pinfold.hardware.enclave.trust import read_hash
from pinfold.hardware.lone_anchor import read_kind
from pinfold.scaletrust import folder, tenant_file
from pinfold.scaletrust.errors import BadQuote
from pinfold.scaletrust.hsm.factory import Token
from pinfold.scaletrust.hsm.log_formats import FORMATS
from pinfold.scaletrust.links import Http, Link
from pinfold.scaletrust.results import Identity
from pinfold.scaletrust.session import Session, checked
from pinfold.scaletrust.tenant import Tenant
from pinfold.scaletrust.tenant_file import Contents
from pinfold.service.places import Place, address_of, authority_in, folder_of, is_url


class Service:
    """A folder's enclave and HSM run from here, and the folder is held until `close`.

    The quote must have the `fingerprint`, if one is given; a tenant's file also has it. `enclave`
    is a measurement to trust, in place of Pinfold's own.
    """

    def __init__(
        self,
        place: Place,
        *,
        fingerprint: str | None = None,
        enclave: str | None = None,
        ca_file: Place | None = None,
    ) -> None:
        self._address, self._authority = address_of(place, "a service"), authority_in(ca_file)
        self._fingerprint = read_hash(fingerprint, "a fingerprint")
        self._enclave = read_hash(enclave, "a measurement")
        if not is_url(self._address):
            folder.read_header(Path(self._address))
        self._resources, self._lock = ExitStack(), threading.Lock()
        self._connected: Link | None = None
        self._tenants = WeakSet[Tenant]()

    @classmethod
    def create(
        cls,
        place: Place,
        *,
        anchor: str = "sim",
        capacity: int = 25_000,
        log_format: str = "digests",
        module: Place | None = None,
        token: str | None = None,
    ) -> Self:
        """In a new or empty folder, with a SoftHSM token that holds `capacity` master keys.

        Or on the `token` of that label in a PKCS#11 `module`, whose PIN is PINFOLD_PKCS11_PIN.
        """
        path = folder_of(place, "a new service")
        check_whole("the capacity", capacity, 1, 10**7)
        if log_format not in list(FORMATS):
            raise InputError(f"a log's format is {' or '.join(FORMATS)}, not {log_format!r:.40}")
        if (module is None) != (token is None):
            raise InputError("a PKCS#11 module and its token's label go together")
        library = None if module is None else str(Path(module).absolute())
        own = Token(library, token or softhsm.LABEL, capacity)
        folder.create(path, read_kind(anchor), own, log_format)
        return cls(path)

    def identity(self) -> Identity:
        """Checks the quote and the vHSM key's certificate. Every session does that first."""
        found = checked(self._link(), self._fingerprint, self._enclave)
        return Identity(found.fingerprint, found.measurement.hex(), found.log_format)

    def create_vhsm(self, file: Place, *, batch: int = 1) -> Tenant:
        """Makes a tenant, whose credentials and keys' secrets go in that new file."""
        if os.path.lexists(path := _path(file)):
            raise InputError(f"{file} exists, and a tenant's file is never replaced")
        secrets = randomness.system(8), randomness.system(32)
        contents = Contents(tenant_file.VERSION, self.identity().fingerprint, *secrets, {})
        tenant_file.create(path, contents)
        try:
            tenant = self.tenant(path, batch=batch)
            tenant._session = self._session(contents, create=True)
        except BaseException:
            path.unlink()
            raise
        return tenant

    def tenant(self, file: Place, *, batch: int = 1) -> Tenant:
        """A signing key stays in the HSM for `batch` signatures, which are audited together."""
        self._tenants.add(tenant := Tenant(_path(file), self._session, batch))
        return tenant

    def close(self) -> None:
        """Closes its tenants too. Any of them opens it again by being used."""
        with ExitStack() as stack:
            stack.callback(self._disconnect)
            for tenant in list(self._tenants):
                stack.callback(tenant.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _session(self, contents: Contents, create: bool = False) -> Session:
        found = checked(link := self._link(), self._fingerprint, self._enclave)
        if found.fingerprint != contents.service:
            raise BadQuote(
                f"the tenant's file is for another service: this one's fingerprint is "
                f"{found.fingerprint}"
            )
        return Session(link, found, contents.tenant, contents.token, create)

    def _link(self) -> Link:
        with self._lock:
            if not self._connected:
                self._connected = self._connect()
            return self._connected

    def _connect(self) -> Link:
        url = self._address
        if not is_url(url):
            try:
                return self._resources.enter_context(folder.opened(Path(url), self._enclave))
            except Served as served:
                url = served.url
        return self._resources.enter_context(closing(Http(url, self._authority)))

    def _disconnect(self) -> None:
        with self._lock, self._resources:
            self._connected = None


def _path(file: Place) -> Path:
    if not isinstance(file, str | os.PathLike) or not str(file).strip() or "\0" in str(file):
        raise InputError("a tenant is the name of its file")
    return real_path(os.path.expanduser(file))
