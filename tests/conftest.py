import gc
import hashlib
import os

import pytest
from hypothesis import settings

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.safetypin.testbed import Testbed
from support import SLOW, cached_pbkdf2, scratch, tiny

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# Each of the many processes that tests start would otherwise spin up a pool of threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    scratch.keep_in_memory(config)


def pytest_collection_modifyitems(items):
    if not SLOW:
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="slow; set PINFOLD_SLOW=1 to run it"))
    gc.freeze()  # so that no later collection walks every module again


@pytest.fixture
def each_password_stretched_once(monkeypatch):
    monkeypatch.setattr(hashlib, "pbkdf2_hmac", cached_pbkdf2)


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
