"""Every seed is accepted, and every past finding is refused in one line. This needs no atheris."""

import subprocess

import pytest

from fuzz import firmware
from fuzz.findings import FINDINGS
from fuzz.target import IN_PYTHON, makers, refusal
from pinfold.errors import Refused
from support.firmware import built

MAKERS = {name: make for target in IN_PYTHON for name, make in makers(target).items()}


@pytest.mark.parametrize("name", MAKERS)
def test_a_parser_accepts_its_seeds(name, tmp_path):
    feed, seeds = MAKERS[name](tmp_path)
    assert seeds
    for seed in seeds:
        feed(seed)


@pytest.mark.parametrize(
    ("name", "data", "words"), FINDINGS, ids=[f"{each[0]}-{n}" for n, each in enumerate(FINDINGS)]
)
def test_a_finding_stays_mended(name, data, words, tmp_path):
    said = refusal(MAKERS[name](tmp_path).feed, data)
    assert words in str(said) if words else said is None


def test_the_firmware_takes_its_seeds(tmp_path):
    paths = []
    for number, seed in enumerate(firmware.seeds()):
        paths.append(tmp_path / str(number))
        paths[-1].write_bytes(seed)
    done = subprocess.run([built("fuzz"), *paths], cwd=tmp_path, capture_output=True, check=True)
    assert done.stderr.count(b"Executed ") == len(paths)


@pytest.mark.parametrize("error", [KeyError(), Refused(""), Refused("a\nb"), Refused("a" * 2000)])
def test_only_a_pinfold_error_of_one_line_is_a_refusal(error):
    def feed(_):
        raise error

    with pytest.raises((KeyError, AssertionError)):
        refusal(feed, b"")
