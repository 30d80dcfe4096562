"""Tenants' connections, and what each has in the HSM."""

from dataclasses import dataclass, field

from pinfold.scaletrust import limits, tls
from pinfold.scaletrust.messages import KeyInfo


@dataclass
class OpenPad:
    handle: int
    keys: list[KeyInfo]
    even_if_revoked: bool


@dataclass
class Batch:
    """A signing key that stays restored."""

    handle: int
    left: int
    last_used: int


@dataclass
class Session:
    connection: tls.Connection
    last_used: int  # in seconds, as the host counts them
    tenant: bytes = b""
    secret: int = 0
    resets: int = 0  # of the HSM's handles, when it was opened
    pad: OpenPad | None = None
    batches: dict[bytes, Batch] = field(default_factory=dict)  # by key
    unsaved: tuple[KeyInfo, bytes] | None = None  # a new key, wrapped

    def release(self) -> list[int]:
        """Gives up its handles, for the caller to destroy."""
        handles = [each.handle for each in (self.pad, *self.batches.values()) if each]
        handles += [self.secret] * bool(self.secret)
        self.secret, self.pad, self.batches = 0, None, {}
        return handles


class Sessions:
    """Those that have been idle longest make room. Strangers push out only strangers."""

    def __init__(self) -> None:
        self._context, self.certificate = tls.server_context()
        self._strangers, self._known = dict[bytes, Session](), dict[bytes, Session]()
        self.now = 0

    def take(self, id: bytes) -> Session:
        """It is out of the table until it is put back, so one session has one request at a time."""
        session = self._known.pop(id, None) or self._strangers.pop(id, None)
        session = session or Session(tls.Connection(self._context, server=True), self.now)
        session.last_used = self.now
        return session

    def put(self, id: bytes, session: Session) -> list[Session]:
        """Returns any session that had to go."""
        table, most = (
            (self._known, limits.MAX_SESSIONS)
            if session.secret
            else (self._strangers, limits.MAX_STRANGERS)
        )
        table[id] = session
        return [table.pop(next(iter(table)))] if len(table) > most else []

    def tick(self) -> list[Session]:
        """A second has passed. Returns sessions that hold whatever has been idle too long."""
        self.now, ended = self.now + 1, list[Session]()
        for id, session in list(self._known.items()):
            if (idle := self.now - session.last_used) > limits.SESSION_SECONDS:
                ended.append(self._known.pop(id))
            elif session.pad or session.batches:
                ended.append(part := Session(session.connection, 0, resets=session.resets))
                if idle > limits.PAD_SECONDS:
                    part.pad, session.pad = session.pad, None
                for key, batch in list(session.batches.items()):
                    if self.now - batch.last_used > limits.BATCH_SECONDS:
                        part.batches[key] = session.batches.pop(key)
        return ended
