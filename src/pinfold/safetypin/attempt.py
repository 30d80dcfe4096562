"""A recovery attempt: what is logged of it, and what an HSM is shown (section 4.2)."""

from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import Bytes16, Bytes32, Bytes33, Record, Uint, pack
from pinfold.engines.engine import Engine
from pinfold.primitives import elgamal, merkle_list
from pinfold.primitives.location_hiding import MAX_CLUSTER
from pinfold.primitives.merkle_dictionary import Entry, InclusionProof
from pinfold.safetypin.envelope import Binding


class Opening(Record):
    """All that the logged commitment fixes."""

    binding: Binding
    number: Uint  # among all of the user's attempts, from 0
    ciphertext_root: Bytes32
    cluster: Annotated[tuple[Uint, ...], Meta(max_length=MAX_CLUSTER)]
    reply_key: Bytes33
    nonce: Bytes16


class Claim(Record):
    """Tells one HSM that a logged attempt names it, at this position, for this share."""

    opening: Opening
    log_proof: InclusionProof
    position: Uint
    share: elgamal.Untagged
    share_proof: merkle_list.Proof

    @property
    def hsm(self) -> int | None:
        cluster = self.opening.cluster
        return cluster[self.position] if self.position < len(cluster) else None


def identifier_of(engine: Engine, account: bytes, number: int) -> bytes:
    return engine.hash("safetypin/identifier", account, number.to_bytes(4))


def entry_of(engine: Engine, opening: Opening) -> Entry:
    identifier = identifier_of(engine, opening.binding.series.account, opening.number)
    return Entry(identifier, engine.hash("safetypin/commitment", pack(opening)))


def reply_context(entry: Entry, position: int, round_number: int) -> bytes:
    """Ties an HSM's encrypted answer to the question."""
    return entry.value + bytes([position, round_number])
