"""Reading a private key in any of its usual forms, and naming whatever else was given."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from cryptography import x509
from cryptography.exceptions import InternalError, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from pinfold.cks.enclave import algorithms
from pinfold.errors import InputError

MAX_SIZE = 2**20
_WANTED = "a store takes a private key in PEM or DER, as PKCS#8 or in its traditional form"
_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 #]{1,40})-----")
_PRIVATE = {"PRIVATE KEY", *(f"{kind} PRIVATE KEY" for kind in ("RSA", "EC", "DSA", "ENCRYPTED"))}
_OTHER_TEXT = {
    r"(ssh|ecdsa-sha2|sk)-": "an SSH public key",
    r"PuTTY-User-Key-File": "a PuTTY key",
    r"\{": "JSON, perhaps a JWK",
    r"(?i:[0-9a-f\s]+)$": "hexadecimal digits",
    r"[A-Za-z0-9+/=\s]{64,}$": "base64, without PEM's BEGIN and END lines",
}
_OTHER_DER: dict[str, Callable[[bytes], object]] = {
    "a public key": serialization.load_der_public_key,
    "a certificate": x509.load_der_x509_certificate,
    "a certificate request": x509.load_der_x509_csr,
    "a PKCS#12 bundle": lambda data: pkcs12.load_pkcs12(data, None),
}
_PKCS12 = re.compile(rb"\x30\x82..\x02\x01\x03\x30", re.DOTALL)


def to_pkcs8(data: bytes | str) -> bytes:
    """The enclave checks the key's arithmetic, so that is not done here."""
    data = data.encode(errors="replace") if isinstance(data, str) else data
    if not isinstance(data, bytes):
        raise InputError("a key to import is the contents of its file, as bytes or text")
    if len(data) > MAX_SIZE:
        raise InputError(f"the key's file is over the limit of {MAX_SIZE // 2**20} MiB")
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    text = "\n".join(line.strip() for line in data.decode(encoding, "replace").splitlines()).strip()
    blocks = _BLOCK.findall(text)
    private = [name for name in blocks if name in _PRIVATE]
    if len(private) > 1:
        raise InputError(f"the file holds {len(private)} private keys; import one at a time")
    load = serialization.load_pem_private_key if blocks else serialization.load_der_private_key
    try:
        key = load(text.encode() if blocks else data, None, unsafe_skip_rsa_key_validation=True)
    except TypeError:
        raise InputError("the key is encrypted; `openssl pkey -in FILE` decrypts it") from None
    except UnsupportedAlgorithm:
        raise InputError(
            "the key is of an unknown kind; a store takes RSA-3072 and P-256"
        ) from None
    except (ValueError, InternalError):
        what = "a damaged private key" if private else _named(data, text, blocks)
        raise InputError(f"the file is {what}; {_WANTED}") from None
    algorithms.secret_of(key)  # which names a key of any other kind
    return algorithms.pkcs8(cast(algorithms.Private, key))


def _named(data: bytes, text: str, blocks: list[str]) -> str:
    if blocks or not text:
        return f"a block of the kind {blocks[0]}" if blocks else "empty"
    for name, load in _OTHER_DER.items():
        with suppress(ValueError, InternalError, UnsupportedAlgorithm, x509.InvalidVersion):
            load(data)
            return name
    if _PKCS12.match(data):
        return "a PKCS#12 bundle"
    named = (name for pattern, name in _OTHER_TEXT.items() if re.match(pattern, text))
    return next(named, "damaged DER" if data[0] == 0x30 else "neither PEM nor DER")
