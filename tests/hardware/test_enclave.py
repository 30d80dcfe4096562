import io
import zipfile
from contextlib import closing

import pytest

from pinfold.cks.client import PROGRAM
from pinfold.errors import Refused
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.enclave import evidence, image, trust
from pinfold.hardware.enclave.platform import AnchorPlatform, provision
from pinfold.hardware.enclave.process import EnclaveProcess

PROBE = """
from pinfold.hardware.enclave.inside import run

class Probe:
    ECALLS = "ask", "quote"

    def __init__(self, platform, host, rng):
        self.platform, self.host = platform, host

    def ask(self, name):
        print("not a frame")
        return getattr(self.host, name)()

    def quote(self, data):
        return self.platform.quote(data)

    def secret(self):
        return self.platform.sealing_key()

run(Probe)
"""


@pytest.fixture
def anchor(rng):
    provision(anchor := MemoryAnchor(rng), rng)
    return anchor


@pytest.fixture
def enclave(tmp_path, anchor):
    (tmp_path / "probe.py").write_text(PROBE)
    platform = AnchorPlatform(anchor, b"m" * 32)
    with closing(EnclaveProcess(tmp_path / "probe.py", platform, "host", ["upper"])) as enclave:
        yield enclave


def test_only_the_listed_calls_cross_in_either_direction(enclave):
    assert enclave.call("ask", "upper") == "HOST"
    with pytest.raises(Refused, match="no call 'secret'"):
        enclave.call("secret")
    with pytest.raises(Refused, match=r"no call 'host\.lower'"):
        enclave.call("ask", "lower")


def test_a_quote_names_the_measurement(enclave):
    found = evidence.verify(enclave.call("quote", b"said"))
    assert (found.measurement, found.data) == (b"m" * 32, b"said")


def test_a_sealing_key_is_of_one_enclave_on_one_anchor(anchor, rng):
    provision(other := MemoryAnchor(rng), rng)
    pairs = [(anchor, b"a"), (anchor, b"a"), (anchor, b"b"), (other, b"a")]
    assert len({AnchorPlatform(*pair).sealing_key() for pair in pairs}) == 3


def test_an_image_holds_its_program_and_nothing_of_the_host():
    names = set(zipfile.ZipFile(io.BytesIO(image.build(PROGRAM))).namelist())
    assert "pinfold/hardware/enclave/journal.py" in names
    assert not names & {"pinfold/cks/host.py", "pinfold/hardware/enclave/platform.py"}


def test_later_releases_will_trust_todays_enclave():
    assert trust.current(PROGRAM) in trust.released(PROGRAM), "run `make measurements`"
