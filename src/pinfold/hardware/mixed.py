"""Several backends as one. A device keeps its number in the fleet, whichever it is on."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from pinfold.errors import DeviceUnavailable, InputError, PinfoldError
from pinfold.hardware.layout import Kind, Layout
from pinfold.hardware.link import Link
from pinfold.hardware.registry import Backend, Program, find_backend


class MixedBackend:
    """A backend that does not open costs only its own devices, if there is another."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self._folder, self.layout = folder, layout
        self._backends: dict[Kind, Backend] = {}
        self._failures: dict[Kind, str] = {}
        self.caveat = ""
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            for kind in layout.kinds:
                try:
                    self._open(kind)
                except (InputError, DeviceUnavailable) as error:
                    if len(self._failures) + 1 == len(layout.kinds):
                        raise
                    self._failures[kind] = str(error)
            on_failure.pop_all()

    def provision(self, index: int) -> None:
        self._open(self.layout.kind_of(index)).provision(index)

    def append(self, index: int, kind: Kind | None = None) -> None:
        """Makes a place for a new last device, by default of the same kind as the one before."""
        self.layout = self.layout.ending_with(index, kind or self.layout.kind_of(index - 1))
        self._open(self.layout.kind_of(index))

    def free_from(self, first: int) -> None:
        """Frees what the devices from `first` on hold outside the folder."""
        for kind in self.layout.kinds:
            if hasattr(find_backend(kind.name), "discard") and (
                kind in self._backends or kind not in self._before(first).kinds
            ):
                backend: Any = self._open(kind)
                backend.discard(first)

    def truncate(self, count: int) -> None:
        """Forgets all but the first `count` devices, and the backends that only the others had."""
        self.layout = self._before(count)
        for kind in self._backends.keys() - self.layout.kinds:
            self._backends.pop(kind).close()
        self._gather_caveats()

    def connect(self, index: int, program: Program) -> Link:
        kind = self.layout.kind_of(index)
        if kind not in self._backends:
            raise DeviceUnavailable(self._failures[kind])
        return self._backends[kind].connect(index, program)

    def close(self) -> None:
        with ExitStack() as stack:
            for backend in self._backends.values():
                stack.callback(backend.close)

    def _before(self, count: int) -> Layout:
        return self.layout.ending_with(count - 1, self.layout.kind_of(count - 1))

    def _gather_caveats(self) -> None:
        self.caveat = "; ".join(dict.fromkeys(each.caveat for each in self._backends.values()))

    def _open(self, kind: Kind) -> Backend:
        if kind not in self._backends:
            if (folder := _home(self._folder, self.layout, kind)) != self._folder:
                folder.mkdir(mode=0o700, exist_ok=True)
            self._backends[kind] = kind.opener()(folder)
            self._gather_caveats()
        return self._backends[kind]


def discard(folder: Path, layout: Layout) -> int:
    """Frees what the devices hold outside the folder, and returns how many held anything.

    A backend that fails does not keep the others from it. Its error is raised at the end.
    """
    freed, failures = 0, []
    for kind in layout.kinds:
        try:
            if hasattr(find_backend(kind.name), "discard"):
                backend: Any = kind.opener()(_home(folder, layout, kind))
                with closing(backend):
                    freed += backend.discard()
        except PinfoldError as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return freed


def unshared(layout: Layout) -> list[str]:
    """The backends whose devices only one process at a time can have open."""
    names = dict.fromkeys(kind.name for kind in layout.kinds)
    return [name for name in names if not getattr(find_backend(name), "shared", False)]


def _home(folder: Path, layout: Layout, kind: Kind) -> Path:
    """The first backend has the folder itself, so that nothing moves when a second is added."""
    position = layout.kinds.index(kind)
    return folder / f"{position}-{kind.name}" if position else folder
