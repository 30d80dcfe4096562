"""Passwords, the second factor and the back-off (sections 4.2, 8.2 and 8.3)."""

import hashlib
from hmac import compare_digest

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.hotp import HOTP

from pinfold.cks.enclave.audit_log import Line
from pinfold.cks.enclave.batch import Batch, Held
from pinfold.cks.enclave.clock import Time
from pinfold.cks.enclave.records import Account, Factor
from pinfold.cks.errors import BackedOff, CodeNeeded, WrongPassword
from pinfold.cks.messages import Login
from pinfold.errors import ServiceUnavailable

RESET = "(reset)"  # the reset password's name in the log
SESSION_SECONDS = 900
_MAX_SESSIONS = 16
_STEP = 30_000
_MAX_DOUBLINGS = 32


def hashed(batch: Batch, secret: bytes) -> bytes:
    return hashlib.blake2b(secret, key=batch.shared.secret, digest_size=16).digest()


def authenticate(batch: Batch, time: Time, login: Login, resets: bool) -> tuple[Held, str]:
    """The account, and the name of the password that opened it.

    The reset password has a back-off of its own, so that it can end an attacker's.
    """
    held = batch.named(login.user) or _stand_in(batch, login.user)
    account, given = held.account, hashed(batch, login.password)
    guard = account.reset_guard if resets else account.guard
    if time.waited < guard.opens_at:
        early = BackedOff(f"the last try was wrong; wait {_left(time, guard.opens_at):,} s")
        early.seconds = _left(time, guard.opens_at)
        raise early
    known = {RESET: account.reset_password} if resets else account.passwords
    for name, wanted in reversed(known.items()):  # or adding a guess would show if it is another's
        if compare_digest(wanted, given) and (resets or _passes(batch, held, name, time, login)):
            guard.failures = guard.opens_at = 0
            return held, name
    seconds = account.backoff << min(guard.failures, _MAX_DOUBLINGS)
    guard.failures, guard.opens_at = guard.failures + 1, time.waited + 1000 * seconds
    what = "reset password" if resets else "password or code" if login.code else "password"
    if held.row >= 0:
        batch.note(
            held.row, Line(time.now // 1000, login.user, "", "login", refused=f"wrong {what}")
        )
    wrong = WrongPassword(f"unknown user or wrong {what}; the next try is in {seconds:,} s")
    wrong.seconds = seconds
    raise wrong


def step_of(secret: bytes, code: str, time: Time) -> int:
    """RFC 6238, with a step's grace each way. Returns 0 for a wrong code."""
    generator, step = HOTP(secret, 6, SHA1()), time.now // _STEP
    steps = (s for s in (step - 1, step, step + 1) if s > 0)
    return max(
        (s for s in steps if compare_digest(generator.generate(s), code.encode())), default=0
    )


def _passes(batch: Batch, held: Held, password: str, time: Time, login: Login) -> bool:
    """A code works once, and lets in the session that brought it."""
    if not (factor := held.account.factor):
        return True
    session = login.session or b""
    if session in factor.sessions and not time.doubt(factor.sessions[session]):
        return True
    if not time.is_sure:
        raise ServiceUnavailable("no code can be checked while the time server does not answer")
    if not login.code:
        line = Line(time.now // 1000, login.user, password, "login", detail="asked for a code")
        batch.note(held.row, line)
        raise CodeNeeded("this account also needs a one-time code")
    if (step := step_of(factor.secret, login.code, time)) <= factor.last_step:
        return False
    factor.last_step = step
    admit(factor, session, time)
    return True


def admit(factor: Factor, session: bytes, time: Time) -> None:
    live = [(each, end) for each, end in factor.sessions.items() if not time.doubt(end)]
    factor.sessions = dict(live[1 - _MAX_SESSIONS :])
    if session:
        factor.sessions[session] = time.deadline(SESSION_SECONDS)


def _stand_in(batch: Batch, name: str) -> Held:
    """An unknown user backs off too. Such names share 65,536 rows, to bound the memory."""
    row = -1 - int.from_bytes(hashed(batch, b"name " + name.encode())[:2])
    return batch.at(row) or batch.add(row, Account(""))


def _left(time: Time, end: int) -> int:
    return -((time.waited - end) // 1000)
