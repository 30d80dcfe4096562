"""Section 4 as it is written, with the username in each share, and the attack that this allows.

That variant exists only here.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine, Inauthentic
from pinfold.primitives import elgamal, location_hiding, shamir
from pinfold.safetypin.lab.outcome import Outcome, tally
from pinfold.safetypin.lab.scene import PRESET, Scene, Victim
from pinfold.safetypin.lab.theft import adaptive_bound
from pinfold.safetypin.lab.thief import Thief

Clusters = Sequence[tuple[int, ...]]


@dataclass(frozen=True)
class LiteralBackup:
    shares: tuple[elgamal.Ciphertext, ...]
    sealed: bytes


def back_up(
    engine: Engine, keys: Sequence[bytes], user: bytes, data: bytes, rng: Random
) -> LiteralBackup:
    key = rng(shamir.SIZE)
    shares = zip(keys, shamir.split(key, PRESET.threshold, len(keys), rng), strict=True)
    encrypted = (elgamal.encrypt(engine, public, b"", user + s.value, rng) for public, s in shares)
    return LiteralBackup(tuple(encrypted), engine.seal(key, 0, data))


def recognise(scene: Scene) -> Iterator[Outcome]:
    scene.say(
        "The thief steals an HSM, decrypts every share with its key, and looks for the username. "
        "What it finds rules out PINs. Next it steals the HSM that most PINs left would pick."
    )
    tables = [(victim, list(scene.clusters(victim.series))) for victim in scene.victims()]
    wins = [_against_literal(scene, *table) for table in tables]
    yield tally("section 4 as written", wins, control=True)
    scene.say(
        "Pinfold's shares hold no name and no tag, so the same thief learns nothing on the way."
    )
    wins = [_against_ours(scene, *table) for table in tables]
    yield tally("SafetyPin", wins, adaptive_bound(len(scene.pins)))


def _against_literal(scene: Scene, victim: Victim, clusters: Clusters) -> bool:
    bed, name, thief = scene.bed, victim.user.name.encode(), Thief(scene.bed)
    engine, members = bed.client.engine, bed.at_setup.members
    keys = [members[hsm].encryption_key for hsm in scene.cluster(victim.series, victim.pin)]
    backup = back_up(engine, keys, name, victim.data, victim.user.client.rng)
    found: dict[int, bytes] = {}

    def decrypt(hsm: int, position: int) -> bytes:
        secret = int.from_bytes(thief.loot[hsm][0].secrets.encryption)
        with suppress(Inauthentic):
            found[position] = elgamal.decrypt(engine, secret, b"", backup.shares[position])
            return found[position]
        return b""

    _hunt(thief, clusters, name, decrypt)
    if len(found) < PRESET.threshold:
        return False
    shares = {at: share.removeprefix(name) for at, share in found.items()}
    return (
        engine.open(location_hiding.combine(shares, PRESET.threshold), 0, backup.sealed)
        == victim.data
    )


def _against_ours(scene: Scene, victim: Victim, clusters: Clusters) -> bool:
    thief, sealed = Thief(scene.bed), victim.envelope
    _hunt(
        thief, clusters, victim.user.name.encode(), lambda h, at: thief.outer_share(sealed, h, at)
    )
    return victim.is_opened_by(thief.search(sealed, clusters))


def _hunt(
    thief: Thief, clusters: Clusters, name: bytes, decrypt: Callable[[int, int], bytes]
) -> None:
    for _ in range(PRESET.stolen):
        wanted = Counter(hsm for cluster in clusters for hsm in cluster if hsm not in thief.loot)
        if not wanted:
            return
        ((hsm, _),) = wanted.most_common(1)
        thief.steal([hsm])
        held = [at for at in range(PRESET.cluster) if decrypt(hsm, at).startswith(name)]
        clusters = [c for c in clusters if (c[held[0]] == hsm if held else hsm not in c)]
