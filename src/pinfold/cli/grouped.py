"""Options that many commands share, as the fields of one parameter."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any

_LAST = "fingerprint", "enclave", "ca_file", "client_dir", "anchor_dir", "wait"  # in the help


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """Where a command's parameter is a dataclass, its fields become arguments and options."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(kind).parameters for name, kind in groups.items()}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, kind in groups.items():
            given[name] = kind(**{field: given.pop(field) for field in fields[name]})
        command(**given)

    flat = [each for name in own for each in fields.get(name, {name: own[name]}).values()]
    flat.sort(key=lambda each: each.name in _LAST)
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    vars(run)["__signature__"] = signature
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
