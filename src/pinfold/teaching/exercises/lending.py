"""The exercises on the Cloud Key Store."""

from collections.abc import Callable
from functools import cache, partial

from pinfold.cks import Account, Policy, PolicyRefused, WrongPassword, channel
from pinfold.cks.testbed import Testbed
from pinfold.teaching.checking import Wrong, call, exercise, expect_near

_HOUR, _DAY = 3600, 86_400
_TRIES = 20  # more than any delegation here allows


@exercise("guesses")
def _guesses(answer: object) -> str:
    for seconds, backoff in ((10, 1), (_HOUR, 60), (_DAY, 1), (365 * _DAY, 5)):
        hint = "The first guess needs no wait, and each wait is twice the one before."
        where = f"in {seconds:,} s with a back-off of {backoff} s"
        expect_near(call(answer, seconds, backoff), _guesses_in(seconds, backoff), 0, where, hint)
    return "Twice the time buys one more guess, until Alice's next login starts the waits afresh."


@cache
def _guesses_in(seconds: int, backoff: int) -> int:
    bed = Testbed()
    bed.store().create_user("alice", "password", "reset password", backoff=backoff)
    end, guesses = bed.time + seconds, 0
    while bed.time <= end:
        guesses += 1
        try:
            bed.store().account("alice", f"guess {guesses}").overview()
        except WrongPassword as wrong:
            bed.wait(wrong.seconds)
    return guesses


@exercise("least-privilege")
def _least_privilege(answer: object) -> str:
    if (signed := _uses(answer, wait=0)) != 3:
        raise Wrong(f"of {_TRIES} tries at signing, Bob was allowed {signed}")
    if _uses(answer, wait=0, decrypts=True):
        raise Wrong("Bob could decrypt Alice's mail")
    if not _uses(answer, wait=_DAY - 1):
        raise Wrong("Bob was refused before the day was over")
    if _uses(answer, wait=_DAY):
        raise Wrong("Bob could still sign once the day was over")
    return "Bob never has the key, so there is nothing to take back from him."


def _uses(answer: object, wait: int, decrypts: bool = False) -> int:
    """What Bob gets from a new delegation, after waiting that many seconds."""
    alice, bob = _accounts(bed := Testbed(), 2)
    if not isinstance(policy := call(answer, int(bed.time)), Policy):
        raise Wrong("return a Policy")
    key = alice.delegate(alice.gen_key(), bob.user, policy)
    bed.wait(wait)
    point = channel.point_of(channel.new_key(bed.rng))
    return _until_refused(partial(bob.decrypt if decrypts else bob.sign, key, point))


@exercise("shared-uses")
def _shared_uses(answer: object) -> str:
    for uses, shares in ((10, [2, 3]), (5, [4, 4, 1]), (None, [6, 1]), (7, [None, 2])):
        hint = "A signature counts against its delegation, and also against the key."
        where = f"with {uses} uses and delegations of {shares}"
        expect_near(
            call(answer, uses, list(shares)), _signatures(uses, tuple(shares)), 0, where, hint
        )
    return "A delegation sets nothing aside, so one delegate can use up what another was promised."


@cache
def _signatures(uses: int | None, shares: tuple[int | None, ...]) -> int:
    owner, *delegates = _accounts(Testbed(), 1 + len(shares))
    key = owner.gen_key(policy=Policy(uses=uses))
    for delegate, share in zip(delegates, shares, strict=True):
        owner.delegate(key, delegate.user, Policy(uses=share))
    return sum(_until_refused(partial(each.sign, key, b"a release")) for each in delegates)


def _accounts(bed: Testbed, count: int) -> list[Account]:
    return [bed.store().create_user(f"user{n}", "password", "reset password") for n in range(count)]


def _until_refused(use: Callable[[], object]) -> int:
    for done in range(_TRIES):
        try:
            use()
        except PolicyRefused:
            return done
    return _TRIES
