"""All that a user can ask of a store."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from pinfold.cks import key_files, limits
from pinfold.cks import messages as m
from pinfold.cks.client import A, Client, stretch
from pinfold.cks.errors import CodeNeeded, UnknownKey
from pinfold.cks.policy import Policy
from pinfold.common.arguments import among, as_bytes
from pinfold.common.moments import moment
from pinfold.common.numbers import check_whole
from pinfold.common.pins import canonical_new_pin, canonical_pin
from pinfold.common.text import canonical_text
from pinfold.errors import InputError, PinfoldError

_GRACE = 3600  # seconds by which an expiry may have passed, and be no mistake

KeyName = str | m.Key
"""A key, its id, or the label of one's own."""
Users = str | Iterable[str]
Code = str | Callable[[], str] | None


class Account:
    """From `Store.account`. Each method is one request, with the password in it.

    With a `group`, an admin acts for that group.
    """

    def __init__(self, client: Client, user: str, password: str, code: Code) -> None:
        self._client, self.user = client, user_name(user)
        self._password = stretch(self.user, canonical_pin(password, "password"), client.rounds)
        self._code, self._session = code, client.rng(16)

    def overview(self) -> m.Overview:
        """The user's passwords and groups, and each key that they own or share in."""
        return self._ask(m.Describe(), m.Overview)

    def key(self, key: KeyName) -> m.Key:
        name = _key(key)
        for each in self.overview().keys:
            if name.lower() == each.key_id or (name, self.user) == (each.label, each.owner):
                return each
        raise UnknownKey(f"you have no key with the id or label {name!r}")

    def gen_key(
        self, type: str = "p256", *, label: str = "", policy: Policy | None = None, group: str = ""
    ) -> m.Key:
        kind = among(m.KEY_TYPES, type, "a key's type")
        return self._ask(m.GenKey(kind, _label(label), _policy(policy), _group(group)), m.Key)

    def import_key(
        self, data: bytes | str, *, label: str = "", policy: Policy | None = None, group: str = ""
    ) -> m.Key:
        """`data` is PEM or DER, and PKCS#8 or traditional."""
        pkcs8 = key_files.to_pkcs8(data)
        return self._ask(m.ImportKey(pkcs8, _label(label), _policy(policy), _group(group)), m.Key)

    def delete_key(self, key: KeyName) -> None:
        self._ask(m.DeleteKey(_key(key)), m.Done)

    def annotate(self, key: KeyName, *, label: str | None = None, note: str | None = None) -> m.Key:
        label = None if label is None else _label(label)
        note = None if note is None else _text(note, "a key's note", 0)
        return self._ask(m.Annotate(_key(key), label, note), m.Key)

    def sign(self, key: KeyName, data: bytes, *, hash: str = "sha256") -> bytes:
        """ECDSA in DER, or PKCS#1 v1.5. Only the digest leaves this machine."""
        digest = hashlib.new(hash_named(hash), as_bytes(data, "what is signed"))
        return self.sign_digest(key, digest.digest(), hash=hash)

    def sign_digest(self, key: KeyName, digest: bytes, *, hash: str = "sha256") -> bytes:
        request = m.Sign(_key(key), as_bytes(digest, "a digest"), hash_named(hash))
        return self._ask(request, m.Output).data

    def decrypt(self, key: KeyName, ciphertext: bytes, *, padding: str = "oaep") -> bytes:
        """RSA with OAEP and SHA-256, or `pkcs1`. For P-256, a point's shared secret by ECDH."""
        scheme = among(m.PADDINGS, padding, "the padding")
        request = m.Decrypt(_key(key), as_bytes(ciphertext, "a ciphertext"), scheme)
        return self._ask(request, m.Output).data

    def set_policy(self, key: KeyName, policy: Policy) -> m.Key:
        """In place of the whole of the old one."""
        return self._ask(m.SetPolicy(_key(key), _policy(policy)), m.Key)

    def delegate(self, key: KeyName, users: Users, policy: Policy | None = None) -> m.Key:
        return self._ask(m.Delegate(_key(key), _users(users), _policy(policy)), m.Key)

    def undelegate(self, key: KeyName, users: Users) -> m.Key:
        return self._ask(m.Undelegate(_key(key), _users(users)), m.Key)

    def audit(
        self,
        key: KeyName | None = None,
        *,
        group: str = "",
        since: float = 0,
        until: float = limits.MAX_TIME,
        last: int | None = None,
    ) -> list[m.Entry]:
        """Oldest first. Times are Unix seconds, by the store's clock."""
        if last is not None:
            check_whole("last", last, 1, limits.MAX_USES)
        name, period = "" if key is None else _key(key), (_time(since), _time(until))
        entries, cursor = list[m.Entry](), b""
        while True:
            page = self._ask(m.Audit(name, _group(group), *period, cursor), m.Entries)
            entries += page.entries
            if not (cursor := page.cursor) or (last and len(entries) >= last):
                return entries[:last][::-1]

    def add_password(self, name: str, password: str) -> None:
        """The log says which password made each request."""
        new = stretch(self.user, canonical_new_pin(password, "new password"), self._client.rounds)
        self._ask(m.AddPassword(_text(name, "a password's name"), new), m.Done)

    def remove_password(self, name: str) -> None:
        self._ask(m.RemovePassword(_text(name, "a password's name")), m.Done)

    def enable_second_factor(self, secret: bytes, code: str) -> None:
        """TOTP, with SHA-1, six digits and 30 s. `code` shows that an app has the secret."""
        if not 16 <= len(as_bytes(secret, "a TOTP secret")) <= 64:
            raise InputError("a TOTP secret has 16 to 64 bytes")
        self._ask(m.SetFactor(secret, _digits(code)), m.Done)

    def disable_second_factor(self) -> None:
        self._ask(m.SetFactor(None), m.Done)

    def create_group(self, group: str) -> None:
        self._ask(m.CreateGroup(_group(group, 1)), m.Done)

    def add_members(
        self, group: str, users: Users, policy: Policy | None = None, *, admin: bool = False
    ) -> None:
        self._ask(m.AddMembers(_group(group, 1), _users(users), _policy(policy), admin), m.Done)

    def remove_members(self, group: str, users: Users) -> None:
        self._ask(m.RemoveMembers(_group(group, 1), _users(users)), m.Done)

    def lock(self, key: KeyName, until: float) -> m.Key:
        """Nobody can use the key before that Unix time, and nobody can undo this."""
        return self._ask(m.Lock(_key(key), _time(until)), m.Key)

    def prove_lock(self, key: KeyName, challenge: str) -> bytes:
        """For whoever chose the challenge, to check with `verify_lock`."""
        return self._ask(m.ProveLock(_key(key), _text(challenge, "a challenge")), m.Output).data

    def migrate(
        self, target: "Account", reset_password: str, *, group: str = "", keep: bool = False
    ) -> list[m.Key]:
        """Moves each key that is not locked to an account in another store, and returns them.

        With `keep` they also stay here, and each copy counts its own uses.
        """
        with _there():
            target.overview()  # so that a wrong password there changes nothing here
        evidence, report = target._client.attest()
        fingerprint, group = report.said.charter.fingerprint, _group(group)
        reset = canonical_pin(reset_password, "reset password")
        login = m.Login(self.user, stretch(self.user, reset, self._client.rounds))
        if not keep:
            self.overview()
        leave = m.Leave(evidence, report.measurement, fingerprint, target.user, group)
        parcel = self._client.ask(login, leave, m.Parcel)
        with _there():
            arrived = target._ask(m.Arrive(parcel.sealed, group), m.Keys).keys
        for key_id in () if keep else parcel.keys:
            self.delete_key(key_id)
        return arrived

    def _ask(self, request: m.Request, kind: type[A]) -> A:
        """A code works once, and then the session stands for it."""
        code, policy = self._code, getattr(request, "policy", Policy())
        if policy.expires is not None and policy.expires < self._client.now() - _GRACE:
            raise InputError(f"{moment(policy.expires)} has passed; an expiry is in Unix seconds")
        if isinstance(code, str):
            self._code = None
        try:
            return self._client.ask(
                self._login(code if isinstance(code, str) else None), request, kind
            )
        except CodeNeeded:
            if not callable(code):
                raise
        return self._client.ask(self._login(code()), request, kind)

    def _login(self, code: str | None) -> m.Login:
        digits = "" if code is None else _digits(code)
        return m.Login(self.user, self._password, digits, self._session)


@contextmanager
def _there() -> Iterator[None]:
    try:
        yield
    except PinfoldError as error:
        error.args = (f"at the other store, {error}. No key was removed here",)
        raise


def user_name(text: str) -> str:
    return _text(text, "a user's name")


def hash_named(text: str) -> m.Hash:
    return among(m.HASHES, text, "the hash")


def _text(text: str, what: str, least: int = 1) -> str:
    return canonical_text(text, what, least, limits.MAX_NAME)


def _label(text: str) -> str:
    return _text(text, "a key's label", 0)


def _key(key: KeyName) -> str:
    return key.key_id if isinstance(key, m.Key) else _text(key, "a key's id or label")


def _group(text: str, least: int = 0) -> str:
    """Its mark may be left out."""
    bare = text.strip().removeprefix("@") if isinstance(text, str) else text
    name = _text(bare, "a group's name", 1 if text else least)
    return name and f"@{name}"


def _users(users: Users) -> list[str]:
    names = list(users) if isinstance(users, Iterable) and not isinstance(users, str) else [users]
    if not 0 < len(names) <= limits.MAX_DELEGATIONS:
        raise InputError(f"name from 1 to {limits.MAX_DELEGATIONS:,} users")
    return list(map(user_name, names))


def _policy(policy: Policy | None) -> Policy:
    if not isinstance(policy, Policy | None):
        raise InputError("a policy is a cks.Policy")
    return policy or Policy()


def _time(seconds: float) -> int:
    if type(seconds) not in (int, float) or not 0 <= seconds <= limits.MAX_TIME:
        raise InputError(f"a time is in Unix seconds, from 0 to {limits.MAX_TIME:,}")
    return int(seconds)


def _digits(code: str) -> str:
    digits = canonical_pin(code, "one-time code").decode().replace(" ", "")
    if not (len(digits) == 6 and digits.isascii() and digits.isdigit()):
        raise InputError("a one-time code has six digits")
    return digits
