"""Table 7 on the published firmware, as far as its commands isolate the operations.

The two verifications need a log key and an aggregate key, so this replaces those in the key's
memory, as every run of the authors' host does.
"""

from collections.abc import Callable, Iterator

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.errors import Refused
from pinfold.models.measuring import clocking
from pinfold.models.measuring.profile import Reading
from pinfold.primitives import elgamal
from pinfold.safetypin.published import ciphers
from pinfold.safetypin.published.commands import INCLUSION, INCLUSION_DEPTH, TRANSFER_SIZE
from pinfold.safetypin.published.key import InsecureKey
from pinfold.safetypin.published.proofs import inclusion_root
from pinfold.safetypin.published.runs import sign_digest

ABSENT = "the published firmware has no command for it alone"


def timed(key: InsecureKey) -> Iterator[Reading]:
    engine, rng = new_engine(), seeded(0, "bench")
    message, siblings = rng(32), rng(32 * INCLUSION_DEPTH)
    ciphertext = ciphers.encrypt(engine, key.encryption_key(), message, rng)
    log_secret, log_key = elgamal.keygen(engine, rng)
    logged = sign_digest(log_secret, inclusion_root(ciphertext, b"", message, siblings))
    key.set_parameters(log_key=log_key)
    key.set_aggregate_key(key.signing_key())
    signature = key.sign(message)

    def checked(command: Callable[[], bool]) -> Callable[[int], None]:
        def run(_: int) -> None:
            if not command():
                raise Refused(f"{key.name}: it gives a wrong answer, so its time means nothing")

        return run

    idle = clocking.quickest(key.nothing)
    per_byte = (clocking.quickest(key.transfer) - idle) / (2 * TRANSFER_SIZE)
    yield clocking.round_trips(key.nothing)
    yield clocking.timed("transfer", lambda _: key.transfer(), idle, each=2 * TRANSFER_SIZE)
    yield clocking.timed(
        "elgamal_decrypt", checked(lambda: key.decrypt(ciphertext) == message), idle
    )
    yield clocking.timed(
        "ecdsa_verify",
        checked(lambda: key.check_inclusion(ciphertext, b"", siblings, logged, message)),
        idle + per_byte * INCLUSION.size,
        note=f"with the {INCLUSION_DEPTH + 1} hashes of a log proof",
    )
    yield clocking.timed(
        "pairing",
        checked(lambda: key.verify(message, signature)),
        idle,
        each=2,
        note="half of a signature's check, with its hashing",
    )
