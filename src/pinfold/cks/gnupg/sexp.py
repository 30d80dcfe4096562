"""Canonical S-expressions, in which GnuPG passes keys."""

import re

from pinfold.errors import InputError

Tree = bytes | list["Tree"]

_MAX_DEPTH = 8
_TOKEN = re.compile(rb"[()]|(\d{1,5}):")


def encode(tree: Tree) -> bytes:
    if isinstance(tree, bytes):
        return b"%d:%s" % (len(tree), tree)
    return b"(" + b"".join(map(encode, tree)) + b")"


def decode(data: bytes) -> Tree:
    """Whatever follows the first list is padding."""
    open_lists, at = list[list[Tree]](), 0
    while (token := _TOKEN.match(data, at)) and len(open_lists) <= _MAX_DEPTH:
        at = token.end()
        if token[0] == b"(":
            open_lists.append([])
        elif not open_lists:
            break
        elif token[1]:
            at += int(token[1])
            open_lists[-1].append(data[token.end() : at])
        elif len(open_lists) == 1:
            return open_lists[0]
        else:
            closed = open_lists.pop()
            open_lists[-1].append(closed)
    raise InputError("the key is not a canonical S-expression")


def pairs(tree: Tree) -> dict[bytes, bytes]:
    """Each `(name value)`, at any depth."""
    match tree:
        case [bytes(name), bytes(value)]:
            return {name: value}
        case list():
            return {name: value for each in tree for name, value in pairs(each).items()}
    return {}
