"""The exercises on the log and its audit."""

from contextlib import suppress
from statistics import fmean

from pinfold.safetypin import odds
from pinfold.safetypin.errors import WrongPin
from pinfold.teaching.checking import Wrong, call, exercise, expect_near
from pinfold.teaching.log import Log
from pinfold.teaching.sandbox import Sandbox


@exercise("proof-length")
def _proof_length(answer: object) -> str:
    for size in (100, 700, 5000):
        given = call(answer, size)
        log = Log({f"entry {number}": "" for number in range(size)})
        truth = fmean(len(log.prove_includes(name, "") or ()) for name in log.entries)
        hint = "The trie is not perfectly balanced. Measure a few sizes, and compare."
        expect_near(given, truth, 0.4, f"for {size:,} entries", hint)
    return "By that rule, the proof of one attempt in a billion is about a kilobyte."


@exercise("audit-size")
def _audit_size(answer: object) -> str:
    for hsms, honest, bits in ((100, 60, 20), (1000, 900, 64), (3100, 2000, 128)):
        truth = next(
            c for c in range(1, hsms + 1) if odds.log2_audit_miss(hsms, c, honest) <= -bits
        )
        hint = "Start from one honest HSM missing one chunk. Any of the N chunks may be missed."
        where = f"for N = {hsms:,}, {honest:,} honest signers and {bits} bits"
        expect_near(call(answer, hsms, honest, bits), truth, 0, where, hint)
    return "C follows the security that you want, and hardly moves as the fleet grows."


@exercise("snooping")
def _snooping(answer: object) -> str:
    sandbox = Sandbox.toy(16, 4)
    own = {"ann": 1, "ben": 0, "cat": 2, "dev": 0, "eve": 1, "fay": 1}
    by_others = {"ben": 1, "eve": 2, "fay": 1}
    for user, mistakes in own.items():
        sandbox.back_up(user, "2580", b"data")
        for guess in range(mistakes + by_others.get(user, 0)):
            with suppress(WrongPin):
                sandbox.recover(user, str(guess))
    given = call(answer, sandbox, dict(own))
    if not isinstance(given, dict):
        raise Wrong("return a dict, from a user's name to a number")
    for user in own:
        hint = "The log holds a user's own attempts too, and each has a row of its own."
        expect_near(given.get(user, 0), by_others.get(user, 0), 0, f"for {user}", hint)
    return "You needed no PIN and no key, so anyone could do this on a user's behalf."
