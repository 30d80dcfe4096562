"""The devices of a `join`, which take room in a TPM or on a token before they have seats."""

import warnings
from collections.abc import Iterable
from contextlib import suppress

from pinfold.errors import DeviceFailed, PinfoldError
from pinfold.hardware.layout import Kind
from pinfold.hardware.mixed import MixedBackend
from pinfold.safetypin.folder import Folder
from pinfold.safetypin.provider import Provider
from pinfold.safetypin.request_size import check_room


class Newcomers:
    """The folder's layout names a device's backend for as long as it may hold any room."""

    def __init__(
        self,
        folder: Folder,
        devices: MixedBackend,
        provider: Provider,
        kinds: Iterable[Kind | None],
    ) -> None:
        self._folder, self._devices, self._provider = folder, devices, provider
        self._kinds = iter(kinds)
        self._first: int | None = None

    def provision(self, seat: int) -> None:
        if self._first is None:
            self._clear_earlier_join(seat)
            self._first = seat
        self._devices.append(seat, next(self._kinds))
        self._folder.save_layout(self._devices.layout)
        self._devices.provision(seat)
        check_room(self._provider.fleet.link_to, [seat], self._provider.parameters)

    def abandon(self) -> None:
        """Gives their room back, unless the log has seated them or is waiting to."""
        log = self._provider.log
        with suppress(PinfoldError, OSError):  # the next join or release tries again
            if self._first == log.roster.config.seats and not log.tip().step:
                # The saved layout lacks a backend that did not open, which so holds nothing.
                self._devices.layout = self._folder.layout()
                self._devices.free_from(self._first)
                self._forget(self._first)

    def _clear_earlier_join(self, first: int) -> None:
        try:
            self._devices.free_from(first)
        except PinfoldError as error:
            message = f"the room that an unfinished join took may stay taken: {error}"
            warnings.warn(message, DeviceFailed, stacklevel=2)
        self._forget(first)

    def _forget(self, first: int) -> None:
        self._devices.truncate(first)
        self._folder.save_layout(self._devices.layout)
