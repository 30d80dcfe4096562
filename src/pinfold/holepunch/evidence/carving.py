"""Reading the journal as an adversary does, who has no need of a record to be whole."""

import re
from collections.abc import Iterator

import msgspec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from pinfold.hardware.disk import BLOCK
from pinfold.holepunch.evidence.remains import Remains, Version
from pinfold.holepunch.journal import HEADER, read_record
from pinfold.holepunch.layout import REGIONS, Place
from pinfold.holepunch.sealing import NONCE_SIZE, derive

# In MessagePack: how a record starts, with its next master key; and what comes before each block.
_START = re.compile(rb"\x92(?:\xc0|\xc4\x20(.{32}))(?:[\x90-\x9f]|\xdc..)\x93", re.DOTALL)
_ADDRESS = re.compile(
    rb"\x93[\xa0-\xbf](%s)([\x00-\x7f]|\xcc.|\xcd..|\xce....)\xc5\x10\x00"
    % "|".join(REGIONS).encode(),
    re.DOTALL,
)
_START_SIZE = 64


def without_tag(key: bytes, nonce: bytes, ciphertext: bytes) -> bytes:
    """GCM is counter mode, so each byte that survives can be read, whatever befell the others."""
    counter = nonce.ljust(NONCE_SIZE, b"\0") + (2).to_bytes(4)
    return Cipher(algorithms.AES(key), modes.CTR(counter)).decryptor().update(ciphertext)


class Carving:
    """Finds every master key that one leads to, and adds their records' blocks to the remains."""

    def __init__(self, remains: Remains, master_key: bytes) -> None:
        self._remains = remains
        self.master_keys = [master_key]
        self.doubtful: set[bytes] = set()  # blocks of records that fail their check
        self.records = 0
        for key in self.master_keys:  # which grows
            for time, journal in remains.journals:
                self._read(key, time, journal)
        if last := read_record(master_key, remains.journals[-1][1]):
            remains.replayed = last[0]

    def _read(self, master_key: bytes, time: int, journal: bytes) -> None:
        salt, length = HEADER.unpack_from(journal)
        key, sealed = derive(master_key, "journal", salt), journal[HEADER.size :][:length]
        if not (start := _START.match(without_tag(key, b"", sealed[:_START_SIZE]))):
            return
        self.records += 1
        if start[1] and start[1] not in self.master_keys:
            self.master_keys.append(start[1])
        if whole := read_record(master_key, journal):
            blocks = list(whole[0].items())
        else:
            blocks = list(_blocks_in(without_tag(key, b"", sealed)))
            self.doubtful.update(block for _, block in blocks)
        for place, block in blocks:
            self._remains.add(place, Version(time, block))


def _blocks_in(record: bytes) -> Iterator[tuple[Place, bytes]]:
    for found in _ADDRESS.finditer(record):
        place = found[1].decode(), msgspec.msgpack.decode(found[2])
        yield place, record[found.end() : found.end() + BLOCK].ljust(BLOCK, b"\0")
