import warnings

import pytest

from pinfold.safetypin import Deployment, WeakParameters
from support import tiny


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("PINFOLD_TOKEN", raising=False)
    (tmp_path / "file").write_text("contents")
    with warnings.catch_warnings(action="ignore", category=WeakParameters):
        yield Deployment.create("fleet", tiny(slots=256))


@pytest.fixture
def url(fleet):
    with fleet.serve(epoch_seconds=0.05, max_backup_bytes=10**6) as url:
        yield url
