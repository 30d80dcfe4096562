"""A cache of things that are all about the same size."""

from collections import OrderedDict
from typing import TypeVar

Value = TypeVar("Value")


class Cache(OrderedDict[int, Value]):
    """By number. When it is full, what has gone unused for longest gives way."""

    def __init__(self, most: int) -> None:
        super().__init__()
        self._most = most

    def use(self, number: int) -> Value | None:
        if (value := self.get(number)) is not None:
            self.move_to_end(number)
        return value

    def keep(self, number: int, value: Value) -> None:
        self[number] = value
        if len(self) > self._most:
            self.popitem(last=False)
