"""Makes the samples of this release. Once it is out, they must never be made again."""

import argparse
import json
import shutil
import sys
import time
from pathlib import Path


def turn_back_the_clock():
    """So that every test opens the samples years later. Pinfold reads it as it is imported."""
    from_now, time_ns = 1_600_000_000 * 10**9 - time.time_ns(), time.time_ns
    time.time_ns = lambda: time_ns() + from_now
    time.time = lambda: time.time_ns() / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SAMPLE", help="by default, all of them")
    parser.add_argument("--replace", action="store_true", help="make again those that exist")
    options = parser.parse_args()

    sys.path[0] = str(Path(__file__).resolve().parents[1])
    turn_back_the_clock()
    from pinfold.cks import client
    from pinfold.hardware.enclave import trust
    from pinfold.scaletrust import session
    from stored.sample import CURRENT, pack, scratch
    from stored.samples import SAMPLES

    for name in set(options.names) - SAMPLES.keys():
        parser.error(f"there is no sample {name!r}; they are {', '.join(SAMPLES)}")
    chosen = [SAMPLES[name] for name in options.names or SAMPLES]
    for sample in chosen:
        if sample.archive(CURRENT).exists() and not options.replace:
            parser.error(f"{sample.archive(CURRENT)} exists; if it is unreleased, give --replace")
        if hint := sample.missing():
            parser.error(f"cannot make {sample.name}: {hint}")

    trust.release(client.PROGRAM, session.PROGRAM)  # or their stores would not open later
    with scratch() as made:
        for sample in chosen:
            with scratch() as folder:
                sample.make(folder)
                pack(folder, sample.archive(made))
            with sample.unpacked(made) as folder:
                sample.facts(made).write_text(_by_lines(sample.seen_in(folder)), "ascii")
            print(f"{sample.name}: {sample.archive(made).stat().st_size:,} bytes")
        CURRENT.mkdir(exist_ok=True)
        for path in made.iterdir():
            shutil.copyfile(path, CURRENT / path.name)


def _by_lines(facts):
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in facts.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    main()
