"""The baseline of section 9.2, after Apple's and Google's systems.

Five HSMs share one key. A backup is the recovery key and a hash of the PIN, encrypted to it, and
any one of the five checks a guess and counts the attempts by itself. So the fleet allows five
times K guesses, one stolen HSM opens every backup, and a recovery revokes nothing.

Each guess is encrypted, with a key for the answer, which the paper's baseline leaves to TLS.
"""

import hmac
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from pinfold.common.encoding import Bytes16, Format, Malformed, Record
from pinfold.common.numbers import counted
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine, Inauthentic
from pinfold.errors import DeviceUnavailable, StoreDamaged
from pinfold.hardware.link import Link
from pinfold.primitives import elgamal
from pinfold.safetypin.errors import GuessesSpent, TooFewHsms, WrongPin

CLUSTER = 5
_BACKUP, _GUESS = b"baseline/backup", b"baseline/guess"


class Backup(Record):
    salt: Bytes16
    ciphertext: elgamal.Ciphertext  # of the PIN's hash and the recovery key


class _Request(Record):
    ciphertext: elgamal.Ciphertext
    guess: elgamal.Ciphertext  # of the PIN's hash and a key for the answer


class _Reply(Record):
    guesses_left: int | None  # None if the guess was not tried
    sealed_key: bytes | None


_REQUEST = Format[_Request]("request to a baseline HSM", _Request)
_REPLY = Format[_Reply | None]("reply from a baseline HSM", _Reply | None)


class BaselineHsm:
    """Its own link. Unlike a SafetyPin HSM, it keeps a counter for every backup it is shown."""

    def __init__(self, engine: Engine, cluster_secret: int, guesses: int) -> None:
        self.meter = engine.meter
        self._engine, self.secret, self._guesses = engine, cluster_secret, guesses
        self._attempts: Counter[bytes] = Counter()

    def __call__(self, data: bytes) -> bytes:
        with self.meter.phase("decrypt"):
            try:
                reply = _REPLY.encode(self._answer(_REQUEST.decode(data)))
            except (Malformed, Inauthentic):
                reply = _REPLY.encode(None)
            self.meter.count_exchange(received=len(data), sent=len(reply))
        return reply

    def _answer(self, request: _Request) -> _Reply:
        engine, name = self._engine, request.ciphertext.point
        if self._attempts[name] >= self._guesses:
            return _Reply(None, None)
        pin_hash, key = open_backup(engine, self.secret, request.ciphertext)
        with self.meter.phase("channel"):
            guess = elgamal.decrypt(engine, self.secret, _GUESS + name, request.guess)
            if len(guess) != 48:
                raise Malformed("the guess has the wrong size")
            self._attempts[name] += 1
            left = self._guesses - self._attempts[name]
            if not hmac.compare_digest(guess[:32], pin_hash):
                return _Reply(left, None)
            return _Reply(left, engine.seal(guess[32:], 0, key))


def make_cluster(
    engines: Sequence[Engine], guesses: int, rng: Random
) -> tuple[bytes, list[BaselineHsm]]:
    """The cluster's public key, and an HSM for each engine. The first makes the shared key."""
    with engines[0].meter.phase("keygen"):
        secret, public = elgamal.keygen(engines[0], rng)
    return public, [BaselineHsm(engine, secret, guesses) for engine in engines]


def back_up(engine: Engine, cluster_key: bytes, pin: bytes, key: bytes, rng: Random) -> Backup:
    salt = rng(16)
    message = _pin_hash(engine, salt, pin) + key
    return Backup(salt, elgamal.encrypt(engine, cluster_key, _BACKUP, message, rng))


def open_backup(engine: Engine, secret: int, ciphertext: elgamal.Ciphertext) -> tuple[bytes, bytes]:
    """The PIN's hash and the recovery key. Raises Inauthentic."""
    stored = elgamal.decrypt(engine, secret, _BACKUP, ciphertext)
    return stored[:32], stored[32:]


def recover(
    engine: Engine,
    cluster_key: bytes,
    links: Sequence[Link],
    backup: Backup,
    pin: bytes,
    rng: Random,
) -> bytes:
    """The recovery key, from the first HSM that is up and still takes guesses."""
    reply_key, context = rng(16), _GUESS + backup.ciphertext.point
    guess = _pin_hash(engine, backup.salt, pin) + reply_key
    request = _Request(backup.ciphertext, elgamal.encrypt(engine, cluster_key, context, guess, rng))
    answered = False
    for link in links:
        with suppress(DeviceUnavailable, Malformed, Inauthentic):
            reply = _REPLY.decode(link(_REQUEST.encode(request)))
            if reply is None:
                raise StoreDamaged("the store is damaged: the cluster cannot decrypt this backup")
            if reply.sealed_key is not None:
                return engine.open(reply_key, 0, reply.sealed_key)
            if (left := reply.guesses_left) is not None:
                raise WrongPin(f"wrong PIN: {counted(left, 'guess', 'guesses')} left here", left)
            answered = True
    if answered:
        raise GuessesSpent("no guesses left at any HSM that answers")
    raise TooFewHsms("too few live HSMs: none of the cluster answers")


def _pin_hash(engine: Engine, salt: bytes, pin: bytes) -> bytes:
    return engine.hash("baseline/pin", salt, pin)
