"""The operations that the power is cut in. Each starts from the same few files."""

from collections.abc import Callable, Iterator
from random import Random
from stat import S_IFREG
from typing import Any, NamedTuple

from pinfold.holepunch.evidence.actor import Actor
from pinfold.holepunch.nodes import CHUNK
from pinfold.holepunch.settings import KEYS_PER_BLOCK, MIN_SIZE

Script = Callable[[Actor], Iterator[None]]
"""What comes before its `yield` sets the scene, and the power is cut in what comes after."""


class Scenario(NamedTuple):
    script: Script
    settings: dict[str, Any]


SCENARIOS: dict[str, Scenario] = {}


def _scenario(**settings: Any) -> Callable[[Script], Script]:
    def register(script: Script) -> Script:
        SCENARIOS[script.__name__.replace("_", "-")] = Scenario(script, settings)
        return script

    return register


def furnish(actor: Actor) -> None:
    """One file is deleted already, so that there is always something that must stay so."""
    actor.mkdir("papers")
    actor.create("papers/draft", b"a draft " * 700)
    actor.create("diary", b"a diary " * 40)
    actor.create("long-gone", b"deleted before the cut")
    actor.symlink("shortcut", b"papers/draft")
    actor.sync()
    actor.remove("long-gone")
    actor.sync()


@_scenario()
def create(actor: Actor) -> Iterator[None]:
    yield
    actor.mkdir("letters")
    actor.create("letters/empty")
    actor.sync()


@_scenario()
def write(actor: Actor) -> Iterator[None]:
    yield
    actor.write("diary", CHUNK - 10, b"a page in a second chunk")
    actor.fsync()


@_scenario()
def overwrite(actor: Actor) -> Iterator[None]:
    yield
    for text in (b"second thoughts", b"third thoughts"):  # the second reuses what the first freed
        actor.write("papers/draft", 4090, text)
        actor.fsync()


@_scenario()
def unlink(actor: Actor) -> Iterator[None]:
    yield
    actor.remove("diary")
    actor.sync()


@_scenario()
def batch(actor: Actor) -> Iterator[None]:
    yield
    actor.remove("diary")
    actor.truncate("papers/draft", 20)
    actor.fsync()
    actor.remove("shortcut")
    actor.create("newcomer", b"it takes the freed blocks")
    actor.sync()


@_scenario()
def rename(actor: Actor) -> Iterator[None]:
    actor.create("diary.new", b"a fair copy")
    actor.fsync()
    yield
    actor.rename("diary.new", "diary")
    actor.sync()


@_scenario()
def truncate(actor: Actor) -> Iterator[None]:
    yield
    actor.truncate("papers/draft", 100)
    actor.truncate("diary", 0)
    actor.sync()


@_scenario()
def rmdir(actor: Actor) -> Iterator[None]:
    yield
    actor.remove("papers/draft")
    actor.remove("papers")
    actor.sync()


@_scenario()
def unlink_open(actor: Actor) -> Iterator[None]:
    actor.open("diary")
    yield
    actor.remove("diary")
    actor.sync()
    actor.release_all()
    actor.sync()


@_scenario(grace_seconds=60)
def grace(actor: Actor) -> Iterator[None]:
    actor.wait(30)
    yield
    actor.remove("diary")
    actor.remove("shortcut")
    actor.sync()
    actor.undelete("diary")
    actor.wait(60)
    actor.sync()


@_scenario()
def full_block(actor: Actor) -> Iterator[None]:
    """The files that share a block of keys share its fate."""
    for number in range(KEYS_PER_BLOCK - 3):
        actor.create(f"note-{number}")
    actor.write("note-9", 0, b"to be cut off")
    actor.sync()
    yield
    actor.truncate("note-9", 0)
    actor.sync()


@_scenario()
def table_growth(actor: Actor) -> Iterator[None]:
    yield
    taken = actor.take_numbers(1)
    actor.create("overflow", b"under a new block of keys")
    actor.give_back(taken)
    actor.fsync()
    actor.remove("overflow")
    actor.sync()


@_scenario(size=MIN_SIZE)
def last_tag(actor: Actor) -> Iterator[None]:
    """The smallest store has tags for four punctures."""
    actor.remove("shortcut")
    actor.sync()
    yield
    actor.remove("diary")
    actor.sync()


@_scenario(size=2**29, refresh_every=2)
def refresh(actor: Actor) -> Iterator[None]:
    """The table is too large for one record of the journal."""
    for stage in range(4):
        taken = actor.take_numbers(32 * (stage + 1))
        actor.create(f"far-{stage}", b"in a distant block of keys")
        actor.give_back(taken)
        actor.sync()
    yield
    actor.remove("diary")
    actor.sync()


@_scenario()
def rotation(actor: Actor) -> Iterator[None]:
    yield
    actor.rotate()


@_scenario()
def password(actor: Actor) -> Iterator[None]:
    yield
    actor.change_password("second password")


@_scenario()
def close(actor: Actor) -> Iterator[None]:
    """It gives the host back the room of a large file, and then has to grow again."""
    actor.create("large", b"x" * 2**20)
    actor.sync()
    yield
    actor.remove("large")
    actor.reopen()
    actor.create("afterwards", b"the first commit after a clean close")
    actor.fsync()


@_scenario(refresh_every=5)
def medley(actor: Actor) -> Iterator[None]:
    """Operations that the seed chooses."""
    rng = Random(actor.rig.medium.rng(8))
    for _ in range(40):
        _improvise(actor, rng)
    yield
    for _ in range(8):
        _improvise(actor, rng)
    actor.sync()


def _improvise(actor: Actor, rng: Random) -> None:
    path, other = rng.sample(["a", "b", "diary", "papers/c", "papers/draft"], 2)
    entry = actor.model.tree.get(path)
    if entry is None or entry.kind != S_IFREG:
        actor.create(path, rng.randbytes(rng.choice([1, 5000, CHUNK + 1])))
        return
    size = len(entry.contents)
    choices: list[Callable[[], None]] = [
        lambda: actor.write(path, rng.randrange(size + 1), rng.randbytes(100)),
        lambda: actor.truncate(path, size // 2) if size else None,
        lambda: actor.rename(path, other),
        lambda: actor.remove(path),
        lambda: actor.open(path),
        actor.release_all,
        actor.fsync,
        actor.fsync,
        actor.sync,
    ]
    rng.choice(choices)()
