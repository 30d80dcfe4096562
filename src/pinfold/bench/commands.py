"""Benchmarks of whole commands, each in a fresh process, as a user runs them."""

import filecmp
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from pinfold.bench.figure import Figure
from pinfold.common import randomness
from pinfold.common.chunks import read_chunks
from pinfold.common.files import sync
from pinfold.common.temporary import temporary_folder
from pinfold.engines import new_engine
from pinfold.errors import PinfoldError
from pinfold.models.timing import seconds
from pinfold.primitives import multisig
from pinfold.safetypin import Deployment

# A child's peak memory starts from its parent's, so a small process does the launching.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call([sys.executable, "-m", "pinfold", *sys.argv[1:]])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
sys.exit(status)
"""


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float


def run_command(*arguments: str | Path) -> Usage:
    command = [sys.executable, "-c", _LAUNCHER, *arguments]
    done = subprocess.run(command, input="123456\n", capture_output=True, text=True, check=False)
    if done.returncode:
        raise PinfoldError(f"a benchmarked command failed: {done.stderr.strip()}")
    return Usage(*map(float, done.stdout.split()[-2:]))


def _round_trip(fleet: Path, source: Path) -> tuple[Usage, Usage]:
    restored = source.with_name("restored")
    backup = run_command("safetypin", "backup", fleet, source, "--user", "bench")
    recover = run_command("safetypin", "recover", fleet, "--user", "bench", "--out", restored)
    if not filecmp.cmp(source, restored, shallow=False):
        raise PinfoldError("the benchmark's file did not come back the same")
    restored.unlink()
    return backup, recover


def reproduce() -> Iterator[Figure]:
    with temporary_folder() as folder:
        usage = run_command("reproduce", "safetypin", "--out", folder)
    yield Figure("reproduce safetypin", usage.seconds, "s").at_most(60)
    yield Figure("baseline: the authors' artifact, on 100 SoloKeys", 50 * 60, "s", "published")


def paper_preset() -> Iterator[Figure]:
    with temporary_folder() as folder:
        fleet, source = Path(folder, "fleet"), Path(folder, "file")
        source.write_bytes(os.urandom(2**20))
        steps = [run_command("safetypin", "init", fleet, "--preset", "paper")]
        steps += _round_trip(fleet, source)
        hsms = Deployment(fleet).parameters.hsms
    for name, step in zip(("init", "backup", "recover"), steps, strict=True):
        yield Figure(name, step.seconds, "s")
    yield Figure("all three", sum(step.seconds for step in steps), "s").at_most(30)
    yield Figure("peak memory", max(step.megabytes for step in steps), "MB").at_most(1000)
    yield Figure("baseline: the fleet's BLS operations alone", seconds(lambda: _bls(hsms)), "s")


def _bls(hsms: int) -> None:
    engine = new_engine()
    for _ in range(hsms):
        secret, public = multisig.keygen(engine, randomness.system)
        multisig.verify_possession(
            engine, public, multisig.prove_possession(engine, secret, public)
        )
        multisig.verify(engine, public, b"update", multisig.sign(engine, secret, b"update"))


def stream(size: int = 10**9, repeats: int = 3) -> Iterator[Figure]:
    """Medians of interleaved runs. Both sides sync what they write."""
    with temporary_folder() as folder:
        fleet, large, empty = (Path(folder, name) for name in ("fleet", "large", "empty"))
        with large.open("wb") as file:
            file.writelines(os.urandom(size // 1000) for _ in range(1000))
            sync(file)
        empty.touch()
        run_command("safetypin", "init", fleet)
        runs = [
            (_round_trip(fleet, empty), _round_trip(fleet, large), _cipher_and_copy(large))
            for _ in range(repeats)
        ]
    fixed = median(backup.seconds + recover.seconds for (backup, recover), _, _ in runs)
    total = median(backup.seconds + recover.seconds for _, (backup, recover), _ in runs)
    baseline = median(baseline for _, _, baseline in runs)
    peak = max(step.megabytes for _, steps, _ in runs for step in steps)
    yield Figure(f"backup and recover of {size / 1e9:g} GB", total, "s")
    yield Figure("the same of an empty file", fixed, "s")
    yield Figure("baseline: AES-GCM and a synced copy, each way", baseline, "s")
    yield Figure("whole commands over the baseline", total / baseline, "times").at_most(2)
    yield Figure("the same, less the empty file's time", (total - fixed) / baseline, "times")
    yield Figure("peak memory", peak, "MB").at_most(200)


def _cipher_and_copy(source: Path) -> float:
    """Decryption costs what encryption does, so the way back is a second encrypting copy."""

    def copy(origin: Path, target: Path) -> None:
        cipher = AESGCM(os.urandom(32))
        with origin.open("rb") as reader, target.open("wb") as writer:
            for number, chunk in enumerate(read_chunks(reader)):
                writer.write(cipher.encrypt(number.to_bytes(12), chunk, None))
            sync(writer)

    there, back = source.with_name("there"), source.with_name("back")
    elapsed = seconds(lambda: copy(source, there)) + seconds(lambda: copy(there, back))
    there.unlink()
    back.unlink()
    return elapsed
