"""Every release's samples open whole, and between them they hold every stored `Format`."""

import ast
import functools
import importlib
import json
import re
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

import pinfold
import pinfold_backends
from pinfold.common.encoding import Format
from pinfold.errors import NewerFormat, PinfoldError
from stored.sample import CURRENT, HERE, known_then
from stored.samples import SAMPLES
from support import needs

RELEASES = sorted(path.parent for path in HERE.glob("*/safetypin.tar.xz"))
LOOK = "everything_is_listed_as_it_was"
STEPS = [
    (release, name, step)
    for release in RELEASES
    for name in sorted(path.name.removesuffix(".tar.xz") for path in release.glob("*.tar.xz"))
    for step in (LOOK, *(use.__name__ for use in SAMPLES[name].uses))
]

MESSAGES = re.compile(r"(request|reply)( (to|from) .*)?|report of a commander|parcel of keys")
WITHOUT_A_SAMPLE = {}
NOT_REFUSED_BY_NAME = {}


def run(release, name, step):
    sample = SAMPLES[name]
    with sample.unpacked(release) as folder:
        if step == LOOK:
            then = json.loads(sample.facts(release).read_text("ascii"))
            assert known_then(sample.seen_in(folder), then) == then
        else:
            next(use for use in sample.uses if use.__name__ == step)(folder)


@functools.cache
def formats_read(release, name, step):
    """Runs a step. For each format that parses bytes from before it, how many parses came first."""
    needs(not (hint := SAMPLES[name].missing()), f"a tool ({hint})")
    encode, decode, written, parsed, first = Format.encode, Format.decode, set(), [], {}

    def encoding(form, value):
        written.add((form, data := encode(form, value)))
        return data

    def decoding(form, data):
        if (form, bytes(data)) not in written:
            first.setdefault(form, len(parsed))
        parsed.append(form)
        return decode(form, data)

    with mock.patch.multiple(Format, encode=encoding, decode=decoding):
        run(release, name, step)
    return first


@functools.cache
def stored_formats():
    """By name. Each that the source defines must be found, in a module or one step below."""
    found, named = set(), set()
    for package in (Path(each.__file__).parent for each in (pinfold, pinfold_backends)):
        for path in package.rglob("*.py"):
            if re.search(r"\bFormat[\[(]", text := path.read_text("utf-8")):
                parts = path.relative_to(package.parent).with_suffix("").parts
                module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
                for value in vars(module).values():
                    inside = getattr(value, "__dict__", {}).values()
                    found |= {each for each in (value, *inside) if isinstance(each, Format)}
                named |= set(_names_in(text))
    assert named <= {form.name for form in found}
    return sorted((f for f in found if not MESSAGES.fullmatch(f.name)), key=lambda f: f.name)


def _names_in(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(ast.Subscript(ast.Name("Format")) | ast.Name("Format"), [name, *_]):
                yield from [name.value] if isinstance(name, ast.Constant) else []


def readers():
    """For each format that this release's samples hold, the step that reaches it soonest."""
    found = {}
    for step in (step for step in STEPS if step[0] == CURRENT):
        for form, place in formats_read(*step).items():
            found[form] = min(found.get(form, (place, step)), (place, step))
    return {form: step for form, (_, step) in found.items()}


@contextmanager
def heard():
    """Collects an error of Pinfold's, and every warning."""
    said = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            yield said
        except PinfoldError as error:
            said.append(error)
        said += [each.message for each in caught]


@pytest.mark.parametrize("step", STEPS, ids=lambda step: f"{step[0].name}-{step[1]}-{step[2]}")
def test_a_sample_opens_whole_and_stays_in_use(step):
    formats_read(*step)


def test_this_release_has_every_sample():
    lacking = [name for name, sample in SAMPLES.items() if not sample.archive(CURRENT).exists()]
    assert not lacking, f"run: python tests/stored/make.py {' '.join(lacking)}"


def test_every_stored_format_is_in_a_sample():
    read = readers()
    assert {form.name for form in stored_formats() if form not in read} == set(WITHOUT_A_SAMPLE)


@pytest.mark.parametrize("form", stored_formats(), ids=lambda form: form.name)
def test_an_older_pinfold_refuses_a_newer_format_by_name(form):
    step = readers().get(form)
    with mock.patch.object(form, "version", form.version - 1), heard() as said:
        run(*step)
    assert isinstance(said[0], NewerFormat), said
    assert re.fullmatch(f"the {form.name} is in format .*; upgrade Pinfold", str(said[0]))
