"""What is read back from a disk. Checksums are made to hold, since anyone can work them out."""

import errno
import hashlib
import os
import tarfile
import zlib
from pathlib import Path
from unittest.mock import patch

import msgspec

from fuzz.edits import NO_CHANGE, edited_json, edited_record
from fuzz.formats import every_format, examples
from fuzz.target import SEPARATOR, Parser, numbered, on_file, pick
from pinfold.cks import folder as cks_folder
from pinfold.cks.known_stores import KnownStore
from pinfold.common import archive
from pinfold.common.encoding import pack
from pinfold.common.files import remove_tree
from pinfold.common.packer import Packer
from pinfold.errors import StoreDamaged
from pinfold.hardware import history
from pinfold.hardware.copies import checked, intact
from pinfold.hardware.disk import BLOCK, MemoryDisk, padded
from pinfold.holepunch import folder as holepunch_folder
from pinfold.holepunch.check import check
from pinfold.holepunch.evidence.rig import Rig
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode import ROOT
from pinfold.holepunch.layout import MAPS, REGIONS, STATE
from pinfold.holepunch.settings import MIN_SIZE, SCHEMES, Settings
from pinfold.holepunch.state import read_state
from pinfold.models.sweep.journal import Journal
from pinfold.safetypin.folder import FORMAT, Folder
from pinfold.scaletrust import envelopes, tenant_file
from pinfold.scaletrust import folder as scaletrust_folder
from pinfold.scaletrust.hsm.chain import LogFile
from pinfold.scaletrust.hsm.commands import Function
from pinfold.scaletrust.hsm.log_formats import FORMATS, Entry


def records(_):
    """Every message and stored record. Whatever is accepted encodes to the same bytes."""
    formats = every_format()

    def feed(data):
        form, record = pick(formats, data)
        assert form.encode(form.load(record)) == record

    seeds = [
        bytes([place, form.version]) + pack(example)
        for place, form in enumerate(formats)
        for example in examples(form._kind)
    ]
    return Parser(feed, seeds)


def _json_files(scratch):
    """The path of each, how it is read, and what it may hold."""
    known = KnownStore("https://store.example", scratch)
    key = tenant_file.OwnKey(bytes(8), bytes(8), "aes", b"", bytes(32))
    return [
        (
            scratch / holepunch_folder.HEADER,
            lambda: holepunch_folder.read_header(scratch),
            holepunch_folder.Header(1, "00" * 16, "sim", "anchor", Settings()),
        ),
        (
            scratch / cks_folder.HEADER,
            lambda: cks_folder.read_header(scratch),
            cks_folder.Header(1, "store", "sim", "anchor", ["peer"], None, ""),
        ),
        (
            scratch / scaletrust_folder.HEADER,
            lambda: scaletrust_folder.read_header(scratch),
            scaletrust_folder.Header(1, "sim"),
        ),
        (
            Folder(scratch)._manifest,
            Folder(scratch).layout,
            {
                "format": FORMAT,
                "system": "safetypin",
                "backend": "sim:2,swtpm",
                "roster_sha256": "",
            },
        ),
        (
            scratch / "tenant",
            lambda: tenant_file.read(scratch / "tenant"),
            tenant_file.Contents(1, "service", bytes(8), bytes(32), {"key": key}),
        ),
        (
            known._path,
            known.fingerprint,
            {"version": 1, "url": "https://store.example", "fingerprint": "0" * 64},
        ),
    ]


def json_text(scratch):
    files = _json_files(scratch)

    def feed(data):
        (path, read, _), text = pick(files, data)
        on_file(path, read)(text)

    return Parser(feed, numbered(msgspec.json.encode(value) for _, _, value in files))


def json_fields(scratch):
    files = _json_files(scratch)

    def feed(data):
        (path, read, value), edits = pick(files, data)
        on_file(path, read)(edited_json(value, edits))

    return Parser(feed, numbered([NO_CHANGE] * len(files)))


def backup_archive(scratch):
    """Every link is made to lead to one empty folder, which must stay as it is."""
    source, target, outside = scratch / "source", scratch / "target", scratch / "outside"
    (source / "folder").mkdir(parents=True)
    (source / "folder" / "naïve").write_bytes(b"data")
    (source / "link").symlink_to("folder")
    outside.mkdir()
    whole = b"".join(packer := Packer(source, listing=True))
    (source / "folder" / "naïve").unlink()
    increment = b"".join(Packer(source, earlier=packer.manifest()))
    untouched = _state_of(outside)

    def link(path, to):
        os.symlink(to and outside, path)

    def feed(data):
        blocks = [data[at : at + tarfile.BLOCKSIZE] for at in range(0, len(data), 512)]
        try:
            with patch("os.fsync"), patch.object(Path, "symlink_to", link):
                archive.unpack(map(_with_checksum, blocks), target)
        finally:
            remove_tree(target)
            assert _state_of(outside) == untouched

    return Parser(feed, [whole, whole + increment])


def _state_of(folder):
    return folder.stat().st_mode, folder.stat().st_mtime_ns, list(folder.iterdir())


def _with_checksum(block):
    if block[257:262] != b"ustar":
        return block
    return b"%s%06o\0 %s" % (block[:148], sum(block[:148] + b" " * 8 + block[156:]), block[156:])


class _Files(MemoryDisk):
    """As files do, a region that has been cut short grows again when it is written."""

    def read(self, region, first, count=1):
        assert 0 <= count <= 2**16
        return super().read(region, first, count)

    def write(self, region, first, data):
        self.reserve(region, first, len(data) // BLOCK)
        super().write(region, first, data)


def _holepunch(change):
    """Opens a changed disk, checks it, and uses it. Each scheme is there closed, and crashed."""
    stores = []
    for scheme in SCHEMES:
        rig = Rig(Settings(scheme, MIN_SIZE, grace_seconds=60, password_memory_kib=32), 0)
        system = FileSystem.create(rig.medium, "password")
        for name in b"kept", b"deleted":
            _write(system, name)
        system.sync()
        system.names.remove(system.storage.inodes.peek(ROOT).id, b"deleted", directory=False)
        system.fsync()
        stores.append((rig.medium.settings, rig.memory.copy(), rig.anchor.record))
        system.close()
        stores.append((rig.medium.settings, rig.memory.copy(), rig.anchor.record))

    def feed(data):
        (settings, kept, record), rest = pick(stores, data)
        disk = _Files()
        disk.blocks, disk.sizes = dict(kept.blocks), dict(kept.sizes)
        change(disk, rest)
        try:
            system = FileSystem.open(Rig(settings, 1, disk=disk, record=record).medium, "password")
            check(system)
            _write(system, b"new")
            system.close()
        except OSError as error:  # which is how a file system refuses
            if error.errno not in (errno.EIO, errno.ENOSPC):
                raise
            raise StoreDamaged(error.strerror) from None

    return Parser(feed, numbered([NO_CHANGE] * len(stores)))


def _write(system, name):
    inode = system.names.make(system.storage.inodes.peek(ROOT).id, name, 0o100600, (0, 0))
    system.files.write(inode.id, 0, b"data" * 2000)


def holepunch_blocks(_):
    """Each piece picks a block and an offset, and has bytes to put there. Or it cuts a region."""

    def change(disk, data):
        places = sorted(disk.blocks)
        for piece in data.split(SEPARATOR)[:8]:
            if len(piece) == 2:
                disk.shrink(REGIONS[piece[0] % len(REGIONS)], piece[1])
            elif len(piece) > 4 and (place := places[piece[0] % len(places)]) in disk.blocks:
                at, old = int.from_bytes(piece[1:3]) % BLOCK, disk.blocks[place]
                new = piece[3:]
                disk.blocks[place] = (old[:at] + new + old[at + len(new) :])[:BLOCK]

    return _holepunch(change)


def holepunch_state(_):
    """The state block has only a checksum."""

    def change(disk, edits):
        state = edited_record(intact(disk.read(STATE, 0)), edits)
        disk.write(STATE, 0, padded(checked(state))[:BLOCK])

    return _holepunch(change)


def holepunch_maps(_):
    """The maps have only a digest, in the state block. The input is a place, and bytes for it."""

    def change(disk, data):
        if (state := read_state(disk)).maps_size and data != NO_CHANGE:
            old, at = disk.read(MAPS, 0)[: state.maps_size], sum(data[:1])
            maps = (old[:at] + data[2:] + old[at + sum(data[1:2]) :])[:BLOCK]
            disk.write(MAPS, 0, padded(maps))
            digest = hashlib.sha256(maps).digest()
            state = msgspec.structs.replace(state, maps_size=len(maps), maps_digest=digest)
            disk.blocks |= state.blocks_to_write()

    return _holepunch(change)


def write_history(scratch):
    """Each piece but the first is an entry, and is given its mark and checksum."""
    path = scratch / "history"
    history.start_history(path)
    header = path.read_bytes()

    def feed(data):
        start, *entries = data.split(SEPARATOR)
        marked = (history._ENTRY.pack(history._MARK, zlib.crc32(each)) + each for each in entries)
        path.write_bytes(start + b"".join(marked))
        for write in history.read_history(path).writes:
            assert len(write.data) % BLOCK == 0

    return Parser(feed, [header + SEPARATOR + history._PLACE.pack(b"data", 7, 1) + bytes(BLOCK)])


def scaletrust_envelope(_):
    kinds = envelopes.CIPHERTEXT, envelopes.WRAPPED_KEY

    def feed(data):
        kind, body = pick(kinds, data)
        kind.decode(body + envelopes._hash(body)[: envelopes._SUM], b"\1" * 8, b"\1" * 8)

    bodies = (each._magic + b"\1" + pack(examples(each._format._kind)[0]) for each in kinds)
    return Parser(feed, numbered(bodies))


def hsm_log(scratch):
    """In each vendor's format, as the HSM reads its last line when it starts."""
    path, forms = scratch / "log", list(FORMATS.values())

    def feed(data):
        form, text = pick(forms, data)
        path.write_bytes(text)
        opened = []
        with patch(
            "os.open", lambda *given, real=os.open: opened.append(real(*given)) or opened[0]
        ):
            try:
                LogFile(path, b"key", form)
            finally:
                os.close(opened[0])

    entries = Entry(1, 2, Function.WRAP_KEY, 0, (3, 4)), Entry(2, 2, Function.EXTERNAL_LOG)
    lines = [(place, form.write(entry)) for place, form in enumerate(forms) for entry in entries]
    return Parser(feed, [bytes([place]) + f"{line},mac\n".encode() for place, line in lines])


def sweep_journal(scratch):
    Journal(path := scratch / "journal").add({"key": [{"hsms": 1, "cost": 0.5}]})
    return Parser(on_file(path, lambda: Journal(path)), [path.read_bytes()])


PARSERS = (
    records,
    json_text,
    json_fields,
    backup_archive,
    holepunch_blocks,
    holepunch_state,
    holepunch_maps,
    write_history,
    scaletrust_envelope,
    hsm_log,
    sweep_journal,
)
