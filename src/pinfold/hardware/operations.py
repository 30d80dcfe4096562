"""The operations that a MEASURE frame repeats. firmware_shim/core/measure.c is the other side."""

from enum import IntEnum
from struct import Struct
from typing import NamedTuple

from pinfold.errors import DeviceUnavailable

INPUT = b"The fixed input of each measure."  # every key, scalar and message
SLOT_KEYS = 16  # in one repetition of that operation

ASKED = Struct(">BH")  # the operation and its repetitions; what follows is ignored
MEASUREMENT = Struct(">Q24s")


class Operation(IntEnum):
    LAST_REQUEST = 0  # does nothing, and gives the last request's instructions
    NOTHING = 1
    PAIRING = 2
    ECDSA_VERIFY = 3
    ELGAMAL_DECRYPT = 4
    MULTIPLY = 5
    HMAC = 6
    AES_BLOCK = 7
    FLASH_READ = 8
    SHA_BLOCK = 9
    GHASH_BLOCK = 10
    BLS_HASH = 11
    BLS_MULTIPLY = 12
    BLS_DECODE = 13
    SLOT_KEY = 14
    VARIABLE_MULTIPLY = 15  # of a point that is not compressed
    LIBRARY_MULTIPLY = 16  # of the generator, by BearSSL's own tables
    SEAL_NODE = 17  # 32 bytes, under a new key

    @property
    def most(self) -> int:
        """The repetitions that one frame may ask for."""
        if self <= Operation.NOTHING:
            return 0
        return 2**16 - 1 if Operation.HMAC <= self <= Operation.GHASH_BLOCK else 64


class Measurement(NamedTuple):
    instructions: int  # 0 from a device that cannot count them
    result: bytes  # the start of what was computed

    @classmethod
    def decode(cls, reply: bytes, device: str) -> "Measurement":
        if len(reply) != MEASUREMENT.size:
            raise DeviceUnavailable(f"{device} sends a measurement of the wrong size")
        return cls(*MEASUREMENT.unpack(reply))
