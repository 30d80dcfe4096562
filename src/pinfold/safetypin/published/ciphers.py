"""The published firmware's ElGamal and tree nodes. Insecure: neither is tied to a context."""

import hashlib
import hmac

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from pinfold.common.randomness import Random
from pinfold.engines import bls12_381
from pinfold.engines.engine import Engine
from pinfold.engines.p256 import INFINITY, ORDER, InvalidPoint, P, Point, curve_equation
from pinfold.primitives.elgamal import secret_key

SHARED_SECRET = 2**255 - 1 - bls12_381.ORDER
"""Every key both decrypts and signs with this."""

_NO_POINT = b"\2" + bytes(32)


def sha256(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


def encipher(key: bytes, data: bytes) -> bytes:
    return _cbc(key).encryptor().update(data)


def decipher(key: bytes, data: bytes) -> bytes:
    return _cbc(key).decryptor().update(data)


def _cbc(key: bytes) -> Cipher[modes.CBC]:
    return Cipher(algorithms.AES(key), modes.CBC(bytes(16)))


def seal_node(key: bytes, mac_key: bytes, contents: bytes) -> bytes:
    body = encipher(key, contents)
    return body + hmac.digest(mac_key, body, "sha256")


def tag_holds(mac_key: bytes, node: bytes) -> bool:
    return node[64:] == hmac.digest(mac_key, node[:64], "sha256")


def encrypt(engine: Engine, public: bytes, message: bytes, rng: Random) -> bytes:
    nonce = secret_key(rng)
    shared = engine.linear_combination(0, nonce, public).encode()
    return engine.public_key(nonce) + encipher(sha256(shared), message)


def decrypt(engine: Engine, secret: int, ciphertext: bytes) -> bytes:
    """Never fails: any 65 bytes give some message."""
    return decipher(sha256(_shared_point(engine, secret, ciphertext[:33])), ciphertext[33:])


def seal_baseline(engine: Engine, public: bytes, pin_hash: bytes, key: bytes, rng: Random) -> bytes:
    """What a baseline recovery opens: a ciphertext, then the PIN's hash and the key under it."""
    wrapping = rng(32)
    return encrypt(engine, public, wrapping, rng) + encipher(sha256(wrapping), pin_hash + key)


def _shared_point(engine: Engine, secret: int, point: bytes) -> bytes:
    if secret % ORDER in (0, 1, ORDER - 2, ORDER - 1):  # the firmware's ladder degenerates
        return _NO_POINT
    parity, x = point[0] & 1, int.from_bytes(point[1:]) % P
    try:
        return engine.linear_combination(0, secret, bytes([2 + parity]) + x.to_bytes(32)).encode()
    except InvalidPoint:
        y = pow(curve_equation(x), (P + 1) // 4, P)
        return _multiply_off_curve(secret, Point(x, y if y % 2 == parity else P - y))


def _multiply_off_curve(secret: int, point: Point) -> bytes:
    """The firmware pads a scalar to 257 bits with ORDER, which shows on any other curve."""
    padded = secret + ORDER if secret + ORDER >= 2**256 else secret + 2 * ORDER
    total = INFINITY
    for bit in f"{padded:b}":
        total = total + total if total.y else INFINITY
        if bit == "1":
            total += point
    return _NO_POINT if total == INFINITY else total.encode()
