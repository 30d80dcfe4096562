"""The exercises on attacks."""

from bisect import bisect_left
from secrets import randbelow

from pinfold.safetypin.errors import TooFewHsms
from pinfold.safetypin.lab.outcome import tally
from pinfold.teaching.checking import Wrong, call, exercise, expect_near
from pinfold.teaching.indices import indices
from pinfold.teaching.sandbox import Sandbox


@exercise("trials")
def _trials(answer: object) -> str:
    for rate in (0.1, 0.01, 0.002):
        given = call(answer, rate)
        truth = bisect_left(range(5000), -rate, lo=1, key=lambda n: -_upper_end(n))
        hint = "At the interval's upper end, seeing no success at all has a chance of 2.5%."
        expect_near(given, truth, 1, f"for a rate of {rate:.1%}", hint)
    return "Trials can show that an attack works. Only an argument gets down to 2^-128."


def _upper_end(failures: int) -> float:
    return tally("", [False] * failures).interval[1]


@exercise("eavesdrop")
def _eavesdrop(answer: object) -> str:
    sandbox = Sandbox.toy()
    for user in ("ann", "ben"):
        pin = f"{randbelow(1000):03}"
        sandbox.back_up(user, pin, b"data")
        sandbox.recover(user, pin)
        asked = next(row["hsms"] for row in sandbox.messages().rows if row["request"] == "Decrypt")
        given = call(answer, sandbox, user, set(asked))
        if not isinstance(given, str):
            raise Wrong("return the PIN as text, so that its leading zeros count")
        if given != pin:
            raise Wrong(f"{given!r:.20} is not the PIN of {user}. What is public about a backup?")
    return "No HSM was stolen and no guess was logged. A PIN is not safe to use again after this."


@exercise("stall")
def _stall(answer: object) -> str:
    for n, t in ((8, 4), (11, 3), (10, 5)):
        sandbox = Sandbox.toy(36, n, threshold=t)
        sandbox.back_up("alice", "2580", b"data")
        chosen = call(answer, sandbox.cluster("alice", "2580"), t)
        sandbox.unplug(indices(chosen, 36, "what you return"))
        try:
            sandbox.recover("alice", "2580")
        except TooFewHsms:
            raise Wrong(f"with n = {n} and t = {t}, Alice's recovery failed") from None
        if sandbox.steal(range(36)).open("alice", "2580") is None:
            raise Wrong(f"with n = {n} and t = {t}, she recovered and the backup was then shut")
    return "This is why a recovery reports whether the backup was revoked, as well as the data."
