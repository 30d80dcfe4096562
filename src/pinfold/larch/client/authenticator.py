"""A vault as WebAuthn's authenticator."""

from dataclasses import dataclass
from itertools import count

from pinfold.larch.client import fido2, greeting, names
from pinfold.larch.client.journal import Fido2Entry
from pinfold.larch.client.session import Session
from pinfold.larch.limits import MAX_NAME
from pinfold.larch.webauthn import Credential


@dataclass
class Authenticator:
    session: Session
    name: str | None  # for a new account
    only: Fido2Entry | None = None  # the account to log in with, if the user has chosen

    def credentials(self, rp_id: str) -> list[Credential]:
        accounts = [self.only] if self.only else self.session.journal.live(Fido2Entry)
        return [Credential(a.id, a.site, a.user_id, a.name) for a in accounts if a.site == rp_id]

    def create(self, rp_id: str, user_id: bytes, user_name: str) -> tuple[bytes, bytes]:
        session, user = self.session, names.tidied(user_name)
        name = self.name or self._free_name(f"{user} at {rp_id}" if user else rp_id)
        account = fido2.register(session, name, rp_id, user, user_id)
        greeting.publish(session)
        if not session.greetings:
            session.warnings.append("until a log is reached, the account is on this device alone")
        return account.id, fido2.public_key(session, account)

    def sign(self, credential: Credential, message: bytes) -> bytes:
        account = next(a for a in self.session.journal.live(Fido2Entry) if a.id == credential.id)
        return fido2.sign(self.session, account, message)

    def _free_name(self, wanted: str) -> str:
        taken, stem = (
            {a.name for a in self.session.journal.live(Fido2Entry)},
            wanted[: MAX_NAME - 8],
        )
        tries = (stem.strip() if number == 1 else f"{stem} ({number})" for number in count(1))
        return next(name for name in tries if name not in taken)
