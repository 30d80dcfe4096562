"""Finding the notebooks, and copying them out."""

from pathlib import Path

from pinfold.errors import InputError

_PACKAGE = Path(__file__).resolve().parent


def originals() -> Path:
    """A wheel has them inside this package, and a checkout at its top."""
    packaged = _PACKAGE / "notebooks"
    return packaged if packaged.is_dir() else _PACKAGE.parents[2] / "notebooks"


def hand_out(folder: Path, *, solutions: bool = False) -> dict[Path, bool]:
    """Says of each file whether it was written. One that exists is never touched."""
    source = originals()
    patterns = ["*.md", "*.ipynb", *(["solutions/*.py"] if solutions else [])]
    found = [path for pattern in patterns for path in sorted(source.glob(pattern))]
    if not found:
        raise InputError(f"the notebooks are missing from {source}; install Pinfold again")
    copies = {folder / path.relative_to(source): path for path in found}
    for parent in sorted({copy.parent for copy in copies}):
        try:
            parent.mkdir(parents=True, exist_ok=True)
        except FileExistsError:
            raise InputError(f"{parent} is not a folder") from None
    return {copy: _write_new(copy, path.read_bytes()) for copy, path in copies.items()}


def _write_new(path: Path, data: bytes) -> bool:
    try:
        file = path.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(data)
    except BaseException:
        path.unlink()  # or the next run would keep half a notebook
        raise
    return True
