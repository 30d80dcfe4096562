"""Stores that are quick to open."""

from pinfold.holepunch import Volume

PASSWORD = "correct horse"


def create(folder, **settings):
    """In `folder`/store, with its anchor in `folder`/anchor."""
    settings = {"password_memory_kib": 32, "batch_seconds": 3600} | settings
    return Volume.create(folder / "store", PASSWORD, anchor_dir=folder / "anchor", **settings)
