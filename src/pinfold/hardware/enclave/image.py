"""An enclave's image: a zip of its program, and of each module of Pinfold that it imports.

The measurement is the image's SHA-256. Python and its other packages are not measured.
"""

import ast
import hashlib
import io
import zipfile
from collections.abc import Iterator
from importlib.resources import files

_MAIN = """from pinfold.hardware.enclave.inside import run
from {} import {}

run({})
"""


def build(program: str) -> bytes:
    """The program is named as `module:class`. The same source gives the same bytes anywhere."""
    module, _, name = program.partition(":")
    sources = {"__main__.py": _MAIN.format(module, name, name)}
    unread = list(sources)
    while unread:
        for path in _imported(sources[unread.pop()]):
            if path not in sources and (source := _source(path)) is not None:
                sources[path] = source
                unread.append(path)
    for parts in [path.split("/") for path in sources]:
        sources |= {"/".join([*parts[:end], "__init__.py"]): "" for end in range(1, len(parts))}
    with zipfile.ZipFile(image := io.BytesIO(), "w") as archive:
        for path in sorted(sources):
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, sources[path])
    return image.getvalue()


def measure(image: bytes) -> bytes:
    return hashlib.sha256(image).digest()


def _imported(source: str) -> Iterator[str]:
    """Each path that an import could mean."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "pinfold":
            for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names)):
                yield f"{name}".replace(".", "/") + ".py"


def _source(path: str) -> str | None:
    file = files("pinfold").joinpath(path.removeprefix("pinfold/"))
    return file.read_text("utf-8") if file.is_file() and file.name in _listed(path) else None


def _listed(path: str) -> set[str]:
    """Where file names ignore case, the class `Host` would pass for the module `host`."""
    folder = files("pinfold").joinpath(*path.split("/")[1:-1])
    return {each.name for each in folder.iterdir()}
