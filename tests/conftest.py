import pytest
from hypothesis import settings

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.safetypin.testbed import Testbed
from support import tiny

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture
def engine():
    return new_engine()


@pytest.fixture(params=["reference", "fast"])
def each_engine(request):
    return new_engine(request.param)


@pytest.fixture
def rng():
    return seeded(1)


@pytest.fixture
def bed():
    """A tiny fleet, on which Alice and Bob each have a backup."""
    bed = Testbed(tiny())
    bed.backup("alice", "0123", b"alice's data")
    bed.backup("bob", "9876", b"bob's data")
    return bed
