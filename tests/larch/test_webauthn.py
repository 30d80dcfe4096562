"""WebAuthn's formats and checks, against Yubico's relying party."""

import json

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from fido2.server import Fido2Server, reject_cross_origin
from fido2.utils import websafe_decode, websafe_encode
from fido2.webauthn import AuthenticatorData, RegistrationResponse

from pinfold.errors import InputError, Refused
from pinfold.larch.webauthn import (
    AlreadyRegistered,
    Credential,
    Unsupported,
    WrongOrigin,
    authenticate,
    read_login,
    register,
)

ORIGIN = "https://login.example.com"
SERVER = Fido2Server(
    {"id": "example.com", "name": "Example"}, verify_top_origin=reject_cross_origin
)
CREATION = {
    "rp": {"id": "example.com", "name": "Example"},
    "user": {"id": "AQ", "name": "alice", "displayName": "Alice"},
    "challenge": "AAECAwQFBgcICQoLDA0ODw",
    "pubKeyCredParams": [{"type": "public-key", "alg": -257}, {"type": "public-key", "alg": -7}],
}
REQUEST = {"rpId": "example.com", "challenge": "AAECAwQFBgcICQoLDA0ODw"}
UNTOUCHABLE = object()


class PlainKeys:
    """An authenticator of ordinary ECDSA keys."""

    def __init__(self):
        self.keys = {}

    def credentials(self, rp_id):
        return [credential for credential in self.keys if credential.rp_id == rp_id]

    def create(self, rp_id, user_id, user_name):
        credential = Credential(bytes([len(self.keys)]) * 16, rp_id, user_id, user_name)
        # The key of 379 has an x that begins with a zero byte.
        key = self.keys[credential] = ec.derive_private_key(379 + len(self.keys), ec.SECP256R1())
        form = serialization.Encoding.X962, serialization.PublicFormat.CompressedPoint
        return credential.id, key.public_key().public_bytes(*form)

    def sign(self, credential, message):
        assert len(message) == 69
        signature = self.keys[credential].sign(message, ec.ECDSA(hashes.SHA256()))
        return b"".join(half.to_bytes(32) for half in utils.decode_dss_signature(signature))


@pytest.fixture
def keys():
    return PlainKeys()


def sign_up(keys, name, known=()):
    options, state = SERVER.register_begin({"id": name.encode(), "name": name}, credentials=known)
    return SERVER.register_complete(state, register(keys, options, ORIGIN)).credential_data


def log_in(keys, known, listed):
    options, state = SERVER.authenticate_begin(listed)
    return SERVER.authenticate_complete(state, known, authenticate(keys, options, ORIGIN))


def test_yubicos_server_accepts_a_registration_and_a_login(keys):
    alice, bob = sign_up(keys, "alice"), sign_up(keys, "bob")
    assert log_in(keys, [alice, bob], [alice]) == alice
    assert log_in(keys, [alice, bob], [bob]) == bob


def test_a_registration_says_no_more_than_is_true(keys):
    made = register(keys, CREATION | {"extensions": {"credProps": True, "prf": {}}}, ORIGIN)
    attestation = RegistrationResponse.from_dict(made).response.attestation_object
    data, flag = attestation.auth_data, AuthenticatorData.FLAG
    assert (attestation.fmt, attestation.att_stmt) == ("none", {})
    assert (data.flags, data.counter) == (flag.UP | flag.BE | flag.AT, 0)
    assert data.credential_data.aaguid == bytes(16)
    assert websafe_decode(made["response"]["authenticatorData"]) == data
    point = serialization.load_der_public_key(websafe_decode(made["response"]["publicKey"]))
    assert data.credential_data.public_key[-2] == point.public_numbers().x.to_bytes(32)
    assert data.credential_data.public_key[-2][0] == 0
    assert made["clientExtensionResults"] == {"credProps": {"rk": True}}
    assert register(keys, CREATION, ORIGIN)["clientExtensionResults"] == {}
    assert json.loads(json.dumps(made)) == made


def test_the_bytes_of_an_assertion(keys):
    register(keys, CREATION, ORIGIN)
    padded = REQUEST | {"challenge": "-_8="}
    response = authenticate(keys, padded, "HTTPS://Example.com:443/")["response"]
    fixed, salt = websafe_decode(response["clientDataJSON"]).split(b',"salt":')
    assert fixed == (
        b'{"type":"webauthn.get","challenge":"-_8",'
        b'"origin":"https://example.com","crossOrigin":false'
    )
    again = authenticate(keys, padded, "https://example.com")["response"]
    assert salt not in websafe_decode(again["clientDataJSON"])
    assert websafe_decode(response["authenticatorData"]).hex() == (
        "a379a6f6eeafb9a55e378c118034e2751e682fab9f2d30ab13d2125586ce1947" + "09" + "00000000"
    )
    assert response["userHandle"] == "AQ"


def test_an_excluded_credential_stops_a_second_registration(keys):
    alice = sign_up(keys, "alice")
    with pytest.raises(AlreadyRegistered):
        sign_up(keys, "alice", [alice])
    assert len(keys.keys) == 1


def test_discovery_takes_one_users_newest_credential_and_never_guesses_the_user(keys):
    with pytest.raises(Refused, match=r"no FIDO2 account for example\.com"):
        log_in(keys, [], None)
    old, new = sign_up(keys, "alice"), sign_up(keys, "alice")
    assert log_in(keys, [old, new], None) == new
    assert log_in(keys, [old, new], [old]) == old
    sign_up(keys, "bob\n")
    with pytest.raises(Refused, match=r"choose one of 'alice', 'bob\\n'"):
        log_in(keys, [], None)


def test_a_list_of_unknown_credentials_is_not_an_empty_list(keys):
    held = register(keys, CREATION, ORIGIN)["id"]
    for listed in ({"type": "public-key", "id": "AQ"}, {"type": "other", "id": held}):
        with pytest.raises(Refused, match="not here"):
            authenticate(keys, REQUEST | {"allowCredentials": [listed]}, ORIGIN)


@pytest.mark.parametrize(
    ("origin", "claimed", "caller"),
    [
        ("https://a.b.example.com:8443", "b.example.com", None),
        ("https://shop.example.co.uk", "example.co.uk", None),
        ("https://alice.github.io", "alice.github.io", None),
        ("https://www.example.com.", "example.com.", None),
        ("http://localhost:8000", "localhost", None),
        ("http://www.app.localhost", "app.localhost", None),
        ("https://www.example.com", None, ("https://www.example.com", "www.example.com")),
        ("https://Faß.de", None, ("https://xn--fa-hia.de", "xn--fa-hia.de")),
    ],
)
def test_origins_that_may_speak_for_a_relying_party(origin, claimed, caller):
    assert read_login(REQUEST | {"rpId": claimed}, origin).caller == (caller or (origin, claimed))


@pytest.mark.parametrize(
    ("origin", "claimed"),
    [
        ("https://example.org", "example.com"),
        ("https://notexample.com", "example.com"),
        ("https://example.com.example.org", "example.com"),
        ("https://example.com", "login.example.com"),
        ("https://example.com", "com"),
        ("https://example.com", ""),
        ("https://example.com.", ""),
        ("https://example.com.", "com."),
        ("https://example.com.", "example.com"),
        ("https://example.com", "example.com:443"),
        ("https://example.co.uk", "co.uk"),
        ("https://alice.github.io", "github.io"),
        ("https://bucket.s3.amazonaws.com", "amazonaws.com"),
        ("https://example.xn--55qx5d.cn", "xn--55qx5d.cn"),
        ("http://example.com", "example.com"),
        ("http://localhost.example.com", None),
        ("http://notlocalhost", None),
        ("https://127.0.0.1", None),
        ("https://0x7f000001", None),
        ("https://[::1]:8443", None),
    ],
)
def test_origins_that_may_not(origin, claimed):
    with pytest.raises(WrongOrigin):
        register(UNTOUCHABLE, CREATION | {"rp": {"id": claimed}}, origin)
    with pytest.raises(WrongOrigin):
        authenticate(UNTOUCHABLE, REQUEST | {"rpId": claimed}, origin)


@pytest.mark.parametrize(
    "origin",
    [
        None,
        "null",
        "example.com",
        "ftp://example.com",
        "https://example.com/login",
        "https://example.com@example.org",
        "https://example.com:65536",
        "https://example.com\n",
        "https://a..example.com",
        "https://\u202e.example.com",
        "https://" + "a." * 130 + "example.com",
    ],
    ids=lambda origin: ascii(origin)[:40],
)
def test_what_is_not_an_origin(origin):
    with pytest.raises(InputError, match="is not an origin"):
        authenticate(UNTOUCHABLE, REQUEST, origin)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"publicKey": []}, "not the options of a WebAuthn registration"),
        ({"publicKey": REQUEST}, "missing required field `rp`"),
        ({"challenge": 7}, "challenge"),
        ({"challenge": ""}, "challenge must be from 1 to 16,384 bytes"),
        ({"challenge": websafe_encode(bytes(2**14 + 1))}, "challenge must be"),
        ({"challenge": "ab+/"}, "challenge is not base64url"),
        ({"challenge": "abcde"}, "challenge is not base64url"),
        ({"user": {"id": websafe_encode(bytes(65)), "name": "a"}}, "from 1 to 64 bytes"),
        ({"user": {"id": "AQ", "name": "a" * 257}}, "256"),
        ({"user": {"id": "AQ", "name": "\ud800"}}, "not valid Unicode"),
        ({"excludeCredentials": [{"type": "public-key", "id": "AQ"}] * 257}, "256"),
        ({"excludeCredentials": [{"type": "public-key", "id": "!!"}]}, "excludeCredentials"),
    ],
)
def test_bad_options_never_reach_the_authenticator(change, message):
    with pytest.raises(InputError, match=message):
        register(UNTOUCHABLE, CREATION | change, ORIGIN)


def test_demands_that_cannot_be_met_are_refused(keys):
    required = {"userVerification": "required"}
    with pytest.raises(Unsupported, match="user verification"):
        register(UNTOUCHABLE, CREATION | {"authenticatorSelection": required}, ORIGIN)
    with pytest.raises(Unsupported, match="user verification"):
        authenticate(UNTOUCHABLE, REQUEST | required, ORIGIN)
    only_rsa = CREATION["pubKeyCredParams"][:1]
    with pytest.raises(Unsupported, match="ES256"):
        register(UNTOUCHABLE, CREATION | {"pubKeyCredParams": only_rsa}, ORIGIN)
    made = register(keys, CREATION | {"pubKeyCredParams": []}, ORIGIN)
    assert made["response"]["publicKeyAlgorithm"] == -7
