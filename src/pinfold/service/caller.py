"""A client's end of a service."""

import ipaddress
import logging
import re
import ssl
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from pinfold.errors import InputError, PinfoldError, RateLimited, Refused, ServiceUnavailable
from pinfold.service.replies import MAX_ERROR, decode_error

_PATIENCE = 3  # times that a request waits out a rate limit
_LONGEST_WAIT = 60
_MAX_AUTHORITY = 2**20
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


def canonical_url(text: str) -> str:
    try:
        url = httpx.URL(text.strip())
        host = url.host
        url.raw_host.decode().encode("idna")  # as the resolver will
    except httpx.InvalidURL as error:
        raise InputError(f"the URL is not valid: {error}") from None
    except UnicodeError:
        raise InputError("the URL is not UTF-8, or no host can have its name") from None
    if url.scheme not in ("http", "https") or not host or not 0 < (url.port or 1) < 2**16:
        raise InputError("a service's URL is http:// or https://, a host, and perhaps a port")
    if url.userinfo or url.query or url.fragment:
        raise InputError("a service's URL holds no password, query or fragment")
    if url.scheme == "http" and not _is_loopback(host):
        raise InputError(f"requests must not go to {host} in the clear; use https://")
    return str(url).rstrip("/")


def read_authority(path: Path) -> str:
    """The certificates in a PEM file, and nothing else that it holds."""
    try:
        with path.open("rb") as file:
            found = _CERTIFICATE.findall(file.read(_MAX_AUTHORITY).decode("ascii", "replace"))
        ssl.create_default_context(cadata="\n".join(found) or "none")
    except (OSError, TypeError) as error:
        unreadable = isinstance(error, OSError) and not isinstance(error, ssl.SSLError)
        cause = getattr(error, "strerror", "") if unreadable else "it holds no certificate"
        raise InputError(f"cannot trust {path}: {cause}") from None
    return "\n".join(found)


class Caller:
    """`errors` are the service's own, which are raised here as they were there.

    `authority` is the certificates to trust, if not the system's. A reply may take `seconds`.
    """

    def __init__(
        self, url: str, authority: str, errors: Sequence[type[PinfoldError]], seconds: float = 600
    ) -> None:
        self._url, self._errors, parsed = url, errors, httpx.URL(url)
        verify: ssl.SSLContext | bool = parsed.scheme == "https"
        if authority:
            verify = ssl.create_default_context(cadata=authority)
        timeout = httpx.Timeout(seconds, connect=min(15, seconds / 10))
        proxied = not _is_loopback(parsed.host)
        try:
            self._http = httpx.Client(verify=verify, timeout=timeout, trust_env=proxied)
        except (ImportError, ValueError, httpx.InvalidURL):  # whose words may hold a password
            raise InputError(
                "cannot use the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, or the list in "
                "NO_PROXY; a proxy's URL starts with http://, or with socks5:// after: "
                "pip install socksio"
            ) from None

    def post(
        self, path: str, body: bytes | Iterable[bytes], token: str | None, limit: int
    ) -> bytes:
        with self._response(path, body, token) as response:
            data = _read(response, limit)
        if len(data) > limit:
            raise Refused(f"the service's reply is over the limit of {limit:,} bytes")
        return data

    def stream(self, path: str, body: bytes, token: str | None) -> Iterator[bytes]:
        with self._response(path, body, token) as response:
            yield from response.iter_raw()

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _response(
        self, path: str, body: bytes | Iterable[bytes], token: str | None
    ) -> Iterator[httpx.Response]:
        headers = {"content-type": "application/octet-stream", "accept-encoding": "identity"}
        if token:
            headers["authorization"] = f"Bearer {token}"
        try:
            for waits_left in range(_PATIENCE if isinstance(body, bytes) else 0, -1, -1):
                with self._http.stream(
                    "POST", self._url + path, content=body, headers=headers
                ) as response:
                    if response.status_code == 200:
                        yield response
                        return
                    error = decode_error(
                        response.status_code, _read(response, MAX_ERROR), self._errors
                    )
                if not isinstance(error, RateLimited):
                    raise error
                with suppress(ValueError):
                    error.seconds = max(1, int(response.headers.get("retry-after", "")))
                if not waits_left or error.seconds > _LONGEST_WAIT:
                    raise error
                logging.getLogger("pinfold").info("%s", error)
                time.sleep(error.seconds)
        except httpx.HTTPError as failure:
            if "CERTIFICATE_VERIFY_FAILED" in str(failure):
                raise Refused(
                    f"the TLS certificate of {self._url} is not trusted for that name; "
                    "give its authority's with --ca-file"
                ) from None
            if "WRONG_VERSION_NUMBER" in str(failure):
                raise InputError(
                    f"{self._url} does not speak TLS; its URL may be http://"
                ) from None
            cause = str(failure) or type(failure).__name__
            if isinstance(failure, httpx.RemoteProtocolError) and self._url.startswith("http:"):
                cause += " Its URL may be https://"
            raise ServiceUnavailable(
                f"no answer from {self._url} ({cause}); check the URL, or run this again later"
            ) from None


def _read(response: httpx.Response, limit: int) -> bytes:
    """Stops soon after the limit."""
    data = bytearray()
    for piece in response.iter_raw():
        data += piece
        if len(data) > limit:
            break
    return bytes(data)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
