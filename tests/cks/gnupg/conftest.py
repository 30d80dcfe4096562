import itertools
import shutil
import tempfile
from pathlib import Path

import pytest

from pinfold import cks
from support import needs
from support.gnupg import PASSWORD, Home
from support.scratch import short_place

_NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def gpg_url(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    cks.Store.create(root / "store", root / "anchor").close()
    with cks.serve(root / "store") as url:
        yield url


@pytest.fixture
def new_user(gpg_url, tmp_path):
    with cks.Store(gpg_url, client_dir=tmp_path / "client") as store:
        yield lambda name="user", **options: store.create_user(
            f"{name}{next(_NUMBERS)}", PASSWORD, "reset", **options
        )


@pytest.fixture
def alice(new_user):
    return new_user()


@pytest.fixture
def new_home(tmp_path, monkeypatch, capsys):
    """Its path is short, as a socket's must be, and has a space in it."""
    for program in ("gpg", "gpgv", "gpg-agent", "gpg-connect-agent"):
        needs(shutil.which(program), program)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    homes = []

    def make():
        homes.append(Home(Path(tempfile.mkdtemp(prefix="g p'g", dir=short_place())), capsys))
        return homes[-1]

    yield make
    for each in homes:
        each.remove()


@pytest.fixture
def home(new_home):
    return new_home()
