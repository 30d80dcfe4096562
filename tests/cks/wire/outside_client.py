"""A client that follows docs/cks-protocol.md, and imports nothing from Pinfold."""

import hashlib
import json
import os
import re
import time
import unicodedata
from base64 import b64decode, b64encode
from http.client import HTTPConnection

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

P256 = ec.SECP256R1()
INVISIBLE = "[\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"


class Rejected(Exception):
    pass


def require(holds, what):
    if not holds:
        raise Rejected(what)


def sha256(data):
    return hashlib.sha256(data).digest()


def public_key(point):
    return ec.EllipticCurvePublicKey.from_encoded_point(P256, point)


def within(text, most):
    require(1 <= len(text) <= most, "length")
    require(all(unicodedata.category(char) not in ("Cc", "Cs") for char in text), "control")
    return text


def spell_name(typed):
    return within(unicodedata.normalize("NFC", typed).strip(), 200)


def spell_password(typed):
    text = within(unicodedata.normalize("NFKC", re.sub(INVISIBLE, "", typed)).strip(), 1024)
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def stretch(user, password):
    salt = b"pinfold/cks/password" + spell_name(user).encode()
    return hashlib.pbkdf2_hmac("sha256", spell_password(password).encode(), salt, 600_000)


def check(evidence, measurement, kind="report"):
    """The fingerprint, the context, and what the enclave said."""
    found = {name: b64decode(value) for name, value in json.loads(evidence).items()}
    statement, signature = found["statement"], found["signature"]
    der = utils.encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
    try:
        public_key(found["platform"]).verify(der, statement, ec.ECDSA(hashes.SHA256()))
    except InvalidSignature:
        raise Rejected("signature") from None
    challenge = sha256(b"pinfold/enclave\0" + found["measurement"] + found["data"]).hex()
    name_size = int.from_bytes(statement[6:8])
    layout = f"ff5443478018.{{{4 + 2 * name_size}}}0020{challenge}.{{50}}"
    require(re.fullmatch(layout + "00000001000b03ff00000020.{64}", statement.hex()), "layout")
    said = json.loads(found["data"])
    charter = said["charter"]
    pairs = [b64decode(each["platform"]) + b64decode(each["key"]) for each in charter["instances"]]
    require(said["is"] == kind, "kind")
    require(found["platform"] + b64decode(said["key"]) in pairs, "instance")
    require(len(pairs) == charter["size"], "size")
    require(found["measurement"].hex() == measurement, "measurement")
    parts = b"pinfold/cks/charter\0", bytes([len(pairs)]), *pairs
    fingerprint = sha256(b"".join(parts) + b64decode(charter["time_key"] or ""))
    return fingerprint.hex(), sha256(found["data"]), said


def seal(context, report, call, own):
    """The shared secret, the key and the request."""
    form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
    point = own.public_key().public_bytes(*form)
    shared = own.exchange(ec.ECDH(), public_key(b64decode(report["channel_key"])))
    key = sha256(b"pinfold/cks/channel\0" + context + point + shared)
    sealed = AESGCM(key).encrypt(bytes(12), call + b" " * (-len(call) % 256), None)
    return shared, key, b"\1" + context[:8] + point + sealed


def open_response(key, response):
    return AESGCM(key).decrypt((1).to_bytes(12), response, None)


class Client:
    def __init__(self, url, measurement, fingerprint):
        self.address, self.trusted = url.removeprefix("http://"), (measurement, fingerprint)
        self.attest()

    def post(self, route, body):
        connection = HTTPConnection(self.address)
        try:
            connection.request("POST", f"/cks/v1/{route}", body)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def attest(self):
        fingerprint, self.context, self.report = check(self.post("attest", b"")[1], self.trusted[0])
        require(fingerprint == self.trusted[1], "fingerprint")

    def sealed(self, id, login, request):
        call = {"id": id, "time": int(time.time()), "login": login, "request": request}
        encoded = json.dumps(call, default=lambda data: b64encode(data).decode()).encode()
        return seal(self.context, self.report, encoded, ec.generate_private_key(P256))[1:]

    def ask(self, login, op, id=None, **fields):
        id = id or os.urandom(4)
        for _ in range(3):
            key, request = self.sealed(id, login, {"op": op, **fields})
            status, response = self.post("call", request)
            if status == 200:
                return json.loads(open_response(key, response))
            require(json.loads(response)["error"] == "StaleQuote", response)
            self.attest()
        raise Rejected("stale")
