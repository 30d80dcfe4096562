"""A service for each format of log, with its token, its tenants' files and what they encrypted."""

import sqlite3
from contextlib import closing

import pytest

from pinfold.hardware import softhsm
from pinfold.scaletrust import KeyRevoked, Service, TamperingDetected
from pinfold.scaletrust import folder as service_folder
from pinfold.scaletrust.apps import database
from pinfold.scaletrust.hsm.commands import Arguments, Command, F
from pinfold.scaletrust.hsm.cryptoki import Attribute, Class
from stored.sample import Sample
from support.scaletrust import operator

SIGNERS = {"signer": "p256", "site": "rsa2048"}
ROWS = [(1, "4111 1111"), (2, None), (3, b"\0\xff"), (4, 7), (5, 0.5)]


def cards(folder, **options):
    return database.opened(folder / "shop.db", "cards", "number", **options)


def _insert(folder, rows):
    with closing(sqlite3.connect(folder / "shop.db")) as shop, shop:
        shop.execute("CREATE TABLE IF NOT EXISTS cards (id INTEGER PRIMARY KEY, number)")
        shop.executemany("INSERT INTO cards VALUES (?, ?)", rows)


def _touch_the_restored_key(service):
    private = Arguments(template={Attribute.CLASS: Class.PRIVATE_KEY})
    with operator(service) as wire:
        for handle in wire.run(Command(F.FIND_OBJECTS, (), private)).handles:
            wire.run(Command(F.GET_ATTRIBUTE, (handle,), Arguments(attribute=Attribute.CLASS)))


def make_small(folder, log_format="luna"):
    with Service.create(folder / "service", log_format=log_format) as service:
        alice = service.create_vhsm(folder / "alice.json")
        alice.generate_key("main")
        (folder / "ciphertext").write_bytes(alice.encrypt("main", b"a secret"))


def make(folder):
    make_small(folder, "digests")
    with Service(folder / "service") as service:
        alice = service.tenant(folder / "alice.json")
        for name, kind in SIGNERS.items():
            alice.generate_key_pair(name, kind)
        (folder / "wrapped").write_bytes(alice.wrap_key("main", "signer"))
        _insert(folder, ROWS)
        with cards(folder, write=True) as column:
            column.encrypt(alice, "main")

        bob = service.create_vhsm(folder / "bob.json", batch=10)
        bob.sign(bob.generate_key_pair("touched").name, b"data")
        _touch_the_restored_key(service)
        with pytest.raises(TamperingDetected):
            bob.close()


def look(folder):
    log = list(service_folder.log_entries(folder / "service"))
    with Service(folder / "service") as service:
        facts = {"identity": service.identity(), "entries": len(log), "last": log[-1]}
        for path in sorted(folder.glob("*.json")):
            tenant = service.tenant(path)
            facts[path.stem] = {"keys": tenant.list_keys(), "alarms": tenant.audit()}
        alice = service.tenant(folder / "alice.json")
        assert alice.decrypt("main", (folder / "ciphertext").read_bytes()) == b"a secret"
        return facts


@pytest.mark.slow
def keys_work_unless_revoked(folder):
    with Service(folder / "service") as service:
        alice = service.tenant(folder / "alice.json")
        alice.unwrap_key("main", (folder / "wrapped").read_bytes(), "copy")
        for signer, name in (("signer", "signer"), ("site", "site"), ("copy", "signer")):
            assert alice.verify(name, b"data", alice.sign(signer, b"data"))
        with pytest.raises(KeyRevoked):
            service.tenant(folder / "bob.json").sign("touched", b"data")
        _insert(folder, [(6, "new")])
        with cards(folder, write=True) as column:
            assert column.encrypt(alice, "main") == 1
            assert column.read(alice, "main") == [*ROWS, (6, "new")]


def _missing():
    return None if softhsm.find_module() else softhsm.HINT


SAMPLES = (
    Sample("scaletrust", make, look, (keys_work_unless_revoked,), _missing),
    Sample("scaletrust-luna", make_small, look, (), _missing),
)
