"""What an enclave says in its quotes (sections 4.1 and 10)."""

import hashlib
from typing import Annotated, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Meta

from pinfold.cks.errors import BadQuote
from pinfold.cks.limits import MAX_INSTANCES
from pinfold.cks.messages import Message, Origin
from pinfold.errors import Refused
from pinfold.hardware.enclave import evidence

Point = Annotated[bytes, Meta(min_length=65, max_length=65)]


class Instance(Message):
    platform: Point
    key: Point  # the enclave's own, for as long as its database lasts


class Charter(Message):
    """Everyone whom the store's users must trust. It is fixed before there is a user."""

    size: Annotated[int, Meta(ge=1, le=MAX_INSTANCES)]
    instances: Annotated[list[Instance], Meta(max_length=MAX_INSTANCES)]  # all, once they have met
    time_key: Point | None

    @property
    def fingerprint(self) -> str:
        instances = b"".join(each.platform + each.key for each in self.instances)
        data = b"pinfold/cks/charter\0" + bytes([self.size]) + instances + (self.time_key or b"")
        return hashlib.sha256(data).hexdigest()


class Said(Message, tag_field="is"):
    charter: Charter
    key: Point  # which instance speaks


class Report(Said, tag="report"):
    channel_key: Point


class Locked(Said, tag="locked"):
    challenge: str
    public_key_pem: str
    origin: Origin
    seconds: int  # for which nobody can use the key


S = TypeVar("S", bound=Said)


class Attested(NamedTuple, Generic[S]):
    said: S
    measurement: bytes
    data: bytes  # what was said, as it was quoted


def attested(encoded: bytes, kind: type[S]) -> Attested[S]:
    """Raises BadQuote. The caller must still check the measurement and the fingerprint."""
    try:
        found = evidence.verify(encoded)
        said = msgspec.json.decode(found.data, type=kind)
    except Refused as error:
        raise BadQuote(str(error)) from None
    except (msgspec.DecodeError, UnicodeError):
        raise BadQuote("the quote is not a key store's, or is of something else") from None
    if Instance(found.platform, said.key) not in said.charter.instances:
        raise BadQuote("the quote is from a platform that is not one of the store's")
    return Attested(said, found.measurement, found.data)
