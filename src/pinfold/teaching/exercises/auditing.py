"""The exercises on ScaleTrust."""

from functools import cache
from typing import Any, cast

from pinfold.common.randomness import seeded
from pinfold.common.temporary import temporary_folder
from pinfold.scaletrust.enclave.auditor import Checkpoint, Finding
from pinfold.scaletrust.enclave.registry import Registry, State, Tenant
from pinfold.scaletrust.hsm import chain
from pinfold.scaletrust.hsm.commands import F
from pinfold.scaletrust.hsm.log_formats import FORMATS, Entry
from pinfold.teaching.checking import Wrong, call, exercise, expect_near

_KEY = seeded(0, "log key")(32)
_WRAPPED = {"root": {"mail", "disk"}, "disk": {"photos"}, "photos": {"disk"}, "spare": {"mail"}}


@exercise("first-forged")
def _first_forged(answer: object) -> str:
    lines = _lines()
    cases = {
        "an entry left out": lines[:3] + lines[4:],
        "an entry rewritten": [*lines[:5], lines[5].replace(b"SIGN", b"ENCRYPT"), *lines[6:]],
        "two entries swapped": [lines[0], lines[2], lines[1], *lines[3:]],
        "the log cut short": lines[:6],
    }
    for how, shown in cases.items():
        pages = (b"\n".join([*shown[:end], b""]) for end in range(1, len(shown) + 1))
        truth = sum(chain.holds(_KEY, chain.FIRST_MAC, page) for page in pages)
        hint = "Each MAC covers the one before it."
        expect_near(call(answer, _KEY, list(shown)), truth, 0, f"with {how}", hint)
    return "The log that was cut short passed. Only the missing closing mark gives that away."


@cache
def _lines() -> list[bytes]:
    with temporary_folder() as folder:
        (path := folder / "log").touch()
        log = chain.LogFile(path, _KEY, FORMATS["digests"])
        for number in range(1, 9):
            log.append(Entry(number, 1, F.SIGN, used=(7,)))
        return path.read_bytes().splitlines()


@exercise("lost-keys")
def _lost_keys(answer: object) -> str:
    for stolen in "root", "photos", "spare", "mail":
        given = call(answer, stolen, {key: set(inner) for key, inner in _WRAPPED.items()})
        if not isinstance(given, list | tuple | set) or not all(isinstance(s, str) for s in given):
            raise Wrong('return a set of names, such as {"mail"}')
        if extra := set(given) - (truth := _revoked_with(stolen)):
            raise Wrong(f"when {stolen!r} is stolen, {min(extra)!r:.30} is safe")
        if truth - set(given):
            raise Wrong(f"when {stolen!r} is stolen, you missed a key. What does the thief open?")
    return "The insider saw every wrapped key go by, so the auditor takes them all to be lost."


def _revoked_with(stolen: str) -> set[str]:
    """By the commander's own registry. Nothing is committed, so it needs no journal or charter."""
    absent = cast(Any, None)
    registry = Registry(absent, State(b"", absent, 0, Checkpoint()))
    wrapped = {key.encode(): set(map(str.encode, inner)) for key, inner in _WRAPPED.items()}
    registry.put(b"alice", alice := Tenant(b"", wrapped=wrapped))
    registry.report(Finding(1, "stolen", b"alice", (stolen.encode(),)))
    return {lineage.decode() for lineage in alice.revoked}
