import pytest

from pinfold.scaletrust import Service
from support.devices import needs_backend


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    needs_backend("pkcs11")
    Service.create(place := tmp_path_factory.mktemp("scaletrust") / "service")
    return place


@pytest.fixture(scope="module")
def service(place):
    with Service(place) as service:
        yield service


@pytest.fixture
def alice(service, tmp_path):
    with service.create_vhsm(tmp_path / "alice") as alice:
        alice.generate_key("aes")
        yield alice


@pytest.fixture
def bob(service, tmp_path):
    with service.create_vhsm(tmp_path / "bob") as bob:
        bob.generate_key("aes")
        yield bob
