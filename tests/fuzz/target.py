"""What a target is made of, and what counts as a finding."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from pinfold.errors import PinfoldError

IN_PYTHON = "messages", "replies", "frames", "stores", "assuan", "circuits", "texts"
SEPARATOR = b"\xfe\xfd\xfc\xfb"  # between the pieces of an input; the firmware's target has it too
MAX_MESSAGE = 1000  # characters


class Parser(NamedTuple):
    """`feed` raises if its input is refused. It accepts every seed."""

    feed: Callable[[bytes], object]
    seeds: list[bytes]


def makers(target):
    """By name. Each takes an empty folder, and returns a Parser."""
    return {maker.__name__: maker for maker in import_module(f"fuzz.{target}").PARSERS}


def refusal(feed, data):
    """The error's message, or None if the input was accepted. Anything raised is a finding."""
    try:
        feed(data)
    except PinfoldError as error:
        message = str(error)
        if message.splitlines() != [message] or len(message) > MAX_MESSAGE:
            raise AssertionError(f"not one line: {message!r:.200}") from error
        return message
    return None


def pick(choices, data):
    """The choice that the first byte makes, and the other bytes."""
    return choices[int.from_bytes(data[:1]) % len(choices)], data[1:]


def numbered(seeds):
    """Each after the byte that picks its place."""
    return [bytes([place]) + seed for place, seed in enumerate(seeds)]


def text_of(data):
    """As a command's argument arrives."""
    return data.decode(errors="surrogateescape")


def on_file(path, read):
    def feed(data):
        path.write_bytes(data)
        return read()

    return feed
