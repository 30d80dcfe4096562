"""The time that metered work would take as bare calls to the libraries and the disk."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from statistics import median
from timeit import repeat

from cryptography.hazmat.primitives.asymmetric import ec

from pinfold.common.files import sync
from pinfold.engines import new_engine
from pinfold.engines.bls12_381 import ORDER
from pinfold.engines.meter import Counts, Op


def floor(counts: Counts, folder: Path) -> dict[str, float]:
    """Seconds, by the kind of work. It leaves out AES, parsing, and the provider's store."""
    key, bls, node = ec.generate_private_key(ec.SECP256R1()), new_engine().bls, bytes(96)
    peer, point = key.public_key(), bls.hash_to_g2(b"", b"floor")
    with (folder / "floor").open("wb") as file:

        def write_state() -> None:
            """As a simulated anchor does: write one page, and then erase the other."""
            file.seek(0)
            for page in (os.urandom(4096), bytes(4096)):
                file.write(page)
                sync(file)

        work = {
            "P-256 key agreements": (counts[Op.POINT_MUL], lambda: key.exchange(ec.ECDH(), peer)),
            "hashes of two blocks": (
                counts[Op.SHA_BLOCK] // 2,
                lambda: hashlib.sha256(node).digest(),
            ),
            "BLS signatures": (counts[Op.BLS_MUL], lambda: bls.multiply(ORDER // 3, point)),
            "writes of an HSM's state": (counts[Op.STATE_WRITE], write_state),
        }
        return {f"{n:,} {what}": n * _seconds(call) for what, (n, call) in work.items()}


def _seconds(call: Callable[[], object]) -> float:
    return median(repeat(call, number=10, repeat=9)) / 10
