"""The client's calls, through a real server."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pinfold.errors import InputError, RateLimited, Refused, ServiceUnavailable, Unauthorized
from pinfold.safetypin import (
    Deployment,
    Remote,
    TooFewHsms,
    UnknownUser,
    Unproven,
    WrongPin,
    auditor_key,
)
from pinfold.safetypin.timekeeper import Timekeeper
from pinfold.service.tokens import read_token
from support import describe, make_folder, tiny
from support.service import self_signed


def test_a_new_device_needs_the_token_and_a_stranger_burns_no_guess(url, tmp_path):
    phone, source = Remote(url, client_dir="phone"), make_folder(tmp_path / "source")
    phone.backup(source, user="alice", pin="0123")
    stranger = Remote(url, client_dir="stranger")
    stranger.backup("file", user="mallory", pin="1")
    thief = Remote(url, client_dir="stranger", token=stranger.token(user="mallory"))
    for client in (stranger, thief):
        with pytest.raises(Unauthorized):
            client.recover("out", user="alice", pin="1")
        with pytest.raises(Unauthorized):
            client.backup("file", user="alice", pin="1")
    assert phone.status(user="alice").backups[0].guesses_left == 3

    tablet = Remote(url, client_dir="tablet", token=phone.token(user="alice"))
    assert tablet.recover("out", user="alice", pin="0123", escrow=True).revoked
    assert describe(tmp_path / "out") == describe(source)
    assert len(Remote(url, client_dir="anyone").audit(user="alice").attempts) == 2


def test_a_pin_is_changed_and_a_backup_deleted(url):
    client = Remote(url)
    client.backup("file", user="alice", pin="0123", protect_salt=True)
    assert client.change_pin(user="alice", pin="0123", new_pin="4567").revoked
    with pytest.raises(WrongPin):
        client.delete(user="alice", pin="0123")
    assert client.delete(user="alice", pin="4567").revoked
    with pytest.raises(UnknownUser):
        client.status(user="alice")


def test_the_operator_makes_and_replaces_tokens(fleet):
    fleet.backup("file", user="alice", pin="0123")
    with fleet.serve(epoch_seconds=0.05) as url, pytest.raises(Unauthorized, match="taken"):
        Remote(url).backup("file", user="alice", pin="1")
    with fleet.serve(epoch_seconds=0.05, closed=True) as url:
        with pytest.raises(Unauthorized, match="operator"):
            Remote(url).backup("file", user="bob", pin="1")
        old = fleet.issue_token(user="alice")
        with pytest.raises(InputError, match="already"):
            fleet.issue_token(user="alice")
        new = fleet.issue_token(user="alice", replace=True)
        with pytest.raises(Unauthorized):
            Remote(url, token=old).status(user="alice")
        assert Remote(url, token=new).recover("out", user="alice", pin="0123").files == 1
    stored = b"".join(path.read_bytes() for path in Path("fleet/provider").glob("*.sqlite"))
    assert new.encode() not in stored


@pytest.mark.parametrize("form", ["{}", "\ufeff{}\r\n", 'PINFOLD_TOKEN="{}"\n\n', "utf-16"])
def test_a_token_is_read_as_people_save_it(fleet, tmp_path, form):
    token, path = fleet.issue_token(user="alice"), tmp_path / "token"
    path.write_bytes(
        token.upper().encode(form) if form == "utf-16" else form.format(token).encode()
    )
    assert read_token(path) == token
    path.write_text(token[:-1])
    with pytest.raises(InputError, match="expected one token") as raised:
        read_token(path)
    assert token[10:20] not in str(raised.value)
    with pytest.raises(InputError, match="that is a token"):
        read_token(Path(token))


def test_a_client_pins_the_first_roster_and_follows_only_the_log(fleet, url):
    client = Remote(url, client_dir="phone")
    client.backup("file", user="alice", pin="0123")
    fleet.join(1)  # while it is being served
    fleet.rotate()
    state = client.status(user="alice")
    assert (state.hsms, state.key_generation, state.backups[0].renew) == (25, 1, True)
    assert client.recover("out", user="alice", pin="0123").revoked

    with Deployment.create("other", tiny()).serve() as other:
        with pytest.raises(Unproven, match="pinned"):
            Remote(other, client_dir="phone").backup("file", user="alice", pin="0123")
        with pytest.raises(Unproven, match="fingerprint"):
            Remote(other, client_dir="new", fingerprint=state.fingerprint).status()
    assert not Deployment("other").status().backups
    assert Remote(url, client_dir="new", fingerprint=state.fingerprint.upper()).status().online


def test_attempts_share_an_epoch(fleet, monkeypatch):
    users, epoch = [f"user {number}" for number in range(12)], Timekeeper._epoch

    def once_all_wait(self):
        if self._provider.log.tip().submitted == len(users):
            epoch(self)

    def round_trip(user):
        client = Remote(url, client_dir=user)
        client.backup("file", user=user, pin=user)
        return client.recover(f"out {user}", user=user, pin=user).files

    monkeypatch.setattr(Timekeeper, "_epoch", once_all_wait)
    with fleet.serve(epoch_seconds=0.05) as url, ThreadPoolExecutor(len(users)) as pool:
        assert list(pool.map(round_trip, users)) == [1] * len(users)
    assert (fleet.status().log_epoch, fleet.status().log_entries) == (1, len(users))


def test_a_recovery_goes_on_as_soon_as_its_auditor_signs(url):
    client = Remote(url)
    client.backup("file", user="alice", pin="0123", auditors=[auditor_key("auditor")])
    with ThreadPoolExecutor(1) as pool:
        recovery = pool.submit(client.recover, "out", user="alice", pin="0123")
        while not recovery.done():
            Remote(url, client_dir="auditor").audit(sign_as="auditor")
    assert recovery.result().revoked


def test_an_epoch_that_fails_is_reported_and_the_attempt_resumes(fleet, url):
    client = Remote(url)
    client.backup("file", user="alice", pin="0123")
    shutil.move("fleet/hsms", "away")
    with pytest.raises(TooFewHsms) as raised:
        client.recover("out", user="alice", pin="0123")
    assert raised.value.retry
    shutil.move("away", "fleet/hsms")
    while client.status().online < 24:
        threading.Event().wait(0.1)
    assert client.recover("out", user="alice", pin="0123").revoked
    assert fleet.status().log_entries == 1


def test_the_server_rotates_keys_between_requests(tmp_path, fleet):
    small = Deployment.create("small", tiny(hsms=8, slots=8))
    with small.serve(epoch_seconds=0.05) as url:
        client = Remote(url)
        client.backup("file", user="alice", pin="0123")
        client.recover("out", user="alice", pin="0123")
        while client.status().rotating:
            threading.Event().wait(0.1)
        assert client.status().key_generation == 1


def test_attempts_are_rationed(fleet):
    with fleet.serve(epoch_seconds=0.05, attempts_per_hour=1) as url:
        Remote(url).backup("file", user="alice", pin="0123")
        with pytest.raises(WrongPin):
            Remote(url).recover("out", user="alice", pin="1")
        with pytest.raises(RateLimited, match="1 attempts an hour") as raised:
            Remote(url).recover("out", user="alice", pin="2")
    assert (raised.value.retry, fleet.status().log_entries) == (True, 1)


def test_https(fleet, tmp_path):
    certificate = self_signed(tmp_path / "server.pem")
    with fleet.serve(tls_certificate=certificate) as url:
        assert Remote(url, ca_file=certificate).backup("file", user="alice", pin="0123").files == 1
        with pytest.raises(Refused, match="not trusted"):
            Remote(url).status()
    with pytest.raises(InputError, match="not a PEM"), fleet.serve(tls_certificate="file"):
        pass
    with pytest.raises(ServiceUnavailable, match="no answer"):
        Remote(url, ca_file=certificate).status()


@pytest.mark.parametrize(
    "bad",
    ["http://pinfold.example", "ftp://127.0.0.1", "http://a:b@127.0.0.1", "http://", "http://[:1"],
)
def test_a_url_that_is_unsafe_or_wrong_is_refused_before_any_connection(bad):
    with pytest.raises(InputError):
        Remote(bad)


def test_one_folder_has_one_server_and_one_port_likewise(fleet, url):
    with pytest.raises(Refused, match="already being served"), fleet.serve():
        pass
    other, port = Deployment.create("other", tiny()), int(url.rpartition(":")[2])
    with pytest.raises(InputError, match="in use"), other.serve(port=port):
        pass
