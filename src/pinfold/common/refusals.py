"""An error crosses a channel as its type's name and its message."""

from collections.abc import Iterable
from types import ModuleType

from pinfold import errors
from pinfold.errors import PinfoldError, Refused

_LONGEST = 700  # characters


def errors_in(module: ModuleType) -> list[type[PinfoldError]]:
    kinds = (each for each in vars(module).values() if isinstance(each, type))
    return [kind for kind in kinds if issubclass(kind, PinfoldError)]


def one_line(said: object) -> str:
    """For a message that quotes another party, or a file."""
    text = " ".join(str(said)[: 2 * _LONGEST].splitlines())
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def rebuilt(name: str, message: str, own: Iterable[type[PinfoldError]]) -> PinfoldError:
    """`own` are the errors, beyond the shared ones, that the other party may raise."""
    kinds = {kind.__name__: kind for kind in (*errors_in(errors), *own)}
    return kinds.get(name, Refused)(one_line(message) or "no reason was given")
