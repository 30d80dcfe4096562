"""Scripts of an HSM's life: a fixed tour of every play, and those that Hypothesis draws."""

from collections.abc import Iterator, Sequence
from itertools import count, product
from typing import TypeVar

import hypothesis
from hypothesis import configuration
from hypothesis import strategies as st
from msgspec.structs import replace

from pinfold.common.temporary import temporary_folder
from pinfold.safetypin.difftest.plays import JOIN, PLAYS, RETIRE
from pinfold.safetypin.difftest.transcript import Move, Script, Weather
from pinfold.safetypin.parameters import MAX_COLLECTIONS, MAX_GENERATIONS, Parameters

T = TypeVar("T")

_BATCH = 40  # examples in one run of Hypothesis
_IN_SERVICE = [play for play in PLAYS if play not in (JOIN, RETIRE)]
_SPOIL = "spoil each kind of request"  # of those that were sent before, so it comes last too
_WEATHER: tuple[Weather, ...] = ("calm", "calm", "mangled", "mangled", "echoes", "reboots", "cuts")
_MOSTLY_CALM = _WEATHER[:1] * 20 + _WEATHER  # a mangled Enrol may leave little else to do
DICE = st.binary(min_size=4, max_size=4)


def tour(*, lazy: bool, retire: bool = True) -> Script:
    """Every play once, in a fleet where each has something to do."""
    parameters = Parameters.preset(
        hsms=40,
        cluster=5,
        quorum=22,
        guesses=3,
        collections=MAX_COLLECTIONS,
        slots=2**21 if lazy else 32,
        slots_per_tag=3,
        slice_slots=8,
        audit_chunks=24,
        lazy=lazy,
    )
    plays = ["set up again", "ask who it is", JOIN, *_IN_SERVICE, _SPOIL, *[RETIRE] * retire]
    moves = tuple(Move(play, "calm", bytes([lazy])) for play in plays)
    return Script(parameters, seat=6, epoch=250, period=2, moves=moves)


def last_epochs() -> Script:
    """Up to epoch 2^32 - 1, which epoch 0 does not follow. Its seat is 0, as in unset memory."""
    plays = JOIN, "ask an outsider", "add entries", "collect the log", "change the roster"
    moves = tuple(Move(play, "calm", b"") for play in plays)
    return replace(tour(lazy=True), seat=0, epoch=2**32 - 4, moves=moves)


def rough_tour() -> Script:
    """The honest plays, in every weather."""
    script = tour(lazy=False)
    plays = product(("recover", "add entries", "do without some", "rotate"), _WEATHER[2:])
    moves = (Move(*play, bytes([number])) for number, play in enumerate(plays))
    return replace(script, moves=(Move(JOIN, "calm", b""), *moves))


def drawn(strategy: st.SearchStrategy[T], seed: int) -> Iterator[T]:
    """Examples without end. Hypothesis does not shrink them, since transcripts are shrunk."""
    for batch in count():
        yield from _batch(strategy, f"{seed}/{batch}")


def _batch(strategy: st.SearchStrategy[T], seed: str) -> list[T]:
    examples: list[T] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=_BATCH,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy)
    def collect(example: T) -> None:
        examples.append(example)

    with temporary_folder() as home:  # or it leaves a folder wherever the user stands
        configuration.set_hypothesis_home_dir(home)
        try:
            collect()
        finally:
            configuration.set_hypothesis_home_dir(None)
    return examples


def moves_in_service() -> st.SearchStrategy[list[Move]]:
    return st.lists(_moves(_IN_SERVICE), min_size=8, max_size=40)


@st.composite
def lives(draw: st.DrawFn) -> Script:
    moves = [
        *draw(st.lists(_moves(_IN_SERVICE), max_size=1)),
        draw(_moves([JOIN], _MOSTLY_CALM)),
        *draw(moves_in_service()),
        *draw(st.lists(_moves([RETIRE, *_IN_SERVICE[:1]]), max_size=2)),
    ]
    return Script(
        draw(_parameters()),
        seat=draw(st.integers(0, 3099)),
        epoch=draw(st.sampled_from([0, 0, 120, 250, 2**16 - 8, 2**24 - 8, 2**32 - 12])),
        period=draw(st.sampled_from([0, 0, 1, 2, 255, MAX_COLLECTIONS - 1])),
        moves=tuple(moves),
    )


def _moves(plays: Sequence[str], weather: Sequence[Weather] = _WEATHER) -> st.SearchStrategy[Move]:
    return st.builds(Move, st.sampled_from(plays), st.sampled_from(weather), DICE)


@st.composite
def _parameters(draw: st.DrawFn) -> Parameters:
    def one_of(*values: int, most: int = 2**32) -> int:
        return min(most, draw(st.sampled_from(values)))

    hsms, lazy = one_of(8, 1, 2, 3, 5, 13, 40, 300, 3100), draw(st.booleans())
    slots = one_of(8, 2, 64, 2**16, 2**21, 2**28) if lazy else one_of(8, 2, 4, 16, 16, 32, 64, 512)
    return Parameters.preset(
        hsms=hsms,
        cluster=one_of(3, 1, 2, 4, 7, 40, 255, most=hsms),
        quorum=one_of(hsms * 3 // 4 + 1, hsms),
        guesses=one_of(1, 5, 100),
        collections=one_of(MAX_COLLECTIONS, 0, 1, 3),
        slots=slots,
        slots_per_tag=one_of(2, 1, 3, 5, 5, 32, most=slots),
        generations=draw(st.integers(1, MAX_GENERATIONS)),
        slice_slots=max(slots // 16, one_of(4, 1, 2, 16, 256)) if not lazy else 256,
        audit_chunks=one_of(128, 1, 2, 6, 1024),
        lazy=lazy,
        opaque_ids=draw(st.booleans()),
    )
