"""What an HSM checks before either round of a recovery."""

from msgspec.structs import replace

from pinfold.engines.p256 import P
from pinfold.primitives import elgamal
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest import errands
from pinfold.safetypin.difftest.drafts import NO_POINT, Draft, as_read, endorsement, evidence
from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.mangling import flipped
from pinfold.safetypin.series import MAX_AUDITORS, Role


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
    for point in (NO_POINT, b"\2" + P.to_bytes(32), b"\4" + host.encryption_key[1:]):
        bad_share, bad_key = Draft(host), Draft(host)
        bad_share.share, bad_key.reply_key = elgamal.Untagged(point, host.rng(32)), point
        for draft in (bad_share, bad_key):
            _try(host, draft.log())


def guess_for_another_deployment(host: Host) -> None:
    draft = Draft(host)
    draft.deployment = flipped(draft.deployment, host.dice)
    _try(host, draft.log())


def ask_for_more_guesses(host: Host) -> None:
    for role in Role:
        draft = Draft(host, role)
        draft.change_series(policy=replace(draft.series.policy, guesses=draft.most_guesses + 1))
        _try(host, draft.log())


def guess_past_the_limit(host: Host) -> None:
    draft = Draft(host)
    draft.number = draft.series.attempts(draft.period).stop
    _try(host, draft.log())


def guess_before_the_series(host: Host) -> None:
    """In the last case, a subtraction of 32 bits would wrap round into the window."""
    for periods_early, first, number in ((0, 4, 3), (1, 0, 0), (0, 2**32 - 1, 0)):
        draft = Draft(host)
        policy = replace(draft.series.policy, guesses=draft.most_guesses)
        draft.change_series(policy=policy, period=draft.period + periods_early, first_attempt=first)
        draft.number = number
        _try(host, draft.log())


def guess_in_another_period(host: Host) -> None:
    """It is in this period's log, but says that it is of another."""
    for off in (-2, -1, 1, 256):
        _try(host, _of_period(host, abs(host.state.head.period + off)))


def guess_in_the_period_before_the_first(host: Host) -> None:
    """The rest of the fleet signs a leap to period 0, which does not follow period 2^32 - 1."""
    period = host.state.head.period
    errands.accept(host, errands.collecting(host))
    request = _of_period(host, 2**32 - 1)
    errands.accept(host, replace(errands.collecting(host), period=0))
    _try(host, request)
    errands.accept(host, replace(errands.collecting(host), period=period))


def name_a_wrong_cluster(host: Host) -> None:
    """One seat comes twice, side by side or far apart; or there is one too few, or too many."""
    last = host.state.parameters.cluster - 1
    for one, other in sorted({(0, 1), (0, last), (1, last - 1), (last - 1, last)}):
        if 0 <= one < other <= last:
            draft = Draft(host)
            kept, lost = (other, one) if other == draft.position else (one, other)
            draft.cluster[lost] = draft.cluster[kept]
            _try(host, draft.log())
    shorter, longer = Draft(host), Draft(host)
    shorter.cluster.pop()
    if shorter.position == last > 0:
        shorter.position, shorter.cluster[0] = 0, host.state.index
    longer.cluster.append(2**20)
    for draft in (shorter, longer):
        _try(host, draft.log())


def ask_an_outsider(host: Host) -> None:
    for off in (2**16, 2**24):
        draft = Draft(host)
        draft.cluster[draft.position] += off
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
    for auditors in (1, 2, MAX_AUDITORS):
        request = Draft(host, auditors=auditors).log()
        errands.log_entries(host, errands.new_entries(host, 1))
        now = replace(evidence(host, request.claim), by_auditor=request.evidence.by_auditor)
        _try(host, replace(request, evidence=now))


def skip_an_auditor(host: Host) -> None:
    for auditors, at in ((1, 0), (2, 0), (2, 1)):
        before = host.state.head.digest
        request = Draft(host, auditors=auditors).log()
        honest = request.evidence.by_auditor
        one = honest[at]
        period, digest = request.claim.attempt.period, one.endorsement.digest
        for forged in (
            [],
            [one, one],
            [replace(one, endorsement=endorsement(host, at + 1, period, digest))],
            [replace(one, endorsement=endorsement(host, at, period + 1, digest))],
            [replace(one, endorsement=endorsement(host, at, period, before))],
        ):
            shown = replace(request.evidence, by_auditor=(*honest[:at], *forged, *honest[at + 1 :]))
            _try(host, replace(request, evidence=shown))


def _try(host: Host, request: m.Decrypt) -> None:
    """In both rounds. The order reaches no generation, and so needs no blocks."""
    host.tell(request)
    second = m.Prepare(request.claim, request.evidence, m.Order(since=2**31), ())
    host.tell(second)
    if request.claim.binding.series.role == Role.SALT:
        host.tell(as_read(second))


def _of_period(host: Host, period: int) -> m.Decrypt:
    draft = Draft(host)
    draft.change_series(period=0, first_attempt=0)
    draft.period, draft.number = period, 0
    return draft.log()
