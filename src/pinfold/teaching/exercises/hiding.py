"""The exercises on location hiding."""

from bisect import bisect_left
from statistics import fmean

from pinfold.engines import new_engine
from pinfold.primitives.location_hiding import choose_cluster
from pinfold.safetypin import odds
from pinfold.safetypin.parameters import Parameters
from pinfold.teaching.checking import Wrong, call, exercise, expect_near
from pinfold.teaching.indices import indices
from pinfold.teaching.sandbox import Sandbox

_SHORTLIST = ("0000", "1111", "1234", "2580", "1212", "7777")
_BUDGET = 17


@exercise("overlap")
def _overlap(answer: object) -> str:
    engine = new_engine()
    for hsms, n in ((64, 8), (100, 30), (3100, 40)):
        given = call(answer, hsms, n)
        own, *others = (choose_cluster(engine, b"%d" % pin, b"", hsms, n) for pin in range(2000))
        truth = fmean(len(set(own).intersection(other)) for other in others)
        hint = "What is the chance that one given HSM is in the other cluster?"
        expect_near(given, truth, 0.1 * truth, f"for N = {hsms:,} and n = {n}", hint)
    return "At the paper's size, a wrong PIN's cluster has next to nothing of the right one."


@exercise("even-odds")
def _even_odds(answer: object) -> str:
    paper = Parameters.preset("paper")

    def log2_chance(stolen: int) -> float:
        return odds.log2_blind_theft(paper.hsms, paper.cluster, paper.threshold, stolen)

    truth = bisect_left(range(paper.hsms), -1.0, key=log2_chance)
    hint = "A thief needs at least t of the cluster, and exactly t is enough."
    expect_near(answer, truth, 15, "for even odds", hint)
    allowed = paper.stolen
    return f"The paper allows for {allowed}, where the odds are 2^{log2_chance(allowed):.0f}."


@exercise("shortlist")
def _shortlist(answer: object) -> str:
    sandbox = Sandbox.toy()
    for number, pin in enumerate(_SHORTLIST):
        user = f"user {number}"
        sandbox.back_up(user, pin, b"data")
        clusters = [sandbox.cluster(user, candidate) for candidate in _SHORTLIST]
        chosen = call(answer, clusters, sandbox.parameters.threshold)
        loot = sandbox.steal(indices(chosen, sandbox.parameters.hsms, "what you return"))
        if loot.search(user, _SHORTLIST) is None:
            raise Wrong(f"the backup under {pin} stayed shut: you hold too few of that cluster")
        if len(loot.hsms) > _BUDGET:
            raise Wrong(
                f"that opens it, but takes {len(loot.hsms)} HSMs where {_BUDGET} are allowed. "
                "Are all the HSMs of a cluster worth the same to you?"
            )
    return "Hiding the location is worth only as much as the PIN is hard to guess."
