"""A server that signs the time (section 8.4)."""

import time
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from pinfold.cks import channel, links, timestamps
from pinfold.common import randomness
from pinfold.common.files import write_durably
from pinfold.common.user_files import read_text
from pinfold.errors import InputError
from pinfold.service import gate
from pinfold.service.server import application, binary


def app(key_file: Path, requests_per_minute: int) -> Starlette:
    key, door = _key_in(key_file), gate.OpenGate(requests_per_minute)

    async def answer(request: Request) -> Response:
        door.admit_anyone(request)
        if len(nonce := await gate.body(request, timestamps.NONCE_SIZE)) < timestamps.NONCE_SIZE:
            raise InputError(f"a nonce has {timestamps.NONCE_SIZE} bytes")
        return binary(timestamps.stamp(key, nonce, time.time()))

    return application({links.TIME: answer}, None, key_file)


def _key_in(path: Path) -> ec.EllipticCurvePrivateKey:
    if not path.exists():
        new = channel.new_key(randomness.system)
        write_durably(path, [new.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())])
    try:
        key = load_pem_private_key(read_text(path, 2**20).encode(), None)
    except (TypeError, ValueError, UnsupportedAlgorithm):
        key = None
    if not (isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1)):
        raise InputError(f"{path} is not an unencrypted P-256 private key in PEM")
    return key
