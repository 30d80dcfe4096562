from functools import cache

import pytest

from pinfold.scaletrust.lab.attacks import Lab
from support.devices import needs_backend


@pytest.fixture(scope="module")
def lab():
    needs_backend("pkcs11")
    with Lab() as lab:
        yield lab


@pytest.fixture(scope="module")
def report(lab):
    """Each attack runs once on each target."""
    return cache(lab.run)
