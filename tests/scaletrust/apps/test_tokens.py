"""ES256 tokens, against PyJWT's verifier."""

import jwt
import pytest

from pinfold.errors import InputError
from pinfold.scaletrust.apps.tokens import Issuer, read_claims


def test_a_token_verifies_under_its_own_key_alone(keys):
    keys.generate_key_pair("other")
    token = Issuer(keys, "p256").issue({"sub": "älice", "admin": False}, lifetime=60)
    claims = jwt.decode(token, keys.private_key("p256").public_key(), ["ES256"])
    assert (claims["sub"], claims["admin"], claims["exp"] - claims["iat"]) == ("älice", False, 60)
    assert jwt.get_unverified_header(token) == {"alg": "ES256", "typ": "JWT", "kid": "p256"}
    with pytest.raises(jwt.InvalidSignatureError):
        jwt.decode(token, keys.private_key("other").public_key(), ["ES256"])


def test_the_claims_own_expiry_stands(vhsm):
    token = Issuer(vhsm, "p256").issue({"exp": 1})
    with pytest.raises(jwt.ExpiredSignatureError):
        jwt.decode(token, vhsm.key("p256").public_key_pem, ["ES256"])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("rsa2048", b"{}", "needs a p256 key"),
        ("aes", b"{}", "needs a signing key"),
        ("p256", b"[]", "a JSON object"),
        ("p256", b"{", "not JSON"),
        ("p256", b'{"a": NaN}', "not JSON"),
        ("p256", b'{"exp": "soon"}', "'exp' must be a number"),
        ("p256", b'{"iss": 1}', "make no token"),
    ],
)
def test_bad_input_is_named(vhsm, name, text, cause):
    with pytest.raises(InputError, match=cause):
        Issuer(vhsm, name).issue(read_claims(text))


def test_the_command_prints_a_token(command, vhsm, tmp_path):
    (file := tmp_path / "claims.json").write_text('{"sub": "alice"}')
    done = command("token", file, "--name", "p256", "--lifetime", "5 min")
    claims = jwt.decode(done.stdout.strip(), vhsm.key("p256").public_key_pem, ["ES256"])
    assert (claims["sub"], claims["exp"] - claims["iat"]) == ("alice", 300)
