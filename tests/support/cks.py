"""What the key store's tests share."""

from contextlib import contextmanager

from cryptography.hazmat.primitives.asymmetric import ec, padding
from cryptography.hazmat.primitives.hashes import SHA1, SHA256
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from cryptography.hazmat.primitives.twofactor.totp import TOTP

SECRET = bytes(range(20))


class PowerCut(BaseException):
    pass


def public(key):
    return load_pem_public_key(key.public_key_pem.encode())


def signs(account, key, data=b"data"):
    """Raises if the signature is not the key's."""
    scheme = [ec.ECDSA(SHA256())] if key.type == "p256" else [padding.PKCS1v15(), SHA256()]
    public(key).verify(account.sign(key, data), data, *scheme)
    return True


def join(store, name, **options):
    return store.create_user(name, f"{name}'s password", f"{name}'s reset", **options)


def log_in(store, name, **options):
    return store.account(name, f"{name}'s password", **options)


def code_at(seconds):
    return TOTP(SECRET, 6, SHA1(), 30).generate(seconds).decode()


@contextmanager
def power_cut(machine, step):
    """Before the machine's write or increment of that number. Gives the steps that it took."""
    steps = []

    def guarded(name, real):
        def run(*arguments):
            if len(steps) >= step:
                raise PowerCut
            steps.append(name)
            return real(*arguments)

        return run

    machine.disk.write = guarded("write", machine.disk.write)
    machine.anchor.increment = guarded("increment", machine.anchor.increment)
    try:
        yield steps
    except PowerCut:
        steps.append("cut")
    finally:
        del machine.disk.write, machine.anchor.increment
        machine.restart()
