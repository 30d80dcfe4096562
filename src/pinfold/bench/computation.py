"""Benchmarks that run inside this process."""

import time
from collections.abc import Iterator
from importlib import import_module

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pinfold.bench.figure import Figure
from pinfold.common import randomness
from pinfold.engines import new_engine
from pinfold.errors import PinfoldError
from pinfold.models import metering, prototype
from pinfold.models.devices import Rates
from pinfold.models.timing import seconds
from pinfold.primitives import elgamal
from pinfold.safetypin import Parameters


def keygen(count: int = 2**21) -> Iterator[Figure]:
    """Both sides turn the same scalars into compressed points, and the results must match."""
    scalars = [elgamal.secret_key(randomness.system) for _ in range(count)]
    start_up = seconds(lambda: import_module("pinfold.engines.p256_kernel").public_keys([1]))
    start = time.perf_counter()
    keys = new_engine().public_keys(scalars)
    ours = time.perf_counter() - start

    curve, start = ec.SECP256R1(), time.perf_counter()
    expected = [
        ec.derive_private_key(scalar, curve)
        .public_key()
        .public_bytes(Encoding.X962, PublicFormat.CompressedPoint)
        for scalar in scalars
    ]
    baseline = time.perf_counter() - start
    if keys != expected:
        raise PinfoldError("the fast engine's public keys differ from OpenSSL's")
    yield Figure(f"{count:,} public keys", ours, "s")
    yield Figure("the kernel's start-up, once a process", start_up, "s")
    yield Figure("baseline: a loop over cryptography", baseline, "s")
    yield Figure("speed-up", baseline / ours, "times").at_least(10)
    yield Figure("the same, counting the start-up", baseline / (ours + start_up), "times")


def solokey() -> Iterator[Figure]:
    """A recovery at the paper's scale, metered and priced at Table 7's rates."""
    p, rates, log_entries = Parameters.preset("paper"), Rates(), 10**8
    run = metering.recovery(p.cluster, p.slots, p.slots_per_tag, log_entries, seed=0)
    slowest = max(map(rates.seconds, run.hsms))
    paper = rates.seconds(prototype.recovery(p.slots, p.slots_per_tag, log_entries))
    yield Figure("slowest HSM of a recovery, channel included", slowest, "s", "modelled").at_most(
        1.01
    )
    twice = metering.recovery(p.cluster, p.slots, p.slots_per_tag, log_entries, 0, generations=2)
    yield Figure(
        "the same, puncturing two generations", max(map(rates.seconds, twice.hsms)), "s", "modelled"
    )
    yield Figure("baseline: the prototype, without a channel", paper, "s", "modelled")
