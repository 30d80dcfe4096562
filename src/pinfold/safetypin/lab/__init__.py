"""The attack lab: real attacks on real ciphertexts, in a simulated fleet of its own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pinfold.common.names import unknown
from pinfold.common.numbers import check_whole
from pinfold.safetypin.lab import forgery, guessing, literal, theft, watching
from pinfold.safetypin.lab.outcome import AttackResult, Outcome
from pinfold.safetypin.lab.scene import LABEL, Scene

MAX_PINS = 10**6
MAX_TRIALS = 10_000


@dataclass(frozen=True)
class Attack:
    summary: str
    run: Callable[[Scene], Iterator[Outcome]]
    trials: int  # by default: as many as fit in well under a minute


ATTACKS = {
    "guess": Attack("Guess PINs online, and past the limit", guessing.guess, 200),
    "one-hsm": Attack("Steal one HSM: the baseline, then SafetyPin", theft.one_hsm, 50),
    "static-theft": Attack("Steal 1/16 of the fleet in advance", theft.static, 30),
    "adaptive-theft": Attack("Steal 1/16, chosen from the ciphertext", theft.adaptive, 100),
    "theft-timing": Attack("Steal everything before, during or after", watching.timing, 20),
    "pin-leak": Attack("Find the PIN by watching a recovery", watching.pin_leak, 30),
    "hijack": Attack("Block a right attempt, and reuse its cluster", watching.hijack, 100),
    "fork-log": Attack("Show different logs to different HSMs", forgery.fork, 20),
    "rewrite-log": Attack("Replace a logged guess", forgery.rewrite, 10),
    "recognise-shares": Attack("Let stolen keys find their shares", literal.recognise, 50),
}


def attack(
    name: str,
    *,
    pins: int = 1000,
    trials: int | None = None,
    seed: int = 0,
    narrate: Callable[[str], object] | None = None,
) -> AttackResult:
    """Runs an attack, and its control. The same arguments give the same result."""
    if name not in ATTACKS:
        raise unknown("attack", str(name), list(ATTACKS))
    trials = ATTACKS[name].trials if trials is None else trials
    check_whole("pins", pins, 2, MAX_PINS)
    check_whole("trials", trials, 1, MAX_TRIALS)
    check_whole("seed", seed, 0, 2**64 - 1)
    outcomes = tuple(ATTACKS[name].run(Scene(pins, trials, seed, narrate or (lambda _: None))))
    return AttackResult(name=name, preset=LABEL, pins=pins, seed=seed, outcomes=outcomes)
