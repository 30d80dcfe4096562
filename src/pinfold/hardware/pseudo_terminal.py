"""A pseudo-terminal that stands for a serial port, with a device in this process behind it."""

import os
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from pinfold.hardware.frames import Responder
from pinfold.hardware.link import Link


def open_pty() -> tuple[int, int]:
    """The device's end and the host's end of a new pseudo-terminal that changes no byte."""
    import termios  # not on Windows, where this module must still load
    import tty

    device, host = os.openpty()
    tty.setraw(host)
    settings = termios.tcgetattr(host)
    settings[tty.OFLAG] = 0
    termios.tcsetattr(host, termios.TCSANOW, settings)
    return device, host


def serve_on_pty(link: Link) -> AbstractContextManager[str]:
    """Serves a link for the length of a `with` block, and gives the port's path."""
    return serve_bytes_on_pty(Responder(link))


@contextmanager
def serve_bytes_on_pty(respond: Callable[[bytes], bytes]) -> Iterator[str]:
    """Likewise, for a device that turns whatever bytes arrive into bytes to send."""
    (device, host), (stopped, stop) = open_pty(), os.pipe()
    os.set_blocking(device, False)

    def serve() -> None:
        unsent, poller = b"", select.poll()
        poller.register(stopped, select.POLLIN)
        while True:
            poller.register(device, select.POLLIN | (select.POLLOUT if unsent else 0))
            ready = dict(poller.poll())
            if stopped in ready:
                return
            with suppress(BlockingIOError):
                if ready[device] & select.POLLIN:
                    unsent += respond(os.read(device, 2**16))
                unsent = unsent[os.write(device, unsent) :]

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield os.ttyname(host)
    finally:
        os.write(stop, b"\0")
        thread.join()
        for descriptor in (device, host, stopped, stop):
            os.close(descriptor)
