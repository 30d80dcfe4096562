"""Exercises that check themselves.

An exercise is a function under `@exercise(name)`. It is given the reader's answer, works out the
truth from the real code, and returns a word of praise or raises Wrong with a hint.
"""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from math import isfinite
from numbers import Real
from typing import Any, Literal

from pinfold.common.names import unknown
from pinfold.errors import InputError
from pinfold.report import style

Judge = Callable[[Any], str]
State = Literal["right", "wrong", "unanswered"]

EXERCISES: dict[str, Judge] = {}
_LOOKS = {
    "right": ("✓ Right.", style.GREEN),
    "wrong": ("✗ Not yet.", style.VERMILION),
    "unanswered": ("○ Not answered yet.", style.GREY),
}


class Wrong(Exception):
    """Its message is a hint, and never the answer."""


class _Unanswered(Exception):
    pass


@dataclass(frozen=True, repr=False)
class Verdict:
    exercise: str
    state: State
    message: str

    def __bool__(self) -> bool:
        return self.state == "right"

    def __repr__(self) -> str:
        return f"{self.exercise}: {self.state}. {self.message}"

    def _repr_html_(self) -> str:
        heading, colour = _LOOKS[self.state]
        frame = f"border-left:5px solid {colour};padding:0.4em 0.8em"
        return f'<div style="{frame}"><b>{heading}</b> {escape(self.message)}</div>'


def check(name: str, answer: object) -> Verdict:
    """Judges an answer to an exercise. One that is `...`, or returns it, is not answered yet."""
    if name not in EXERCISES:
        raise unknown("exercise", str(name), list(EXERCISES))
    try:
        return Verdict(name, "right", EXERCISES[name](_given(answer)))
    except _Unanswered:
        return Verdict(
            name, "unanswered", "Put your answer in place of the ... and run this again."
        )
    except (Wrong, InputError) as hint:
        return Verdict(name, "wrong", _as_sentence(str(hint)))


def exercise(name: str) -> Callable[[Judge], Judge]:
    def register(judge: Judge) -> Judge:
        EXERCISES[name] = judge
        return judge

    return register


def call(answer: object, *arguments: object) -> Any:
    """What the reader's function returns."""
    if not callable(answer):
        raise Wrong("this exercise takes a function: pass its name, without calling it")
    try:
        result = answer(*arguments)
    except Exception as error:
        raise Wrong(f"your function raised {type(error).__name__}: {error}") from None
    if result is None:
        raise Wrong("your function returned nothing")
    return _given(result)


def number(answer: object) -> float:
    if isinstance(answer, bool) or not isinstance(answer, Real) or not isfinite(answer):
        raise Wrong(f"a number is wanted here, not {answer!r:.60}")
    return float(answer)


def expect_near(answer: object, truth: float, within: float, where: str, hint: str) -> None:
    """Says which way a number is off, if that is by more than `within`."""
    given = number(answer)
    if abs(given - truth) > within:
        raise Wrong(f"{where}, {given:,.6g} is too {'high' if given > truth else 'low'}. {hint}")


def _as_sentence(text: str) -> str:
    first = text[:1] if "_" in text.partition(" ")[0] else text[:1].upper()  # but not of a name
    return first + text[1:] + "." * (not text.endswith((".", "?")))


def _given(answer: object) -> object:
    if answer is ... or answer is None:
        raise _Unanswered
    return answer
