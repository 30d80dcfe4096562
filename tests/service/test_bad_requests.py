"""What is malformed, too large or unauthenticated gets a 4xx, and changes nothing."""

import socket
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinfold.errors import TooLarge
from pinfold.safetypin import Remote, remote, routes
from pinfold.safetypin import provider_messages as m

FIND = m.REQUEST.encode(m.FindBackup("alice"))


@pytest.fixture
def alice(url):
    client = Remote(url)
    client.backup("file", user="alice", pin="0123")
    return client


def _stored():
    with closing(sqlite3.connect("fleet/provider/store.sqlite")) as db:
        rows = db.execute("SELECT * FROM blocks").fetchall()
    files = [*Path("fleet/hsms").iterdir(), *Path("fleet/provider/backups").iterdir()]
    return rows, {path: path.read_bytes() for path in files}


def _post(url, path, body, token=None):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    return httpx.post(url + path, content=body, headers=headers, trust_env=False, verify=False)


def _requests_of(monkeypatch, action):
    seen, call = [], remote._Connection.call
    with monkeypatch.context() as patch:
        patch.setattr(remote._Connection, "call", lambda *a: seen.append(a[1]) or call(*a))
        action()
    return seen


def test_each_mistake_has_its_status(url, alice):
    token, before = alice.token(user="alice"), _stored()
    for path, body, bearer, status, words in [
        (routes.CALL, FIND, None, 401, "Authorization"),
        (routes.UPLOAD, FIND, "pinfold-0", 401, "not that of any account"),
        (routes.DOWNLOAD, FIND, None, 401, "Authorization"),
        (routes.PUBLIC, FIND, token, 401, "with their token"),
        (routes.CALL, m.REQUEST.encode(m.FindBackup("bob")), token, 401, "another user's"),
        (routes.CALL, b"", token, 400, "not in format 1"),
        (routes.CALL, b"\1" + b"\x91" * 10**5, token, 400, "does not parse"),
        (routes.CALL, m.REQUEST.encode(m.RoundOne("alice", ())), token, 400, "one claim"),
        (routes.CALL, m.REQUEST.encode(m.Download("alice", bytes(16), 0)), token, 400, "stream"),
        (
            routes.DOWNLOAD,
            m.REQUEST.encode(m.Download("alice", bytes(16), 0)),
            token,
            409,
            "replaced",
        ),
        (routes.UPLOAD, len(FIND).to_bytes(4) + FIND, token, 400, "only an upload"),
        (routes.UPLOAD, b"\xff" * 9, token, 413, "over the limit"),
        (routes.PUBLIC, bytes(2000), None, 413, "1,024 bytes"),
        (routes.PUBLIC, iter([bytes(600)] * 2), None, 413, "1,024 bytes"),
        (routes.ACCOUNTS, b"\xff", token, 400, "not UTF-8"),
        (routes.ACCOUNTS, b"carol", "guessable", 400, "48 random"),
        (routes.ACCOUNTS, b"carol", token, 400, "48 random"),
        ("/v2/call", FIND, token, 404, routes.CALL),
    ]:
        reply = _post(url, path, body, bearer)
        assert (reply.status_code, reply.json()["retry"]) == (status, status == 409), words
        assert words in reply.json()["message"]
    assert _stored() == before


def test_a_body_that_is_said_to_be_too_large_is_refused_unread(url, alice):
    head = f"POST {routes.CALL} HTTP/1.1\r\nHost: x\r\nContent-Length: {10**12}\r\n"
    with socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as connection:
        connection.sendall(
            f"{head}Authorization: Bearer {alice.token(user='alice')}\r\n\r\n".encode()
        )
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_altered_requests_never_fail_the_server(fleet, monkeypatch):
    limits = {"requests_per_minute": 10**6, "attempts_per_hour": 10**6}
    with fleet.serve(epoch_seconds=0.01, **limits) as url, httpx.Client(trust_env=False) as http:
        client = Remote(url)

        def use():
            client.backup("file", user="alice", pin="0123", protect_salt=True)
            client.recover("out", user="alice", pin="0123", escrow=True)
            client.audit()

        requests = _requests_of(monkeypatch, use)
        headers = {"authorization": f"Bearer {client.token(user='alice')}"}

        @settings(max_examples=400)
        @given(
            st.sampled_from(range(len(requests))),
            st.integers(0, 300),
            st.binary(min_size=1, max_size=1),
        )
        def send(which, at, noise):
            request, kind = requests[which], m.REQUEST.decode(requests[which])
            at %= len(request)
            body, path = request[:at] + noise + request[at + 1 :], routes.CALL
            if isinstance(kind, m.Upload):
                body, path = len(body).to_bytes(4) + body, routes.UPLOAD
            path = routes.PUBLIC if isinstance(kind, m.PublicRequest) else path
            reply = http.post(url + path, content=body, headers=headers)
            assert reply.status_code < 500, reply.text

        send()


def test_the_rate_is_limited_for_an_account_and_for_strangers(fleet):
    token = fleet.issue_token(user="alice")
    with fleet.serve(requests_per_minute=2) as url:
        assert [_post(url, routes.CALL, FIND, token).status_code for _ in range(3)] == [
            400,
            400,
            429,
        ]
        replies = [_post(url, routes.CALL, FIND, "wrong") for _ in range(21)]
    assert [reply.status_code for reply in replies] == [401] * 20 + [429]
    assert 1 <= int(replies[-1].headers["retry-after"]) <= 60


def test_a_backup_over_the_limit_leaves_the_earlier_one(alice):
    Path("large").write_bytes(bytes(1_100_000))
    before = _stored()
    with pytest.raises(TooLarge, match="1,000,000 bytes"):
        alice.backup("large", user="alice", pin="0123")
    assert _stored() == before
    assert alice.recover("out", user="alice", pin="0123").size == 8


def test_a_dropped_upload_leaves_the_earlier_one(alice, monkeypatch):
    def drop(*_):
        yield bytes(300_000)
        while len(list(Path("fleet/provider/backups").iterdir())) < 2:
            threading.Event().wait(0.01)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr("pinfold.primitives.stream_cipher.encrypt", drop)
        alice.backup("file", user="alice", pin="0123")
    while len(list(Path("fleet/provider/backups").iterdir())) > 1:
        threading.Event().wait(0.01)
    assert alice.recover("out", user="alice", pin="0123").size == 8
