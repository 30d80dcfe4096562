"""`pinfold device difftest` and `pinfold device vectors`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.asking import agrees
from pinfold.cli.options import Force, JsonFlag, Out, Seed, Timeout
from pinfold.cli.output import progress, report, say
from pinfold.cli.paths import check_writable
from pinfold.cli.values import number, option
from pinfold.common.files import real_path, write_text
from pinfold.common.numbers import counted
from pinfold.common.prompts import at_terminal
from pinfold.errors import InputError

Target = Annotated[
    str,
    typer.Argument(
        metavar="TARGET", help="host, qemu, a serial port, an executable or an .elf image."
    ),
]


def difftest(
    target: Target,
    commands: Annotated[
        int | None,
        number("COUNT", "Send at least this many. Default: 10,000; 1,000 to QEMU or a port."),
    ] = None,
    seed: Seed = 0,
    replay: Annotated[
        Path | None, option("FILE", "Run a saved divergence, or the vectors.")
    ] = None,
    save: Annotated[
        Path | None, option("FILE", "For divergences. Default: a new divergence-N.json.")
    ] = None,
    junit: Annotated[Path | None, option("FILE", "Write JUnit XML.")] = None,
    force: Force = False,
    wipe: Annotated[
        bool, typer.Option("--wipe", help="Do not ask before destroying a device's keys.")
    ] = False,
    timeout: Timeout = 60,
    levels: Annotated[int, number("L", "For published: nodes on a path of the key tree.")] = 21,
    indices: Annotated[int, number("W", "For published: the range of leaf indices.")] = 2**21,
    json: JsonFlag = False,
) -> None:
    """Compare a firmware with the Python reference. Exits 1 if they diverge."""
    from pinfold.safetypin.difftest import difftest
    from pinfold.safetypin.difftest.junit import to_junit
    from pinfold.safetypin.difftest.transcript import to_json
    from pinfold.safetypin.published.commands import Build

    if save and junit and real_path(save) == real_path(junit):
        raise InputError(f"--save and --junit both name {save}; give each its own file")
    check_writable([junit], force, [target, replay])
    with _reporting_errors(junit, target), progress("Commands") as advance:
        if replay and commands is not None:
            raise InputError("--replay runs the file's own commands, so leave out --commands")
        check_writable([save], force, [target, replay])
        outcome = difftest(
            target,
            commands=commands,
            seed=seed,
            replay=replay,
            timeout=timeout,
            build=Build(levels, indices),
            confirm=lambda question, certain: wipe or _ask(question, certain),
            progress=advance,
        )
    if outcome.divergences and not (save or replay):
        save = next(p for n in count(1) if not (p := Path(f"divergence-{n}.json")).exists())
    save = save if outcome.divergences else None
    report({**outcome.to_dict(), "saved": save}, json, outcome)
    if junit:
        write_text(junit, to_junit(outcome))
    if save:
        write_text(save, to_json([found.case for found in outcome.divergences]))
        build = ["--levels", str(levels), "--indices", str(indices)] * (outcome.mode == "published")
        again = shlex.join([target, "--replay", str(save), *build])
        say(f"To run it again: pinfold device difftest {again}")
    if outcome.divergences:
        raise typer.Exit(1)


def vectors(out: Out, force: Force = False, json: JsonFlag = False) -> None:
    """Write test vectors for a port of the HSM, with its refusals as well as its answers."""
    from pinfold.safetypin.difftest.transcript import to_json
    from pinfold.safetypin.difftest.vectors import vectors

    check_writable([out], force, [])
    cases = vectors()
    write_text(out, to_json(cases))
    steps = sum(len(case.steps) for case in cases)
    say(f"Wrote {counted(steps, 'step')} to {out}.")
    report({"out": out, "steps": steps}, json)


@contextmanager
def _reporting_errors(junit: Path | None, target: str) -> Iterator[None]:
    """Or a CI server would read the pass of an earlier run."""
    from pinfold.safetypin.difftest.junit import error_to_junit

    try:
        yield
    except BaseException as error:
        if junit:
            write_text(junit, error_to_junit(target, error))
        raise


def _ask(question: str, certain: bool) -> bool:
    if at_terminal():
        return agrees(question[0].upper() + question[1:])
    if certain:
        raise InputError(f"{question}; pass --wipe to allow that")
    say(f"warning: {question}")
    return True
