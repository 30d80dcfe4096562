"""Which backend each device of a fleet is on, written as in `sim:20,tpm:4:path=/dev/tpmrm0`."""

import inspect
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import get_args
from urllib.parse import unquote

from pinfold.errors import InputError
from pinfold.hardware.registry import Backend, find_backend

_GROUP = re.compile(r"(?P<name>[\w.-]+)(:(?P<count>[0-9]{1,9}))?(?P<settings>(:[\w-]+=.*)?)")
_NEXT_SETTING = re.compile(r":(?=[\w-]+=)")
_SPECIAL = re.compile(r"[%,=\n]|\s$")  # in a value, each is written as in a URL


@dataclass(frozen=True)
class Kind:
    """A backend, with its settings."""

    name: str
    settings: tuple[tuple[str, str], ...] = ()

    def opener(self) -> Callable[[Path], Backend]:
        types = self._types()
        values = {key: self._value(key, text, types[key]) for key, text in self.settings}
        return partial(find_backend(self.name), **values)

    def checked(self) -> "Kind":
        """With its paths made absolute, so that it can be remembered."""
        self.opener()
        types = self._types()
        settings = (
            (key, str(Path(os.path.expanduser(text)).absolute()) if types[key] is Path else text)
            for key, text in self.settings
        )
        return Kind(self.name, tuple(settings))

    def _types(self) -> dict[str, type]:
        """A setting is a path or a number if its parameter is annotated so, and otherwise text."""
        _folder, *parameters = _signature(find_backend(self.name)).parameters.values()
        given, names = dict(self.settings), [parameter.name for parameter in parameters]
        for key in sorted(given.keys() - names):
            known = f"it has {', '.join(names)}" if names else "it has none"
            raise InputError(f"the backend {self.name} has no setting {key!r:.40}; {known}")
        types: dict[str, type] = {}
        for parameter in parameters:
            key, options = parameter.name, (parameter.annotation, *get_args(parameter.annotation))
            if key in given:
                types[key] = next((t for t in (Path, int, float) if t in options), str)
            elif parameter.default is parameter.empty:
                example = f"{self.name}:{key}={key.upper()}"
                raise InputError(f"the backend {self.name} needs a setting, as in {example}")
        return types

    def _value(self, key: str, text: str, convert: type) -> object:
        try:
            return convert(text)
        except ValueError:
            raise InputError(f"the setting {key} of {self.name} must be a number") from None


@dataclass(frozen=True)
class Group:
    kind: Kind
    count: int | None  # None takes the devices that the other groups leave


@dataclass(frozen=True)
class Layout:
    """Devices are numbered through the groups in order. The last has any beyond the count."""

    groups: tuple[Group, ...]

    @classmethod
    def parse(cls, text: str) -> "Layout":
        if not isinstance(text, str):
            raise InputError("a backend is named by text, such as 'sim' or 'sim:20,swtpm:4'")
        groups = tuple(_parse_group(part.strip()) for part in text.split(","))
        if sum(group.count is None for group in groups) > 1:
            raise InputError("only one backend may go without a count, as in sim,swtpm:4")
        return cls(groups)

    def __str__(self) -> str:
        return ",".join(
            self._heading(group)
            + "".join(f":{key}={_quote(value)}" for key, value in group.kind.settings)
            for group in self.groups
        )

    @property
    def summary(self) -> str:
        """Without the settings, which are no business of a service's clients."""
        return ",".join(map(self._heading, self.groups))

    @property
    def kinds(self) -> list[Kind]:
        return list(dict.fromkeys(group.kind for group in self.groups))

    @property
    def size(self) -> int | None:
        """The number of devices, if every group has a count."""
        counts = [group.count for group in self.groups]
        return None if None in counts else sum(filter(None, counts))

    def fitted(self, devices: int) -> "Layout":
        """For a new fleet: every group has its count, and every setting is checked."""
        kinds = [group.kind.checked() for group in self.groups]
        counted = sum(group.count or 0 for group in self.groups)
        if self.size is None and counted >= devices:
            raise InputError(f"{self.summary} leaves a backend none of the {devices:,} HSMs")
        if self.size not in (None, devices):
            raise InputError(
                f"{self.summary} makes {counted:,} HSMs, but the fleet has {devices:,}"
            )
        return Layout(
            tuple(
                replace(group, kind=kind, count=group.count or devices - counted)
                for group, kind in zip(self.groups, kinds, strict=True)
            )
        )

    def kind_of(self, index: int) -> Kind:
        for group in self.groups[:-1]:
            if (index := index - (group.count or 0)) < 0:
                return group.kind
        return self.groups[-1].kind

    def ending_with(self, index: int, kind: Kind) -> "Layout":
        """The devices before `index` as they are, and then one of this kind."""
        return _from_kinds([*map(self.kind_of, range(index)), kind])

    def _heading(self, group: Group) -> str:
        alone = len(self.groups) == 1
        return group.kind.name if alone or not group.count else f"{group.kind.name}:{group.count}"


def _signature(factory: Callable[..., Backend]) -> inspect.Signature:
    try:
        return inspect.signature(factory, eval_str=True)
    except NameError:  # an annotation names what is imported only for type checkers
        return inspect.signature(factory)


def _from_kinds(kinds: Iterable[Kind]) -> Layout:
    return Layout(tuple(Group(kind, len(list(run))) for kind, run in groupby(kinds)))


def _parse_group(text: str) -> Group:
    if not (found := _GROUP.fullmatch(text)):
        shown = text.partition("=")[0]  # a value might be a secret, typed there by mistake
        raise InputError(f"{shown!r:.40} is not a backend; write NAME[:COUNT][:SETTING=VALUE]...")
    name, count = found["name"], int(found["count"]) if found["count"] else None
    if count == 0:
        raise InputError(f"the backend {name} needs a count of at least 1")
    settings: dict[str, str] = {}
    for setting in _NEXT_SETTING.split(found["settings"])[1:]:
        key, _, value = setting.partition("=")
        key, value = key.replace("-", "_"), unquote(value)
        if key in settings or not value.isprintable() or not value:
            raise InputError(f"the setting {key!r:.40} of {name} needs one printable value")
        settings[key] = value
    return Group(Kind(name, tuple(sorted(settings.items()))), count)


def _quote(value: str) -> str:
    return _SPECIAL.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), value)
