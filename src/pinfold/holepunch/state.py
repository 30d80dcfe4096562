"""The block that every commit writes, and the maps that a clean close leaves.

Neither is encrypted: they hold only counts and inode numbers, which the disk shows in any case.
"""

import hashlib

from pinfold.common.encoding import Format, Record, Uint
from pinfold.errors import StoreDamaged
from pinfold.hardware.copies import checked, intact
from pinfold.hardware.disk import Disk, blocks_in, padded
from pinfold.holepunch.layout import GROUP, MAPS, STATE, Blocks

MOST_WAITING = 700  # inode numbers that the block has room for
_MAP_SIZE = GROUP // 8


class State(Record):
    inodes: int = 0
    blocks: int = 0  # of the data region, in use
    in_grace: int = 0
    deletions: int = 0  # that are waiting
    waiting: tuple[int, ...] = ()  # the inodes whose keys they are waiting to lose
    maps_size: Uint = 0
    maps_digest: bytes = b""  # empty unless the store was closed cleanly

    def blocks_to_write(self) -> Blocks:
        return {(STATE, 0): padded(checked(_STATE.encode(self)))}


_STATE = Format[State]("state of a Holepunch store", State)


def read_state(disk: Disk) -> State | None:
    """None if it is damaged."""
    try:
        return _STATE.load(intact(disk.read(STATE, 0)))
    except StoreDamaged:
        return None


def write_maps(disk: Disk, inodes: list[int], blocks: bytes) -> tuple[int, bytes]:
    """Their size and digest. With no room they are left out, and the next opening makes them."""
    data = b"".join(taken.to_bytes(_MAP_SIZE) for taken in inodes) + blocks
    if not disk.reserve(MAPS, 0, blocks_in(len(data))):
        return 0, b""
    disk.write(MAPS, 0, padded(data))
    return len(data), hashlib.sha256(data).digest()


def read_maps(disk: Disk, state: State, groups: int) -> tuple[list[int], bytes] | None:
    if not state.maps_digest or blocks_in(state.maps_size) > disk.size(MAPS):
        return None
    data = disk.read(MAPS, 0, blocks_in(state.maps_size))[: state.maps_size]
    if hashlib.sha256(data).digest() != state.maps_digest or len(data) < groups * _MAP_SIZE:
        return None
    starts = range(0, groups * _MAP_SIZE, _MAP_SIZE)
    return [int.from_bytes(data[at : at + _MAP_SIZE]) for at in starts], data[groups * _MAP_SIZE :]
