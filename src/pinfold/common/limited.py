"""Reading back a whole file that Pinfold wrote, unless it has grown beyond any that it writes."""

import os
from pathlib import Path

from pinfold.errors import StoreDamaged


def read_limited(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        if (size := os.fstat(file.fileno()).st_size) > limit:
            raise StoreDamaged(f"{path} is over the limit of {limit:,} bytes")
        return file.read(size)
