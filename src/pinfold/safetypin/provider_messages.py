"""What a client says to the provider, and what comes back."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Protocol

from msgspec import Meta

from pinfold.common.encoding import Bytes16, Bytes32, Format, Record, Uint
from pinfold.primitives import bloom_encryption, merkle_list
from pinfold.primitives.location_hiding import MAX_CLUSTER
from pinfold.primitives.merkle_dictionary import InclusionProof
from pinfold.safetypin.attempt import Claim
from pinfold.safetypin.envelope import Envelope, Series
from pinfold.safetypin.hsm_messages import Answer, Refusal, SignedKeys
from pinfold.safetypin.log_update import Certificate
from pinfold.safetypin.roster import SlotKeys

Claims = Annotated[tuple[Claim, ...], Meta(max_length=MAX_CLUSTER)]


class GetHistory(Record, tag=128):
    account: Bytes32


class GetSlotKeys(Record, tag=129):
    series: Series


class Upload(Record, tag=130):
    """The encrypted data follows as a stream."""

    user: str
    envelope: Envelope


class FindBackup(Record, tag=131):
    user: str


class LogAttempt(Record, tag=132):
    user: str
    number: Uint
    commitment: Bytes32


class RoundOne(Record, tag=133):
    claims: Claims


class RoundTwo(Record, tag=134):
    claims: Claims
    ciphertexts: tuple[bloom_encryption.Ciphertext, ...]


class Download(Record, tag=135):
    """Answered by the encrypted data, as a stream."""

    user: str
    serial: Bytes16


class CountPunctures(Record, tag=136):
    series: Series


class LoggedAttempt(Record):
    commitment: Bytes32
    proof: InclusionProof


class History(Record, tag=192):
    """All of one user's attempts, in order, under the log's latest certificate."""

    attempts: tuple[LoggedAttempt, ...]
    certificate: Certificate | None


class ProvenKeys(Record, tag=193):
    public_keys: SlotKeys
    proofs: tuple[merkle_list.Proof, ...]


class FleetKeys(Record, tag=194):
    by_hsm: tuple[ProvenKeys | SignedKeys | None, ...]


class Stored(Record, tag=195):
    size: int


class Backup(Record, tag=196):
    envelope: Envelope
    size: int
    commitments: tuple[Bytes32, ...]  # of the user's attempts, with any not yet in the log
    punctures: Uint


class Punctures(Record, tag=197):
    count: Uint  # of the HSMs that have answered round two for the series


class Answers(Record, tag=198):
    by_claim: tuple[Answer | Refusal, ...]


Request = (
    GetHistory
    | CountPunctures
    | GetSlotKeys
    | Upload
    | FindBackup
    | LogAttempt
    | RoundOne
    | RoundTwo
    | Download
)
Reply = History | FleetKeys | Stored | Backup | Punctures | Answers

REQUEST = Format[Request]("request to the provider", Request, limit=2**22)
REPLY = Format[Reply]("reply from the provider", Reply, limit=2**28)


class Connection(Protocol):
    """A client's way to the provider. The provider's errors are raised as they are."""

    def call(self, request: bytes, upload: Iterable[bytes] = ()) -> bytes: ...

    def download(self, request: bytes) -> Iterator[bytes]: ...
