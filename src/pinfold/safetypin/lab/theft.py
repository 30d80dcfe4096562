"""Stealing HSMs while a backup is stored, and then searching for its PIN offline."""

from collections.abc import Iterable, Iterator, Sequence

from pinfold.engines import new_engine
from pinfold.safetypin import baseline, odds
from pinfold.safetypin.lab.outcome import Outcome, tally
from pinfold.safetypin.lab.scene import PRESET, Scene, Victim
from pinfold.safetypin.lab.thief import Thief

_N, _n, _t = PRESET.hsms, PRESET.cluster, PRESET.threshold


def one_hsm(scene: Scene) -> Iterator[Outcome]:
    engine, rng = new_engine(), scene.bed.rng("baseline")
    public, hsms = baseline.make_cluster([new_engine() for _ in range(baseline.CLUSTER)], 1, rng)
    scene.say(
        "The baseline's five HSMs share a key. The thief opens one, and decrypts each backup."
    )

    def opens_baseline() -> bool:
        key, pin = rng(32), scene.dice.choice(scene.pins)
        backup = baseline.back_up(engine, public, pin.encode(), key, rng)
        return baseline.open_backup(engine, hsms[0].secret, backup.ciphertext)[1] == key

    yield tally("the baseline", (opens_baseline() for _ in range(scene.trials)), control=True)
    scene.say("Against SafetyPin it is even told of an HSM in the cluster. It tries every PIN.")
    wins = (_opens(scene, v, scene.cluster(v.series, v.pin)[:1]) for v in scene.victims())
    yield tally("SafetyPin", wins, 0)


def static(scene: Scene) -> Iterator[Outcome]:
    victims = scene.victims()
    for count in (PRESET.stolen, _N // 2):
        scene.say(
            f"The thief takes {count} HSMs at random, and tries each PIN that picks {_t} of them."
        )
        wins = (_opens(scene, victim, scene.random_hsms(count)) for victim in victims)
        bound = 2 ** odds.log2_blind_theft(_N, _n, _t, count)
        yield tally(f"{count} HSMs stolen at random", wins, bound, control=count > PRESET.stolen)


def adaptive(scene: Scene) -> Iterator[Outcome]:
    few = scene.pins[: PRESET.stolen // _t]
    for pins in (scene.pins, few):
        scene.say(
            f"The thief works out the clusters of {len(pins):,} PINs, and steals the "
            f"{PRESET.stolen} HSMs that give it a threshold of as many as it can."
        )
        wins = []
        for victim in scene.victims(pins=pins):
            clusters = list(scene.clusters(victim.series, pins))
            wins.append(_opens(scene, victim, _best_cover(clusters), clusters))
        against = f"{PRESET.stolen} chosen HSMs, {len(pins):,} PINs"
        yield tally(against, wins, adaptive_bound(len(pins)), control=pins is few)


def adaptive_bound(pins: int) -> float:
    return odds.pins_covered(_N, _n, _t, PRESET.stolen, guesses=0, pins=pins) / pins


def _best_cover(clusters: Sequence[Sequence[int]]) -> set[int]:
    """Greedily completes whichever cluster is nearest to a threshold."""
    stolen: set[int] = set()
    while True:
        short = [(_t - len(stolen.intersection(c)), at) for at, c in enumerate(clusters)]
        needed, nearest = min((item for item in short if item[0] > 0), default=(_N, 0))
        if len(stolen) + needed > PRESET.stolen:
            return stolen
        stolen.update([hsm for hsm in clusters[nearest] if hsm not in stolen][:needed])


def _opens(
    scene: Scene, victim: Victim, stolen: Iterable[int], clusters: Sequence[Sequence[int]] = ()
) -> bool:
    payload = Thief(scene.bed, stolen).search(
        victim.envelope, clusters or scene.clusters(victim.series)
    )
    return victim.is_opened_by(payload)
