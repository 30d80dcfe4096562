"""A deployment behind a URL."""

import hashlib
import logging
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from pinfold.common import randomness
from pinfold.common.encoding import Format
from pinfold.common.locking import exclusive
from pinfold.engines import new_engine
from pinfold.errors import Unauthorized
from pinfold.hardware.vault import FolderVault
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin import routes
from pinfold.safetypin.backups import Backups, StrPath, parse_digest
from pinfold.safetypin.client.client import Client, reply_from
from pinfold.safetypin.client.notes import Note
from pinfold.safetypin.client.status import status
from pinfold.safetypin.errors import Unproven, WeakParameters
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.results import Status
from pinfold.safetypin.roster import ROSTER, Roster, is_whole
from pinfold.safetypin.series import canonical_user
from pinfold.service import require_extra
from pinfold.service.tokens import canonical_token, new_token

if TYPE_CHECKING:
    from pinfold.service.caller import Caller

_LONGEST_EPOCH = 2 * 3600  # seconds that an attempt waits for the log
_TOKEN = Format[str]("client's token", str)


class Remote(Backups):
    """A client of `pinfold safetypin serve`. There is nothing to close: each call stands alone.

    `client_dir` keeps the first roster that it sees, and each user's token. `fingerprint` checks
    that first roster. `token` is for a client that does not have the user's yet.
    """

    def __init__(
        self,
        url: str,
        *,
        client_dir: StrPath | None = None,
        token: str | None = None,
        fingerprint: str | None = None,
        ca_file: StrPath | None = None,
        engine: str = "fast",
    ) -> None:
        require_extra()
        from platformdirs import user_data_path

        from pinfold.service.caller import canonical_url

        self._url, self._ca_file = canonical_url(url), None if ca_file is None else Path(ca_file)
        default = user_data_path("pinfold") / "safetypin" / _short_hash(self._url)
        super().__init__(Path(client_dir or default), engine)
        self._token = None if token is None else canonical_token(token)
        self._fingerprint = (
            None if fingerprint is None else parse_digest(fingerprint, "fingerprint")
        )
        self._vault = FolderVault(self._client_dir)
        self._pin = Note(self._vault, "pinned.roster", ROSTER)

    @property
    def parameters(self) -> Parameters:
        with self._session(None) as client:
            return client.roster.parameters

    def status(self, *, user: str | None = None) -> Status:
        """The fleet and the log, which are public, and one user's backup."""
        name = None if user is None else canonical_user(user)
        with self._session(name) as client:
            return status(
                client, {name: client.ask(m.GetStanding(name), m.Standing)} if name else {}
            )

    def token(self, *, user: str) -> str:
        """The token that this client holds for the user. Another device needs it to recover."""
        name = canonical_user(user)
        if token := self._token or self._token_note(name).read():
            return token
        raise Unauthorized(
            f"this client has no token for {name!r}; give the one from their first backup with "
            "--token-file, or ask the operator for another"
        )

    @contextmanager
    def _session(self, user: str | None, *, may_register: bool = False) -> Iterator[Client]:
        from pinfold.service.caller import Caller, read_authority

        authority = read_authority(self._ca_file) if self._ca_file else ""
        self._client_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (
            closing(Caller(self._url, authority, routes.ERRORS)) as caller,
            ExitStack() as turn,
        ):
            connection = _Connection(caller)
            with exclusive(self._client_dir / "lock"):
                engine, roster = new_engine(self._engine), self._pinned(connection)
                client = Client(engine, roster, connection, self._vault, randomness.system)
                client.follow_roster()  # so that no token goes to another deployment
            if user:
                turn.enter_context(exclusive(self._client_dir / f"{_short_hash(user)}.lock"))
                connection.token = self._sign_in(caller, user, may_register)
            yield client

    def _pinned(self, connection: "_Connection") -> Roster:
        roster = pinned = self._pin.read()
        if roster is None:
            news = reply_from(connection.call(m.REQUEST.encode(m.GetRoster(None))), m.RosterNews)
            roster = news.at_setup
            if roster is None or not is_whole(new_engine(self._engine), roster):
                raise Unproven("the provider's roster is not well formed")
        if self._fingerprint not in (None, roster.fingerprint()):
            raise Unproven(
                f"the roster's fingerprint is {roster.fingerprint().hex()}, not the one given"
            )
        if pinned is None:
            self._pin.write(roster)
            logging.getLogger("pinfold").info("pinned the roster %s", roster.fingerprint().hex())
            if weakness := roster.parameters.weakness():
                warnings.warn(weakness, WeakParameters, stacklevel=2)
        return roster

    def _sign_in(self, caller: "Caller", user: str, may_register: bool) -> str:
        """A new token is saved before the service hears of it, so that no crash can lose it."""
        note = self._token_note(user)
        held, unconfirmed = note.read(), self._token_note(user, "new-token")
        if self._token:
            if self._token != held:
                request = m.REQUEST.encode(m.GetHistory(user, m.Lane.SALT_FETCHES))
                caller.post(routes.CALL, request, self._token, m.REPLY.limit)
                note.write(self._token)
            return self._token
        if held is None and may_register:
            token = unconfirmed.read() or new_token(randomness.system)
            unconfirmed.write(token)
            caller.post(routes.ACCOUNTS, user.encode(), token, m.REPLY.limit)
            note.write(token)
            unconfirmed.erase()
            logging.getLogger("pinfold").info(
                "made an account for %r. Another device will need its token: keep what "
                "'pinfold safetypin token' prints",
                user,
            )
        return self.token(user=user)

    def _token_note(self, user: str, kind: str = "token") -> Note[str]:
        return Note(self._vault, f"{_short_hash(user)}.{kind}", _TOKEN)


class _Connection:
    def __init__(self, caller: "Caller") -> None:
        self._caller = caller
        self.token: str | None = None

    def call(self, request: bytes, upload: Iterable[bytes] = ()) -> bytes:
        asked, limit = m.REQUEST.decode(request), m.REPLY.limit
        if isinstance(asked, m.PublicRequest):
            return self._caller.post(routes.PUBLIC, request, None, limit)
        if isinstance(asked, m.Upload):
            body = chain([len(request).to_bytes(4) + request], upload)
            return self._caller.post(routes.UPLOAD, body, self.token, limit)
        deadline, waiting = time.monotonic() + _LONGEST_EPOCH, m.REPLY.encode(m.Pending())
        reply = self._caller.post(routes.CALL, request, self.token, limit)
        if reply == waiting:
            logging.getLogger("pinfold").info("waiting for the service's next log update")
        while reply == waiting and time.monotonic() < deadline:
            time.sleep(0.1)
            reply = self._caller.post(routes.CALL, request, self.token, limit)
        return reply

    def download(self, request: bytes) -> Iterator[bytes]:
        return self._caller.stream(routes.DOWNLOAD, request, self.token)


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
