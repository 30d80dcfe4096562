"""The loop that answers the kernel, one request at a time."""

import logging
import mmap
import os
import select
from errno import EIO, ENODEV, ENOSYS, EPROTO
from time import perf_counter

from pinfold.holepunch.errors import failure
from pinfold.holepunch.files import MAX_WRITE
from pinfold.holepunch.fuse import wire
from pinfold.holepunch.fuse.control import Desk
from pinfold.holepunch.fuse.operations import Handler, Operations, Reply
from pinfold.holepunch.fuse.wire import IN_HEADER, OUT_HEADER, Opcode
from pinfold.holepunch.namespace import Owner
from pinfold.holepunch.volume import Volume

_WANTED = wire.ASYNC_READ | wire.BIG_WRITES | wire.MAX_PAGES | wire.HAS_IOCTL_DIR
_WANTED |= wire.DO_READDIRPLUS | wire.READDIRPLUS_AUTO
_BODY = IN_HEADER.size
_LINGER = 50e-6  # seconds
_LONGEST_SLEEP = 1000  # ms; Python handles a signal that comes just before a sleep only after it


class Server:
    def __init__(self, volume: Volume, device: int) -> None:
        """It takes over the open /dev/fuse."""
        self._session, self._replies, self._requests = volume.session, device, os.dup(device)
        self._buffer = memoryview(bytearray(MAX_WRITE + mmap.PAGESIZE))
        self._arrivals = select.poll()
        self._arrivals.register(self._requests, select.POLLIN)
        with self._session as system:
            self._operations = Operations(system)
        self._on_files = self._operations.handlers()
        desk = Desk(volume, self._invalidate)
        self._others: dict[int, Handler] = {
            Opcode.INIT: _init,
            Opcode.OPENDIR: desk.opendir,
            Opcode.RELEASEDIR: desk.releasedir,
            Opcode.IOCTL: desk.ioctl,
        }

    def run(self) -> None:
        """Until the file system is unmounted, or `stop` is called."""
        _keep_freed_memory()
        buffer, buffers = self._buffer, [self._buffer]
        try:
            while size := os.readv(self._requests, buffers):
                self._answer(buffer, size)
                self._await_request()
        except OSError as error:
            if error.errno != ENODEV:
                raise

    def stop(self) -> None:
        """For a signal's handler. Any request in hand is answered, and the next read is empty."""
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), self._requests, inheritable=False)

    def close(self) -> None:
        os.close(self._requests)
        os.close(self._replies)

    def _await_request(self) -> None:
        """Requests come in runs, and to sleep and be woken takes longer than to answer one."""
        end = perf_counter() + _LINGER
        while not self._arrivals.poll(0 if perf_counter() < end else _LONGEST_SLEEP):
            os.sched_yield()

    def _answer(self, request: memoryview, size: int) -> None:
        opcode, unique, node, uid, gid = IN_HEADER.unpack_from(request)
        body, code = request[_BODY:size], 0
        try:
            if handler := self._on_files.get(opcode):
                with self._session:
                    reply = handler(node, body, (uid, gid))
            elif handler := self._others.get(opcode):
                reply = handler(node, body, (uid, gid))
            elif opcode in (Opcode.FORGET, Opcode.BATCH_FORGET):
                return self._forget(node, body)
            else:  # the kernel then does without it, and does not ask again
                raise failure(ENOSYS)
        except OSError as error:
            reply, code = [], -(error.errno or EIO)
        except Exception as error:
            reply, code = [], -EIO
            self._complain(error)
        return self._send(unique, code, reply)

    def _send(self, unique: int, code: int, reply: Reply) -> None:
        header = OUT_HEADER.pack(OUT_HEADER.size + sum(map(len, reply)), code, unique)
        try:  # noqa: SIM105 (a context manager would slow every request)
            os.writev(self._replies, [header, *reply])
        except FileNotFoundError:  # the kernel no longer waits for it
            pass

    def _forget(self, node: int, body: memoryview) -> None:
        if node:
            self._operations.drop_tombstone(node)
        else:
            for (each,) in wire.FORGET_ONE.iter_unpack(body[wire.BATCH_FORGET_IN.size :]):
                self._operations.drop_tombstone(each)

    def _invalidate(self, node: int) -> None:
        """Only its attributes, for which the kernel takes no lock that a waiting request holds."""
        self._send(0, wire.NOTIFY_INVAL_INODE, [wire.INVAL_INODE_OUT.pack(node, -1)])

    def _complain(self, error: Exception) -> None:
        what = "the store has stopped" if self._session.broken else "a request failed"
        logging.getLogger("pinfold").error("%s: %s", what, error)


def _keep_freed_memory() -> None:
    """glibc keeps twice the largest block ever freed, and returns the rest to the kernel.

    Without this, each large read faults its buffers in anew, which takes a third of its time.
    """
    bytes(4 * MAX_WRITE)


def _init(node: int, body: memoryview, caller: Owner) -> Reply:
    major, minor, readahead, offered = wire.INIT_IN.unpack_from(body)
    if major != wire.MAJOR or minor < wire.OLDEST_MINOR:
        raise failure(EPROTO)
    agreed = major, min(minor, wire.MINOR), readahead, offered & _WANTED
    return [wire.INIT_OUT.pack(*agreed, MAX_WRITE, 1, MAX_WRITE // mmap.PAGESIZE)]
