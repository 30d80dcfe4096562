"""A provider that tampers with the log, to have a second guess at a backup that allows one.

Its first guess is wrong. To see whether the second is answered, it is given the right PIN.
"""

from collections.abc import Callable, Iterator

from pinfold.hardware.block_store import MemoryStore
from pinfold.primitives import elgamal
from pinfold.safetypin import odds
from pinfold.safetypin.attempt import Attempt, entry_of
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.client.transparency import audit
from pinfold.safetypin.errors import Unproven
from pinfold.safetypin.hsm.checks import Check
from pinfold.safetypin.lab.careless import careless
from pinfold.safetypin.lab.outcome import Outcome, tally
from pinfold.safetypin.lab.rogue import Rogue
from pinfold.safetypin.lab.scene import PRESET, Scene, Victim
from pinfold.safetypin.log_update import Epoch
from pinfold.safetypin.replay import Replay

_DECOYS = 3  # honest chunks, among which the bad one hides


def fork(scene: Scene) -> Iterator[Outcome]:
    victims = scene.victims(Wishes(guesses=1))
    scene.say(
        f"With {PRESET.stolen} stolen keys, the provider has just {PRESET.quorum} HSMs sign a log "
        "with its first guess. Then it asks for a log with its second guess in the same place: "
        "of the HSMs that are left, and then of all."
    )
    for skipped, against in ((None, "SafetyPin"), (Check.ONE_SUCCESSOR, "HSMs that sign twice")):
        wins = (_forks(scene, victim, _rogue(scene, victim, skipped)) for victim in victims)
        yield tally(against, wins, int(bool(skipped)), control=bool(skipped))


def _forks(scene: Scene, victim: Victim, rogue: Rogue) -> bool:
    name, second = victim.user.name, _right_guess(scene, victim, rogue)
    first = _wrong_guess(victim, rogue, second)
    honest = [hsm for hsm in range(PRESET.hsms) if hsm not in rogue.thief.loot]
    enough = PRESET.quorum - PRESET.stolen

    update, chunks, log = rogue.adding([entry_of(rogue.engine, first)])
    rogue.deliver(rogue.certify(update, chunks, honest[:enough])[0], first.opening.cluster)
    rogue.rounds(name, victim.envelope, first, log).outer_shares()
    update, chunks, log = rogue.adding([entry_of(rogue.engine, second)])
    for asked in (honest[enough:], [hsm for hsm in honest if hsm not in first.opening.cluster]):
        rogue.deliver(rogue.certify(update, chunks, asked)[0], second.opening.cluster)
    return rogue.recover(name, victim.envelope, second, log) == victim.data


def rewrite(scene: Scene) -> Iterator[Outcome]:
    bed = scene.bed
    secret, auditor = elgamal.keygen(bed.client.engine, bed.rng("auditor"))
    plain = scene.victims(Wishes(guesses=1))
    audited = scene.victims(Wishes(guesses=1, auditors=(auditor,)))
    rogue = Rogue(bed)
    rogue.log(_wrong_guess(v, rogue, _right_guess(scene, v, rogue)) for v in [*plain, *audited])
    audit(bed.client, MemoryStore(), None, secret)

    scene.say(
        f"The provider proposes {_DECOYS + 1} chunks, of which one replaces its logged guess. It "
        "names the HSMs that object absent, and proposes again, for as long as a quorum is left."
    )
    miss = 2 ** odds.log2_audit_miss(
        PRESET.hsms, PRESET.audit_chunks, PRESET.quorum - PRESET.stolen
    )
    findings: set[str] = set()
    for victims, skipped, against, bound in (
        (plain, None, "SafetyPin", miss),
        (plain, Check.CHUNK, "HSMs that do not audit", 1),
        (audited, Check.CHUNK, "the same, with an external auditor", 0),
    ):
        wins = (_rewrites(scene, v, _rogue(scene, v, skipped), findings.add) for v in victims)
        yield tally(against, wins, bound, control=bound == 1)
    for finding in sorted(findings):
        scene.say(f"Shown the log that careless HSMs signed, an auditor says: {finding}.")


def _rewrites(scene: Scene, victim: Victim, rogue: Rogue, report: Callable[[str], None]) -> bool:
    second = _right_guess(scene, victim, rogue)
    update, chunks, log = rogue.replacing(entry_of(rogue.engine, second), _DECOYS)
    asked = list(range(PRESET.hsms))
    certificate, refused = rogue.certify(update, chunks, asked)
    while refused and len(asked) >= PRESET.quorum:
        asked = [hsm for hsm in asked if hsm not in refused]
        certificate, refused = rogue.certify(update, chunks, asked)
    if rogue.deliver(certificate, second.opening.cluster):
        entries = tuple(insertion.entry for chunk in chunks for insertion in chunk.insertions)
        epochs = [rogue.provider.log.epoch(1), Epoch(certificate, entries)]
        try:
            Replay(rogue.engine, scene.bed.at_setup, MemoryStore()).follow(
                lambda n: epochs[n - 1 :]
            )
        except Unproven as finding:
            report(str(finding))
    return rogue.recover(victim.user.name, victim.envelope, second, log) == victim.data


def _rogue(scene: Scene, victim: Victim, skipped: Check | None) -> Rogue:
    bed = scene.bed.copy(victim.user.name, device=careless(skipped) if skipped else None)
    return Rogue(bed, scene.random_hsms())


def _right_guess(scene: Scene, victim: Victim, rogue: Rogue) -> Attempt:
    return rogue.attempt(victim.envelope, scene.cluster(victim.series, victim.pin), 0)


def _wrong_guess(victim: Victim, rogue: Rogue, right: Attempt) -> Attempt:
    others = [hsm for hsm in range(PRESET.hsms) if hsm not in right.opening.cluster]
    return rogue.attempt(victim.envelope, others[: PRESET.cluster], 0)
