"""Guessing PINs online, as a provider that logs whatever it likes."""

from collections.abc import Iterator

from pinfold.safetypin import odds
from pinfold.safetypin.hsm.checks import Check
from pinfold.safetypin.lab.careless import careless
from pinfold.safetypin.lab.outcome import Outcome, tally
from pinfold.safetypin.lab.rogue import Rogue
from pinfold.safetypin.lab.scene import PRESET, Scene, Victim


def guess(scene: Scene) -> Iterator[Outcome]:
    victims, guesses, t = scene.victims(), PRESET.guesses, PRESET.threshold
    per_list = PRESET.cluster // t
    scene.say(
        f"No HSM can tell that a list came from one PIN, so the provider fills {t} positions from "
        f"each of {per_list} PINs. It logs all {guesses} attempts at each backup."
    )
    rogue = Rogue(scene.bed.copy("within the limit"))
    attempts = [
        [
            rogue.attempt(v.envelope, cluster, n)
            for n, cluster in zip(range(guesses), _lists(scene, v), strict=False)
        ]
        for v in victims
    ]
    rogue.log(attempt for made in attempts for attempt in made)
    wins = (
        any(rogue.recover(v.user.name, v.envelope, attempt) == v.data for attempt in made)
        for v, made in zip(victims, attempts, strict=True)
    )
    # A search for lists that more PINs share would do a little better than these. This covers it.
    covered = odds.pins_covered(PRESET.hsms, PRESET.cluster, t, 0, guesses, len(scene.pins))
    yield tally(f"{guesses} logged attempts", wins, covered / len(scene.pins))

    scene.say(
        "It logs one attempt more. To see whether that is answered, it is given the right PIN."
    )
    for device, against, bound in (
        (None, "the right PIN, past the limit", 0),
        (careless(Check.WINDOW), "the same, at HSMs that do not count", 1),
    ):
        rogue = Rogue(scene.bed.copy(against, device=device))
        extra = [
            rogue.attempt(v.envelope, scene.cluster(v.series, v.pin), guesses) for v in victims
        ]
        rogue.log(extra)
        wins = (
            rogue.recover(v.user.name, v.envelope, attempt) == v.data
            for v, attempt in zip(victims, extra, strict=True)
        )
        yield tally(against, wins, bound, control=bool(device))


def _lists(scene: Scene, victim: Victim) -> Iterator[list[int]]:
    """Lists of n different HSMs, each with a threshold from as many PINs as fit."""
    listed: list[int] = []
    for cluster in scene.clusters(victim.series):
        part = cluster[len(listed) : len(listed) + PRESET.threshold]
        if not set(part) & set(listed):
            listed += part
        if len(listed) == PRESET.cluster:
            yield listed
            listed = []
