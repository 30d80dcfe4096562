"""A TOTP secret as a site gives it: in base32, or as the otpauth:// URI of its QR code."""

import base64
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from pinfold.common.numbers import check_whole
from pinfold.errors import InputError
from pinfold.larch.statements import MAX_PERIOD

MAX_LENGTH = 4096
MIN_KEY = 10  # bytes; RFC 4226 asks for 16, but many sites give 10

_URI = re.compile(r"otpauth://([a-z]*)/?([^?]*)\?([^#]*)(?:#.*)?", re.IGNORECASE | re.DOTALL)
_OPTIONS = "secret", "algorithm", "digits", "period", "issuer", "encoder"


@dataclass(frozen=True)
class Token:
    key: bytes = field(repr=False)
    algorithm: str
    digits: int
    period: int
    issuer: str
    user: str


def read_token(text: str, algorithm: str | None, digits: int | None, period: int | None) -> Token:
    """The options are for a bare secret. They must not contradict a URI."""
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        raise InputError(f"a TOTP secret is text of at most {MAX_LENGTH:,} characters")
    text = text.strip().strip("\ufeff\"'<>\u2018\u2019\u201c\u201d").strip()
    options, label = _read_uri(text) if ":" in text else ({"secret": text}, "")
    if "encoder" in options:
        raise InputError("the URI asks for an encoder, as Steam's do; only digits are supported")
    chosen = _agreed("algorithm", options, algorithm, "SHA1")
    if chosen not in ("SHA1", "SHA256"):
        raise InputError(f"the TOTP algorithm {chosen!r:.20} is not supported; SHA1 and SHA256 are")
    issuer, _, user = label.rpartition(":")
    return Token(
        _read_base32(options.get("secret", "")),
        chosen,
        _number("digits", _agreed("digits", options, digits, "6"), 6, 8),
        _number("period", _agreed("period", options, period, "30"), 1, MAX_PERIOD),
        options.get("issuer", issuer).strip(),
        user.strip(),
    )


def _read_uri(text: str) -> tuple[dict[str, str], str]:
    if text.lower().startswith("otpauth-migration:"):
        raise InputError("that is an app's export of many accounts; give one otpauth:// URI")
    if not (parts := _URI.fullmatch(text)):
        raise InputError(
            "expected a base32 secret, or a URI such as otpauth://totp/NAME?secret=..."
        )
    if parts[1].lower() != "totp":
        raise InputError(f"the URI is for {parts[1]!r:.12} codes; only totp is supported")
    options: dict[str, str] = {}
    for name, value in parse_qsl(parts[3].replace("&amp;", "&")):
        if (name := name.strip().lower()) in _OPTIONS and options.setdefault(name, value) != value:
            raise InputError(f"the URI gives its {name} twice")
    return options, unquote(parts[2])


def _agreed(name: str, options: dict[str, str], given: object, default: str) -> str:
    values = {str(v).strip().upper() for v in (options.get(name), given) if v is not None}
    if name == "algorithm":
        values = {re.sub(r"^HMAC|[-_ ]", "", value) for value in values}
    if len(values) > 1:
        raise InputError(f"the URI says {name}={options[name]!r:.20}, but {given!r:.20} was given")
    return values.pop() if values else default


def _number(name: str, text: str, least: int, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}")
    check_whole(name, int(text), least, most)
    return int(text)


def _read_base32(text: str) -> bytes:
    letters = re.sub(r"[\s\u200b-]", "", text).rstrip("=")
    if not letters:
        raise InputError("there is no TOTP secret")
    if not re.fullmatch(r"[A-Za-z2-7]+", letters):
        raise InputError("a TOTP secret is base32: the letters A to Z, and the digits 2 to 7")
    # Some sites pick letters at random. Apps drop the bits that fill no byte.
    key = base64.b32decode(letters.upper() + "A" * (-len(letters) % 8))[: 5 * len(letters) // 8]
    if len(key) < MIN_KEY:
        raise InputError(
            f"the TOTP secret is cut short; it has at least {8 * MIN_KEY // 5} letters"
        )
    return key
