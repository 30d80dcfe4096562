"""What is on the disk before a command runs, and what must still be there after it."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec

from pinfold import cks, larch, safetypin, scaletrust
from pinfold.errors import Refused
from pinfold.holepunch import Volume
from support import tiny

PRECIOUS = b"acknowledged"
ORIGIN = "https://example.com"
TOTP_SECRET = "JBSWY3DPEHPK3PXP" * 2
_REGISTRATION = {
    "rp": {},
    "user": {"id": "AAAA", "name": "ann"},
    "challenge": "AAAA",
    "pubKeyCredParams": [],
}
_SPELLINGS = {
    "marks": lambda name: f"-a b'\"%41?,:$`\\*[red]é/-{name}",
    "breaks": lambda name: f"a#b=c\nd\t/ {name}",
    "bytes": lambda name: os.fsdecode(b"\xff\xe9/\xfe") + name,
    "long": lambda name: f"{'d' * 80}/{name.rjust(255, 'f')}",
}
SPELLINGS = tuple(_SPELLINGS)


class World:
    """Its methods run in the disk's root folder."""

    backend = program = None  # that it needs
    plain = ()  # a spelling and a name, for each that is refused when the world is made

    def __init__(self, spelling):
        self._spelling = spelling
        self.folder = Path(_SPELLINGS[spelling]("")).parts[:1]

    def __call__(self, name):
        return Path(name if (self._spelling, name) in self.plain else self.spelt(name))

    def spelt(self, name):
        return _SPELLINGS[self._spelling](name)

    def build(self):
        Path(*self.folder).mkdir(parents=True)
        self("file").write_bytes(PRECIOUS)
        self.furnish()

    def furnish(self):
        self("grid.toml").write_text('model = "security"\n[grid]\ncluster = [10, 20]\n')

    def check(self):
        assert self("file").read_bytes() == PRECIOUS

    def tidy(self):
        """Stops what is meant to outlive a command."""


class Fleet(World):
    def furnish(self):
        fleet = safetypin.Deployment.create(self("fleet"), tiny(collections=24))
        self("large").write_bytes(os.urandom(50_000))
        for user in ("ann", "bob"):
            fleet.backup(self("file"), user=user, pin="1")
        safetypin.auditor_key(self("auditor"))

    def check(self):
        safetypin.Deployment(self("fleet")).audit()
        self.recovers("bob", "1")

    def recovers(self, user, pin, name="file"):
        safetypin.Deployment(self("fleet")).recover(self(user), user=user, pin=pin)
        assert self(user).read_bytes() == self(name).read_bytes()


class Files(World):
    anchor, plain = "sim", (("bytes", "anchor"),)

    def furnish(self):
        self("point").mkdir()
        with Volume.create(
            self("store"), "pw", anchor_dir=self("anchor"), anchor=self.anchor, grace_seconds=3600
        ) as volume:
            volume.write_bytes("kept", PRECIOUS)
            volume.write_bytes("gone", bytes(20_000))
            volume.fsync()
            volume.unlink("gone")

    def check(self):
        try:
            volume = Volume(self("store"), "pw")
        except Refused:
            volume = Volume(self("store"), "new")
        with volume:
            assert (volume.read_bytes("kept"), volume.check().clean) == (PRECIOUS, True)


class FilesOnSwtpm(Files):
    anchor = backend = "swtpm"


class FilesOnSofthsm(Files):
    anchor = backend = "pkcs11"
    plain = (*Files.plain, ("breaks", "anchor"))


class Logins(World):
    plain = (("bytes", "log"),)

    def furnish(self):
        policy = larch.Policy(objection_seconds=3600)
        vault = larch.Vault.enroll(self("vault"), self("log"), presignatures=40, policy=policy)
        vault.add_password("kept", PRECIOUS.decode())
        vault.add_password("site")
        vault.add_totp("site", TOTP_SECRET)
        vault.add_fido2(_REGISTRATION, ORIGIN, name="site")
        vault.add_device(self("spare"), name="spare")
        vault.replenish(2)
        Path("proposal").write_text(vault.status().proposals[0].id)
        self("create.json").write_text(json.dumps(_REGISTRATION | {"rp": {"id": "example.org"}}))
        self("get.json").write_text(json.dumps({"challenge": "AAAA"}))

    def check(self):
        names = "vault", "new"
        vault = next(larch.Vault(self(n)) for n in names if (self(n) / "larch-vault").exists())
        assert vault.password("kept") == PRECIOUS.decode()
        assert vault.audit()[-1].name == "kept"


class BackedUpLogins(Logins):
    def furnish(self):
        super().furnish()
        fleet = safetypin.Deployment.create(self("fleet"), tiny())
        larch.Vault(self("vault")).backup(fleet, user="ann", pin="1")


class Keys(World):
    plain = tuple(("bytes", name) for name in ("store", "anchor", "other", "other-anchor", "gpg"))

    def furnish(self):
        key = ec.generate_private_key(ec.SECP256R1())
        pem, point = forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo
        self("peer").write_bytes(key.public_key().public_bytes(pem, point))
        secret = key.private_bytes(pem, forms.PrivateFormat.PKCS8, forms.NoEncryption())
        self("key.pem").write_bytes(secret)
        with cks.Store.create(self("store"), self("anchor")) as store:
            Path("fingerprint").write_text(store.identity().fingerprint)
            ann, bob = (store.create_user(user, "pw", "reset") for user in ("ann", "bob"))
            ann.gen_key("p256", label="kept")
            bob.gen_key("p256", label="k")
            bob.delegate("k", "ann")
            bob.gen_key("p256", label="locked")
            bob.lock("locked", time.time() + 10**5)
            self("proof").write_bytes(bob.prove_lock("locked", "challenge"))
            bob.add_password("phone", "other")
            bob.create_group("team")
            bob.add_members("team", "ann")

    def check(self):
        with cks.Store(self("store")) as store:
            assert store.account("ann", "pw").sign("kept", PRECIOUS)


class TwoKeyStores(Keys):
    def furnish(self):
        super().furnish()
        with cks.Store.create(self("other"), self("other-anchor")) as store:
            Path("fingerprint").write_text(store.identity().fingerprint)
            store.create_user("bob", "pw", "reset")

    def check(self):
        with cks.Store(self("other")) as store:
            assert store.account("bob", "pw").sign("k", PRECIOUS)


class GnuPG(Keys):
    program = "gpg"
    plain = (*Keys.plain, ("marks", "gpg"), ("breaks", "gpg"), ("long", "gpg"))

    def tidy(self):
        for home in filter(Path.is_dir, (self("gpg").absolute(), self("new").absolute())):
            for action in (["--kill", "all"], ["--remove-socketdir"]):
                with suppress(subprocess.CalledProcessError):
                    command = [shutil.which("gpgconf"), "--homedir", home, *action]
                    subprocess.run(command, capture_output=True, check=True)


class Tenants(World):
    backend, plain = "pkcs11", (("breaks", "service"),)

    def furnish(self):
        with scaletrust.Service.create(self("service")) as service:
            tenant = service.create_vhsm(self("tenant"))
            tenant.generate_key("aes")
            tenant.generate_key_pair("p256")
            self("sealed").write_bytes(tenant.encrypt("aes", PRECIOUS))
            self("wrapped").write_bytes(tenant.wrap_key("aes", "p256"))
            self("signature").write_bytes(tenant.sign("p256", PRECIOUS))
            with closing(sqlite3.connect("database")) as database, database:
                database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, a, b)")
                database.executemany("INSERT INTO t VALUES (?, 'x', 'y')", zip(range(200)))
        self("claims").write_text('{"sub": "ann"}')
        Path("database").rename(self("database"))

    def check(self):
        with scaletrust.Service(self("service")) as service:
            tenant = service.tenant(self("tenant"))
            assert tenant.decrypt("aes", self("sealed").read_bytes()) == PRECIOUS
            assert not tenant.audit()
