"""What an HSM checks before either round of a recovery."""

from msgspec.structs import replace

from pinfold.engines.p256 import P
from pinfold.primitives import elgamal
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest import errands
from pinfold.safetypin.difftest.drafts import NO_POINT, Draft, endorsement, evidence
from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.mangling import flipped
from pinfold.safetypin.series import MAX_AUDITORS


def decrypt(host: Host) -> None:
    _try(host, Draft(host).log())


def decrypt_after_a_collection(host: Host) -> None:
    """The last period's attempts still count, and older ones do not."""
    request = Draft(host).log()
    for _ in range(2):
        errands.accept(host, errands.collecting(host))
        _try(host, request)


def decrypt_under_no_point(host: Host) -> None:
    """A bad share is answered like any other, and a bad reply key is refused."""
    draft = Draft(host)
    point = host.dice.choice([NO_POINT, b"\2" + P.to_bytes(32), b"\4" + draft.reply_key[1:]])
    if host.often():
        draft.share = elgamal.Untagged(point, host.rng(32))
    else:
        draft.reply_key = point
    _try(host, draft.log())


def guess_for_another_deployment(host: Host) -> None:
    draft = Draft(host)
    draft.deployment = flipped(draft.deployment, host.dice)
    _try(host, draft.log())


def ask_for_more_guesses(host: Host) -> None:
    draft = Draft(host)
    draft.change_series(policy=replace(draft.series.policy, guesses=draft.most_guesses + 1))
    _try(host, draft.log())


def guess_past_the_limit(host: Host) -> None:
    draft = Draft(host)
    draft.number = draft.series.attempts(draft.period).stop
    _try(host, draft.log())


def guess_before_the_series(host: Host) -> None:
    draft = Draft(host)
    if host.often():
        draft.change_series(period=draft.period, first_attempt=draft.number + 1)
    else:
        draft.change_series(period=draft.period + 1)
        draft.number = 0
    _try(host, draft.log())


def guess_in_another_period(host: Host) -> None:
    """It is in this period's log, but says that it is of another."""
    draft = Draft(host)
    draft.change_series(period=0, first_attempt=0)
    draft.period, draft.number = abs(draft.period + host.dice.choice([-2, -1, 1, 256])), 0
    _try(host, draft.log())


def name_a_wrong_cluster(host: Host) -> None:
    draft = Draft(host)
    cluster, other = draft.cluster, draft.position - 1
    flaw = host.dice.choice(["repeat", "repeat", "longer", "shorter"])
    if flaw == "repeat" and len(cluster) > 1:
        cluster[other] = host.dice.choice([seat for seat in cluster if seat != cluster[other]])
    elif flaw == "shorter":
        cluster.pop()
    else:
        cluster.append(2**20)
    _try(host, draft.log())


def ask_an_outsider(host: Host) -> None:
    draft = Draft(host)
    draft.cluster[draft.position] += host.dice.choice([2**16, 2**24])
    request = draft.log()
    _try(host, request)
    _try(host, replace(request, claim=replace(request.claim, position=len(draft.cluster))))


def skip_the_log(host: Host) -> None:
    """Another guess, under the number of one that is logged."""
    draft = Draft(host, auditors=0)
    logged = draft.log()
    _try(host, replace(logged, claim=draft.claim()))
    proof = logged.evidence.proof
    _try(host, replace(logged, evidence=replace(logged.evidence, proof=(*proof, bytes(32)))))


def swap_the_share(host: Host) -> None:
    request = Draft(host).log()
    claim, share = request.claim, request.claim.share
    for changed in (
        replace(claim, share=replace(share, block=flipped(share.block, host.dice))),
        replace(claim, share=replace(share, point=flipped(share.point, host.dice))),
        replace(claim, share_proof=(*claim.share_proof, bytes(32))),
    ):
        _try(host, replace(request, claim=changed))


def show_endorsements(host: Host) -> None:
    """They may be of a log that has grown since."""
    request = Draft(host, auditors=host.dice.choice([1, 2, MAX_AUDITORS])).log()
    errands.log_entries(host, errands.new_entries(host, 1))
    now = replace(evidence(host, request.claim), by_auditor=request.evidence.by_auditor)
    _try(host, replace(request, evidence=now))


def skip_an_auditor(host: Host) -> None:
    before, auditors = host.state.head.digest, host.dice.choice([1, 2])
    request = Draft(host, auditors=auditors).log()
    *others, last = request.evidence.by_auditor
    period, digest = request.claim.attempt.period, last.endorsement.digest
    for forged in (
        [],
        [last, last],
        [replace(last, endorsement=endorsement(host, auditors, period, digest))],
        [replace(last, endorsement=endorsement(host, auditors - 1, period + 1, digest))],
        [replace(last, endorsement=endorsement(host, auditors - 1, period, before))],
    ):
        shown = replace(request.evidence, by_auditor=(*others, *forged))
        _try(host, replace(request, evidence=shown))


def _try(host: Host, request: m.Decrypt) -> None:
    """In both rounds. The order reaches no generation, and so needs no blocks."""
    host.tell(request)
    kind = m.Prepare if host.often() else m.Read
    host.tell(kind(request.claim, request.evidence, m.Order(since=2**31), ()))
