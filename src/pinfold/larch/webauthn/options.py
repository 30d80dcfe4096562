"""Reading a site's options in their JSON form (§5.1.8 and §5.1.9). Unknown members are ignored."""

import base64
import re
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from pinfold.errors import InputError, Refused
from pinfold.larch.webauthn.origins import Caller, identify

ES256 = -7
PUBLIC_KEY = "public-key"

MAX_CHALLENGE_BYTES = 2**14
MAX_CREDENTIAL_ID_BYTES = 1023
MAX_USER_ID_BYTES = 64
MAX_USER_NAME_LENGTH = 256
MAX_LISTED = 256

_BASE64URL = re.compile(r"([\w-]{4})*([\w-]{2}(==)?|[\w-]{3}=?)?", re.ASCII)

T = TypeVar("T")


class Unsupported(Refused):
    """The site demands what this authenticator cannot do."""


class Registration(NamedTuple):
    caller: Caller
    challenge: bytes
    user_id: bytes
    user_name: str
    excluded: frozenset[bytes]
    wants_properties: bool  # the credProps extension


class Login(NamedTuple):
    caller: Caller
    challenge: bytes
    allowed: frozenset[bytes] | None  # None leaves the choice of account to the user

    def allows(self, credential_id: bytes) -> bool:
        return self.allowed is None or credential_id in self.allowed


class _Party(Struct):
    id: str | None = None


class _User(Struct):
    id: str
    name: Annotated[str, Meta(max_length=MAX_USER_NAME_LENGTH)]


class _Algorithm(Struct):
    type: str
    alg: int


class _Descriptor(Struct):
    type: str
    id: str


class _Selection(Struct, rename="camel"):
    user_verification: str | None = None


class _Extensions(Struct, rename="camel"):
    cred_props: bool | None = None


_Descriptors = Annotated[list[_Descriptor], Meta(max_length=MAX_LISTED)]


class _CreationOptions(Struct, rename="camel"):
    rp: _Party
    user: _User
    challenge: str
    pub_key_cred_params: Annotated[list[_Algorithm], Meta(max_length=MAX_LISTED)]
    exclude_credentials: _Descriptors | None = None
    authenticator_selection: _Selection | None = None
    extensions: _Extensions | None = None


class _RequestOptions(Struct, rename="camel"):
    challenge: str
    rp_id: str | None = None
    allow_credentials: _Descriptors | None = None
    user_verification: str | None = None


def read_registration(options: Mapping[str, Any], origin: str) -> Registration:
    """Makes every check of a registration that needs no authenticator."""
    given = _convert(options, _CreationOptions, "registration")
    if re.search("[\ud800-\udfff]", given.user.name):
        raise InputError("user.name is not valid Unicode")
    registration = Registration(
        challenge=_from_base64url(given.challenge, "challenge", MAX_CHALLENGE_BYTES),
        user_id=_from_base64url(given.user.id, "user.id", MAX_USER_ID_BYTES),
        user_name=given.user.name,
        excluded=_ids(given.exclude_credentials or [], "excludeCredentials"),
        wants_properties=bool(given.extensions and given.extensions.cred_props),
        caller=identify(origin, given.rp.id),
    )
    algorithms = given.pub_key_cred_params  # none at all stands for ES256 and RS256
    if algorithms and _Algorithm(PUBLIC_KEY, ES256) not in algorithms:
        raise Unsupported("the site does not accept ES256, the only algorithm that Larch has")
    _check_verification((given.authenticator_selection or _Selection()).user_verification)
    return registration


def read_login(options: Mapping[str, Any], origin: str) -> Login:
    """Makes every check of a login that needs no authenticator."""
    given = _convert(options, _RequestOptions, "login")
    listed = given.allow_credentials
    login = Login(
        challenge=_from_base64url(given.challenge, "challenge", MAX_CHALLENGE_BYTES),
        allowed=_ids(listed, "allowCredentials") if listed else None,
        caller=identify(origin, given.rp_id),
    )
    _check_verification(given.user_verification)
    return login


def to_base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _from_base64url(text: str, member: str, limit: int) -> bytes:
    if not 1 <= len(text.rstrip("=")) * 3 // 4 <= limit:
        raise InputError(f"{member} must be from 1 to {limit:,} bytes")
    if not _BASE64URL.fullmatch(text):
        raise InputError(f"{member} is not base64url")
    return base64.urlsafe_b64decode(text + "==")


def _convert(options: Mapping[str, Any], kind: type[T], ceremony: str) -> T:
    if isinstance(options, Mapping):
        options = options.get("publicKey", options)
    try:
        return msgspec.convert(options, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"these are not the options of a WebAuthn {ceremony}: {error}") from None


def _ids(descriptors: list[_Descriptor], member: str) -> frozenset[bytes]:
    return frozenset(
        _from_base64url(descriptor.id, f"an id in {member}", MAX_CREDENTIAL_ID_BYTES)
        for descriptor in descriptors
        if descriptor.type == PUBLIC_KEY
    )


def _check_verification(requirement: str | None) -> None:
    if requirement == "required":
        raise Unsupported(
            "the site requires user verification (a PIN or a fingerprint), which Larch does not do"
        )
