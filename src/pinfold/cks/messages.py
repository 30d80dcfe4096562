"""What passes inside the channel, as JSON. The first eleven requests are the paper's Table 1."""

from typing import Annotated, Literal, dataclass_transform, get_args

from msgspec import Meta, Struct

from pinfold.cks import limits
from pinfold.cks.policy import Policy
from pinfold.common.encoding import Bytes4, Bytes16, Bytes32

Text = Annotated[str, Meta(max_length=limits.MAX_NAME + 1)]
Texts = Annotated[list[Text], Meta(min_length=1, max_length=limits.MAX_DELEGATIONS)]
Seconds = Annotated[int, Meta(ge=0, le=limits.MAX_TIME)]
KeyType = Literal["p256", "rsa3072"]
Origin = Literal["generated", "imported", "migrated"]
Hash = Literal["sha224", "sha256", "sha384", "sha512"]
Padding = Literal["oaep", "pkcs1"]

KEY_TYPES: tuple[KeyType, ...] = get_args(KeyType)
HASHES: tuple[Hash, ...] = get_args(Hash)
PADDINGS: tuple[Padding, ...] = get_args(Padding)


@dataclass_transform(frozen_default=True)
class Message(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Operation(Message, tag_field="op"):
    """A `key` is an id, or the label of one's own. With a `group`, its admin acts for it."""


class CreateUser(Operation, tag="create_user"):
    reset_password: Bytes32
    backoff: Annotated[int, Meta(ge=1, le=limits.MAX_BACKOFF)] = (
        1  # seconds, after the first wrong password
    )


class ResetPassword(Operation, tag="pswd_reset"):
    new_password: Bytes32
    new_reset_password: Bytes32 | None = None


class GenKey(Operation, tag="gen_key"):
    type: KeyType
    label: Text = ""
    policy: Policy = Policy()
    group: Text = ""


class ImportKey(Operation, tag="import_key"):
    pkcs8: Annotated[bytes, Meta(max_length=4096)]
    label: Text = ""
    policy: Policy = Policy()
    group: Text = ""


class Sign(Operation, tag="pksign"):
    key: Text
    digest: bytes
    hash: Hash = "sha256"


class Decrypt(Operation, tag="pkdecrypt"):
    key: Text
    ciphertext: bytes  # for P-256, the sender's point
    padding: Padding = "oaep"


class SetPolicy(Operation, tag="set_policy"):
    key: Text
    policy: Policy


class Delegate(Operation, tag="delegate"):
    key: Text
    users: Texts
    policy: Policy = Policy()


class Undelegate(Operation, tag="undelegate"):
    key: Text
    users: Texts


class Audit(Operation, tag="audit"):
    key: Text = ""
    group: Text = ""
    since: Seconds = 0
    until: Seconds = limits.MAX_TIME
    cursor: Annotated[bytes, Meta(max_length=16)] = b""


class DeleteKey(Operation, tag="delete_key"):
    key: Text


class Describe(Operation, tag="describe"):
    pass


class Annotate(Operation, tag="annotate"):
    key: Text
    label: Text | None = None
    note: Text | None = None


class AddPassword(Operation, tag="add_password"):
    name: Text
    password: Bytes32


class RemovePassword(Operation, tag="remove_password"):
    name: Text


class SetFactor(Operation, tag="set_factor"):
    secret: Annotated[bytes, Meta(min_length=16, max_length=64)] | None  # None ends it
    code: Text = ""  # of the new secret


class CreateGroup(Operation, tag="create_group"):
    group: Text


class AddMembers(Operation, tag="add_members"):
    group: Text
    users: Texts
    policy: Policy = Policy()
    admin: bool = False


class RemoveMembers(Operation, tag="remove_members"):
    group: Text
    users: Texts


class Lock(Operation, tag="lock"):
    key: Text
    until: Seconds


class ProveLock(Operation, tag="prove_lock"):
    key: Text
    challenge: Text


class Leave(Operation, tag="leave"):
    """Its answer is the keys, sealed for one user of the enclave that the evidence is from."""

    evidence: bytes
    measurement: Bytes32
    fingerprint: Text
    user: Text
    group: Text = ""


class Arrive(Operation, tag="arrive"):
    parcel: bytes
    group: Text = ""


Request = (
    CreateUser | ResetPassword | GenKey | ImportKey | Sign | Decrypt
    | SetPolicy | Delegate | Undelegate | Audit | DeleteKey
    | Describe | Annotate | AddPassword | RemovePassword | SetFactor
    | CreateGroup | AddMembers | RemoveMembers | Lock | ProveLock | Leave | Arrive
)  # fmt: skip

NEED_RESET_PASSWORD = ResetPassword, Leave


class Login(Message):
    user: Text
    password: Bytes32  # stretched
    code: Text = ""  # of the second factor
    session: Bytes16 | None = None  # which a right code lets in for a while


class Call(Message):
    id: Bytes4  # the same if the call is sent again
    time: Seconds  # by the client's clock, against which its deadlines are read
    login: Login
    request: Request


class Answer(Message, tag_field="is"):
    pass


class Done(Answer, tag="done"):
    pass


class Refusal(Answer, tag="refusal"):
    error: str
    message: str
    seconds: int = 0


class Output(Answer, tag="output"):
    data: bytes


class Key(Answer, tag="key"):
    key_id: str
    type: KeyType
    label: str
    note: str
    owner: str
    origin: Origin
    created: int
    public_key_pem: str
    policy: Policy
    locked_until: int | None
    delegates: dict[str, Policy]  # all of them to its owner, and to a delegate only their own


class Group(Message):
    name: str
    admins: list[str]
    members: dict[str, Policy]  # all of them to an admin, and to a member only their own


class Overview(Answer, tag="overview"):
    user: str
    time: int  # by the store's clock
    passwords: list[str]
    second_factor: bool
    keys: list[Key]
    groups: list[Group]


class Entry(Message):
    time: int
    user: str
    password: str  # the name of the one that was used
    operation: str
    key_id: str
    detail: str
    refused: str  # why; empty if it was done
    input: str  # in hex: the digest that was signed, or the ciphertext's SHA-256
    output: str  # the result's SHA-256


class Entries(Answer, tag="entries"):
    entries: list[Entry]  # newest first
    cursor: bytes  # for older ones; empty at the end


class Parcel(Answer, tag="parcel"):
    sealed: bytes
    keys: list[str]


class Keys(Answer, tag="keys"):
    keys: list[Key]


Reply = Done | Refusal | Output | Key | Overview | Entries | Parcel | Keys
