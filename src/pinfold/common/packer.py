"""A file or folder as a stream of bytes: whole, or as an increment to an earlier such stream.

The stream is a POSIX tar archive, in depth-first order, whose one top entry is named `backup`.
It keeps contents, symbolic links, permission bits and modification times to the second. An
increment holds what has changed and the folders above it, and marks what has gone.
"""

import hashlib
import os
import stat
import tarfile
from collections.abc import Generator, Iterator
from pathlib import Path

from pinfold.common.chunks import CHUNK_SIZE
from pinfold.common.encoding import Format
from pinfold.errors import InputError

TOP = "backup"
BLOCK = tarfile.BLOCKSIZE
REMOVED = tarfile.CHRTYPE  # as in an overlay file system, a device stands for what has gone

_Listing = dict[bytes, dict[bytes, bytes]]  # by folder, then by name: a signature
_MANIFEST = Format[_Listing]("list of the files last backed up", _Listing, limit=2**31)
_METADATA = 16  # bytes of a signature. For a file, its contents' SHA-256 follows


def check_source(source: Path) -> None:
    if not source.is_file() and not source.is_dir():
        problem = "is neither a file nor a folder" if source.exists() else "does not exist"
        raise InputError(f"{source} {problem}")


class Packer:
    """Iterating over it gives the archive. Links are kept as links, except at the top.

    With `listing`, it also makes a `manifest`. Given an earlier one, it packs an increment.
    """

    def __init__(
        self, source: Path, *, listing: bool = False, earlier: bytes | None = None
    ) -> None:
        check_source(source)
        self._source = source.resolve()
        self._before = _MANIFEST.load(earlier) if earlier else {}
        self._now: _Listing | None = {} if listing else None
        self.files = 0
        self.size = 0
        self.skipped: list[Path] = []  # sockets, pipes and devices

    def manifest(self) -> bytes:
        return _MANIFEST.encode(self._now or {})

    def __iter__(self) -> Iterator[bytes]:
        pending = [(self._source, TOP, 0)]
        above: list[bytes] = []  # each enclosing folder's header, or nothing once it is sent
        while pending:
            path, name, depth = pending.pop()
            del above[depth:]
            folder, _, child = os.fsencode(name).rpartition(b"/")
            entry, old = self._describe(path, name), self._before.get(folder, {}).get(child)
            header = entry.tobuf(tarfile.PAX_FORMAT, "utf-8", "surrogateescape")
            signature = hashlib.sha256(header).digest()[:_METADATA]
            if entry.type == REMOVED:
                changed = old is not None
            elif entry.isreg() and old and old[:_METADATA] == signature:
                # Only its contents can tell: a file may change and keep its size and its time.
                with path.open("rb") as file:
                    changed = old != signature + hashlib.file_digest(file, "sha256").digest()
            else:
                changed = old != signature

            if changed:
                yield from filter(None, above)
                above = [b""] * depth
                yield header
            if entry.isdir():
                above.append(b"" if changed else header)
                known = map(os.fsdecode, self._before.get(os.fsencode(name), ()))
                children = sorted({*os.listdir(path), *known}, reverse=True)
                pending += [(path / child, f"{name}/{child}", depth + 1) for child in children]
            elif changed and entry.isreg():
                signature += yield from self._contents(path, entry.size)
            if self._now is not None and entry.type != REMOVED:
                self._now.setdefault(folder, {})[child] = signature if changed or not old else old
        yield bytes(2 * BLOCK)

    def _describe(self, path: Path, name: str) -> tarfile.TarInfo:
        entry = tarfile.TarInfo(name)
        entry.type = REMOVED
        try:
            found = path.lstat()
        except FileNotFoundError:
            if name == TOP:
                raise
            return entry
        entry.mode, entry.mtime = found.st_mode & 0o777, found.st_mtime_ns // 10**9
        if stat.S_ISDIR(found.st_mode):
            entry.type = tarfile.DIRTYPE
        elif stat.S_ISLNK(found.st_mode):
            entry.type, entry.linkname = tarfile.SYMTYPE, os.readlink(path)
        elif stat.S_ISREG(found.st_mode):
            entry.type, entry.size = tarfile.REGTYPE, found.st_size
        else:
            self.skipped.append(path)
        return entry

    def _contents(self, path: Path, size: int) -> Generator[bytes, None, bytes]:
        """Returns their hash, if there is a manifest to make."""
        digest = hashlib.sha256()
        with path.open("rb") as file:
            left = size
            while left and (chunk := file.read(min(left, CHUNK_SIZE))):
                left -= len(chunk)
                if self._now is not None:
                    digest.update(chunk)
                yield chunk
            if left or file.read(1):
                raise InputError(f"{path} changed size while it was being read")
        yield bytes(-size % BLOCK)
        self.files += 1
        self.size += size
        return digest.digest()
