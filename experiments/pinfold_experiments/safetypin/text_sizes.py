"""The text's numbers on bytes: keys, ciphertexts and downloads."""

from collections.abc import Iterator

from pinfold.models import metering, prototype
from pinfold.report.claims import Claim
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.inputs import Inputs

KIB, MIB, MB = 2**10, 2**20, 10**6
ALL_KEYS_MB = 11.5  # as published


def claims(inputs: Inputs) -> Iterator[Claim]:
    n, k, slots = inputs.cluster, inputs.slots_per_tag, inputs.slots
    yield Claim("One secret key", "MiB", 64, prototype.SCALAR * slots / MIB, "Section 7.1")
    yield Claim(
        "Recovery ciphertext",
        "KiB",
        16.5,
        prototype.ciphertext_size(n, k) / KIB,
        "Section 9.2",
        "Inferred: k + 1 ElGamal ciphertexts and 32 bytes for each HSM.",
    )
    yield Claim(
        "Recovery ciphertext, Pinfold",
        "KiB",
        16.5,
        model.metered(inputs, n, slots).ciphertext_size / KIB,
        "Section 9.2",
        "Another format: a share's k encryptions use one point, and it carries the k slot keys.",
        comparable=False,
    )
    yield Claim("Baseline's ciphertext", "B", 130, prototype.BASELINE_CIPHERTEXT, "Section 9.2")

    whole_keys = prototype.POINT * slots * inputs.hsms / MB
    own_slots = prototype.POINT * k * inputs.hsms / MB
    with_paths = own_slots + 32 * (slots.bit_length() - 1) * k * inputs.hsms / MB
    yield Claim(
        "All HSMs' public keys",
        "MB",
        ALL_KEYS_MB,
        whole_keys,
        "Section 9.2",
        "Without pairings, a public key is a point for every slot. The printed size can only be a "
        f"client's own k slots from each HSM: {own_slots:.2f} MB, or {with_paths:.1f} MB with "
        "Merkle paths, which is our guess at what was meant.",
    )
    rotations_a_day = 24 * 3600 / model.key_cycle(inputs).duration
    yield Claim(
        "Keys downloaded each day, given the published total",
        "MB",
        1.97,
        ALL_KEYS_MB * rotations_a_day,
        "Section 9.2",
        f"For whole keys it would be {whole_keys * rotations_a_day / 1000:,.1f} GB.",
    )
    proven, derived = (
        size * inputs.hsms / MB for size in metering.slot_key_bytes(slots, k, inputs.seed)
    )
    yield Claim(
        "Slot keys that a Pinfold client downloads",
        "MB",
        ALL_KEYS_MB,
        proven,
        "Section 9.2",
        "Its own k slots from each HSM, with Merkle proofs and a signed root. No whole key of this "
        "size is ever made, so the proofs' bytes are counted rather than sent. The paper preset "
        f"derives slots on demand and signs them, which takes {derived:.2f} MB.",
        comparable=False,
    )
    yield Claim(
        "Slot keys that it downloads each day",
        "MB",
        1.97,
        proven * rotations_a_day,
        "Section 9.2",
        "It fetches an HSM's keys again only after a rotation, here at the paper's pace. Counted "
        f"likewise; on demand it is {derived * rotations_a_day:.2f} MB.",
        comparable=False,
    )
    yield Claim(
        "Keys that a client stores",
        "KiB",
        9.02,
        n * (k + 1) * prototype.POINT / KIB,
        "Section 9.2",
        "A client needs k + 1 = 6 points for each HSM. The printed size is exactly 7, and the "
        "paper does not say what the seventh is.",
    )
