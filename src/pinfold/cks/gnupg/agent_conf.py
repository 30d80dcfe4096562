"""Adding our lines to gpg-agent.conf, and taking them out. Every other byte stays as it is."""

import os
import re
import stat
from pathlib import Path

from pinfold.common.files import write_durably
from pinfold.errors import InputError

MAX_SIZE = 2**20
_COMMENT = b"# `pinfold cks gpg-remove` takes out this line and the next."
_OURS = re.compile(
    rb"(?m)^(?:%s|[ \t]*scdaemon-program[ \t].*/pinfold-cks/scdaemon)[ \t\r]*(?:\n|\Z)"
    % re.escape(_COMMENT)
)
_PROGRAM = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*scdaemon-program[ \t=]+(.*?)[ \t\r]*$")
_DISABLED = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*disable-scdaemon\b")


class AgentConf:
    def __init__(self, home: Path) -> None:
        self._path = (home / "gpg-agent.conf").resolve()  # which may be a link to a user's dotfiles
        self._text = b""
        if self._path.exists():
            with self._path.open("rb") as file:
                self._text = file.read(MAX_SIZE + 1)
        if len(self._text) > MAX_SIZE:
            raise InputError(f"{self._path} is over the limit of {MAX_SIZE // 2**20} MiB")
        if b"\0" in self._text:
            raise InputError(f"{self._path} is not UTF-8 text; save it as that")

    def check(self, force: bool) -> None:
        if _DISABLED.search(self._text):
            raise InputError(f"{self._path} has disable-scdaemon; take that line out")
        programs = list(_PROGRAM.finditer(self._text))
        if programs and not _OURS.match(programs[-1][0]) and not force:
            raise InputError(
                f"{self._path} already has the scdaemon-program {os.fsdecode(programs[-1][1])}; "
                "pass --force to use the store in its place"
            )

    def add(self, program: Path) -> bool:
        """Whether that changed anything. The last scdaemon-program is the one that counts."""
        if _PROGRAM.findall(self._text)[-1:] == [os.fsencode(program)]:
            return False
        rest = _OURS.sub(b"", self._text)
        rest += b"\n" if rest and not rest.endswith(b"\n") else b""
        self._write(b"%s%s\nscdaemon-program %s\n" % (rest, _COMMENT, os.fsencode(program)))
        return True

    def remove(self) -> bool:
        if changed := (rest := _OURS.sub(b"", self._text)) != self._text:
            self._write(rest)
        return changed

    def _write(self, text: bytes) -> None:
        mode = stat.S_IMODE(self._path.stat().st_mode) if self._path.exists() else 0o600
        write_durably(self._path, [text])
        self._path.chmod(mode)
        self._text = text
