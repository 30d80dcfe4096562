"""What one user waits for a signature, with nobody else at the store."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from pinfold import cks
from pinfold.cks.client import stretch
from pinfold.cks.enclave.algorithms import Private, pkcs8
from pinfold.common.extras import lacking
from pinfold.models.key_store.load import new_store
from pinfold.models.timing import seconds

LOCAL, FOLDER, HTTP = "a key in memory", "a store in a folder", "a store over HTTP"
STRETCHING = "stretching the password"
UNLIMITED = 10**9  # requests a minute
_USER, _PASSWORD, _MESSAGE = "alice", "a password", b"a message to sign"

Signer = Callable[[], bytes]


def signature_seconds(type: str, runs: int) -> dict[str, list[float]]:
    """One key signs in each way, by turns. HTTP is left out without the `service` extra."""
    key: Private = (
        ec.generate_private_key(ec.SECP256R1())
        if type == "p256"
        else rsa.generate_private_key(65537, 3072)
    )
    with ExitStack() as stack:
        signers: dict[str, Signer] = {LOCAL: partial(_sign, key)}
        signers[FOLDER] = stack.enter_context(_signer(cks.Store(_place(stack)), key))
        if not lacking("service"):
            place = _place(stack)
            url = stack.enter_context(cks.serve(place, requests_per_minute=UNLIMITED))
            store = cks.Store(url, client_dir=place.with_name("client"))
            signers[HTTP] = stack.enter_context(_signer(store, key))
        times = {way: list[float]() for way in signers}
        for _ in range(1 + runs):
            for way, sign in signers.items():
                times[way].append(_timed(sign, key))
    return {way: each[1:] for way, each in times.items()}


def stretching_seconds(runs: int) -> list[float]:
    return [seconds(partial(stretch, _USER, _PASSWORD.encode())) for _ in range(runs)]


def _place(stack: ExitStack) -> Path:
    return stack.enter_context(new_store())


@contextmanager
def _signer(store: cks.Store, key: Private) -> Iterator[Signer]:
    with store:
        account = store.create_user(_USER, _PASSWORD, "a reset password")
        yield partial(account.sign, account.import_key(pkcs8(key)), _MESSAGE)


def _sign(key: Private) -> bytes:
    if isinstance(key, rsa.RSAPrivateKey):
        return key.sign(_MESSAGE, padding.PKCS1v15(), SHA256())
    return key.sign(_MESSAGE, ec.ECDSA(SHA256()))


def _timed(sign: Signer, key: Private) -> float:
    """Raises if the signature is wrong."""
    made: list[bytes] = []
    taken = seconds(lambda: made.append(sign()))
    if isinstance(key, rsa.RSAPrivateKey):
        key.public_key().verify(made[0], _MESSAGE, padding.PKCS1v15(), SHA256())
    else:
        key.public_key().verify(made[0], _MESSAGE, ec.ECDSA(SHA256()))
    return taken
