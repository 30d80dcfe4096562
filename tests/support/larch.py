"""A user of Larch with one account of each kind, and ways to meddle with her messages."""

import shutil
import subprocess

from msgspec.structs import replace

from pinfold.larch.testbed import Testbed
from support import needs
from support.website import Website

SECRET = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"


class Shop(Website):
    """The site, without its socket."""

    def __init__(self):
        super().__init__()
        self.server_close()

    def enrol(self, vault, user="alice", **options):
        return self.register_complete(
            vault.add_fido2(self.register_begin(user), self.origin, **options)
        )

    def log_in(self, vault, user="alice"):
        return self.login_complete(vault.fido2(self.login_begin(user), self.origin))


def furnished(*committee, **options):
    """Accounts named "shop" for FIDO2, "bank" for TOTP, and "mail" and "news" for passwords."""
    bed = Testbed(*committee, **options)
    bed.shop = Shop()
    furnish(bed.device, bed.shop)
    return bed


def furnish(vault, shop):
    shop.enrol(vault, name="shop")
    vault.add_totp("bank", SECRET)
    vault.add_password("mail", "hunter2 é")
    vault.add_password("news")


def oathtool(time, secret=SECRET, algorithm="SHA1", digits=6, period=30):
    needs(shutil.which("oathtool"), "oathtool")
    options = [f"--totp={algorithm}", f"--digits={digits}", f"--time-step-size={period}"]
    command = ["oathtool", "--base32", *options, f"--now=@{time}", secret]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def is_right(code):
    return code.code == oathtool(code.time)


def logins(vault):
    return [(record.method, record.name) for record in vault.audit()]


def altering(kind, field, change, log=0):
    """A tap that changes one field of one kind of message."""

    def tap(heard_by, message):
        if heard_by == log and isinstance(message, kind):
            return replace(message, **{field: change(getattr(message, field))})
        return message

    return tap


def listening(heard):
    def tap(_, message):
        heard.append(message)
        return message

    return tap


def only(kind, messages):
    return [message for message in messages if isinstance(message, kind)]
