"""A server's listening socket."""

import socket

from pinfold.errors import InputError


def listen(host: str, port: int, backlog: int) -> socket.socket:
    if type(port) is not int or not 0 <= port < 2**16:
        raise InputError("a port is a whole number from 0 to 65,535")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=backlog)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"cannot listen on {host!r:.80}, port {port}: {cause}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
