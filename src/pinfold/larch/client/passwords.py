"""The client's side of passwords (section 5.2).

The paper's password is the point k_id + k * Hash(id). Here that point is the key to a sealed
password, which can therefore be any text. With several logs, each gives a Shamir share of it.
"""

import string
from functools import lru_cache, partial

from pinfold.common.randomness import Random, below
from pinfold.engines import new_engine
from pinfold.engines.engine import Inauthentic
from pinfold.engines.p256 import G, InvalidPoint, Point
from pinfold.errors import StoreDamaged
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.client.archive import padded, unpadded
from pinfold.larch.client.journal import PasswordEntry
from pinfold.larch.client.session import Session
from pinfold.larch.digests import list_digest, site_point
from pinfold.larch.errors import LogCheated
from pinfold.larch.quorums import Quorum, weight
from pinfold.larch.records import Kind, Signed
from pinfold.primitives import equal_logs, one_of_many
from pinfold.primitives.elgamal import secret_key

_CLASSES = string.ascii_lowercase, string.ascii_uppercase, string.digits, "!#%+-.=@_"


def generate(length: int, symbols: bool, rng: Random) -> str:
    """With one character of each class at least, as sites like."""
    classes = _CLASSES if symbols else _CLASSES[:-1]
    alphabet = "".join(classes)
    while True:
        password = "".join(alphabet[below(len(alphabet), rng)] for _ in range(length))
        if all(set(password) & set(each) for each in classes):
            return password


@lru_cache(maxsize=2 * limits.MAX_PASSWORDS)
def point_of(account: bytes) -> Point:
    return site_point(new_engine(), account)


def register(session: Session, name: str, site: str, user: str, password: str) -> PasswordEntry:
    session.need_all("adding a password")
    engine, id, secret = session.engine, session.rng(16), secret_key(session.rng)
    point, shares = point_of(id), []
    for log, share in enumerate(session.state.committee.share(secret, session.rng)):
        product, _, offset = _product(session, log, m.AddPassword(id), point)
        shares.append((engine.sums([(share, G), (offset, point)])[0] - product).encode())
    key = _key(session, id, engine.sums([(secret, G)])[0])
    sealed = engine.seal(key, 0, padded(password.encode(), 64))
    session.note(entry := PasswordEntry(id, name, site, user, shares, sealed))
    return entry


def password(session: Session, account: PasswordEntry) -> str:
    return session.first_to_succeed(session.quorums(), partial(_password, session, account))


def prove(
    session: Session, ids: list[bytes], account: bytes, quorum: Quorum
) -> tuple[Signed, one_of_many.Proof, int]:
    """A record, the proof that it holds one of the ids, and its ciphertext's randomness."""
    engine, key, r = session.engine, session.archive.public_key, secret_key(session.rng)
    c1, mask = engine.sums([(r, G)], [(r, key)])
    c2, points = point_of(account) + mask, list(map(point_of, ids))
    signed = session.signed(Kind.PASSWORD, c1.encode() + c2.encode(), quorum)
    witness, context = (ids.index(account), r), signed.statement.message()
    return (
        signed,
        one_of_many.prove(engine, key, (c1, c2), points, witness, context, session.rng),
        r,
    )


def _password(session: Session, account: PasswordEntry, quorum: Quorum) -> str:
    # The list is the client's own. A log that could shorten it could narrow down the site.
    engine, ids = session.engine, session.journal.ids(PasswordEntry)
    signed, proof, r = prove(session, ids, account.id, quorum)
    c2, digest, terms = engine.point(signed.statement.body[33:]), list_digest(engine, ids), []
    for log in quorum:
        named = None if session.greetings[log].passwords == digest else ids
        product, public, offset = _product(session, log, m.GetPassword(signed, named, proof), c2)
        w, unmask = weight(log, quorum), -session.archive.password_key * r
        terms += [(w, product), (w * unmask, public), (-w * offset, point_of(account.id))]
    try:
        terms += [(weight(log, quorum), engine.point(account.shares[log])) for log in quorum]
        key = _key(session, account.id, engine.sums(terms)[0])
        return unpadded(engine.open(key, 0, account.sealed)).decode()
    except (Inauthentic, InvalidPoint, IndexError, UnicodeError):
        raise StoreDamaged(f"the vault's share of {account.name!r} is damaged") from None


def _product(
    session: Session, log: int, request: m.Request, base: Point
) -> tuple[Point, Point, int]:
    """The log's key times `base`, proved; its public key; and how far refreshes have shifted it."""
    engine = session.engine
    offset = sum(session.offsets(log, lambda refresh: refresh.password_offset(engine)))
    public = engine.point(session.state.logs[log].password_key) + engine.sums([(offset, G)])[0]
    claim = session.ask(log, request, m.Multiplied).product
    if (product := equal_logs.checked(engine, public, base, claim)) is None:
        raise session.fail(log, LogCheated("its share of the password fails its proof"))
    return product, public, offset


def _key(session: Session, account: bytes, point: Point) -> bytes:
    return session.engine.hash("larch/password/key", account, point.encode())[:16]
