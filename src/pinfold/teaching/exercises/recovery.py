"""The exercises on a backup and its recovery."""

from pinfold.safetypin.errors import TooFewHsms
from pinfold.teaching.checking import Wrong, call, exercise, expect_near
from pinfold.teaching.indices import indices
from pinfold.teaching.sandbox import Sandbox

_PIN = "2580"


def _with_backup(hsms: int, cluster: int, **changes: int) -> Sandbox:
    sandbox = Sandbox.toy(hsms, cluster, **changes)
    sandbox.back_up("alice", _PIN, b"data")
    return sandbox


@exercise("requests")
def _requests(answer: object) -> str:
    for hsms, cluster in ((20, 6), (31, 6), (20, 11)):
        given = call(answer, hsms, cluster)
        sandbox = _with_backup(hsms, cluster)
        sandbox.messages()
        sandbox.recover("alice", _PIN)
        truth = sum(row["count"] for row in sandbox.messages().rows)
        hint = "Which rows of messages() grow with the fleet, and which with the cluster?"
        expect_near(given, truth, 0, f"for N = {hsms} and n = {cluster}", hint)
    return "Only the log's part grows with the fleet, and a batch of recoveries shares that part."


@exercise("envelope-size")
def _envelope_size(answer: object) -> str:
    for hsms, cluster in ((48, 5), (48, 40), (24, 17)):
        given = call(answer, hsms, cluster)
        truth = sum(row["bytes"] for row in _with_backup(hsms, cluster).stored("alice").rows)
        hint = "Change one of the two at a time, and add up the bytes in stored()."
        expect_near(given, truth, 0.02 * truth, f"for N = {hsms} and n = {cluster}", hint)
    return "So a provider can add HSMs without making anyone's envelope larger."


@exercise("outage")
def _outage(answer: object) -> str:
    for n, t in ((8, 4), (7, 2), (9, 7)):
        sandbox = _with_backup(36, n, threshold=t)
        cluster = sandbox.cluster("alice", _PIN)
        chosen = indices(call(answer, cluster, t), 36, "what you return")
        if _recovers_without(sandbox, chosen):
            raise Wrong(f"with n = {n} and t = {t}, Alice recovered without those {len(chosen)}")
        sandbox.plug_in()
        if not _recovers_without(sandbox, list(cluster[: len(chosen) - 1])):
            raise Wrong(f"with n = {n} and t = {t} that stops her, but fewer HSMs would do")
    return "A lower threshold survives more failures. The next notebook shows what it costs."


def _recovers_without(sandbox: Sandbox, hsms: list[int]) -> bool:
    sandbox.unplug(hsms)
    try:
        sandbox.recover("alice", _PIN)
    except TooFewHsms:
        return False
    return True
