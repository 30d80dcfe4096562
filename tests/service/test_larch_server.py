"""Larch's log over real HTTP and TLS, on loopback."""

import socket
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx
import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from pinfold.errors import InputError, RateLimited, Refused, ServiceUnavailable
from pinfold.hardware.vault import FolderVault
from pinfold.larch import Policy, PolicyRefused, Vault, limits, routes, serve, server
from pinfold.larch import messages as m
from pinfold.larch.client.session import STATE_FILE
from pinfold.larch.client.state import STATE
from pinfold.service import room
from support.service import self_signed
from support.website import Website

IDENTIFY = m.CALL.encode(m.Call(b"", m.Identify()))
GET_POLICY = m.CALL.encode(m.Call(b"", m.GetPolicy()))
STRANGER = "pinfold-" + "0" * 48


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("log")) as url:
        yield url


@pytest.fixture
def site():
    with Website() as site:
        yield site


def enroll(logs, name="vault", **options):
    return Vault.enroll(name, logs, presignatures=12, **options)


def token_of(vault):
    return STATE.load(vault_state(vault)).logs[0].token


def vault_state(vault):
    return FolderVault(vault.path).read(STATE_FILE)


def port_of(url):
    return int(url.rpartition(":")[2])


def post(url, body, token=None):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    return httpx.post(url, content=body, headers=headers, trust_env=False, verify=False)


def begin(url, route, token, length):
    """A request whose body has not been sent."""
    connection = socket.create_connection(("127.0.0.1", port_of(url)), timeout=30)
    head = f"POST {route} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode())
    return closing(connection)


def status_of(connection):
    return int(connection.recv(4096).split()[1])


def register(vault, site):
    site.register_complete(vault.add_fido2(site.register_begin("ann"), site.origin))


def log_in(vault, site):
    return site.login_complete(vault.fido2(site.login_begin("ann"), site.origin))


def test_logins_over_tls_need_the_authority_and_record_the_address(site):
    certificate = self_signed(Path("tls.pem"))
    with serve("log", tls_certificate=certificate) as url:
        with pytest.raises(Refused, match="not trusted"):
            enroll(url)
        vault = enroll(url, ca_file=certificate)
        assert b"PRIVATE KEY" not in vault_state(vault)
        register(vault, site)
        assert log_in(vault, site) == "ann"
        assert vault.add_password("mail") == vault.password("mail")
        found = [(record.method, record.address) for record in vault.audit()]
    assert found == [("fido2", "127.0.0.1"), ("password", "127.0.0.1")]


@pytest.mark.parametrize(
    ("route", "token"), [(routes.CALL, None), (routes.CALL, STRANGER), (routes.ENROLL, None)]
)
def test_a_missing_or_wrong_token_is_refused(url, route, token):
    assert post(url + route, GET_POLICY, token).status_code == 401


def test_a_token_is_checked_before_the_body_and_dies_with_its_device(url):
    vault = enroll(url)
    token = token_of(vault.add_device("phone", name="phone"))
    assert post(url + routes.CALL, GET_POLICY, token).status_code == 200
    vault.revoke("phone")
    assert post(url + routes.CALL, GET_POLICY, token).status_code == 401
    with begin(url, routes.CALL, STRANGER, 1000) as connection:
        assert status_of(connection) == 401


def test_each_route_refuses_what_is_too_large_malformed_or_for_another(url):
    vault = enroll(url)
    token = token_of(vault)
    for route, limit, other, proper in (
        (routes.IDENTIFY, 64, GET_POLICY, routes.CALL),
        (routes.ENROLL, limits.MAX_ENROLMENT, GET_POLICY, routes.CALL),
        (routes.CALL, limits.MAX_MESSAGE, IDENTIFY, routes.IDENTIFY),
    ):
        with begin(url, route, token, limit + 1) as connection:
            assert status_of(connection) == 413
        for body in (b"", b"\x01\xc1", other[:-1], other + b"\0", b"\x02" + other[1:]):
            assert post(url + route, body, token).status_code == 400
        refused = post(url + route, other, token)
        assert (refused.status_code, proper in refused.json()["message"]) == (400, True)
    assert post(url + routes.IDENTIFY, iter([bytes(40)] * 2)).status_code == 413
    assert post(url + "/larch/v1/other", IDENTIFY).status_code == 404
    assert vault.status().logs[0].problem is None


def test_a_closed_log_keeps_its_users_and_enrols_nobody_by_any_route(monkeypatch):
    vault = enroll("log")
    password = vault.add_password("mail")
    with serve("log", closed=True) as url:
        assert vault.password("mail") == password  # from the folder, while it is served
        vault.relocate("log", url)
        assert [record.address for record in vault.audit()] == [""]
        with pytest.raises(Refused, match="takes no new users"):
            Vault.enroll("second", url)

        monkeypatch.setattr("pinfold.larch.links._PATHS", {m.Identify: routes.IDENTIFY})
        monkeypatch.setattr("pinfold.larch.client.enrolment.new_token", lambda _: token_of(vault))
        with pytest.raises(InputError, match=f"goes to {routes.ENROLL}"):
            enroll(url, "second")
    assert not Path("second").exists()


def test_enrolments_and_requests_are_rationed(monkeypatch):
    monkeypatch.setattr(server, "ENROLMENTS_PER_HOUR", 1)
    with serve("log", requests_per_minute=2) as url:
        token = token_of(enroll(url))
        with pytest.raises(RateLimited, match="enrolments an hour"):
            enroll(url, "second")
        statuses = [post(url + routes.CALL, GET_POLICY, token).status_code for _ in range(3)]
    assert statuses == [200, 200, 429]


def test_a_policy_sees_the_address_of_the_client_and_not_one_that_it_claims(url, monkeypatch):
    claiming = partial(httpx.Client, headers={"x-forwarded-for": "192.0.2.1"})
    monkeypatch.setattr(httpx, "Client", claiming)
    vault = enroll(url, policy=Policy(networks=("192.0.2.0/24",)))
    vault.add_password("mail")
    with pytest.raises(PolicyRefused, match=r"no login from 127\.0\.0\.1"):
        vault.password("mail")


@pytest.mark.parametrize(("at_once", "for_another_user"), [(1, 503), (2, 400)])
def test_large_bodies_take_turns(monkeypatch, at_once, for_another_user):
    """The status 400 is that of a body that was let in, and did not parse."""
    hog, other = (token_of(enroll("log", name)) for name in ("hog", "other"))
    monkeypatch.setattr(limits, "MAX_MESSAGE", 1000)
    monkeypatch.setattr(room, "FREE_BYTES", 100)
    monkeypatch.setattr(server, "_SMALL", 500)
    monkeypatch.setattr(server, "LARGEST_AT_ONCE", at_once)
    with serve("log") as url, begin(url, routes.CALL, hog, 1000) as slow:
        assert post(url + routes.CALL, bytes(900), hog).status_code == 400
        slow.sendall(bytes(999))
        assert post(url + routes.CALL, GET_POLICY, hog).status_code == 200
        assert post(url + routes.CALL, bytes(500), hog).status_code == 400
        assert post(url + routes.CALL, bytes(900), hog).status_code == 503
        assert post(url + routes.CALL, bytes(900), other).status_code == for_another_user
        slow.sendall(b"\0")
        assert status_of(slow) == 400
        assert post(url + routes.CALL, bytes(900), hog).status_code == 400


def test_a_body_that_never_ends_is_given_up(url, monkeypatch):
    monkeypatch.setattr(room, "BODY_SECONDS", 0)
    with begin(url, routes.ENROLL, STRANGER, 1000) as connection:
        assert status_of(connection) == 400


def test_a_stopped_log_costs_nothing_and_comes_back_with_its_records(site):
    with serve("log") as url:
        vault = enroll(url)
        register(vault, site)
        log_in(vault, site)
        before = vault.audit()
    with pytest.raises(ServiceUnavailable, match=f"^no answer from {url}[^\n]*$"):
        log_in(vault, site)
    with serve("log", port=port_of(url)):
        assert (len(before), vault.audit(), vault.status().presignatures) == (1, before, 11)
        assert log_in(vault, site) == "ann"


@pytest.mark.filterwarnings("ignore::pinfold.larch.LogWarning")
def test_two_of_three_served_logs_are_enough(url, site):
    with serve("second") as second:
        with serve("third") as third:
            vault = enroll([third, url, second], threshold=2)
            register(vault, site)
            password = vault.add_password("mail")
            vault.add_totp("bank", "JBSWY3DPEHPK3PXP")
            vault.password("mail")
        assert (log_in(vault, site), vault.password("mail")) == ("ann", password)
        code = vault.totp("bank")
        expected = TOTP(b"Hello!\xde\xad\xbe\xef", 6, SHA1(), 30, enforce_key_length=False)
        assert code.code == expected.generate(code.time).decode()
        assert [r.method for r in vault.audit()] == ["password", "fido2", "password", "totp"]
    with pytest.raises(ServiceUnavailable, match="a login needs 2 of the 3 logs"):
        vault.password("mail")


def test_a_folder_has_one_server_and_holds_nothing_else():
    with serve("log"), pytest.raises(Refused, match="already being served"), serve("log"):
        pass
    with pytest.raises(InputError, match="neither a Larch log nor an empty folder"), serve("."):
        pass
