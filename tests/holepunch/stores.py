"""Stores that are quick to open."""

from pinfold.holepunch import Volume

PASSWORD = "correct horse"


def create(folder, **settings):
    """In `folder`/store, with its anchor in `folder`/anchor."""
    settings = {"password_memory_kib": 32, "batch_seconds": 3600} | settings
    return Volume.create(folder / "store", PASSWORD, anchor_dir=folder / "anchor", **settings)


def reopen(folder, **options):
    return Volume(folder / "store", PASSWORD, **options)


def spoil(folder, region, block, at=300):
    """Flips one bit of a closed store."""
    with open(folder / "store" / region, "r+b") as file:
        file.seek(block * 4096 + at)
        byte = file.read(1)[0]
        file.seek(-1, 1)
        file.write(bytes([byte ^ 1]))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
