"""Benchmarks. Each reports its figures, its baseline and its target; none fails on a miss."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from pinfold.bench import (
    backends,
    cks,
    commands,
    computation,
    growth,
    holepunch,
    larch,
    load,
    scaletrust,
    sizing,
    slot_keys,
)
from pinfold.bench.figure import Figure
from pinfold.common.names import unknown
from pinfold.errors import InputError

Benchmark = Callable[[], Iterable[Figure]]

BENCHMARKS: dict[str, Benchmark] = {
    "reproduce": commands.reproduce,
    "paper-preset": commands.paper_preset,
    "keygen": computation.keygen,
    "stream": commands.stream,
    "solokey": computation.solokey,
    "slot-keys": slot_keys.slot_keys,
    "epoch": load.epoch,
    "log": growth.log,
    "clients": load.clients,
    "start": backends.start,
    "difftest": backends.difftest,
    "simulate": sizing.simulator,
    "plan": sizing.planner,
    "sweep": sizing.sweep,
    "holepunch": holepunch.beside_gocryptfs,
    "holepunch-deletion": holepunch.random_deletion,
    "holepunch-million": partial(holepunch.random_deletion, files=2**20, rounds=1),
    "holepunch-growth": holepunch.growth,
    "larch": larch.warm,
    "larch-reference": larch.beside_reference,
    "larch-cold": larch.cold,
    "cks": cks.signatures,
    "cks-swtpm": cks.on_swtpm,
    "cks-http": cks.over_http,
    "cks-users": cks.many_users,
    "scaletrust-commands": scaletrust.commands,
    "scaletrust-signing": scaletrust.signing,
    "scaletrust-tenants": scaletrust.tenants,
}


def select(names: Sequence[str]) -> dict[str, Benchmark]:
    if os.name != "posix":
        raise InputError("the benchmarks need Linux, or for some of them macOS")
    for name in names:
        if name not in BENCHMARKS:
            raise unknown("benchmark", name, list(BENCHMARKS))
    return {name: BENCHMARKS[name] for name in names or BENCHMARKS}
