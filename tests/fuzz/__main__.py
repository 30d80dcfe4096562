"""Runs each target in turn, and prints what it reached. Exits with 1 if any has a finding."""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from fuzz.target import IN_PYTHON
from pinfold.common.files import remove_tree

TARGETS = (*IN_PYTHON, "firmware")
_ROW = "{:10} {:>11} {:>12} {:>14} {:>12} {:>7} {:>9}"
_FLAGS = (
    "-timeout=120",
    "-rss_limit_mb=2048",
    "-max_len=16384",
    "-print_final_stats=1",
    f"-dict={Path(__file__).with_name('words.dict')}",
)


def main():
    options = argparse.ArgumentParser("make fuzz", description=__doc__)
    options.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    options.add_argument("--seconds", type=float, default=600, help="of CPU time, for each")
    options.add_argument("--folder", type=Path, default=Path(__file__).parents[2] / ".fuzz")
    given = options.parse_args()
    if unknown := set(given.targets) - set(TARGETS):
        options.error(f"no target {min(unknown)}; there are {', '.join(TARGETS)}")
    columns = "CPU seconds", "executions", "edges at start", "edges at end", "corpus", "findings"
    print(_ROW.format("target", *columns), flush=True)
    clean = [
        _run(target, given.folder.absolute() / target, given.seconds)
        for target in given.targets or TARGETS
    ]
    sys.exit(not all(clean))


def _run(target, folder, seconds):
    corpus, seeds, findings, log = (folder / n for n in ("corpus", "seeds", "findings", "log"))
    for old in seeds, folder / "scratch":
        remove_tree(old)
    for each in corpus, seeds, findings:
        each.mkdir(parents=True, exist_ok=True)
    for old in list(findings.iterdir()):  # one that has not been mended is found again
        old.unlink() if old.suffix else old.replace(corpus / old.name)
    command = [*_program(target, folder), *_FLAGS, f"-artifact_prefix={findings}/", corpus, seeds]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as child:
        try:
            spent = _let_run(child, log, seconds)
        except BaseException:
            child.kill()
            raise
    text = log.read_text("utf-8", "replace")
    edges = re.findall(r"(?m)^#\d+\s.* cov: (\d+)", text.partition("INITED")[2])
    first = re.search(r"INITED cov: (\d+)", text)
    runs = re.search(r"number_of_executed_units: (\d+)", text)
    found = [
        path for path in findings.iterdir() if not path.suffix and "slow-unit" not in path.name
    ]
    if first and runs:
        figures = spent, int(runs[1]), int(first[1]), int([first[1], *edges][-1])
        counts = len(list(corpus.iterdir())), len(found)
        print(_ROW.format(target, *(f"{n:,.0f}" for n in (*figures, *counts))), flush=True)
    if stopped := child.returncode or not runs:
        print(f"{target} stopped early; see {log}", flush=True)
    for path in found:
        print(f"  {path}", flush=True)
    return not (stopped or found)


def _program(target, folder):
    if target in IN_PYTHON:
        return [sys.executable, "-m", "fuzz.worker", target, folder]
    from fuzz import firmware
    from pinfold_backends.firmware.build import build

    for number, seed in enumerate(firmware.seeds()):
        (folder / "seeds" / str(number)).write_bytes(seed)
    return [build("fuzz")]


def _let_run(child, log, seconds):
    """By CPU time, from when the corpus is loaded, so that a busy machine does as much."""
    start, spent = None, 0.0
    while spent < seconds and child.poll() is None:
        fields = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()
        used = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        if start is not None:
            spent = used - start
        elif b"INITED" in log.read_bytes():
            start = used
        time.sleep(0.5)
    child.send_signal(signal.SIGUSR1)  # libFuzzer finishes its input, and reports
    return spent


main()
