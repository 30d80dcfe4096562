"""A simulated vendor, which makes an HSM and a second one to verify its log."""

from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.keywrap import aes_key_wrap
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pinfold.common import randomness
from pinfold.common.encoding import Bytes32, Format, Record
from pinfold.common.files import create_private, write_durably
from pinfold.hardware.device_files import load_device_file
from pinfold.scaletrust.hsm.certificates import Identity, Signed, sign

MEMORY, LOG, SOFTHSM = "memory", "log", "softhsm"


class Token(Record):
    module: str | None  # None for a SoftHSM token in the HSM's own folder
    label: str
    capacity: int  # in objects


class Memory(Record):
    """What the token's PIN does not reach."""

    key: Bytes32
    identity: Signed
    log_key: Bytes32
    log_format: str
    vendor_key: Bytes32  # wraps log keys
    token: Token | None

    @property
    def private_key(self) -> ec.EllipticCurvePrivateKey:
        return ec.derive_private_key(int.from_bytes(self.key), ec.SECP256R1())


_MEMORY = Format[Memory]("protected memory of an HSM", Memory)


def manufacture(hsm: Path, verifier: Path, token: Token, log_format: str) -> bytes:
    """Returns the vendor's root key, whose private half is not kept."""
    root, vendor_key = ec.generate_private_key(ec.SECP256R1()), randomness.system(32)
    for folder, own_token in ((hsm, token), (verifier, None)):
        key, log_key = ec.generate_private_key(ec.SECP256R1()), randomness.system(32)
        identity = sign(root, Identity(_point(key), aes_key_wrap(vendor_key, log_key), log_format))
        secret = key.private_numbers().private_value.to_bytes(32)
        memory = Memory(secret, identity, log_key, log_format, vendor_key, own_token)
        folder.mkdir(mode=0o700)
        create_private(folder / LOG).close()
        write_durably(folder / MEMORY, [_MEMORY.encode(memory)])
    return _point(root)


def memory_in(folder: Path) -> Memory:
    return load_device_file(_MEMORY, folder / MEMORY)


def _point(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
