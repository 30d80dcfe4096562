"""New users, and their passwords and second factor (sections 4.3, 8.2 and 8.3)."""

from pinfold.cks import limits
from pinfold.cks import messages as m
from pinfold.cks.enclave.authentication import RESET, admit, hashed, step_of
from pinfold.cks.enclave.batch import Batch, Held
from pinfold.cks.enclave.records import GROUP_MARK, Account, Factor, Guard
from pinfold.cks.enclave.visit import Visit, checked, open_account
from pinfold.errors import InputError, Refused

MAIN = "main"  # the first password's name
_SAME = "the reset password must differ from the password"


def create_user(batch: Batch, login: m.Login, request: m.CreateUser) -> Held:
    if checked(login.user, "a user's name").startswith(GROUP_MARK):
        raise InputError(f"only a group's name starts with {GROUP_MARK}")
    if login.password == request.reset_password:
        raise InputError(_SAME)
    password, reset = hashed(batch, login.password), hashed(batch, request.reset_password)
    return open_account(batch, Account(login.user, {MAIN: password}, reset, request.backoff))


def welcome(visit: Visit, _: m.CreateUser) -> m.Done:
    visit.note()
    return m.Done()


def reset_password(visit: Visit, request: m.ResetPassword) -> m.Done:
    """It undoes whatever a thief has added: every password and the second factor go."""
    account, reset = visit.user.account, request.new_reset_password or visit.call.login.password
    if request.new_password == reset:
        raise InputError(_SAME)
    account.passwords = {MAIN: hashed(visit.batch, request.new_password)}
    account.reset_password, account.factor, account.guard = (
        hashed(visit.batch, reset),
        None,
        Guard(),
    )
    visit.note("and the reset password" if request.new_reset_password else "")
    return m.Done()


def add_password(visit: Visit, request: m.AddPassword) -> m.Done:
    """It is not compared with the others, or a thief could guess at them with no back-off."""
    passwords, name = visit.user.account.passwords, checked(request.name, "a password's name")
    if name in passwords or name == RESET:
        raise InputError(f"there is a password named {name!r} already")
    if len(passwords) >= limits.MAX_PASSWORDS:
        raise Refused(f"a user has at most {limits.MAX_PASSWORDS} passwords")
    passwords[name] = hashed(visit.batch, request.password)
    visit.note(name)
    return m.Done()


def remove_password(visit: Visit, request: m.RemovePassword) -> m.Done:
    passwords = visit.user.account.passwords
    if request.name not in passwords:
        raise InputError(f"you have no password named {request.name!r}")
    if request.name == visit.password:
        raise InputError("a password cannot remove itself; log in with another")
    del passwords[request.name]
    visit.note(request.name)
    return m.Done()


def set_factor(visit: Visit, request: m.SetFactor) -> m.Done:
    factor = None
    if request.secret:
        if not (step := step_of(request.secret, request.code, visit.time)):
            raise InputError("that is not the new secret's code for now, by the store's clock")
        factor = Factor(request.secret, step)
        admit(factor, visit.call.login.session or b"", visit.time)
    visit.user.account.factor = factor
    visit.note("on" if factor else "off")
    return m.Done()
