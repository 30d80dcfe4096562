"""A key store with what its users keep, and a replicated one with a time server."""

import json
import shutil
import time
from contextlib import contextmanager

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, padding
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from msgspec.structs import asdict

from pinfold.cks import CodeNeeded, Policy, PolicyRefused, Store, serve_time, verify_lock
from pinfold.cks.known_stores import KnownStore
from stored.sample import Sample, put_back, scratch
from support.cks import SECRET, code_at, join, log_in, public, signs

URL = "https://keys.example.org"
YEAR_2200 = 7_258_118_400
INSTANCES = "a", "b", "c"


def opened(folder):
    return Store(folder / "store", anchor_dir=folder / "anchor")


def _all_of(account):
    return asdict(account.overview()) | {"time": None, "log": account.audit()}


def make(folder):
    imported = ec.generate_private_key(ec.SECP256R1())
    oaep = padding.OAEP(padding.MGF1(SHA256()), SHA256(), None)
    with Store.create(folder / "store", folder / "anchor") as store:
        alice, bob = join(store, "alice"), join(store, "bob")
        work = alice.gen_key(label="work", policy=Policy(expires=YEAR_2200))
        alice.annotate(work, note="for letters")
        alice.delegate(work, "bob", Policy(operations=["sign"], uses=2))
        bob.sign(work, b"data")
        mail = alice.gen_key("rsa3072", label="mail")
        (folder / "ciphertext").write_bytes(public(mail).encrypt(b"a secret", oaep))
        pem = imported.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        alice.import_key(pem, label="imported")
        alice.gen_key(label="brief", policy=Policy(expires=time.time() + 86_400))
        alice.lock(alice.gen_key(label="locked"), YEAR_2200)
        (folder / "proof").write_bytes(alice.prove_lock("locked", "a challenge"))
        alice.create_group("release")
        alice.add_members("release", "bob", Policy(operations=["sign"]))
        alice.gen_key(group="release")
        alice.add_password("phone", "alice's phone")
        bob.enable_second_factor(SECRET, code_at(time.time()))
        KnownStore(URL, folder / "client").remember(store.identity().fingerprint)


def look(folder):
    with opened(folder) as store:
        identity, alice = store.identity(), log_in(store, "alice")
        proof = verify_lock((folder / "proof").read_bytes(), "a challenge", identity.fingerprint)
        assert proof.public_key_pem == alice.key("locked").public_key_pem
        assert KnownStore(URL, folder / "client").fingerprint() == identity.fingerprint
        return {
            "identity": identity,
            "alice": _all_of(alice),
            "group": alice.audit(group="release"),
            "proof": proof,
        }


@pytest.mark.slow
def keys_work_within_their_policies(folder):
    with opened(folder) as store:
        alice = store.account("alice", "alice's phone")
        assert alice.decrypt("mail", (folder / "ciphertext").read_bytes()) == b"a secret"
        assert signs(alice, alice.key("imported"))
        for label, why in (("brief", "expired"), ("locked", "locked")):
            with pytest.raises(PolicyRefused, match=why):
                alice.sign(label, b"data")
        with pytest.raises(CodeNeeded):
            log_in(store, "bob").overview()
        bob = log_in(store, "bob", code=code_at(time.time()))
        assert [signs(bob, key) for key in bob.overview().keys] == [True, True]
        with pytest.raises(PolicyRefused, match="no uses left"):
            bob.sign(alice.key("work"), b"data")
        new = store.reset_password("alice", "alice's reset", "bob's password").gen_key()
    with Store(folder / "store") as store:  # it has remembered where its anchor went
        assert signs(store.account("alice", "bob's password"), new)


@pytest.mark.slow
def keys_migrate_to_the_present_enclave(folder):
    with opened(folder) as old, scratch() as new, Store.create(new / "s", new / "a") as store:
        there = join(store, "alice")
        keys = log_in(old, "alice").migrate(there, "alice's reset")
        assert {key.label for key in keys} == {"work", "mail", "imported", "brief"}
        assert signs(there, there.key("work"))


def _use_time_server(folder, url):
    for path in (folder / name / "cks.json" for name in INSTANCES):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"time_server": url}))


def make_replicated(folder):
    with serve_time(folder / "time-key.pem") as url:
        for name in INSTANCES:
            peers = [folder / other for other in INSTANCES if other != name]
            Store.create(folder / name, folder / f"{name}-anchor", peers=peers, time_server=url)
        with Store(folder / "a") as store:
            join(store, "alice").gen_key(label="work", policy=Policy(expires=YEAR_2200))
    _use_time_server(folder, "https://time.example.org")


@contextmanager
def _without_the_first(folder):
    """Its operator has moved the instances, and edited each one's `cks.json`."""
    put_back(folder, *(f"{name}/cks.json" for name in INSTANCES))
    with serve_time(folder / "time-key.pem") as url:
        _use_time_server(folder, url)
        shutil.rmtree(folder / "a")
        with Store(folder / "b") as store:
            yield store


def look_replicated(folder):
    with _without_the_first(folder) as store:
        alice = log_in(store, "alice")
        facts = {"identity": store.identity(), "alice": _all_of(alice)}
        assert signs(alice, alice.key("work"))  # which is logged, and needs the signed time
        return facts


SAMPLES = (
    Sample(
        "cks", make, look, (keys_work_within_their_policies, keys_migrate_to_the_present_enclave)
    ),
    Sample("cks-replicated", make_replicated, look_replicated),
)
