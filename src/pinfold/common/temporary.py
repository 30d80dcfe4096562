"""A private folder that goes at the end of its block, even if Ctrl-C comes just then."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def temporary_folder(inside: Path | None = None) -> Iterator[Path]:
    folder = TemporaryDirectory(prefix="pinfold-", dir=inside)
    try:
        yield Path(folder.name)
    finally:
        try:
            folder.cleanup()
        except KeyboardInterrupt:
            folder.cleanup()
            raise
