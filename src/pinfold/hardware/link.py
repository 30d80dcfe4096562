"""The link to one device: request bytes in, reply bytes out."""

from collections.abc import Callable

from pinfold.errors import DeviceUnavailable

Link = Callable[[bytes], bytes]
"""Raises DeviceUnavailable when there is no reply. The request may still have been carried out.

A device that runs in this process is its own link. A link that mostly waits sets the attribute
`concurrent = True`: it may then be called from another thread, while other links are in use.
One may have a method `self_test()`, which raises DeviceUnavailable if the device answers but is
unfit for service.
"""


class RequestTooLarge(DeviceUnavailable):
    """The device has no room for the request, and has done nothing."""

    def __init__(self, device: str, limit: int, size: int) -> None:
        super().__init__(
            f"{device} takes requests of up to {limit:,} bytes, and this one has {size:,}"
        )
        self.limit = limit
