"""A recovery attempt: what is logged of it, and what an HSM is shown (sections 4.2 and 6.3)."""

from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import Bytes16, Bytes32, Bytes33, Bytes64, Record, Uint, pack
from pinfold.engines.engine import Engine
from pinfold.primitives import elgamal, location_hiding, merkle_list
from pinfold.primitives.location_hiding import MAX_CLUSTER
from pinfold.primitives.merkle_dictionary import Entry, InclusionProof
from pinfold.safetypin.envelope import Binding, ciphertext_tree
from pinfold.safetypin.series import MAX_AUDITORS


class Opening(Record):
    """All that the logged commitment fixes."""

    binding: Binding
    ciphertext_root: Bytes32
    cluster: Annotated[tuple[Uint, ...], Meta(max_length=MAX_CLUSTER)]
    reply_key: Bytes33
    nonce: Bytes16


class Attempt(Record):
    """An opening, and its place in the log."""

    opening: Opening
    period: Uint
    number: Uint


class Claim(Record):
    """Tells one HSM that an attempt names it, at this position, for this share."""

    attempt: Attempt
    position: Uint
    share: elgamal.Untagged
    share_proof: merkle_list.Proof

    @property
    def binding(self) -> Binding:
        return self.attempt.opening.binding

    @property
    def hsm(self) -> int | None:
        cluster = self.attempt.opening.cluster
        return cluster[self.position] if self.position < len(cluster) else None


class Endorsement(Record):
    """An external auditor's word that a digest is a state of the one log that it has replayed."""

    digest: Bytes32
    signature: Bytes64


class Endorsed(Record):
    endorsement: Endorsement
    proof: InclusionProof  # under that digest, which the log may have moved on from


class Evidence(Record):
    """What the provider adds to a claim: that the attempt is logged, and that auditors saw it."""

    proof: InclusionProof
    by_auditor: Annotated[tuple[Endorsed, ...], Meta(max_length=MAX_AUDITORS)]


def claims_of(
    engine: Engine, attempt: Attempt, outer: location_hiding.Ciphertext
) -> tuple[Claim, ...]:
    tree = ciphertext_tree(engine, outer)
    return tuple(Claim(attempt, at, share, tree.prove(at)) for at, share in enumerate(outer.shares))


def identifier_of(engine: Engine, account: bytes, period: int, number: int) -> bytes:
    return engine.hash("safetypin/identifier", account, period.to_bytes(4) + number.to_bytes(4))


def commitment_of(engine: Engine, opening: Opening) -> bytes:
    return engine.hash("safetypin/commitment", pack(opening))


def entry_of(engine: Engine, attempt: Attempt) -> Entry:
    account = attempt.opening.binding.series.account
    identifier = identifier_of(engine, account, attempt.period, attempt.number)
    return Entry(identifier, commitment_of(engine, attempt.opening))


def endorsed_statement(engine: Engine, deployment: bytes, period: int, digest: bytes) -> bytes:
    return engine.hash("safetypin/endorsement", deployment, period.to_bytes(4), digest)
