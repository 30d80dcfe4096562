"""Bytes that do not decode are refused by name."""

from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pinfold.errors import Refused
from pinfold.scaletrust.enclave import rounds
from pinfold.scaletrust.hsm import certificates

pytestmark = pytest.mark.parametrize("data", [b"\x91", b"\x07"], ids=["cut short", "a number"])


def test_the_results_that_a_host_claims(data):
    with pytest.raises(Refused, match="does not give the HSM's results"):
        rounds.send(SimpleNamespace(run=lambda *_: data), bytes(32), {}, None)


def test_a_statement_that_is_duly_signed(data):
    key = ec.generate_private_key(ec.SECP256R1())
    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    signed = certificates.Signed(data, key.sign(data, ec.ECDSA(SHA256())))
    with pytest.raises(Refused, match="does not lead back"):
        certificates.read(point, signed, certificates.Identity)
