"""Every `Format` in Pinfold's source, and a value of any type for its seed."""

import re
from importlib import import_module
from pathlib import Path

import msgspec
from msgspec import inspect

import pinfold
import pinfold_backends
from pinfold import larch
from pinfold.cks.policy import Policy
from pinfold.common.encoding import Format, pack
from support import tiny

# These check more than the types of their fields.
_CHECKED = {type(each): each for each in (tiny(), Policy(), larch.Policy())}


def every_format():
    """In a fixed order."""
    found = {}
    for package in pinfold, pinfold_backends:
        top = Path(package.__file__).parent
        for path in sorted(top.rglob("*.py")):
            if re.search(r"(?m)^\w+ = Format\[", path.read_text("utf-8")):
                name = ".".join(path.relative_to(top.parent).with_suffix("").parts)
                values = vars(import_module(name.removesuffix(".__init__"))).values()
                found |= dict.fromkeys(each for each in values if isinstance(each, Format))
    return list(found)


def examples(kind):
    """One for each member of a union, as lists, dicts and plain values."""
    about = inspect.type_info(kind)
    return [_example(each, 0) for each in getattr(about, "types", [about])]


def _example(about, depth):
    least = max(getattr(about, "min_length", None) or 0, depth < 8)
    match about:
        case inspect.StructType():
            if about.cls in _CHECKED:
                return msgspec.msgpack.decode(pack(_CHECKED[about.cls]))
            fields = {each.encode_name: _example(each.type, depth + 1) for each in about.fields}
            tag = {} if about.tag is None else {about.tag_field: about.tag}
            return list((tag | fields).values()) if about.array_like else tag | fields
        case inspect.NamedTupleType():
            return [_example(each.type, depth + 1) for each in about.fields]
        case inspect.UnionType():
            return _example(about.types[0], depth)
        case inspect.TupleType():
            return [_example(each, depth + 1) for each in about.item_types]
        case inspect.CollectionType():
            return [_example(about.item_type, depth + 1) for _ in range(least)]
        case inspect.DictType():
            return {_example(about.key_type, depth): _example(about.value_type, depth + 1)}
        case inspect.EnumType():
            return next(iter(about.cls)).value
        case inspect.LiteralType():
            return about.values[0]
        case inspect.IntType():
            return max(about.ge or 0, 1) if about.le != 0 else 0
        case inspect.BytesType() | inspect.ByteArrayType():
            return b"\1" * least
        case inspect.StrType():
            return "a" * least
    return {inspect.BoolType: True, inspect.FloatType: 1.0, inspect.NoneType: None}[type(about)]
