import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from hypothesis import given, settings
from hypothesis import strategies as st
from py_ecc.bls import G2ProofOfPossession

import pinfold.engines.py_ecc_parts  # noqa: F401  (it lowers the recursion limit again)
from pinfold.engines import new_engine
from pinfold.engines.bls12_381 import G1_IDENTITY, G2_IDENTITY
from pinfold.engines.p256 import ORDER
from pinfold.primitives import ecdsa, elgamal, multisig
from support import flip


def _raw(der):
    return b"".join(part.to_bytes(32) for part in utils.decode_dss_signature(der))


@pytest.mark.parametrize("name", ["reference", "fast"])
@settings(max_examples=10)
@given(st.integers(1, ORDER - 1), st.binary())
def test_ecdsa_matches_openssl(name, secret, message):
    engine, key = new_engine(name), ec.derive_private_key(secret, ec.SECP256R1())
    deterministic = key.sign(message, ec.ECDSA(hashes.SHA256(), deterministic_signing=True))
    assert ecdsa.sign(engine, secret, message) == _raw(deterministic)
    randomised = _raw(key.sign(message, ec.ECDSA(hashes.SHA256())))
    assert ecdsa.verify(engine, engine.public_key(secret), message, randomised)


def test_ecdsa_refuses_every_alteration(each_engine, rng):
    secret, public = elgamal.keygen(each_engine, rng)
    signature = ecdsa.sign(each_engine, secret, b"message")
    assert ecdsa.verify(each_engine, public, b"message", signature)
    for case in [
        (public, b"massage", signature),
        (flip(public, 0), b"message", signature),
        (bytes(33), b"message", signature),
        (public, b"message", flip(signature, 5)),
        (public, b"message", flip(signature)),
        (public, b"message", bytes(64)),
        (public, b"message", signature[:32] + b"\0" + signature[32:]),
        (public, b"message", signature[:32] + ORDER.to_bytes(32)),
    ]:
        assert not ecdsa.verify(each_engine, *case)


def test_bls_matches_the_ietf_suite(each_engine, rng):
    pairs = [multisig.keygen(each_engine, rng) for _ in range(2)]
    secret, public = pairs[0]
    assert public == G2ProofOfPossession.SkToPk(secret)
    proof = multisig.prove_possession(each_engine, secret, public)
    assert proof == G2ProofOfPossession.PopProve(secret)
    assert multisig.verify_possession(each_engine, public, proof)

    signatures = [multisig.sign(each_engine, secret, b"update") for secret, _ in pairs]
    total = multisig.add_signatures(each_engine, signatures)
    assert total == G2ProofOfPossession.Aggregate(signatures)
    assert signatures[0] == G2ProofOfPossession.Sign(secret, b"update")
    key = multisig.add_keys(each_engine, [public for _, public in pairs])
    assert multisig.verify(each_engine, key, b"update", total)
    assert not multisig.verify(each_engine, key, b"update", signatures[0])
    assert multisig.remove_keys(each_engine, key, [pairs[1][1]]) == public


def test_a_rogue_key_forges_an_aggregate_but_cannot_prove_possession(engine, rng):
    (_, honest), (secret, chosen) = multisig.keygen(engine, rng), multisig.keygen(engine, rng)
    rogue = multisig.remove_keys(engine, chosen, [honest])
    both = multisig.add_keys(engine, [honest, rogue])
    assert multisig.verify(engine, both, b"forged", multisig.sign(engine, secret, b"forged"))
    proof = multisig.prove_possession(engine, secret, rogue)
    assert not multisig.verify_possession(engine, rogue, proof)


def test_a_signature_is_no_proof_of_possession_and_the_identity_is_no_key(engine, rng):
    secret, public = multisig.keygen(engine, rng)
    assert not multisig.verify_possession(engine, public, multisig.sign(engine, secret, public))
    assert not multisig.verify(engine, G1_IDENTITY, b"anything", G2_IDENTITY)
    assert not multisig.verify(engine, public, b"anything", bytes(96))
