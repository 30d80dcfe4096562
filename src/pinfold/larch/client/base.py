"""How each of a vault's methods begins and ends."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from pinfold.larch.client.greeting import greet
from pinfold.larch.client.session import Session
from pinfold.larch.errors import LogWarning


class Base(ABC):
    _skip: Sequence[int] = ()

    @abstractmethod
    def _opened(self) -> AbstractContextManager[Session]:
        """Alone with the device's state. No log has been called yet."""

    @contextmanager
    def _session(self, *, quiet: bool = False) -> Iterator[Session]:
        """With `quiet`, the caller itself reports the logs that fail."""
        with self._opened() as session:
            try:
                greet(session, self._skip)
                yield session
                if not quiet:
                    failures = session.failures.items()
                    session.warnings += [str(why) for log, why in failures if log not in self._skip]
            finally:
                for message in dict.fromkeys([*session.state.alarms, *session.warnings]):
                    warnings.warn(message, LogWarning, stacklevel=4)
