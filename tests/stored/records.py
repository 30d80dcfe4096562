"""Finds each `Format` that the source defines and that is stored."""

import ast
import importlib
import re
from pathlib import Path

import pinfold
import pinfold_backends
from pinfold.common.encoding import Format

_MESSAGES = re.compile(r"(request|reply)( (to|from) .*)?|report of a commander|parcel of keys")


def stored_formats():
    """In order of name. Each must be a value of its module, or an attribute of such a value."""
    found, named = {}, set()
    for package in (Path(each.__file__).parent for each in (pinfold, pinfold_backends)):
        for path in sorted(package.rglob("*.py")):
            if re.search(r"\bFormat[\[(]", text := path.read_text("utf-8")):
                parts = path.relative_to(package.parent).with_suffix("").parts
                module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
                for value in list(vars(module).values()):
                    inside = value, *getattr(value, "__dict__", {}).values()
                    found |= {each: None for each in inside if isinstance(each, Format)}
                named |= set(_names_in(text))
    assert named <= {form.name for form in found}
    return sorted((f for f in found if not _MESSAGES.fullmatch(f.name)), key=lambda f: f.name)


def _names_in(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(ast.Subscript(ast.Name("Format")) | ast.Name("Format"), [name, *_]):
                yield from [name.value] if isinstance(name, ast.Constant) else []
