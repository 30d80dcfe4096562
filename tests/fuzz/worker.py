"""One Python target under atheris: `python -m fuzz.worker TARGET FOLDER [libFuzzer's flags]`.

An input's first byte picks the parser. A finding is saved, once for each place that raises, and the
run goes on.
"""

import hashlib
import sys
import traceback
from pathlib import Path

import atheris

from fuzz.target import makers, pick, refusal

_SOURCE = Path(__file__).parents[2] / "src"


def main(target, folder, flags):
    # Arithmetic says nothing about a parser, and numba cannot compile instrumented code.
    left_out = [
        ".".join(path.relative_to(_SOURCE).with_suffix("").parts)
        for path in _SOURCE.rglob("*.py")
        if "engines" in path.parts or "numba" in path.read_text("utf-8")
    ]
    parsers = []
    with atheris.instrument_imports(include=["pinfold", "pinfold_backends"], exclude=left_out):
        for place, (name, make) in enumerate(makers(target).items()):
            (scratch := folder / "scratch" / name).mkdir(parents=True)
            parsers.append((name, (parser := make(scratch)).feed))
            for number, seed in enumerate(parser.seeds):
                parser.feed(seed)
                (folder / "seeds" / f"{name}-{number}").write_bytes(bytes([place]) + seed)

    def try_one(data):
        (name, feed), rest = pick(parsers, data)
        try:
            refusal(feed, rest)
        except Exception as error:
            _save(folder / "findings", name, data, error)

    atheris.Setup([sys.argv[0], *flags], try_one)
    atheris.Fuzz()


def _save(folder, name, data, error):
    frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
    ours = [(frame.filename, frame.lineno) for frame in frames if "pinfold" in frame.filename]
    place = hashlib.sha256(repr((type(error), ours[-1:])).encode()).hexdigest()[:8]
    path = folder / f"{name}-{place}"
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        trace = "".join(traceback.format_exception(error))
        path.with_suffix(".txt").write_text(trace, "utf-8", "backslashreplace")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
