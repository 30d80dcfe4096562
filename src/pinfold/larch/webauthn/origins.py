"""Which origins may speak for a relying party. This check is what defeats phishing."""

import re
from functools import cache
from typing import Any, NamedTuple

from pinfold.errors import InputError, Refused

MAX_DOMAIN_LENGTH = 253

_ORIGIN = re.compile(r"(?i:(https?))://(\[[0-9a-fA-F:.]+\]|[^/?#@:\\]+)(?::([0-9]{1,5}))?/?", re.A)
_DOMAIN = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
# The URL standard takes a host that ends in a number for an IPv4 address.
_ADDRESS = re.compile(r"\[.*|(.*\.)?([0-9]+|0x[0-9a-f]*)\.?")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class WrongOrigin(Refused):
    """The origin may not use WebAuthn, or not for this relying party."""


class Caller(NamedTuple):
    origin: str  # as a browser would write it
    rp_id: str


def identify(origin: str, rp_id: str | None) -> Caller:
    """Checks the id that a site claims, which is by default its host (§5.1.3 and §5.1.4.1)."""
    scheme, host, port = _split(origin)
    origin = f"{scheme}://{host}" + ("" if port == _DEFAULT_PORTS[scheme] else f":{port}")
    if scheme != "https" and host.removesuffix(".").rpartition(".")[2] != "localhost":
        raise WrongOrigin(f"{origin} is not secure; WebAuthn needs https, or localhost")
    if rp_id is None or rp_id == host:
        return Caller(origin, host)
    if not host.endswith(f".{rp_id}"):
        raise WrongOrigin(f"{origin} may not speak for the relying party {rp_id!r:.80}")
    registrable = _public_suffixes().privatesuffix(host.removesuffix("."))
    if registrable is None or len(rp_id.removesuffix(".")) < len(registrable):
        raise WrongOrigin(f"{rp_id!r} is shared by many owners, and cannot be a relying party")
    return Caller(origin, rp_id)


def _split(origin: str) -> tuple[str, str, int]:
    malformed = InputError(f"{origin!r:.80} is not an origin, such as https://example.com")
    if not isinstance(origin, str) or not (parts := _ORIGIN.fullmatch(origin)):
        raise malformed
    scheme, host = parts[1].lower(), parts[2]
    port = int(parts[3] or _DEFAULT_PORTS[scheme])
    if len(host) > MAX_DOMAIN_LENGTH or port >= 2**16:
        raise malformed
    try:
        host = _in_ascii(host)
    except UnicodeError:
        raise malformed from None
    if _ADDRESS.fullmatch(host):
        raise WrongOrigin(f"{origin!r:.80} has an IP address; WebAuthn needs a domain name")
    if not _DOMAIN.fullmatch(host):
        raise malformed
    return scheme, host, port


def _in_ascii(host: str) -> str:
    if host.isascii():
        return host.lower()
    import idna

    return idna.encode(host, uts46=True).decode()


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
