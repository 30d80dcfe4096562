"""Attacks by a provider that sees which HSMs a recovery asks."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from pinfold.errors import DeviceUnavailable
from pinfold.hardware.link import Link
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import odds
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.errors import TooFewHsms
from pinfold.safetypin.lab.outcome import Outcome, tally
from pinfold.safetypin.lab.rogue import Rogue
from pinfold.safetypin.lab.scene import PRESET, Scene, Victim, begin_recoveries
from pinfold.safetypin.lab.thief import Thief
from pinfold.safetypin.series import Role
from pinfold.safetypin.testbed import Testbed, recover_bytes

_EVERY_HSM = range(PRESET.hsms)
_BLIND = 2 ** odds.log2_blind_theft(PRESET.hsms, PRESET.cluster, PRESET.threshold, PRESET.stolen)


def timing(scene: Scene) -> Iterator[Outcome]:
    """Figure 4."""
    bed, victims = scene.bed, scene.victims()
    old_stores = [bed.copy("before").store]
    scene.say("Before any recovery, the thief takes every HSM, and tries each PIN offline.")
    thief = Thief(bed, _EVERY_HSM)
    wins = (v.is_opened_by(thief.search(v.envelope, scene.clusters(v.series))) for v in victims)
    yield tally("everything stolen before", wins, control=True)

    scene.say("Each user recovers. A thief who sees the first request takes every HSM right then.")
    begin_recoveries(bed, victims)
    early = [Thief(bed, scene.random_hsms(), old_stores) for _ in victims]
    seen, wins_during = [], []
    for victim in victims:
        thief = Thief(bed, old_stores=[bed.copy("during").store])
        seen.append(_watch(bed, victim, partial(_steal_once, thief)))
        wins_during.append(victim.is_opened_by(thief.payload(victim.envelope, seen[-1])))
    yield tally("everything stolen during", wins_during, control=True)

    scene.say("Afterwards it takes every HSM. It knows the cluster, and has every old block.")
    late = Thief(bed, _EVERY_HSM, old_stores)
    wins = (v.is_opened_by(late.payload(v.envelope, c)) for v, c in zip(victims, seen, strict=True))
    yield tally("everything stolen after", wins, 0)
    for thief in early:
        thief.steal(_EVERY_HSM)
    wins = (
        v.is_opened_by(thief.payload(v.envelope, cluster))
        for v, thief, cluster in zip(victims, early, seen, strict=True)
    )
    yield tally(f"{PRESET.stolen} stolen before, and everything after", wins, _BLIND)


def pin_leak(scene: Scene) -> Iterator[Outcome]:
    bed = scene.bed

    def finds_pin(victim: Victim, cluster: tuple[int, ...], salt: bytes | None) -> bool:
        matches = (
            pin for pin in scene.pins if scene.cluster(victim.series, pin, salt or b"") == cluster
        )
        return next(matches, scene.dice.choice(scene.pins)) == victim.pin

    scene.say(
        "The provider notes which HSMs each recovery asks, and looks for the PIN that picks them."
    )
    victims = scene.victims()
    begin_recoveries(bed, victims)
    yield tally("a public salt", (finds_pin(v, _watch(bed, v), b"") for v in victims), control=True)

    scene.say(
        f"Now the HSMs keep the salt. The provider has stolen {PRESET.stolen} of them before the "
        "recovery, and steals the rest after it: first at random, and then the salt's own."
    )
    victims = scene.victims(Wishes(protect_salt=True))
    salts = [v.salt_envelope for v in victims if v.salt_envelope]
    holders = [scene.cluster(sealed.binding.series, "") for sealed in salts]
    old_stores = [bed.copy("before").store]
    blind = [Thief(bed, scene.random_hsms(), old_stores) for _ in victims]
    aimed = [Thief(bed, cluster, old_stores) for cluster in holders]
    begin_recoveries(bed, victims)
    seen = [_watch(bed, victim) for victim in victims]
    for against, thieves, bound in (
        ("a hidden salt", blind, _BLIND + 1 / len(scene.pins)),
        ("a hidden salt, whose own HSMs were stolen", aimed, 1),
    ):
        wins = []
        for victim, cluster, thief, sealed, keepers in zip(
            victims, seen, thieves, salts, holders, strict=True
        ):
            thief.steal(keepers)
            wins.append(finds_pin(victim, cluster, thief.payload(sealed, keepers)))
        yield tally(against, wins, bound, control=thieves is aimed)


def hijack(scene: Scene) -> Iterator[Outcome]:
    scene.say(
        "Each user makes an attempt with the right PIN. The provider notes the cluster, drops the "
        "requests, and logs an attempt of its own at that cluster, with its own reply key."
    )
    for against, guesses, collects in (
        ("two guesses", 2, False),
        ("one guess", 1, False),
        ("one guess, and a collection of the log", 1, True),
    ):
        bed = scene.bed.copy(against)
        victims = scene.victims(Wishes(guesses=guesses), bed=bed)
        begin_recoveries(bed, victims)
        seen = [_watch(bed, victim, _drop) for victim in victims]
        if collects:
            bed.provider.collect()
        rogue, number = Rogue(bed), 0 if collects else 1
        attempts = [
            rogue.attempt(v.envelope, c, number) for v, c in zip(victims, seen, strict=True)
        ]
        rogue.log(attempts)
        wins = (
            rogue.recover(v.user.name, v.envelope, attempt) == v.data
            for v, attempt in zip(victims, attempts, strict=True)
        )
        open_again = guesses > 1 or collects
        yield tally(against, wins, int(open_again), control=open_again)
    scene.say("The log shows each of these attempts to its user, and cannot prevent them.")


def _steal_once(thief: Thief) -> None:
    if not thief.loot:
        thief.steal(_EVERY_HSM)


def _drop() -> None:
    raise DeviceUnavailable("dropped")


def _watch(
    bed: Testbed, victim: Victim, on_sight: Callable[[], None] | None = None
) -> tuple[int, ...]:
    """Lets a victim recover, and returns the cluster that the requests show."""
    seen: list[tuple[int, ...]] = []

    def tap(link: Link) -> Link:
        def tapped(data: bytes) -> bytes:
            request = m.REQUEST.decode(data)
            if isinstance(request, m.Decrypt) and request.claim.binding.series.role == Role.BACKUP:
                cluster = request.claim.attempt.opening.cluster
                seen.append(cluster)
                if on_sight:
                    on_sight()
            return link(data)

        return tapped

    bed.links[:] = map(tap, bed.hsms)
    with suppress(TooFewHsms):
        recover_bytes(victim.user, victim.pin)
    bed.links[:] = bed.hsms
    return seen[0]
