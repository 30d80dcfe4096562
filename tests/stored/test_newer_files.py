"""A file that has a version of its own is refused if that is higher, and is left as it was."""

import functools
import hashlib
import re
import sqlite3
import traceback
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import pinfold
from pinfold.cks.gnupg.failures import CardError
from pinfold.cks.known_stores import KnownStore
from pinfold.errors import NewerFormat, Refused
from pinfold.hardware.enclave.home import DATABASE, IMAGE
from pinfold.scaletrust import Service
from stored.sample import CURRENT
from stored.samples import SAMPLES, cks, holepunch, larch, safetypin, scaletrust
from support import needs


def in_text(path):
    text, count = re.subn(r'(version"?|"format")( ?[:=] ?)\d+', r"\1\g<2>99", path.read_text())
    path.write_text(text if count else f"version = 99\n{text}")


def in_sqlite(path, statement="PRAGMA user_version = 99"):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


def in_history(path):
    path.write_bytes(path.read_bytes().replace(b"history\n\0\1", b"history\n\0\x63", 1))


def in_ciphertext(path):
    data = b"PFSC\x63" + path.read_bytes()[5:-8]
    path.write_bytes(data + hashlib.sha256(b"pinfold/scaletrust/envelope\0" + data).digest()[:8])


def in_cell(path):
    in_sqlite(path, f"UPDATE cards SET number = x'{b'PFSD'.hex()}63{'00' * 40}' WHERE id = 2")


def encrypt_again(folder):
    with Service(folder / "service") as service, scaletrust.cards(folder, write=True) as column:
        column.encrypt(service.tenant(folder / "alice.json"), "main")


def recall(folder):
    KnownStore(cks.URL, folder / "client").fingerprint()


def remember_again(folder):
    KnownStore(cks.URL, folder / "client").remember("0" * 64)


CASES = [  # the sample, its file, where the version is, and what opens it if not a look
    ("safetypin", "fleet/deployment.json", in_text, None),
    ("safetypin", "fleet/provider/store.sqlite", in_sqlite, None),
    ("safetypin", "auditor/log.sqlite", in_sqlite, safetypin.a_recovery_waits_for_its_auditor),
    ("safetypin-served", "fleet/provider/tokens.sqlite", in_sqlite, safetypin.issue_to_bob),
    ("holepunch-plain", "store/holepunch.json", in_text, holepunch.opened),
    ("holepunch-plain", "store/history", in_history, holepunch.opened),
    ("larch", "log/larch-log.sqlite", in_sqlite, larch.moved),
    ("cks", "store/cks.json", in_text, None),
    ("cks", "store/sealed.sqlite", in_sqlite, None),
    ("cks", "client/*.json", in_text, recall),
    ("cks", "client/*.json", in_text, remember_again),
    ("cks-gnupg", "gnupg/pinfold-cks/card.json", in_text, None),
    ("scaletrust-luna", "service/scaletrust.json", in_text, None),
    ("scaletrust-luna", "alice.json", in_text, None),
    ("scaletrust-luna", "ciphertext", in_ciphertext, None),
    ("scaletrust", "shop.db", in_cell, encrypt_again),
    ("research", "journal.jsonl", in_text, None),
    *(("research", f"{name}.toml", in_text, None) for name in ("profile", "scenario", "grid")),
    ("difftest", "cases.json", in_text, None),
]


def unpacked(name):
    needs(not (hint := SAMPLES[name].missing()), f"a tool ({hint})")
    return SAMPLES[name].unpacked(CURRENT)


@functools.cache
def refusal(name, file, raise_version, opener):
    with unpacked(name) as folder:
        [path] = folder.glob(file)
        raise_version(path)
        before = path.read_bytes()
        with pytest.raises((NewerFormat, CardError)) as caught:
            (opener or SAMPLES[name].look)(folder)
        assert path.read_bytes() == before
    return caught.value


def marked(case):
    starts_an_enclave = case[1] in ("alice.json", "ciphertext", "shop.db")
    return pytest.param(case, id=case[1], marks=[pytest.mark.slow] * starts_an_enclave)


@pytest.mark.parametrize("case", [marked(case) for case in CASES])
def test_a_newer_file_is_refused_in_a_line(case):
    assert re.fullmatch(r".* (format|version) 99, .*this Pinfold reads.*", str(refusal(*case)))


@pytest.mark.parametrize(("name", "home"), [("cks", "store"), ("scaletrust-luna", "service")])
def test_a_later_releases_enclave_is_refused_by_its_measurement(name, home):
    with unpacked(name) as folder:
        with zipfile.ZipFile(path := folder / home / IMAGE, "a") as image:
            image.writestr("pinfold/later.py", "")
        measurement = hashlib.sha256(path.read_bytes()).hexdigest()
        before = (folder / home / DATABASE).read_bytes()
        with pytest.raises(Refused, match=f"not an enclave that you trust.* is {measurement}$"):
            SAMPLES[name].look(folder)
        assert (folder / home / DATABASE).read_bytes() == before


@pytest.mark.slow
def test_every_check_of_a_version_has_a_case():
    errors = [refusal(*case) for case in CASES]
    errors += [error.__context__ for error in errors if error.__context__]
    reached = {Path(at.filename) for e in errors for at in traceback.extract_tb(e.__traceback__)}
    sources = Path(pinfold.__file__).parent.rglob("*.py")
    checking = re.compile(r"check_version\(|raise NewerFormat")
    assert {path for path in sources if checking.search(path.read_text("utf-8"))} <= reached
