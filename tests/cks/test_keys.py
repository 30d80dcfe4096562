import hashlib

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding

from pinfold.cks import Policy, PolicyRefused, UnknownKey, channel, limits
from pinfold.errors import InputError, Refused
from support import flip
from support.cks import public, signs

OAEP = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)


def test_an_rsa_key_signs_and_decrypts_and_a_wrong_padding_costs_a_use(alice):
    key = alice.gen_key("RSA-3072", policy=Policy(uses=5))
    assert public(key).key_size == 3072
    assert signs(alice, key)
    sealed = public(key).encrypt(b"secret", OAEP)
    assert alice.decrypt(key, sealed) == b"secret"
    old = public(key).encrypt(b"older", padding.PKCS1v15())
    assert alice.decrypt(key, old, padding="pkcs1") == b"older"
    with pytest.raises(Refused, match="ciphertext is damaged"):
        alice.decrypt(key, flip(sealed))
    with pytest.raises(InputError, match="384 bytes, not 5"):
        alice.decrypt(key, b"short")
    assert alice.key(key).policy.uses == 1


def test_a_p256_key_agrees_on_a_secret(alice, key):
    sender = ec.generate_private_key(ec.SECP256R1())
    assert alice.decrypt(key, channel.point_of(sender)) == sender.exchange(ec.ECDH(), public(key))
    for point in (flip(channel.point_of(sender)), b"", b"\0"):
        with pytest.raises(InputError, match="a point on its curve"):
            alice.decrypt(key, point)


@pytest.mark.parametrize("hash", [hashes.SHA224(), hashes.SHA384(), hashes.SHA512()])
def test_other_hashes(alice, key, hash):
    public(key).verify(alice.sign("work", b"data", hash=hash.name), b"data", ec.ECDSA(hash))
    with pytest.raises(InputError, match=f"has {hash.digest_size} bytes, not 32"):
        alice.sign_digest(key, bytes(32), hash=hash.name)


def test_labels(alice, bob, key):
    with pytest.raises(InputError, match="labelled 'work' already"):
        alice.gen_key(label=" work ")
    with pytest.raises(InputError, match="look like an id"):
        alice.annotate(key, label=key.key_id)
    assert bob.gen_key(label="work").key_id != key.key_id
    alice.annotate(key, label="cafe\u0301 <b>", note="a note")
    assert alice.key("caf\u00e9 <b>") == alice.key(key.key_id.upper())
    assert alice.key(key).note == "a note"


def test_a_deleted_key_is_gone_and_its_entries_stay(alice, key):
    alice.delete_key(key)
    with pytest.raises(UnknownKey):
        alice.sign(key, b"data")
    assert [entry.operation for entry in alice.audit(key)] == ["gen_key", "delete_key"]


def test_the_policy_binds_the_owner_too(bed, alice, key):
    for policy, why in [
        (Policy(operations="decrypt"), "does not allow sign"),
        (Policy(uses=0), "no uses left"),
        (Policy(expires=bed.time), "has expired"),
    ]:
        assert alice.set_policy(key, policy).policy == policy
        with pytest.raises(PolicyRefused, match=why):
            alice.sign(key, b"data")
    alice.set_policy(key, Policy())
    assert signs(alice, key)


def test_the_number_of_keys_is_limited(alice):
    for _ in range(limits.MAX_KEYS):
        alice.gen_key()
    with pytest.raises(Refused, match="at most 100 keys"):
        alice.gen_key()


def test_the_log_has_each_use_and_each_refusal(bed, alice, key):
    alice.set_policy(key, Policy(uses=1))
    bed.wait(100)
    signature = alice.sign(key, b"data")
    bed.wait(100)
    with pytest.raises(PolicyRefused):
        alice.sign(key, b"more")
    (used,) = alice.audit("work", since=bed.time - 150, until=bed.time - 50)
    assert (used.time, used.user, used.password) == (bed.time - 100, "alice", "main")
    assert used.input == hashlib.sha256(b"data").hexdigest()
    assert used.output == hashlib.sha256(signature).hexdigest()
    assert [each.refused for each in alice.audit(last=2)] == [
        "",
        "the key's policy has no uses left",
    ]


def test_a_long_log_is_read_in_pages(alice, key):
    digests = [number.to_bytes(32) for number in range(450)]
    for digest in digests:
        alice.sign_digest(key, digest)
    assert [each.input for each in alice.audit(key)[1:]] == [each.hex() for each in digests]


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda a: a.gen_key("ed25519"), "one of p256, rsa3072"),
        (lambda a: a.gen_key(label="a\nb"), "control character"),
        (lambda a: a.gen_key(label="x" * 201), "0 to 200 characters"),
        (lambda a: a.gen_key(policy={"uses": 1}), "cks.Policy"),
        (lambda a: a.sign("work", "text"), "must be bytes"),
        (lambda a: a.sign(None, b""), "id or label is text"),
        (lambda a: a.decrypt("work", bytes(2**20)), "over the limit"),
        (lambda a: a.delegate("work", []), "from 1 to 1,000 users"),
        (lambda a: a.delegate("work", 7), "name is text"),
        (lambda a: a.lock("work", float("nan")), "Unix seconds"),
        (lambda a: a.set_policy("work", Policy(expires=3600)), "has passed"),
        (lambda a: Policy(uses=-1), "whole number"),
        (lambda a: Policy(operations=["verify"]), "among sign and decrypt"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(alice, key, call, why):
    with pytest.raises(InputError, match=why):
        call(alice)
    assert alice.overview().keys == [key]
