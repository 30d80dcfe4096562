"""Checking, with no account and no network, that someone's key is locked (section 10)."""

from dataclasses import dataclass

from pinfold.cks import limits
from pinfold.cks.attestation import Locked
from pinfold.cks.client import checked
from pinfold.common.text import canonical_text
from pinfold.errors import InputError, Refused
from pinfold.hardware.enclave.trust import read_hash


@dataclass(frozen=True)
class LockProof:
    public_key_pem: str
    seconds: int  # at least this long after the challenge was made, nobody can use the key


def verify_lock(
    proof: bytes, challenge: str, fingerprint: str, *, enclave: str | None = None
) -> LockProof:
    """`challenge` must be new, and `fingerprint` that of a store which the caller trusts."""
    if not isinstance(proof, bytes):
        raise InputError("a proof is bytes")
    trusted = read_hash(fingerprint or "", "a fingerprint"), read_hash(enclave, "a measurement")
    said = checked(proof, Locked, *trusted).said
    if said.challenge != canonical_text(challenge, "a challenge", 1, limits.MAX_NAME):
        raise Refused("the proof answers another challenge")
    if said.origin != "generated":
        raise Refused(f"the key was {said.origin}, so a copy may exist that is not locked")
    return LockProof(said.public_key_pem, said.seconds)
