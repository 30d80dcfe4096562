import copy
import datetime
import io
import json

import pytest
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from msgspec.structs import replace

from pinfold.errors import InputError, NewerFormat, Refused, Unauthorized
from pinfold.scaletrust import BadCiphertext, BadQuote, Service, UnknownKey, folder
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.enclave.shelf import SEARCHES
from pinfold.scaletrust.envelopes import CIPHERTEXT, WRAPPED_KEY, Ciphertext
from pinfold.scaletrust.hsm import factory
from pinfold.scaletrust.hsm.commands import F
from support import flip
from support.devices import needs_backend

SHA256 = hashes.SHA256()


def opened(kind, tenant, data):
    return kind.decode(data, tenant._file.tenant, tenant._own("aes").lineage)


@pytest.mark.parametrize("size", [0, 1, 7, 8, 13, 16, 24, 32, 511, 512])
def test_the_exact_length_is_kept(alice, size):
    for data in (bytes(size), bytes(range(256)).ljust(512, b"x")[:size]):
        assert alice.decrypt("aes", alice.encrypt("aes", data)) == data


def test_513_bytes_are_too_many_and_equal_data_does_not_show(alice):
    with pytest.raises(InputError, match="limit of 512 bytes"):
        alice.encrypt("aes", bytes(513))
    one, other = (opened(CIPHERTEXT, alice, alice.encrypt("aes", b"same")) for _ in range(2))
    assert one.blob != other.blob
    assert one.check != other.check


def test_a_data_key(alice):
    key = alice.generate_data_key("aes")
    assert len(key.plaintext) == 32
    assert alice.decrypt("aes", key.ciphertext) == key.plaintext
    assert "plaintext" not in repr(key)


def test_each_wrong_ciphertext_has_its_own_message(alice, bob):
    sealed = alice.encrypt("aes", b"data")
    for altered in (*(flip(sealed, at) for at in range(len(sealed))), sealed[:-1], b""):
        with pytest.raises(BadCiphertext, match="has been altered"):
            alice.decrypt("aes", altered)
    inner = opened(CIPHERTEXT, alice, sealed)
    for change in ({"blob": flip(inner.blob)}, {"tag": flip(inner.tag)}, {"length": 5}):
        with pytest.raises(BadCiphertext, match="has been altered"):
            alice.decrypt("aes", CIPHERTEXT.encode(replace(inner, **change)))
    with pytest.raises(BadCiphertext, match="another tenant's"):
        bob.decrypt("aes", sealed)
    alice.generate_key("other")
    with pytest.raises(BadCiphertext, match="another of this tenant's keys"):
        alice.decrypt("other", sealed)
    assert alice.audit() == []


@pytest.mark.parametrize("type", ["p256", "rsa2048"])
def test_signatures_verify_here_and_elsewhere(alice, type):
    public = load_pem_public_key(alice.generate_key_pair("k", type).public_key_pem.encode())
    signature = alice.sign("k", io.BytesIO(b"data"), hash="SHA-384")
    hash = hashes.SHA384()
    public.verify(
        signature, b"data", *([ec.ECDSA(hash)] if type == "p256" else [padding.PKCS1v15(), hash])
    )
    assert alice.verify("k", b"data", signature, hash="sha384")
    assert not alice.verify("k", b"other", signature, hash="sha384")
    assert not alice.verify("k", b"data", b"")

    key, name = alice.private_key("k"), x509.Name.from_rfc4514_string("CN=test")
    assert isinstance(copy.copy(key), rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey)
    days = datetime.datetime(2020, 1, 1), datetime.datetime(2040, 1, 1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *days).sign(key, SHA256)
    certificate.verify_directly_issued_by(certificate)
    with pytest.raises(TypeError, match="stays in the HSM"):
        key.private_numbers()


def test_pss(alice):
    alice.generate_key_pair("k", "rsa2048")
    key, mask = alice.private_key("k"), padding.MGF1(SHA256)
    for asked, salt in ((0, 0), (padding.PSS.DIGEST_LENGTH, 32), (padding.PSS.MAX_LENGTH, 222)):
        signature = key.sign(b"data", padding.PSS(mask, asked), SHA256)
        key.public_key().verify(signature, b"data", padding.PSS(mask, salt), SHA256)
    assert alice.verify("k", b"data", alice.sign("k", b"data", pss=True), pss=True)
    with pytest.raises(UnsupportedAlgorithm):
        key.sign(b"data", padding.PKCS1v15(), hashes.SHA1())


def test_a_batch_restores_its_key_once(place, service, alice, tmp_path):
    alice.generate_key_pair("k")
    with service.tenant(tmp_path / "alice", batch=10) as batched:
        batched.audit()
        start = len(list(folder.log_entries(place)))
        signatures = [batched.sign("k", b"%d" % n) for n in range(15)]
        signatures += batched.sign_all("k", [b"%d" % n for n in range(15, 130)])
    assert all(alice.verify("k", b"%d" % n, each) for n, each in enumerate(signatures))
    functions = [entry.function for entry in folder.log_entries(place)][start:]
    assert (functions.count(F.SIGN), functions.count(F.GENERATE_KEY)) == (130, 4)


@pytest.mark.parametrize("type", ["aes", "p256", "rsa2048"])
def test_a_wrapped_key_comes_back(alice, type):
    old = alice.generate_key("k") if type == "aes" else alice.generate_key_pair("k", type)
    sealed = alice.encrypt("k", b"data") if type == "aes" else None
    wrapped = alice.wrap_key("aes", "k")
    alice.destroy_key("k")
    assert alice.unwrap_key("aes", wrapped, "back").public_key_pem == old.public_key_pem
    if sealed:
        assert alice.decrypt("back", sealed) == b"data"
    else:
        assert alice.verify("back", b"data", alice.sign("back", b"data"))


def test_a_tenant_cannot_decrypt_its_own_wrapped_key(alice):
    alice.generate_key_pair("k")
    wrapped = alice.wrap_key("aes", "k")
    with pytest.raises(InputError, match="not a ciphertext"):
        alice.decrypt("aes", wrapped)
    inner = opened(WRAPPED_KEY, alice, wrapped)
    disguised = Ciphertext(inner.tenant, inner.lineage, inner.blob, inner.tag, 32, bytes(16))
    session = alice._session
    session.pad(alice._own("aes").id)
    with pytest.raises(BadCiphertext):
        session.ask(m.Decrypt(bytes(40), disguised.blob, disguised.tag), m.Shared)


def test_the_commander_gives_no_tenant_anothers_key(alice, bob):
    for request in (m.Pad([alice._own("aes").id]), m.Destroy(alice._own("aes").id)):
        with pytest.raises(UnknownKey):
            bob._session.ask(request, m.Done)


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda t: t.generate_key("aes"), "named 'aes' already"),
        (lambda t: t.generate_key("a\nb"), "control character"),
        (lambda t: t.generate_key_pair("k", "ed25519"), "one of aes, p256, rsa2048"),
        (lambda t: t.encrypt("aess", b""), "aes"),
        (lambda t: t.encrypt("aes", "text"), "must be bytes"),
        (lambda t: t.sign("aes", b""), "needs a signing key"),
        (lambda t: t.sign("aes", b"", hash="md5"), "one of sha256"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(alice, call, why):
    with pytest.raises(InputError, match=why):
        call(alice)
    assert [key.name for key in alice.list_keys()] == ["aes"]


def test_a_tenants_file_that_is_lost_old_or_damaged(service, alice, tmp_path):
    path = tmp_path / "alice"
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InputError, match="never replaced"):
        service.create_vhsm(path)
    old, newer = json.loads(path.read_text()), alice.generate_key("newer")
    path.unlink()
    with pytest.raises(InputError, match=r"tenant file .* is missing"):
        service.tenant(path)

    def with_file(**changes):
        path.write_text(json.dumps(old | changes))
        return service.tenant(path)

    zeros = "A" * 43 + "="
    for changes, error, why in [
        ({"version": 2}, NewerFormat, "format 2"),
        ({"token": "AA=="}, InputError, "is damaged"),
        ({"token": zeros}, Unauthorized, "does not know this tenant"),
        ({"service": "0" * 64}, BadQuote, "for another service"),
        ({"keys": {"aes": old["keys"]["aes"] | {"kek": zeros}}}, Refused, "file is damaged"),
    ]:
        with pytest.raises(error, match=why):
            with_file(**changes).encrypt("aes", b"")
    tenant = with_file()
    assert [key.name for key in tenant.list_keys()] == ["aes", ""]
    tenant.destroy_key(newer.key_id)
    assert [(key.name, key.revoked) for key in tenant.list_keys()] == [("aes", None)]


def test_two_users_of_one_file_lose_no_key(service, alice, tmp_path):
    other = service.tenant(tmp_path / "alice")
    other.generate_key("theirs")
    alice.generate_key("mine")
    assert other.decrypt("mine", alice.encrypt("mine", b"data")) == b"data"
    assert [key.name for key in alice.list_keys()] == ["aes", "theirs", "mine"]


def test_another_enclave_or_fingerprint_is_refused(place, service):
    for trust, why in (
        ({"enclave": "0" * 64}, "do not trust"),
        ({"fingerprint": "0" * 64}, "another"),
    ):
        stranger = Service(place, **trust)
        stranger._connected = service._link()
        with pytest.raises(BadQuote, match=why):
            stranger.identity()


def test_after_a_restart_many_keys_are_read_with_few_searches(tmp_path):
    needs_backend("pkcs11")
    names = [str(number) for number in range(SEARCHES + 10)]
    with Service.create(tmp_path / "service") as service:
        tenant = service.create_vhsm(tmp_path / "tenant")
        sealed = [tenant.encrypt(tenant.generate_key(name).name, name.encode()) for name in names]
    log = tmp_path / "service" / "hsm" / factory.LOG
    before = log.read_text().count(F.FIND_OBJECTS)
    with service:
        assert [each.decode() for each in map(tenant.decrypt, names, sealed)] == names
        assert not tenant.audit()
    assert log.read_text().count(F.FIND_OBJECTS) - before == SEARCHES + 2  # and the vHSM key's
