"""The two circuits: what a FIDO2 proof states, and what a TOTP login computes."""

from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from operator import xor

from pinfold.engines.circuit import Bits, Circuit, to_bits
from pinfold.errors import InputError
from pinfold.primitives.circuits.aes import counter_mode
from pinfold.primitives.circuits.builder import Builder, Word, choose, divide, join
from pinfold.primitives.circuits.chacha import chacha20
from pinfold.primitives.circuits.sha import SHA1, SHA256
from pinfold.primitives.mpc.garbling import EVALUATOR, PUBLIC, Task

NONCE_SIZE = 12
ID_SIZE = 16
SIGNED_SIZE = 69  # the site's hash, 5 more bytes of authenticator data, and the client data's hash
SALT_SIZE = 6  # shared too, so that a vault alone cannot test guesses at a short key against its id
SECRET_SIZE = 66 + SALT_SIZE  # HMAC's two states, the period and the algorithm, and the salt
TIME_SIZE = 5
_PERIOD_BITS = 15
MAX_PERIOD = 2**_PERIOD_BITS - 1


@cache
def fido2_circuit() -> Circuit:
    """Section 3.2: the ciphertext holds the site that the digest is for, under the archive key."""
    builder = Builder(key=128, opening=256, nonce=8 * NONCE_SIZE, message=8 * SIGNED_SIZE)
    key, opening, nonce, message = builder.inputs.values()
    return builder.circuit(
        commitment=SHA256(join([key, opening])),
        nonce=nonce,
        ciphertext=counter_mode(key, nonce, message[:256]),
        digest=SHA256(message),
    )


@lru_cache(maxsize=8)
def totp_task(accounts: int, logs: int) -> Task:
    """Section 4.2: the code for one account, if the ciphertext holds that account's id.

    An id is a commitment to the archive key and the account's secret. So the one hash that the
    paper spends on the archive key also shows that nobody has altered a share. Both algorithms are
    computed and the period is divided by, so that every account costs the same circuit.
    """
    id_bits, secret_bits = 8 * ID_SIZE, 8 * SECRET_SIZE
    own = {"key": 128, "id": id_bits, "share": secret_bits}
    public = {"ids": accounts * id_bits, "time": 8 * TIME_SIZE, "nonce": 8 * NONCE_SIZE}
    public["ciphertext"] = id_bits
    theirs = {shares_of(party): party for party in range(1, logs + 1)}
    builder = Builder(**own, **public, **dict.fromkeys(theirs, accounts * secret_bits))
    key, wanted, secret, ids, time, nonce, ciphertext, *shares = builder.inputs.values()

    found = builder.number(0, 1)
    for each, share in zip(ids.split(id_bits), reduce(xor, shares).split(secret_bits), strict=True):
        matches = each.equals(wanted)
        secret, found = secret ^ (share & matches), found ^ matches
    recorded = chacha20(join([key, key]), nonce, wanted).equals(ciphertext)
    valid = found & recorded & _id_of(key, secret).equals(wanted)
    circuit = builder.circuit(valid=valid, code=_truncated_hmac(secret, time) & valid)
    return Task(circuit, dict.fromkeys(own, EVALUATOR) | dict.fromkeys(public, PUBLIC) | theirs)


def shares_of(party: int) -> str:
    return f"shares{party}"


def totp_secret(key: bytes, algorithm: str, period: int, salt: bytes) -> bytes:
    """What is shared for one account."""
    if algorithm not in ("SHA1", "SHA256") or not 1 <= period <= MAX_PERIOD:
        raise InputError(f"TOTP needs SHA1 or SHA256, and a period of 1 to {MAX_PERIOD:,} seconds")
    builder, is_sha256 = Builder(), algorithm == "SHA256"
    states = (SHA256 if is_sha256 else SHA1).hmac_states(builder.constant(key))
    options = builder.number(period | is_sha256 << _PERIOD_BITS, 16)
    return join([*(state.widened(256) for state in states), options]).value() + salt


def totp_public(accounts: Sequence[bytes], seconds: int, record: bytes) -> Bits:
    """The public inputs, in order. The record is the nonce and the ciphertext."""
    data = b"".join([*accounts, seconds.to_bytes(TIME_SIZE, "little"), record])
    return to_bits(data, 8 * len(data))


def totp_id(archive_key: bytes, secret: bytes) -> bytes:
    return _id_of(*map(Builder().constant, (archive_key, secret))).value()


def _id_of(key: Word, secret: Word) -> Word:
    """One compression, whose chaining value is an input too."""
    return SHA256.compress(secret[:256], join([secret[256:], key]).widened(512))[: 8 * ID_SIZE]


def _truncated_hmac(secret: Word, time: Word) -> Word:
    """RFC 6238, as far as the 31 bits of which a code is the last digits."""
    inner, outer, options = secret[:256], secret[256:512], secret[512:]
    counter = divide(time, options[:_PERIOD_BITS]).widened(64).swapped()
    short = SHA1.hmac_from(inner[:160], outer[:160], counter)
    long = SHA256.hmac_from(inner, outer, counter)
    is_sha256 = options[_PERIOD_BITS]
    window, offset = choose(is_sha256, long[:160], short), choose(is_sha256, long[-8:], short[-8:])
    for bit in (3, 2, 1, 0):
        step = 8 << bit
        window = choose(offset[bit], window[step:], window[:-step])
    return window[:32].swapped()[:31]
