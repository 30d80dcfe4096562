"""Runs a step on a fresh copy of a sample, and sees which stored records it reads."""

import functools
import json
import threading
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from pinfold.common.encoding import Format
from stored.sample import HERE, known_then
from stored.samples import SAMPLES
from support import needs


class Step(NamedTuple):
    release: Path
    name: str
    use: object  # one of the sample's, or None to compare all that it lists with its facts

    def __str__(self):
        return f"{self.release.name}-{self.name}-{self.use.__name__ if self.use else 'look'}"

    def run(self):
        sample = SAMPLES[self.name]
        with sample.unpacked(self.release) as folder:
            if self.use:
                self.use(folder)
            else:
                then = json.loads(sample.facts(self.release).read_text("ascii"))
                assert known_then(sample.seen_in(folder), then) == then


ARCHIVES = sorted(HERE.glob("*/*.tar.xz"))
STEPS = [
    Step(path.parent, name, use)
    for path in ARCHIVES
    for name in [path.name.removesuffix(".tar.xz")]
    for use in (None, *SAMPLES[name].uses)
]


@functools.cache
def formats_read(step):
    """Runs it. For each format that parses bytes from before it, how many parses came first.

    What a server does on its own threads is left out, since that varies from run to run.
    """
    needs(not (hint := SAMPLES[step.name].missing()), f"a tool ({hint})")
    encode, decode, written, parsed, first = Format.encode, Format.decode, set(), [], {}
    thread = threading.current_thread()

    def encoding(form, value):
        written.add((form, data := encode(form, value)))
        return data

    def decoding(form, data):
        if threading.current_thread() is thread:
            if (form, bytes(data)) not in written:
                first.setdefault(form, len(parsed))
            parsed.append(form)
        return decode(form, data)

    with mock.patch.multiple(Format, encode=encoding, decode=decoding):
        step.run()
    return first
