"""From file keys to files and names: every version of every inode, and every node under each."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from pinfold.holepunch.directories import number_in
from pinfold.holepunch.evidence.closure import Closure
from pinfold.holepunch.evidence.findings import STANDINGS, FoundFile, FoundName, Path, Standing
from pinfold.holepunch.evidence.remains import Remains
from pinfold.holepunch.inode import FREE_SLOT, ROOT, SLOT_SIZE, TRASH, Inode
from pinfold.holepunch.inode_table import SLOTS_PER_BLOCK
from pinfold.holepunch.layout import INODES
from pinfold.holepunch.nodes import CHUNK, FAN_OUT, IS_BRANCH, POINTER, blocks_of, parse
from pinfold.holepunch.sealing import open_once
from pinfold.holepunch.trash import Trashed


class _Sighting(NamedTuple):
    time: int
    inode: Inode | None  # None if no key opens it
    is_present: bool


class _Link(NamedTuple):
    directory: int  # its id
    name: bytes
    file: int | None  # its id, if it could be read


class Salvage:
    def __init__(self, remains: Remains, closure: Closure) -> None:
        self._remains, self._closure = remains, closure
        self._nodes: dict[bytes, Any] = {}
        self._sightings: dict[int, list[_Sighting]] = defaultdict(list)  # by number, oldest first
        for number in remains.numbers(INODES):
            self._open_inodes(number)
        self._inodes = [s for seen in self._sightings.values() for s in seen if s.inode]
        self._present = {s.inode.id for s in self._inodes if s.inode and s.is_present}
        self._links: dict[_Link, Standing] = {}
        for sighting in sorted(self._inodes, key=lambda s: (not s.is_present, -s.time)):
            for link, standing in self._links_in(sighting):
                self._links[link] = _best(standing, self._links.get(link, standing))
        self._links_to: dict[int | None, list[_Link]] = defaultdict(list)
        for link in sorted(self._links, key=lambda link: STANDINGS.index(self._links[link])):
            self._links_to[link.file].append(link)

    def names(self) -> list[FoundName]:
        best: dict[Path, Standing] = {}
        for link, standing in self._links.items():
            path = self._path(link)
            best[path] = _best(standing, best.get(path, standing))
        return [FoundName(*item) for item in sorted(best.items())]

    def files(self) -> list[FoundFile]:
        """Of the versions of a file that have the same contents, only the last."""
        found: dict[tuple[int, object], FoundFile] = {}
        for _, inode, is_present in sorted(self._inodes, key=lambda s: (s.is_present, s.time)):
            if inode and inode.number not in (ROOT, TRASH):
                contents = None if inode.is_directory else (inode.root, inode.size)
                found[inode.id, contents] = self._file(inode, is_present=is_present)
        return sorted(found.values(), key=lambda f: (STANDINGS.index(f.standing), f.paths))

    def _open_inodes(self, block_number: int) -> None:
        versions = self._remains.versions(block_number, INODES)
        if not versions:
            return
        present = self._remains.present((INODES, block_number))
        for at in range(SLOTS_PER_BLOCK):
            number, start = block_number * SLOTS_PER_BLOCK + at, at * SLOT_SIZE
            seen, keys = {FREE_SLOT}, self._closure.keys_of(number)
            for block, time in versions.items():
                if (slot := block[start : start + SLOT_SIZE]) not in seen:
                    seen.add(slot)
                    inode = next(filter(None, (Inode.opened(number, slot, k) for k in keys)), None)
                    is_present = slot == present[start : start + SLOT_SIZE]
                    self._sightings[number].append(_Sighting(time, inode, is_present))

    def _file(self, inode: Inode, *, is_present: bool) -> FoundFile:
        standing: Standing = "overwritten" if inode.id in self._present else "deleted"
        if is_present:
            standing = "live" if inode.links else "in-grace" if inode.trashed else "unlinked"
        links = self._links_to.get(inode.id, [])
        paths = [self._path(n) for n in links if self._links[n] == self._links[links[0]]]
        leaves = [] if inode.is_directory else list(self._leaves(inode.root, inode.height))
        return FoundFile(
            *(standing, inode.number, tuple(sorted(paths)), inode.mode, inode.uid, inode.gid),
            mtime=inode.mtime,
            size=0 if inode.is_directory else inode.size,
            pieces=tuple((index * CHUNK, leaf) for index, leaf in leaves if leaf is not None),
            is_whole=all(leaf is not None for _, leaf in leaves),
        )

    def _links_in(self, sighting: _Sighting) -> Iterator[tuple[_Link, Standing]]:
        if not (directory := sighting.inode) or not directory.is_directory:
            return
        for _, leaf in self._leaves(directory.root, 0):
            for name, entry in (leaf or {}).items():
                file = self._occupant(number_in(entry), sighting)
                if directory.number == TRASH:
                    item = Trashed.parse(name)
                    link = _Link(item.parent, item.name, file)
                    yield link, "in-grace" if sighting.is_present else "deleted"
                else:
                    link = _Link(directory.id, name, file)
                    yield link, "live" if sighting.is_present else "deleted"

    def _occupant(self, number: int, directory: _Sighting) -> int | None:
        """Numbers are used again, so a name belongs to the file that had its number at the time."""
        seen = self._sightings.get(number, [])
        present = [s for s in seen if s.is_present and directory.is_present]
        then = present or [s for s in seen if s.time <= directory.time]
        return then[-1].inode.id if then and then[-1].inode else None

    def _path(self, link: _Link) -> Path:
        parts, passed = [link.name], set()
        while link.directory != ROOT:
            if link.directory in passed or not (above := self._links_to.get(link.directory)):
                parts.append(b"?")
                break
            passed.add(link.directory)
            link = above[0]
            parts.append(link.name)
        return tuple(reversed(parts))

    def _leaves(self, pointer: bytes | None, height: int) -> Iterator[tuple[int, Any]]:
        """Each with its index, if this is a file's tree. None for a node that is not found."""
        if pointer is None:
            return
        node = self._node(pointer)
        if node is None or pointer[0] != IS_BRANCH:
            yield 0, node
            return
        for at, child in enumerate(node):
            for index, leaf in self._leaves(child, max(0, height - 1)):
                yield at * FAN_OUT ** max(0, height - 1) + index, leaf

    def _node(self, pointer: bytes) -> Any:
        if pointer not in self._nodes:
            kind, size, key, check, *_ = POINTER.unpack(pointer)
            tried = (
                open_once(key, blocks[:size] + check)
                for blocks in self._remains.nodes_at(blocks_of(pointer))
            )
            data = next(filter(None, tried), None)
            self._nodes[pointer] = data and parse(kind, data)
        return self._nodes[pointer]


def _best(one: Standing, other: Standing) -> Standing:
    return min(one, other, key=STANDINGS.index)
