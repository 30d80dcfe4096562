"""Every command of the insecure published firmware, over either transport."""

from typing import Any, Self

from pinfold.common.numbers import check_whole
from pinfold.errors import InputError
from pinfold.safetypin.published import commands
from pinfold.safetypin.published.commands import RELEASED, Build, Op
from pinfold.safetypin.published.hid_driver import HidTransport
from pinfold.safetypin.published.proofs import Chunk, Insertion
from pinfold.safetypin.published.serial_driver import SerialTransport
from pinfold.safetypin.published.transport import DEFAULT_TIMEOUT, Transport


class InsecureKey:
    """A key with the published firmware. Any command may raise DeviceUnavailable.

    Paths go in root first, and rewritten nodes come out root last.
    """

    def __init__(self, transport: Transport, build: Build = RELEASED) -> None:
        self.name, self.build, self._transport = transport.name, build, transport
        self.over_hid = isinstance(transport, HidTransport)

    @classmethod
    def serial(cls, port: str, build: Build = RELEASED, timeout: float = DEFAULT_TIMEOUT) -> Self:
        return cls(SerialTransport(port, timeout), build)

    @classmethod
    def hid(cls, device: Any, build: Build = RELEASED, timeout: float = DEFAULT_TIMEOUT) -> Self:
        return cls(HidTransport(device, timeout), build)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def call(self, op: Op, request: bytes = b"") -> bytes:
        """Checks the size, since the firmware would make up the rest from its last message."""
        request_size, reply_size = self.build.sizes(op)
        if len(request) != request_size:
            raise InputError(f"{op.words} takes {request_size} bytes, not {len(request)}")
        return self._transport.exchange(op, request, reply_size)

    def nothing(self) -> None:
        self.call(Op.NOTHING)

    def transfer(self) -> bytes:
        """Moves a long message each way. The reply is leftover memory."""
        return self.call(Op.TRANSFER, bytes(commands.TRANSFER_SIZE))

    def set_parameters(
        self,
        *,
        group_size: int = 0,
        threshold: int = 0,
        chunk_size: int = 0,
        log_key: bytes = bytes(33),
        public_key_on: bool = True,
        symmetric_on: bool = True,
    ) -> None:
        """The two switches skip half of a decryption, so that the other half can be timed."""
        check_whole("the group's size", group_size, 0, commands.MAX_GROUP)
        check_whole("the threshold", threshold, 0, group_size)
        check_whole("the chunk size", chunk_size, 0, 255)
        _check_size("the log's key", log_key, 33)
        fields = group_size, threshold, chunk_size, log_key, public_key_on, symmetric_on
        self.call(Op.SET_PARAMETERS, commands.PARAMETERS.pack(*fields))

    def install_tree(self, root_key: bytes, mac_key: bytes) -> None:
        self.call(Op.INSTALL_TREE, root_key + mac_key)

    def read_leaf(self, index: int, path: bytes) -> bytes:
        return self.call(Op.READ_LEAF, _index(index) + path)[:64]

    def puncture(self, index: int, inner_path: bytes) -> bytes:
        return self.call(Op.PUNCTURE, _index(index) + inner_path)

    def decrypt_and_puncture(
        self, index: int, path: bytes, ciphertext: bytes
    ) -> tuple[bytes, bytes]:
        """The message, and the rewritten nodes."""
        reply = self.call(Op.DECRYPT_AND_PUNCTURE, _index(index) + path + ciphertext + bytes(3))
        return reply[:32], reply[32:]

    def encryption_key(self) -> bytes:
        return self.call(Op.ENCRYPTION_KEY)

    def decrypt(self, ciphertext: bytes) -> bytes:
        return self.call(Op.DECRYPT, ciphertext)

    def recover_baseline(self, sealed: bytes, pin_hash: bytes) -> bytes:
        """The key that `ciphers.seal_baseline` sealed, or zeros for a wrong PIN."""
        return self.call(Op.RECOVER_BASELINE, sealed + pin_hash)

    def check_inclusion(
        self, ciphertext: bytes, hsms: bytes, siblings: bytes, signature: bytes, opening: bytes
    ) -> bool:
        fields = ciphertext, hsms.ljust(commands.MAX_GROUP, b"\0"), siblings, signature, opening
        return any(self.call(Op.CHECK_INCLUSION, b"".join(fields)))

    def signing_key(self) -> bytes:
        return self.call(Op.SIGNING_KEY)

    def sign(self, digest: bytes) -> bytes:
        return self.call(Op.SIGN, digest)

    def set_aggregate_key(self, key: bytes) -> None:
        self.call(Op.SET_AGGREGATE_KEY, key)

    def verify(self, digest: bytes, signature: bytes) -> bool:
        return any(self.call(Op.VERIFY, digest + signature))

    def start_audit(self, root: bytes) -> tuple[int, ...]:
        """The chunks that the key wants to see, numbered from 1."""
        return commands.CHALLENGE.unpack(self.call(Op.START_AUDIT, root))

    def check_chunk(self, chunk: Chunk) -> bool:
        """Over HID, this and `check_insertion` crash at least one build of the firmware."""
        return any(self.call(Op.CHECK_CHUNK, chunk.pack()))

    def check_insertion(self, insertion: Insertion) -> bool:
        return any(self.call(Op.CHECK_INSERTION, insertion.pack()))


def _index(index: int) -> bytes:
    check_whole("an index", index, 0, 2**32 - 1)
    return index.to_bytes(4, "little")


def _check_size(name: str, value: bytes, size: int) -> None:
    if len(value) != size:
        raise InputError(f"{name} must be {size} bytes, not {len(value)}")
