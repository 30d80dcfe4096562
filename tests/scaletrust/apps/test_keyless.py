"""Keyless SSL, against OpenSSL's client."""

import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from pinfold.errors import InputError
from pinfold.scaletrust import folder
from pinfold.scaletrust.apps import https
from pinfold.scaletrust.apps.keyless import KeyServer
from support import needs

GET = "GET / HTTP/1.0\r\n\r\n"


@pytest.fixture
def site(tmp_path):
    """Gives a port, and a function that runs `openssl s_client` against it."""
    needs(shutil.which("openssl"), "openssl")

    @contextmanager
    def serve(keys, name):
        certificate = (server := KeyServer(keys, name)).self_signed(["127.0.0.1"])
        (pem := tmp_path / "site.pem").write_bytes(certificate.public_bytes(Encoding.PEM))

        def client(*options, request=GET):
            command = ["openssl", "s_client", "-connect", f"127.0.0.1:{port}", "-CAfile", pem]
            command += ["-verify_return_error", "-verify_ip", "127.0.0.1", "-ign_eof", *options]
            return subprocess.run(
                command, input=request, capture_output=True, text=True, timeout=30, check=False
            )

        with https.serving(server, [certificate]) as url:
            port = int(url.rpartition(":")[2])
            yield port, client

    return serve


def signatures(home):
    return sum(entry.function == "SIGN" for entry in folder.log_entries(home / "service"))


@pytest.mark.parametrize(
    ("name", "options", "page"),
    [
        ("rsa2048", "-tls1_2 -sigalgs RSA+SHA256", "TLS 1.2, TLS_ECDHE_RSA_"),
        ("rsa2048", "-tls1_2 -sigalgs RSA-PSS+SHA384", "TLS 1.2, TLS_ECDHE_RSA_"),
        ("rsa2048", "-tls1_3", "TLS 1.3"),
        ("p256", "-tls1_2", "TLS 1.2, TLS_ECDHE_ECDSA_"),
        ("p256", "-tls1_3 -alpn h2,http/1.1", "TLS 1.3"),
    ],
)
def test_openssl_completes_a_handshake_that_the_hsm_signs(site, vhsm, home, name, options, page):
    with site(vhsm, name) as (_, client):
        before, done = signatures(home), client(*options.split())
    assert done.returncode == 0, done.stderr
    assert "Verify return code: 0 (ok)" in done.stdout
    assert page in done.stdout
    assert signatures(home) == before + 1


def test_it_runs_on_the_plain_service_too(site, plain):
    with site(plain, "rsa2048") as (_, client):
        assert "200 OK" in client().stdout


def test_bad_clients_are_turned_away_and_the_server_goes_on(site, vhsm):
    with site(vhsm, "rsa2048") as (port, client):
        assert client("-tls1_2", "-cipher", "AES128-GCM-SHA256").returncode  # RSA key exchange
        assert client("-tls1_2", "-sigalgs", "RSA+SHA224").returncode
        with socket.create_connection(("127.0.0.1", port)) as stranger:
            stranger.sendall(GET.encode())
        assert "501 Not" in client(request="PUT / HTTP/1.0\r\n\r\n").stdout
        assert "431 Request" in client(request="GET /".ljust(https.MAX_REQUEST, "a")).stdout
        assert "200 OK" in client().stdout


def test_connections_are_limited_in_number_and_in_time(site, vhsm, monkeypatch):
    monkeypatch.setattr(https, "MAX_CONNECTIONS", 1)
    monkeypatch.setattr(https, "SECONDS", 1)
    with site(vhsm, "p256") as (port, _), ExitStack() as stack:
        address = "127.0.0.1", port
        idle, extra = (stack.enter_context(socket.create_connection(address, 9)) for _ in "ab")
        assert extra.recv(1) == b""
        with pytest.raises(BlockingIOError):
            idle.setblocking(False) or idle.recv(1)
        idle.settimeout(9)
        assert idle.recv(1) == b""


def test_no_handshake_completes_once_the_key_is_gone(site, vhsm, caplog):
    vhsm.generate_key_pair("brief")
    with site(vhsm, "brief") as (_, client):
        vhsm.destroy_key("brief")
        assert client().returncode
    assert "a handshake was not signed: the service has no such key" in caplog.text


def test_a_certificate_must_be_for_the_key(vhsm):
    pem = KeyServer(vhsm, "p256").self_signed(["localhost"]).public_bytes(Encoding.PEM)
    with pytest.raises(InputError, match="not for the key 'rsa2048'"):
        KeyServer(vhsm, "rsa2048").chain_in(pem)
    with pytest.raises(InputError, match="no valid certificate"):
        KeyServer(vhsm, "p256").chain_in(pem[:200])


@pytest.mark.parametrize("option", ["--save-certificate", "--certificate"])
def test_the_command_serves_until_it_is_stopped(vhsm, home, tmp_path, option):
    pem = tmp_path / "site.pem"
    if option == "--certificate":
        own = KeyServer(vhsm, "rsa2048").self_signed(["127.0.0.1"])
        pem.write_bytes(own.public_bytes(Encoding.PEM))
    command = [sys.executable, "-m", "pinfold", "scaletrust", "keyless", home / "service"]
    command += ["--tenant", home / "tenant", "--name", "rsa2048", "--port", "0", option, pem]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            trusting = HTTPSHandler(context=ssl.create_default_context(cafile=pem))
            with build_opener(ProxyHandler({}), trusting).open(url, timeout=30) as page:
                assert b"stayed in the HSM" in page.read()
        finally:
            server.terminate()
    assert server.returncode == 0
