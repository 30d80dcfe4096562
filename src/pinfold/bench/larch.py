"""Larch's logins: warm, beside the reference engine, and from a cold start."""

import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from pinfold.bench.figure import Figure
from pinfold.common.temporary import temporary_folder
from pinfold.errors import PinfoldError
from pinfold.larch import Vault
from pinfold.models.logins import Accounts, Cost, User, middle
from pinfold.models.timing import seconds

FIDO2, PASSWORD, ONLINE, TOTAL = "FIDO2", "password", "TOTP, online", "TOTP, both phases"
DEALING = "presignatures"
_TARGET_MS = {FIDO2: 60, PASSWORD: 40, ONLINE: 30, TOTAL: 1000, DEALING: 400}
_PUBLISHED_MS = {FIDO2: 303, PASSWORD: 74, ONLINE: 91, TOTAL: 1320, DEALING: 885}
_PUBLISHED_BYTES = {
    FIDO2: (1.73, "MiB"),
    PASSWORD: (3.25, "KiB"),
    ONLINE: (201, "KiB"),
    TOTAL: (65, "MiB"),
}
_UNITS = {"KiB": 2**10, "MiB": 2**20}

_FIRST_CALL = """
import sys
from pinfold.larch import Vault
vault = Vault(sys.argv[1])
"""


@dataclass(frozen=True)
class Sizes:
    passwords: int = 128
    totp: int = 20
    presignatures: int = 10_000


_PAPERS = Sizes()


def warm(runs: int = 15, sizes: Sizes = _PAPERS) -> Iterator[Figure]:
    for what, cost in _costs("fast", runs, 1, sizes).items():
        yield Figure(what, 1000 * cost.seconds, "ms").at_most(_TARGET_MS[what])
        yield Figure(f"{what}: the log's part", 1000 * cost.log_seconds, "ms")
        if what in _PUBLISHED_BYTES:
            most, unit = _PUBLISHED_BYTES[what]
            yield Figure(f"{what}: traffic", cost.traffic / _UNITS[unit], unit).at_most(most)
        yield Figure(f"baseline: the paper, {what}", _PUBLISHED_MS[what], "ms", "published")


def beside_reference(sizes: Sizes = _PAPERS) -> Iterator[Figure]:
    """The reference runs once. It comes second, and so finds the circuits built."""
    fast = _costs("fast", 5, 1, sizes)
    for what, slow in _costs("reference", 1, 0, sizes).items():
        yield Figure(what, 1000 * fast[what].seconds, "ms")
        yield Figure(f"baseline: the reference engine, {what}", slow.seconds, "s")
        yield Figure(f"{what}: speed-up", slow.seconds / fast[what].seconds, "times")


def _costs(engine: str, runs: int, warm_up: int, sizes: Sizes) -> dict[str, Cost]:
    """Each method has a user of its own."""
    new = partial(User, engine=engine, warm_up=warm_up)
    signer, keeper, coder, dealer = new(presignatures=10 * runs), new(), new(), new()
    signer.add_fido2()
    keeper.grow_passwords(sizes.passwords)
    coder.grow_totp(sizes.totp)
    offline, online = coder.totp_costs(runs)
    runs_of = {
        FIDO2: signer.costs(signer.fido2, runs),
        PASSWORD: keeper.costs(keeper.password, runs),
        ONLINE: online,
        TOTAL: list(map(Cost.__add__, offline, online)),
        DEALING: dealer.costs(partial(dealer.bed.device.replenish, sizes.presignatures), runs),
    }
    return {what: middle(costs) for what, costs in runs_of.items()}


def cold(runs: int = 3, sizes: Sizes = _PAPERS) -> Iterator[Figure]:
    """A whole process for each call, on a vault and a log on disk."""
    calls = {
        FIDO2: f"vault.fido2({Accounts.LOGIN!r}, {Accounts.ORIGIN!r})",
        PASSWORD: f"vault.password({Accounts.FIRST!r})",
        TOTAL: f"vault.totp({Accounts.FIRST!r})",
        DEALING: f"vault.replenish({sizes.presignatures})",
    }
    with temporary_folder() as folder:
        vault = Path(folder, "vault")
        accounts = Accounts(Vault.enroll(vault, Path(folder, "log"), presignatures=100 * runs))
        accounts.add_fido2()
        accounts.grow_passwords(sizes.passwords)
        accounts.grow_totp(sizes.totp)
        for number, (what, call) in enumerate(calls.items()):
            run = partial(_in_new_process, call, vault, Path(folder, f"cache{number}"))
            yield Figure(f"{what}, with numba's cache empty", seconds(run), "s")
            yield Figure(f"{what}, with it filled", median(seconds(run) for _ in range(runs)), "s")
        idle = partial(_in_new_process, "", vault, Path(folder, "cache"))
        yield Figure("baseline: only opening the vault", seconds(idle), "s")


def _in_new_process(call: str, vault: Path, cache: Path) -> None:
    command = [sys.executable, "-c", _FIRST_CALL + call, str(vault)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise PinfoldError(f"a benchmarked login failed: {done.stderr.strip()}")
