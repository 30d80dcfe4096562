"""The error for a name that is not known, with the nearest that is."""

from difflib import get_close_matches

from pinfold.errors import InputError


def unknown(sort: str, name: str, known: list[str], most: int | None = None) -> InputError:
    close = get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"try {', '.join(known[:most])}"
    return InputError(f"unknown {sort} {name!r:.60}; {hint}")
