"""The archive keys (section 2.2), which write and read records, and seal the journal."""

from functools import cached_property

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from pinfold.engines.engine import Engine, Inauthentic
from pinfold.engines.p256 import G, Point
from pinfold.larch.records import Signed, Statement
from pinfold.primitives import ecdsa
from pinfold.primitives.hashing import hash_to_scalar

_ENTRY_STEP = 1024  # bytes, to a multiple of which an entry is padded


class Archive:
    def __init__(self, engine: Engine, seed: bytes) -> None:
        self._engine = engine
        keys = engine.expand("larch/archive", seed, 112)
        self.fido2_key, self.opening, self.totp_key = keys[:16], keys[16:48], keys[48:64]
        self._journal_key, self._nonce_key = keys[64:80], keys[80:]
        self.password_key = hash_to_scalar(engine, "larch/archive/passwords", seed)
        self._signing_key = hash_to_scalar(engine, "larch/archive/records", seed)

    @property
    def commitment(self) -> bytes:
        return self._engine.sha256(self.fido2_key + self.opening)

    @cached_property
    def public_key(self) -> Point:
        return self._engine.sums([(self.password_key, G)])[0]

    @cached_property
    def verifying_key(self) -> bytes:
        return self._engine.public_key(self._signing_key)

    def sign(self, statement: Statement) -> Signed:
        return Signed(statement, ecdsa.sign(self._engine, self._signing_key, statement.message()))

    def has_signed(self, signed: Signed) -> bool:
        message = signed.statement.message()
        return ecdsa.verify(self._engine, self.verifying_key, message, signed.signature)

    def fido2_cipher(self, nonce: bytes, data: bytes) -> bytes:
        """Encrypts or decrypts, as the circuit does."""
        cipher = Cipher(algorithms.AES(self.fido2_key), modes.CTR(nonce + bytes(4)))
        return cipher.encryptor().update(data)

    def totp_cipher(self, nonce: bytes, data: bytes) -> bytes:
        """Likewise."""
        cipher = Cipher(algorithms.ChaCha20(2 * self.totp_key, bytes(4) + nonce), None)
        return cipher.encryptor().update(data)

    def seal_entry(self, entry: bytes) -> bytes:
        nonce, plain = self._engine.hmac(self._nonce_key, entry)[:12], padded(entry, _ENTRY_STEP)
        return nonce + self._engine.seal(self._journal_key, int.from_bytes(nonce), plain)

    def open_entry(self, sealed: bytes) -> bytes | None:
        nonce = int.from_bytes(sealed[:12])
        try:
            return unpadded(self._engine.open(self._journal_key, nonce, sealed[12:]))
        except Inauthentic:
            return None


def padded(data: bytes, step: int) -> bytes:
    return data + b"\x80" + bytes(-(len(data) + 1) % step)


def unpadded(data: bytes) -> bytes:
    return data.rstrip(b"\0")[:-1]
