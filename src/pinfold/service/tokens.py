"""Account tokens. A service keeps only their hashes."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from pinfold.common.encoding import Format
from pinfold.common.randomness import Random
from pinfold.errors import InputError, Unauthorized
from pinfold.hardware.block_store import BlockStore

_SHAPE = re.compile(r"pinfold-[0-9a-f]{48}")
_TEXT = Format[str]("record of a token", str)
_MAX_FILE = 4096


def new_token(rng: Random) -> str:
    return f"pinfold-{rng(24).hex()}"


def canonical_token(text: str) -> str:
    """The one token in `text`, which may be pasted with quotes, a label or blank lines."""
    found = (
        set(re.findall(rf"{_SHAPE.pattern}\b", text.lower())) if isinstance(text, str) else set()
    )
    if len(found) != 1:
        raise InputError("expected one token: 'pinfold-' and 48 hexadecimal digits")
    return str(found.pop())


def read_token(path: Path) -> str:
    if _SHAPE.search(str(path).lower()):
        raise InputError("that is a token, where the name of a file that holds one is wanted")
    with path.open("rb") as file:
        data = file.read(_MAX_FILE)
    return canonical_token(data.replace(b"\0", b"").decode("ascii", "replace"))  # or UTF-16


@dataclass
class Tokens:
    store: BlockStore

    def owner(self, token: str) -> str:
        record = self.store.get(f"token/{_hashed(token)}")
        if record is None:
            raise Unauthorized("the token is not that of any account here")
        return _TEXT.load(record)

    def has(self, user: str) -> bool:
        return self.store.get(f"account/{user}") is not None

    def holds(self, user: str, token: str) -> bool:
        return self.store.get(f"account/{user}") == _TEXT.encode(_hashed(token))

    def assign(self, user: str, token: str) -> None:
        """In place of any token that the user had."""
        if not _SHAPE.fullmatch(token) or self.store.get(f"token/{_hashed(token)}"):
            raise InputError("a new token is 'pinfold-' and 48 random hexadecimal digits")
        old = self.store.get(f"account/{user}")
        changes: dict[str, bytes | None] = {f"token/{_TEXT.load(old)}": None} if old else {}
        changes[f"token/{_hashed(token)}"] = _TEXT.encode(user)
        changes[f"account/{user}"] = _TEXT.encode(_hashed(token))
        self.store.write(changes)


def _hashed(token: str) -> str:
    return hashlib.sha256(b"pinfold/token\0" + token.encode(errors="replace")).hexdigest()
