"""The log's dictionary, with text for identifiers and values, and a picture of a proof."""

from collections.abc import Mapping
from copy import copy

from matplotlib.patches import Patch

from pinfold.engines import new_engine
from pinfold.errors import InputError
from pinfold.primitives import merkle_dictionary
from pinfold.primitives.merkle_dictionary import Dictionary, Entry, ExtensionProof, InclusionProof
from pinfold.report import style
from pinfold.teaching.views import Picture, box, drawing

_MOST_DRAWN = 16
_LOOKS: dict[str, style.Look] = {
    "the HSM computes": {"facecolor": style.SKY, "linewidth": 1.8},
    "the proof supplies": {"facecolor": style.YELLOW, "linestyle": "--", "linewidth": 1.0},
    "the HSM never sees": {"facecolor": "white"},
}


class Log:
    """One state of the log, with the five routines of section 6.1. It never changes."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        self.entries = dict(entries)
        self._dictionary = Dictionary(new_engine()).extended(_entries(entries))

    def __repr__(self) -> str:
        return f"<Log: {len(self.entries):,} entries, digest {self.digest.hex()[:16]}…>"

    @property
    def digest(self) -> bytes:
        return self._dictionary.digest()

    def extended(self, entries: Mapping[str, str]) -> "Log":
        """Raises InputError for an identifier that is there already."""
        log = copy(self)
        log._dictionary = self._dictionary.extended(_entries(entries))
        log.entries = self.entries | dict(entries)
        return log

    def prove_includes(self, identifier: str, value: str) -> InclusionProof | None:
        """The hashes beside the entry's path, from the root down. None if it is not there."""
        return self._dictionary.prove_includes(*_entries({identifier: value}))

    def prove_extends(self, newer: "Log") -> ExtensionProof | None:
        """None if `newer` has dropped or changed an entry."""
        return self._dictionary.prove_extends(newer._dictionary)

    @staticmethod
    def does_include(
        digest: bytes, identifier: str, value: str, proof: InclusionProof | None
    ) -> bool:
        (entry,) = _entries({identifier: value})
        return proof is not None and merkle_dictionary.does_include(
            new_engine(), digest, entry, proof
        )

    @staticmethod
    def does_extend(old: bytes, new: bytes, proof: ExtensionProof | None) -> bool:
        return proof is not None and merkle_dictionary.does_extend(new_engine(), old, new, proof)

    def draw(self, identifier: str) -> Picture:
        """The whole trie, with the path to one entry and the hashes that its proof holds."""
        if identifier not in self.entries:
            raise InputError(f"the log has no entry {identifier!r:.60}")
        if len(self.entries) > _MOST_DRAWN:
            raise InputError(f"a log of more than {_MOST_DRAWN} entries is too wide to draw")
        paths = {name: self._path(name) for name in self.entries}
        names, own = {path: name for name, (path, _) in paths.items()}, paths[identifier][0]
        supplied = {
            own[:depth] + "10"[int(own[depth])]: sibling
            for depth, sibling in enumerate(paths[identifier][1])
        }
        places = _lay_out({*names, *supplied})
        depth = max(map(len, places))
        with drawing(f"The proof of {identifier}", 0.5 * depth + 1.1) as picture:
            axes = picture.figure.subplots()
            axes.set(xlim=(-0.6, max(places.values()) + 0.6), ylim=(depth + 0.5, -0.5))
            axes.set_axis_off()
            for node, x in places.items():
                lines, role = [names[node]] if node in names else [], "the HSM never sees"
                if own.startswith(node):
                    role = "the HSM computes"
                    lines += [] if node else [f"digest {self.digest.hex()[:6]}"]
                elif node in supplied:
                    role = "the proof supplies"
                    lines.append(supplied[node].hex()[:6] if any(supplied[node]) else "empty")
                box(axes, x, len(node), "\n".join(lines) or "   ", _LOOKS[role])
                if node:
                    xs, ys = (places[node[:-1]], x), (len(node) - 1, len(node))
                    axes.plot(xs, ys, color="#333333", lw=2.4 if own.startswith(node) else 0.7)
                    behind = {"facecolor": "white", "linewidth": 0, "pad": 0.8}
                    middle = sum(xs) / 2, sum(ys) / 2
                    axes.text(*middle, node[-1], ha="center", va="center", size=6.5, bbox=behind)
            handles = [Patch(label=role, ec="black", **look) for role, look in _LOOKS.items()]
            picture.figure.legend(handles=handles, loc="outside lower center", ncols=3)
        return picture

    def _path(self, identifier: str) -> tuple[str, InclusionProof]:
        """The bits that lead to an entry, and the siblings on the way."""
        (entry,) = _entries({identifier: ""})
        siblings = self._dictionary.look_up(entry.identifier).siblings
        return f"{int.from_bytes(entry.identifier):0256b}"[: len(siblings)], siblings


def _entries(texts: Mapping[str, str]) -> list[Entry]:
    if not all(isinstance(text, str) for pair in texts.items() for text in pair):
        raise InputError("an identifier and its value are both text")
    engine = new_engine()
    return [
        Entry(*(engine.hash("teaching/log", text.encode()) for text in pair))
        for pair in texts.items()
    ]


def _lay_out(named: set[str]) -> dict[str, float]:
    """An x for these nodes and all above them: tips in a row, and each parent amid its children."""
    nodes = {path[:length] for path in named for length in range(len(path) + 1)}
    tips = sorted(node for node in nodes if not {node + "0", node + "1"} & nodes)
    places: dict[str, float] = {tip: x for x, tip in enumerate(tips)}
    for node in sorted(nodes.difference(tips), key=len, reverse=True):
        below = [places[child] for child in (node + "0", node + "1") if child in nodes]
        places[node] = sum(below) / len(below)
    return dict(sorted(places.items()))
