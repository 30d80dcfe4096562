"""A user's vaults and log, with a backup and a browser's launcher; and a vault with three logs."""

import base64
import json
import shutil
import subprocess
import sys
import warnings
from contextlib import closing, contextmanager
from unittest import mock

import pytest
from cryptography.hazmat.primitives.hashes import SHA1, SHA256
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from fido2.server import Fido2Server
from fido2.webauthn import AttestedCredentialData

from pinfold.errors import Refused
from pinfold.hardware.block_store import SqliteStore
from pinfold.larch import LogWarning, Policy, Vault, links
from pinfold.larch.browser import installer
from pinfold.larch.client.totp import PREPARED_FILE
from pinfold.larch.log.folder import DATABASE, LogFolder
from pinfold.larch.log.presignatures import _SEEN
from pinfold.safetypin import Deployment, Parameters
from stored.sample import OLD, Sample, put_back

SEED, PASSWORD, PIN = bytes(range(20)), "hunter2 é", "0123"
ORIGIN, CENTURY = "https://shop.example", 36_500 * 86_400
LOGS = "one", "two", "three"


@contextmanager
def _on_the_old_laptop(folder):
    """A vault keeps its logs' paths, even inside a backup, so it is never told the real ones."""

    def log(path, *arguments, **options):
        return LogFolder(folder / path.name, *arguments, **options)

    with (
        mock.patch.object(links, "LogFolder", log),
        warnings.catch_warnings(action="ignore", category=LogWarning),
    ):
        yield


@contextmanager
def _warned(words):
    """Unlike `pytest.warns`, it lets an error through as it is."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    assert any(words in str(each.message) for each in caught), caught


def moved(folder, name="vault", logs=("log",)):
    vault = Vault(folder / name)
    for log in logs:
        vault.relocate(f"{OLD}/{log}", folder / log)
    return vault


def _site():
    return Fido2Server({"id": "shop.example", "name": "Shop"}, verify_top_origin=lambda _: False)


def _register(vault, folder):
    options, state = _site().register_begin({"id": b"alice", "name": "alice"})
    response = vault.add_fido2(dict(options.public_key), ORIGIN, name="shop")
    (folder / "credential").write_bytes(_site().register_complete(state, response).credential_data)


def _log_in(vault, folder):
    known = [AttestedCredentialData((folder / "credential").read_bytes())]
    options, state = _site().authenticate_begin(known)
    _site().authenticate_complete(state, known, vault.fido2(dict(options.public_key), ORIGIN))


def _all_of(vault):
    return {
        "accounts": vault.accounts(),
        "records": vault.audit(changes=True),
        "devices": vault.devices(),
        "status": vault.status(),
    }


def make(folder):
    parameters = Parameters.preset("paper", hsms=1, cluster=1, slots=2**9, pin_memory_kib=32)
    policy = Policy(objection_seconds=CENTURY, logins_per_hour=50, networks=["127.0.0.0/8"])
    with _on_the_old_laptop(folder):
        vault = Vault.enroll(folder / "vault", f"{OLD}/log", presignatures=12, policy=policy)
        _register(vault, folder)
        _log_in(vault, folder)
        vault.add_password("mail", PASSWORD, site="mail.example", user="alice")
        vault.add_password("old")
        vault.password("old")
        vault.remove("password", "old")
        vault.add_totp("bank", base64.b32encode(SEED).decode())
        vault.add_totp("work", base64.b32encode(SEED).decode(), algorithm="SHA256", digits=8)
        vault.backup(Deployment.create(folder / "fleet", parameters), user="alice", pin=PIN)
        phone = vault.add_device(folder / "phone", name="phone")
        vault.add_device(folder / "stolen", name="stolen").password("mail")
        phone.revoke("stolen")  # which the first vault has yet to hear of
        phone.replenish(4)
        phone.set_policy(Policy(objection_seconds=CENTURY))
        phone.prepare_totp()
    (folder / "phone" / PREPARED_FILE).unlink()  # megabytes, and a cache; the log keeps its half
    installed = installer.install(folder / "vault", profile=folder / "browser")
    shutil.move(installed.launcher, folder / "launcher")
    shutil.rmtree(folder / "browser")


def look(folder):
    with _warned("'phone' asks for"):
        facts = _all_of(moved(folder))
    assert [each.name for each in facts["accounts"]] == ["shop", "mail", "bank", "work"]
    assert len(facts["status"].proposals) == 2
    return facts


@pytest.mark.slow
def passwords_and_passkeys_log_in(folder):
    phone = moved(folder, "phone")
    with _warned("a looser policy"):
        status = phone.status()
        if problem := status.logs[0].problem:
            raise Refused(problem)
    with warnings.catch_warnings(action="ignore", category=LogWarning):
        for proposal in status.proposals:
            phone.object(proposal.id)
    vault = moved(folder)
    for device in (vault, phone):
        assert device.password("mail") == PASSWORD
        _log_in(device, folder)
    assert vault.add_password("news") == phone.password("news")
    with _warned("'phone' dealt presignatures"):
        names = [record.name for record in vault.audit()]
    assert names == ["shop", "old", "mail", "mail", "shop", "mail", "shop", "news"]


@pytest.mark.slow
def codes_are_right(folder):
    with warnings.catch_warnings(action="ignore", category=LogWarning):
        for device, name, digits, algorithm in (
            ("vault", "bank", 6, SHA1),
            ("phone", "work", 8, SHA256),
        ):
            found = moved(folder, device).totp(name)
            assert found.code == TOTP(SEED, digits, algorithm(), 30).generate(found.time).decode()


def an_offers_id_stays_used(folder):
    """Only a thief offers one again, so this reads the log as it then would."""
    with closing(SqliteStore(folder / "log" / DATABASE)) as log:
        marks = [_SEEN.load(log.get(key)) for key in log.keys("user/") if "/offer/" in key]
    assert marks == [True, True]


def a_revoked_device_can_only_audit(folder):
    with warnings.catch_warnings(action="ignore", category=LogWarning):
        stolen = moved(folder, "stolen")
        assert [record.name for record in stolen.audit()] == ["shop", "old", "mail"]
        with pytest.raises(Refused, match="revoked"):
            stolen.password("mail")


def the_backup_restores(folder):
    with warnings.catch_warnings(action="ignore", category=LogWarning):
        Vault.restore(folder / "restored", Deployment(folder / "fleet"), user="alice", pin=PIN)
        assert moved(folder, "restored").password("mail") == PASSWORD


def an_installed_extension_reaches_its_host(folder):
    moved(folder)
    put_back(folder, "launcher")
    options = {"challenge": "A" * 43, "rpId": "shop.example"}
    asked = {"version": 1, "step": "accounts", "ceremony": "get", "origin": ORIGIN}
    message = json.dumps(asked | {"options": options}).encode()
    framed = len(message).to_bytes(4, sys.byteorder) + message
    done = subprocess.run([folder / "launcher"], input=framed, capture_output=True, check=True)
    assert json.loads(done.stdout[4:])["accounts"] == [{"name": "shop", "user": "alice"}]


def make_several(folder):
    with _on_the_old_laptop(folder):
        logs = [f"{OLD}/{log}" for log in LOGS]
        vault = Vault.enroll(folder / "vault", logs, threshold=2, presignatures=18)
        _register(vault, folder)
        vault.add_password("mail", PASSWORD)
        vault.refresh()
        Vault(folder / "vault", skip=logs[:1]).password("mail")


def any_two_logs_will_do(folder):
    moved(folder, logs=LOGS)
    for log in LOGS:
        assert Vault(folder / "vault", skip=[folder / log]).password("mail") == PASSWORD
    _log_in(Vault(folder / "vault"), folder)


SAMPLES = (
    Sample(
        "larch",
        make,
        look,
        (
            passwords_and_passkeys_log_in,
            codes_are_right,
            an_offers_id_stays_used,
            a_revoked_device_can_only_audit,
            the_backup_restores,
            an_installed_extension_reaches_its_host,
        ),
    ),
    Sample(
        "larch-several",
        make_several,
        lambda folder: _all_of(moved(folder, logs=LOGS)),
        (any_two_logs_will_do,),
    ),
)
