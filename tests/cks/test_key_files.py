import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    pkcs12,
)

from pinfold.errors import InputError
from support import flip
from support.cks import public, signs

P256 = ec.derive_private_key(12345, ec.SECP256R1())
LOCKED = BestAvailableEncryption(b"password")


def saved(key, encoding=Encoding.PEM, form=PrivateFormat.PKCS8, lock=None):
    return key.private_bytes(encoding, form, lock or NoEncryption())


@pytest.fixture(scope="module", params=["p256", "rsa3072"])
def private(request):
    return P256 if request.param == "p256" else rsa.generate_private_key(65537, 3072)


@pytest.mark.parametrize("encoding", [Encoding.PEM, Encoding.DER])
@pytest.mark.parametrize("form", [PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL])
def test_each_form_is_imported(alice, private, encoding, form):
    key = alice.import_key(saved(private, encoding, form))
    assert (public(key), key.origin) == (private.public_key(), "imported")
    assert signs(alice, key)


def test_what_editors_and_openssl_add_is_passed_over(alice):
    text = saved(P256, form=PrivateFormat.TraditionalOpenSSL).decode()
    curve = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n"
    for data in (curve + text, text.encode("utf-16"), "\ufeff  " + text.replace("\n", " \r\n  ")):
        assert public(alice.import_key(data)) == P256.public_key()


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"", "empty"),
        (b"hello", "neither PEM nor DER"),
        (b'{"kty": "EC"}', "JWK"),
        (saved(P256) * 2, "2 private keys"),
        (saved(P256)[:-60], "damaged private key"),
        (saved(P256, Encoding.DER)[:-9], "damaged DER"),
        (saved(P256, lock=LOCKED), "encrypted"),
        (saved(P256, Encoding.DER, lock=LOCKED), "encrypted"),
        (saved(P256, form=PrivateFormat.TraditionalOpenSSL, lock=LOCKED), "encrypted"),
        (saved(P256, form=PrivateFormat.OpenSSH), "OPENSSH PRIVATE KEY"),
        (saved(ec.derive_private_key(5, ec.SECP384R1())), "secp384r1"),
        (saved(ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32))), "Ed25519"),
        (saved(rsa.generate_private_key(65537, 2048)), "RSA-2048"),
        (P256.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH), "SSH public key"),
        (
            P256.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo),
            "a public",
        ),
        (pkcs12.serialize_key_and_certificates(b"", P256, None, None, LOCKED), "PKCS#12"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_named(alice, data, name):
    with pytest.raises(InputError, match=name):
        alice.import_key(data)


def test_a_key_whose_numbers_disagree_is_refused(alice, private):
    der = saved(private, Encoding.DER, PrivateFormat.TraditionalOpenSSL)
    with pytest.raises(InputError):
        alice.import_key(flip(der, 20))
    assert not alice.overview().keys
