"""The insecure published firmware's serial frames, which have no length, checksum or status."""

from struct import Struct

PAYLOAD = 59
FRAME = Struct(f"2xBBB{PAYLOAD}s")  # opcode, number in the message, exchange counter, payload
RESET_OPCODE = 0x7D
RESET = FRAME.pack(RESET_OPCODE, 0, 0, b"")  # and its reply is the same


def count(size: int) -> int:
    """The frames in a message. An empty one takes a frame too."""
    return max(1, -(-size // PAYLOAD))


def split(opcode: int, counter: int, message: bytes) -> list[bytes]:
    return [
        FRAME.pack(opcode, number, counter, message[PAYLOAD * number : PAYLOAD * (number + 1)])
        for number in range(count(len(message)))
    ]
