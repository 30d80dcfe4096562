"""One contract for every disk; then what the recording ones keep, and what a power cut leaves."""

import errno
import os
from contextlib import ExitStack, closing
from random import Random

import pytest

from pinfold.errors import NewerFormat, StoreDamaged
from pinfold.hardware.disk import BLOCK, EMPTY_BLOCK, FileDisk, MemoryDisk
from pinfold.hardware.history import SPARE_BLOCKS, HistoryDisk, read_history, start_history
from pinfold.hardware.power import SECTOR, fates_for, land, settle, survivors
from pinfold.hardware.recording import RecordingDisk, Resize, Sync, Write
from support import flip

A, B, C = (bytes([letter]) * BLOCK for letter in b"abc")


def file_disk(folder):
    for region in "xy":
        (folder / region).touch()
    return closing(FileDisk(folder, "xy"))


@pytest.fixture
def history(tmp_path):
    start_history(tmp_path / "history")
    return tmp_path / "history"


@pytest.fixture(params=["memory", "file", "recording", "history"])
def disk(request, tmp_path, history):
    with ExitStack() as stack:
        files = stack.enter_context(file_disk(tmp_path))
        yield {
            "memory": MemoryDisk(),
            "file": files,
            "recording": RecordingDisk(MemoryDisk()),
            "history": stack.enter_context(closing(HistoryDisk(files, history))),
        }[request.param]


def test_a_disk_reads_what_was_last_written_and_zeros_elsewhere(disk):
    assert disk.reserve("x", 0, 4)
    disk.write("x", 1, A + B)
    disk.write("x", 2, memoryview(C))
    disk.sync()
    assert disk.read("x", 0, 6) == EMPTY_BLOCK + A + C + 3 * EMPTY_BLOCK
    assert (disk.read("y", 1), disk.size("x"), disk.size("y")) == (EMPTY_BLOCK, 4, 0)


def test_reserving_keeps_what_is_there_and_shrinking_forgets_it(disk):
    assert disk.reserve("x", 2, 1)
    disk.write("x", 2, A)
    assert disk.reserve("x", 0, 2)
    disk.shrink("x", 9)
    assert (disk.size("x"), disk.read("x", 2)) == (3, A)
    disk.shrink("x", 1)
    assert disk.size("x") == 1
    assert disk.reserve("x", 0, 3)
    assert disk.read("x", 2) == EMPTY_BLOCK


def test_a_disk_with_no_room_refuses_and_stays_as_it_was(disk, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert disk.reserve("x", 0, 1)
    monkeypatch.setattr(os, "posix_fallocate", full, raising=False)
    assert not disk.reserve("x", 1, disk.room() + 1)
    assert disk.size("x") == 1


def test_the_first_sync_covers_what_a_killed_process_wrote(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fdatasync", synced.append, raising=False)
    with file_disk(tmp_path) as disk:
        disk.sync()
        disk.sync()
    assert len(synced) == 2


def write_each(disk, *blocks):
    disk.reserve("x", 0, 2)
    for block in blocks:
        disk.write("x", 0, block)
        disk.sync()
        assert disk.read("x", 0, len(block) // BLOCK) == block


def kept(history):
    writes, has_gaps = read_history(history)
    return [write.data for write in writes], has_gaps


def test_a_recording_has_every_version_in_order():
    write_each(disk := RecordingDisk(MemoryDisk()), A, B + C)
    assert disk.events == [Resize("x", 2), Write("x", 0, A), Sync(), Write("x", 0, B + C), Sync()]
    assert disk.blocks_read == 3


def record(history, *blocks, on=None):
    with closing(HistoryDisk(on or MemoryDisk(), history)) as disk:
        write_each(disk, *blocks)


def test_a_history_only_grows(history):
    record(history, A, B + C)
    before = history.read_bytes()
    record(history, A)
    assert history.read_bytes().startswith(before)
    assert kept(history) == ([A, B + C, A], False)


@pytest.mark.parametrize("spoil", [lambda data: data[:-100], flip], ids=["cut short", "damaged"])
def test_a_spoilt_entry_is_a_gap_and_later_ones_are_read(history, spoil):
    record(history, A, B)
    history.write_bytes(spoil(history.read_bytes()))
    record(history, C)
    assert kept(history) == ([A, C], True)


def test_on_a_full_disk_the_history_gives_way_and_says_so(history, caplog):
    record(history, A)
    record(history, B, B, on=MemoryDisk(SPARE_BLOCKS))
    record(history, C)
    assert kept(history) == ([A, C], True)
    assert [r.getMessage() for r in caplog.records] == [
        f"{history} is missing writes: the disk is nearly full"
    ]


def test_a_history_that_was_removed_begins_again_with_a_gap(history):
    history.unlink()
    assert kept(history) == ([], True)
    record(history, A)
    assert kept(history) == ([A], True)


@pytest.mark.parametrize(("at", "error"), [(0, StoreDamaged), (16, NewerFormat)])
def test_a_foreign_or_newer_history_is_refused(history, at, error):
    history.write_bytes(flip(history.read_bytes(), at))
    with pytest.raises(error):
        read_history(history)
    with pytest.raises(error):
        HistoryDisk(MemoryDisk(), history)


def after_a_cut(fate):
    """A block that was synced as A is written as B, and the region grows by a block of C."""
    disk = MemoryDisk()
    events = [Resize("x", 1), Write("x", 0, A), Sync(), Resize("x", 2), Write("x", 0, B + C)]
    unsynced = settle(disk, events)
    assert fate in fates_for(unsynced)
    land(disk, survivors(disk, unsynced, fate, Random(1)))
    return disk.read("x", 0, disk.size("x"))


def test_each_fate_does_what_it_says():
    expected = {"kept": B + C, "dropped": A, "stunted": B, "only2": A + C, "but2": B + EMPTY_BLOCK}
    assert {fate: after_a_cut(fate) for fate in expected} == expected
    assert set(after_a_cut("torn")[:BLOCK:SECTOR]) == set(b"ab")
    assert len(set(after_a_cut("garbage"))) == 256
