"""The manual, as blocks, spans, tables and links. docs/architecture.md gives the marks."""

import re
import shlex
from dataclasses import dataclass, field
from functools import cached_property

from markdown_it import MarkdownIt

from support import ROOT

_COMMENT = re.compile(r"(?m) {2,}# (.*)$")


def _notes(code, name):
    """What its comments say after `name: `."""
    parts = [part for comment in _COMMENT.findall(code) for part in comment.split("; ")]
    return [part.removeprefix(f"{name}: ") for part in parts if part.startswith(f"{name}: ")]


@dataclass(frozen=True)
class Step:
    """One command of the shell, or one Python program, with what its comments expect."""

    code: str

    @property
    def typed(self):
        return [line for note in _notes(self.code, "type") for line in note.split(", ")]

    @property
    def prints(self):
        return _notes(self.code, "prints")

    @property
    def fails(self):
        return _notes(self.code, "fails")

    @property
    def keeps_running(self):
        return any("keeps running" in comment for comment in _COMMENT.findall(self.code))


@dataclass(frozen=True)
class Block:
    line: int
    language: str  # empty if it is indented, or names none
    code: str
    marks: dict = field(default_factory=dict)

    @property
    def runs(self):
        return self.language in ("sh", "python") and "not-run" not in self.marks

    @property
    def steps(self):
        if self.language == "python":
            return [Step(self.code)]
        steps, lines = [], []
        for line in self.code.splitlines():
            lines.append(line)
            try:
                words = shlex.split("\n".join(lines), comments=True)
            except ValueError:  # a quotation or a backslash goes on to the next line
                continue
            steps += [Step("\n".join(lines))] * bool(words)
            lines = []
        assert not lines, f"the block at line {self.line} ends inside a command"
        return steps


class Page:
    def __init__(self, path, text=None):
        self.path, self.name = path, path.relative_to(ROOT).as_posix()
        self.text = path.read_text("utf-8") if text is None else text
        self._tokens = MarkdownIt().enable("table").parse(self.text)

    @cached_property
    def blocks(self):
        found = []
        for token in self._tokens:
            if token.type in ("fence", "code_block"):
                language, *marks = token.info.split() or [""]
                marks = dict(mark.partition("=")[::2] for mark in marks)
                found.append(Block(token.map[0] + 1, language, token.content, marks))
        return found

    @property
    def spans(self):
        """The code that stands in a sentence or a table."""
        return [span for token in self._tokens for span in _spans(token)]

    @property
    def tables(self):
        """For each: the text of its first heading, and each row as the spans of each cell."""
        found = []
        for before, token in zip(self._tokens, self._tokens[1:], strict=False):
            if before.type == "table_open":
                found.append(([], []))
            elif before.type == "th_open":
                found[-1][0].append(token.content)
            elif (before.type, token.type) == ("tr_open", "td_open"):
                found[-1][1].append([])
            elif before.type == "td_open":
                found[-1][1][-1].append(_spans(token))
        return [(headings[0], rows) for headings, rows in found]

    @property
    def links(self):
        inner = [child for token in self._tokens for child in token.children or ()]
        return [
            each.attrs[name] for each in inner for name in ("href", "src") if name in each.attrs
        ]

    @property
    def anchors(self):
        pairs = zip(self._tokens, self._tokens[1:], strict=False)
        titles = [token.content for before, token in pairs if before.type == "heading_open"]
        return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def _spans(token):
    return [child.content for child in token.children or () if child.type == "code_inline"]


PAGES = [
    Page(path)
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("[!.]*/README.md"))
]
