"""The exercises on Larch."""

from functools import cache
from math import ceil, log2

from pinfold.common.display import Row
from pinfold.primitives import zkboo
from pinfold.teaching.checking import Wrong, call, exercise, expect_near
from pinfold.teaching.larch import Larch
from pinfold.teaching.sightings import Login


@exercise("repetitions")
def _repetitions(answer: object) -> str:
    cases = {zkboo.SOUNDNESS_BITS: zkboo.REPETITIONS}
    cases |= {bits: ceil(bits / log2(3 / 2)) for bits in (1, 40, 128)}
    for bits, truth in cases.items():
        hint = "A cheat must survive every one, and there is no part of a repetition."
        expect_near(call(answer, bits), truth, 0, f"for {bits} bits", hint)
    return "Each sends a bit for every AND gate, which is nearly all of a FIDO2 login's bytes."


@exercise("password-bytes")
def _password_bytes(answer: object) -> str:
    for sites, size in _password_sizes().items():
        hint = "The proof commits to each bit of the account's place in the list."
        expect_near(call(answer, sites), size, 0.03 * size, f"with {sites} sites", hint)
    return "Twice the sites cost one more step in bytes, though twice the computation."


@cache
def _password_sizes() -> dict[int, int]:
    larch, sizes = Larch(), {}
    for sites in range(1, 34):
        larch.register("password", f"site{sites}.example")
        if sites in (2, 5, 16, 33):
            login = larch.log_in("site1.example")
            assert isinstance(login, Login)
            sizes[sites] = login.size
    return sizes


@exercise("exposed")
def _exposed(answer: object) -> str:
    audit, diary, truth = _burglary()
    given = call(answer, [dict(row) for row in audit], list(diary))
    if not isinstance(given, list | tuple | set) or not all(isinstance(s, str) for s in given):
        raise Wrong('return a set of sites, such as {"bank.example"}')
    if extra := set(given) - truth:
        raise Wrong(f"the thief never logged in to {min(extra)!r:.30}")
    if truth - set(given):
        raise Wrong("you missed a site. The thief and Alice may have used the same one")
    return "Only those passwords need changing: the phone alone gives none of the others."


@cache
def _burglary() -> tuple[list[Row], list[tuple[str, str]], set[str]]:
    """The audit, Alice's own logins, and the thief's sites."""
    larch = Larch()
    bank, mail, news, shop = sites = [f"{s}.example" for s in ("bank", "mail", "news", "shop")]
    larch.register("password", *sites)
    larch.steal_phone()
    logins = [(news, "phone"), (bank, "thief"), (mail, "laptop"), (mail, "thief"), (shop, "phone")]
    for site, by in logins:
        larch.log_in(site, by)
    audit = [{name: row[name] for name in ("time", "site", "device")} for row in larch.audit().rows]
    own = (row for row, (_, by) in zip(audit, logins, strict=True) if by != "thief")
    thiefs = {site for site, by in logins if by == "thief"}
    return audit, [(row["time"], row["site"]) for row in own], thiefs
