"""Shows Pinfold's modules the standard library of the system that PINFOLD_AS_ON names.

With this folder on PYTHONPATH, they see that `sys.platform`, and lack each name that typeshed says
it lacks. Other packages see Linux, and every call still behaves as it does on Linux.
"""

import ast
import builtins
import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace

SYSTEM = os.environ["PINFOLD_AS_ON"]
_STUBS = Path(find_spec("mypy").origin).with_name("typeshed") / "stdlib"
_VALUES = {"sys": {"platform": SYSTEM}, "os": {"name": "nt" if SYSTEM == "win32" else "posix"}}
_import = builtins.__import__


def _declared(statements, system):
    for node in statements:
        if isinstance(node, ast.If):
            there = SimpleNamespace(platform=system, version_info=sys.version_info)
            holds = eval(ast.unparse(node.test), {"sys": there})
            yield from _declared(node.body if holds else node.orelse, system)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.AnnAssign):
            yield node.target.id
        elif isinstance(node, ast.ImportFrom):
            yield from (each.name for each in node.names if each.asname == each.name)


@cache
def _absent(name):
    """The names that Linux has and the system lacks, or None if it lacks the whole module."""
    stubs = [stub for end in (".pyi", "/__init__.pyi") if (stub := _STUBS / (name + end)).exists()]
    if not stubs or "sys.platform" not in (text := stubs[0].read_text("utf-8")):
        return set()
    body = ast.parse(text).body
    here, there = set(_declared(body, "linux")), set(_declared(body, SYSTEM))
    return here - there if there else None


class _View(ModuleType):
    def __getattr__(self, attribute):
        if attribute in _absent(name := self.__name__):
            raise AttributeError(f"module {name!r} has no attribute {attribute!r} on {SYSTEM}")
        return _VALUES.get(name, {}).get(attribute) or getattr(sys.modules[name], attribute)


def _import_as_there(name, globals=None, locals=None, fromlist=(), level=0):
    module = _import(name, globals, locals, fromlist, level)
    if not str((globals or {}).get("__name__")).startswith("pinfold"):
        return module
    absent = _absent(module.__name__)
    if absent is None or absent & set(fromlist or ()):
        raise ImportError(f"{name} {fromlist or ''} is not on {SYSTEM}")
    return _View(module.__name__) if absent or module.__name__ in _VALUES else module


builtins.__import__ = _import_as_there
