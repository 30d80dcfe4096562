import pytest

from pinfold.cks.testbed import Testbed
from support.cks import join


@pytest.fixture(autouse=True)
def own_data_folder(tmp_path, monkeypatch, each_password_stretched_once):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture
def bed():
    return Testbed()


@pytest.fixture
def machine(bed):
    return bed.machines[0]


@pytest.fixture
def store(bed):
    return bed.store()


@pytest.fixture
def alice(store):
    return join(store, "alice")


@pytest.fixture
def bob(store):
    return join(store, "bob")


@pytest.fixture
def key(alice):
    return alice.gen_key(label="work")
