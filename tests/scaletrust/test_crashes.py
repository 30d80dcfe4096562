"""An honest crash leaves no key or pad in the token, raises no alarm, and loses no key."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import count

import pytest

from pinfold.errors import DeviceUnavailable, InputError, StoreRolledBack, Unauthorized
from pinfold.scaletrust import Service, Tenant, TokenFull, tenant_file
from pinfold.scaletrust.hsm.commands import F
from support.devices import needs_backend
from support.scaletrust import keys_in_the_clear

DYING_HOST = """
import os, signal, sys
from pinfold.scaletrust import Service

def command(wire, command):
    if command.function == "SIGN":
        os.kill(os.getpid(), signal.SIGKILL)
    return wire.run(command)

service = Service(sys.argv[1])
service._link().line.command = command
service.tenant(sys.argv[2]).sign("k", b"data")
"""


def die_at(service, victim, when):
    """Kills that process before the command for which `when` holds."""
    host, died = service._link(), []

    def command(wire, command):
        if not died and when(command):
            del host.line.command
            process = (
                host.keeper.enclave.process
                if victim == "enclave"
                else getattr(host.line, victim).process
            )
            process.kill()
            died.append(process.wait())
            if victim == "enclave":
                raise DeviceUnavailable("the host has crashed too")
        return wire.run(command)

    host.line.command = command
    return died


def real_alarms(tenant):
    return [alarm for alarm in tenant.audit() if "FIND_OBJECTS" not in alarm.what]


def test_a_crash_before_each_command_of_an_encryption(service, alice):
    sealed = alice.encrypt("aes", b"data")
    for step in count():
        commands = count()
        died = die_at(
            service, "enclave", lambda _, commands=commands, step=step: next(commands) == step
        )
        with suppress(DeviceUnavailable):
            alice.encrypt("aes", b"more")
            break
        assert died
        assert alice.decrypt("aes", sealed) == b"data"
        assert keys_in_the_clear(service) == (1, 1)  # the new session's secret, and the vHSM key
    del service._link().line.command
    assert step == 14
    assert real_alarms(alice) == []


@pytest.mark.parametrize(
    ("victim", "function"),
    [
        ("enclave", F.WRAP_KEY),
        ("enclave", F.CREATE_OBJECT),
        ("hsm", F.DESTROY_OBJECT),
        ("verifier", F.WRAP_KEY),
    ],
)
def test_a_crash_while_a_key_is_made(service, alice, victim, function):
    die_at(service, victim, lambda command: command.function == function)
    with pytest.raises(DeviceUnavailable):
        alice.generate_key_pair("k")
    assert [key.name for key in alice.list_keys()] == ["aes"]
    assert keys_in_the_clear(service) == (1, 1)
    alice.generate_key_pair("k")
    assert alice.verify("k", b"data", alice.sign("k", b"data"))
    assert real_alarms(alice) == []


def test_a_key_that_was_half_stored_frees_its_room_and_a_lost_reply_makes_no_second(tmp_path):
    needs_backend("pkcs11")
    with Service.create(tmp_path / "service", capacity=1) as service:
        tenant, stored = service.create_vhsm(tmp_path / "tenant"), []
        die_at(
            service,
            "enclave",
            lambda c: stored or stored.extend([1] * (c.function == F.CREATE_OBJECT)),
        )
        with pytest.raises(DeviceUnavailable):
            tenant.generate_key("k")
        host, line = service._link(), service._link().line

        def command(wire, command):
            stored.extend([1] * (command.function == F.CREATE_OBJECT))
            return wire.run(command)

        def call(arrival):
            before, answer = len(stored), host.process([arrival])[0]
            return answer if len(stored) == before else b""

        line.command, host.call = command, call
        tenant.generate_key("k")
        assert (len(stored), [key.name for key in tenant.list_keys()]) == (2, ["k"])


def test_a_killed_host(place, service, alice, tmp_path):
    alice.generate_key_pair("k")
    service.close()
    done = subprocess.run(
        [sys.executable, "-c", DYING_HOST, place, tmp_path / "alice"], check=False
    )
    assert done.returncode < 0
    assert keys_in_the_clear(service) == (0, 1)
    assert alice.verify("k", b"data", alice.sign("k", b"data"))
    assert real_alarms(alice) == []


def test_a_torn_line_of_the_log_is_dropped(place, service, alice):
    service.close()
    with (place / "hsm/log").open("ab") as log:
        log.write(b"99999,3,WRAP")
    assert real_alarms(alice) == []


def test_an_old_copy_of_the_service_costs_the_tenant_no_secret(place, service, alice, tmp_path):
    service.close()
    shutil.copytree(place, tmp_path / "copy")
    sealed = alice.encrypt(alice.generate_key("k").name, b"data")
    with Service(tmp_path / "copy") as copy:
        for harm in (Tenant.generate_key, Tenant.destroy_key):
            with pytest.raises(InputError, match=r"already|old copy"):
                harm(copy.tenant(tmp_path / "alice"), "k")
    assert alice.decrypt("k", sealed) == b"data"


def test_a_deletion_whose_last_write_fails_can_be_repeated(alice, monkeypatch):
    def write(path, contents, really=tenant_file.write):
        if "k" not in contents.keys:
            raise OSError("the disk is full")
        really(path, contents)

    alice.generate_key("k")
    with monkeypatch.context() as patch:
        patch.setattr(tenant_file, "write", write)
        with pytest.raises(OSError, match="full"):
            alice.destroy_key("k ")
    with pytest.raises(InputError, match="already"):
        alice.generate_key("k")
    alice.destroy_key("k")
    assert "k" not in [key.name for key in alice.list_keys()]
    alice.generate_key("k")


def test_an_old_registry_is_refused(place, service, alice):
    service.close()
    old = (place / "sealed.sqlite").read_bytes()
    alice.generate_key("k")
    service.close()
    latest = (place / "sealed.sqlite").read_bytes()
    (place / "sealed.sqlite").write_bytes(old)
    with pytest.raises(StoreRolledBack):
        alice.list_keys()
    (place / "sealed.sqlite").write_bytes(latest)
    assert len(alice.list_keys()) == 2


@pytest.mark.parametrize("options", [{"log_format": "luna"}, {"anchor": "swtpm"}])
def test_a_full_token_refuses_new_keys_and_keeps_the_old(tmp_path, options):
    needs_backend("pkcs11")
    needs_backend(options.get("anchor", "sim"))
    with Service.create(tmp_path / "a service", capacity=2, **options) as service:
        tenant = service.create_vhsm(tmp_path / "tenant")
        sealed = [tenant.encrypt(tenant.generate_key(name).name, b"data") for name in "ab"]
        for _ in range(2):
            with pytest.raises(TokenFull):
                tenant.generate_key("c")
            service.close()
        assert list(tenant._file.keys) == ["a", "b"]
        assert tenant.decrypt("a", sealed[0]) == b"data"
        tenant.destroy_key("b")
        tenant.generate_key("c")
        assert tenant.audit() == []


def test_a_token_of_ones_own(tmp_path, monkeypatch):
    from pinfold.hardware.softhsm import find_module

    needs_backend("pkcs11")
    (tmp_path / "conf").write_text(f"directories.tokendir = {tmp_path}\n")
    monkeypatch.setenv("SOFTHSM2_CONF", str(tmp_path / "conf"))
    make = "softhsm2-util --init-token --free --label own --pin 1234 --so-pin 5678"
    subprocess.run(make.split(), check=True, capture_output=True)
    token = {"module": find_module(), "token": "own"}
    with pytest.raises(InputError, match="PINFOLD_PKCS11_PIN"):
        Service.create(tmp_path / "service", **token)
    monkeypatch.setenv("PINFOLD_PKCS11_PIN", "4321")
    with pytest.raises(Unauthorized, match="refuses the PIN"):
        Service.create(tmp_path / "service", **token)
    assert not os.listdir(tmp_path / "service")
    monkeypatch.setenv("PINFOLD_PKCS11_PIN", "1234")
    with Service.create(tmp_path / "service", **token) as service:
        tenant = service.create_vhsm(tmp_path / "tenant")
        assert (
            tenant.decrypt("k", tenant.encrypt(tenant.generate_key("k").name, b"data")) == b"data"
        )
