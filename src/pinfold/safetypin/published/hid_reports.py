"""CTAPHID reports, and the APDUs in which the insecure published firmware takes its commands."""

from enum import IntEnum
from struct import Struct

SIZE = 64
INTERFACE, OUT_ENDPOINT, IN_ENDPOINT = 0, 0x01, 0x81
BROADCAST = b"\xff" * 4
FIRST = Struct(">4sBH57s")  # channel, command, the message's length, data
NEXT = Struct(">4sB59s")  # channel, sequence number, data
APDU_HEADER = Struct(">BB3xH")  # class, opcode, the request's length
RAN, UNKNOWN_OPCODE, UNKNOWN_CLASS = b"\x90\0", b"\x6d\0", b"\x6e\0"


class Command(IntEnum):
    """Only these can be sent. The one that enters the bootloader is left out on purpose."""

    PING = 0x81
    MESSAGE = 0x83
    INIT = 0x86
    KEEP_ALIVE = 0xBB
    ERROR = 0xBF


class Error(IntEnum):
    UNKNOWN_COMMAND = 0x01
    TOO_LONG = 0x03
    BAD_SEQUENCE = 0x04
    TIMED_OUT = 0x05
    BUSY = 0x06
    BAD_CHANNEL = 0x0B


def is_first(report: bytes) -> bool:
    return bool(report[4] & 0x80)


def split(channel: bytes, command: Command, message: bytes) -> list[bytes]:
    rest = range(57, len(message), 59)
    if len(rest) > 0x80:  # a larger sequence number would be read as a command
        raise ValueError("the message is too long for HID reports")
    return [
        FIRST.pack(channel, Command(command), len(message), message[:57]),
        *(NEXT.pack(channel, number, message[at : at + 59]) for number, at in enumerate(rest)),
    ]


def apdu(opcode: int, request: bytes) -> bytes:
    return APDU_HEADER.pack(0, opcode, len(request)) + (request + b"\0\0" if request else b"")
