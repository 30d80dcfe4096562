"""The real logins behind the figures. Each is run once, however many figures show it."""

from dataclasses import dataclass, replace
from functools import cache

from pinfold.models.logins import Cost, User, middle
from pinfold_experiments.larch import published
from pinfold_experiments.larch.inputs import Inputs

PASSWORD_SITES = (16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
TOTP_SITES = (20, 40, 60, 80, 100)
OTHER_MACHINE = "Another machine and another language, so only ratios are compared."


@dataclass(frozen=True)
class Login:
    online: list[Cost]  # of each run
    record_bytes: int
    offline: list[Cost] | None = None
    prover_seconds: float = 0
    presignature_bytes: float = 0

    @property
    def total(self) -> Cost:
        return middle(self.online) + middle(self.offline) if self.offline else middle(self.online)


@cache
def fido2(seed: int, runs: int) -> Login:
    user = User(presignatures=published.PRESIGNATURES, seed=seed)
    user.add_fido2()
    each = _presignature(user)
    login = Login(user.costs(user.fido2, runs), _last_record(user), presignature_bytes=each)
    return replace(login, prover_seconds=user.fido2_prover_seconds(runs))


@cache
def passwords(seed: int, runs: int) -> dict[int, Login]:
    user, logins = User(seed=seed), {}
    for sites in PASSWORD_SITES:
        user.grow_passwords(sites)
        login = Login(user.costs(user.password, runs), _last_record(user))
        logins[sites] = replace(login, prover_seconds=user.password_prover_seconds(runs))
    return logins


@cache
def totp(seed: int, runs: int, sites: int) -> Login:
    user = User(seed=seed)
    user.grow_totp(sites)
    offline, online = user.totp_costs(runs)
    return Login(online, _last_record(user), offline)


@cache
def dealing(seed: int, runs: int) -> Cost:
    user = User(seed=seed)
    return middle(user.costs(lambda: user.bed.device.replenish(published.PRESIGNATURES), runs))


def typical(inputs: Inputs) -> dict[str, Login]:
    """Each method, with as many sites as in Table 6."""
    seed, runs = inputs.seed, inputs.runs
    return {
        published.FIDO2: fido2(seed, runs),
        published.TOTP: totp(seed, runs, published.TOTP_SITES),
        published.PASSWORD: passwords(seed, runs)[published.PASSWORD_SITES],
    }


@dataclass(frozen=True)
class Storage:
    presignature_bytes: float
    record_bytes: int
    after: dict[int, int]  # all of the user's bytes, by the number of logins


@cache
def storage(seed: int, logins: int) -> Storage:
    user = User(presignatures=published.PRESIGNATURES, seed=seed)
    user.add_fido2()
    each = _presignature(user)
    after, step = {0: user.bed.stored_bytes()}, max(1, logins // 100)
    for done in range(1, logins + 1):
        user.fido2()
        if done % step == 0 or done == logins:
            after[done] = user.bed.stored_bytes()
    return Storage(each, _last_record(user), after)


def _presignature(user: User) -> float:
    return user.bed.stored_bytes(what="presignatures") / published.PRESIGNATURES


def _last_record(user: User) -> int:
    store = user.bed.logs[0].store
    return len(store.get(max(key for key in store.keys("user/") if "/record/" in key)) or b"")
