import hashlib
import hmac
from functools import reduce

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from pinfold.common.randomness import seeded
from pinfold.errors import InputError
from pinfold.larch import statements
from pinfold.primitives import zkboo
from pinfold.primitives.elgamal import xor
from pinfold.primitives.mpc import garbling
from pinfold.primitives.mpc.party import Party, run_together
from support import flip

KEY, NONCE = bytes(range(16)), bytes(range(12))
SALT = bytes(range(statements.SALT_SIZE))
RFC_KEYS = {"SHA1": b"1234567890" * 2, "SHA256": b"1234567890" * 3 + b"12"}
REFUSED = {"valid": b"\0", "code": bytes(4)}


def test_the_fido2_circuit_states_a_commitment_a_ciphertext_and_a_digest(engine, rng):
    circuit, opening, message = statements.fido2_circuit(), rng(32), rng(statements.SIGNED_SIZE)
    witness = {"key": KEY, "opening": opening, "nonce": NONCE, "message": message}
    cipher = Cipher(algorithms.AES(KEY), modes.CTR(NONCE + bytes(4))).encryptor()
    outputs = {
        "commitment": hashlib.sha256(KEY + opening).digest(),
        "nonce": NONCE,
        "ciphertext": cipher.update(message[:32]),
        "digest": hashlib.sha256(message).digest(),
    }
    assert circuit(**witness) == outputs
    proof = zkboo.prove(engine, circuit, witness, b"", rng)
    assert zkboo.verify(engine, circuit, outputs, b"", proof)
    for name, value in outputs.items():
        assert not zkboo.verify(engine, circuit, outputs | {name: flip(value)}, b"", proof)


def record(account_id, key=KEY):
    cipher = Cipher(algorithms.ChaCha20(key * 2, bytes(4) + NONCE), None)
    return cipher.encryptor().update(account_id)


def login(secret, time, position=1):
    """The inputs of `totp_task(2, 2)`. The other account is noise."""
    rng, account_id = seeded(time), statements.totp_id(KEY, secret)
    shares = [rng(statements.SECRET_SIZE) for _ in range(2)]

    def placed(own):
        return rng(len(own)) + own if position else own + rng(len(own))

    return {
        "key": KEY,
        "id": account_id,
        "share": reduce(xor, shares, secret),
        "ids": placed(account_id),
        "time": time.to_bytes(statements.TIME_SIZE, "little"),
        "nonce": NONCE,
        "ciphertext": record(account_id),
    } | {statements.shares_of(log): placed(share) for log, share in enumerate(shares, start=1)}


def compute(inputs):
    return statements.totp_task(2, 2).circuit(**inputs)


def code(outputs):
    assert outputs["valid"] == b"\1"
    return int.from_bytes(outputs["code"], "little")


@pytest.fixture(scope="module")
def inputs():
    return login(statements.totp_secret(RFC_KEYS["SHA1"], "SHA1", 30, SALT), 59)


@pytest.mark.parametrize(
    ("algorithm", "time", "expected"),
    [
        ("SHA1", 59, 94287082),
        ("SHA1", 1111111109, 7081804),
        ("SHA1", 20000000000, 65353130),
        ("SHA256", 59, 46119246),
        ("SHA256", 1234567890, 91819424),
        ("SHA256", 20000000000, 77737706),
    ],
)
def test_the_codes_of_rfc_6238(algorithm, time, expected):
    secret = statements.totp_secret(RFC_KEYS[algorithm], algorithm, 30, SALT)
    assert code(compute(login(secret, time, position=time % 2))) % 10**8 == expected


@pytest.mark.parametrize(
    ("algorithm", "key_size", "period", "time"),
    [
        ("SHA1", 1, 1, 2**40 - 1),
        ("SHA1", 64, 7, 0),
        ("SHA1", 65, statements.MAX_PERIOD, 2**40 - 1),
        ("SHA256", 64, 45, 45 * 10**7 - 1),
        ("SHA256", 65, 45, 45 * 10**7),
        ("SHA256", 200, 2**14, 1_800_000_000),
    ],
)
def test_odd_periods_and_keys(rng, algorithm, key_size, period, time):
    key = rng(key_size)
    mac = hmac.digest(key, (time // period).to_bytes(8), algorithm)
    expected = int.from_bytes(mac[mac[-1] % 16 :][:4]) % 2**31
    secret = statements.totp_secret(key, algorithm, period, SALT)
    assert code(compute(login(secret, time))) == expected


@pytest.mark.parametrize("name", ["key", "id", "share", "ids", "nonce", "ciphertext", "shares2"])
def test_an_altered_input_gives_no_code(inputs, name):
    assert compute(inputs | {name: flip(inputs[name])}) == REFUSED


@pytest.mark.parametrize("at", [0, 20, 32, 64, 71])
def test_each_part_of_the_secret_is_bound_to_the_id(inputs, at):
    assert compute(inputs | {"share": flip(inputs["share"], at)}) == REFUSED


def test_a_record_that_the_owner_could_not_read_gives_no_code(inputs):
    under_another_key = {"key": flip(KEY), "ciphertext": record(inputs["id"], flip(KEY))}
    other_id = inputs["ids"][: statements.ID_SIZE]
    assert compute(inputs | under_another_key) == REFUSED
    assert compute(inputs | {"ciphertext": record(other_id)}) == REFUSED
    assert compute(inputs | {"id": other_id, "ciphertext": record(other_id)}) == REFUSED


def test_an_id_that_is_not_listed_gives_no_code_even_with_the_whole_secret(inputs):
    secret = statements.totp_secret(RFC_KEYS["SHA1"], "SHA1", 30, SALT)
    assert compute(inputs | {"share": secret, "ids": bytes(len(inputs["ids"]))}) == REFUSED


@pytest.mark.parametrize(
    ("algorithm", "period"), [("SHA512", 30), ("SHA1", 0), ("SHA1", statements.MAX_PERIOD + 1)]
)
def test_what_the_circuit_cannot_compute_is_refused(algorithm, period):
    with pytest.raises(InputError, match="SHA1 or SHA256") as raised:
        statements.totp_secret(b"hunter2", algorithm, period, SALT)
    assert "hunter2" not in str(raised.value)


def test_a_code_is_computed_by_garbling(engine, rng, inputs):
    task = statements.totp_task(2, 2)

    def given_by(owner):
        return {name: value for name, value in inputs.items() if task.owners[name] == owner}

    client, *logs = (Party(engine, index, 3, rng) for index in range(3))
    protocols = [garbling.prepare_garbler(log, task, given_by(log.index)) for log in logs]
    evaluator, *garblers = run_together([garbling.prepare_evaluator(client, task), *protocols])
    masked = evaluator.mask(task, given_by(garbling.EVALUATOR))
    public = task.bits(garbling.PUBLIC, given_by(garbling.PUBLIC))
    answers = [garbler.answer(engine, masked, public) for garbler in garblers]
    assert code(evaluator.evaluate(engine, task, masked, public, answers)) % 10**8 == 94287082
