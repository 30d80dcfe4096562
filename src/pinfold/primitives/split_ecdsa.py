"""ECDSA with a key that is shared between a client and logs, from presignatures that it dealt.

Larch's section 3.3 and Figures 9 and 10. Party 0 is the log and party 1 the client; with t logs,
the client is party t. The one multiplication, of the nonce's inverse by the key, spends a Beaver
triple. Only the nonce has a MAC, so a cheat can shift the key by any amount.

Departures from the figures:

- Only party 0 adds d * e to its share. If all do, as printed, no signature verifies.
- f * g = h is not required of a triple's MACs. It contradicts (f, g, h) = alpha * (a, b, c).
- f(R) stays secret until each log has fixed the digest and e. A client that knew it could shift the
  key by (m' - m) / f(R), and so get a signature on m' while the log records m. Several logs each
  hold a share of f(R), and its hash.
- Only the client learns s. From s and the digest, a log could compute the public key, and so link
  the logins to one site.
- Each log has a MAC key of its own, which it uses to check d before it gives out its share of s.
  Nobody else sees its part of that check, so the opening needs no commitments.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from pinfold.engines.engine import Engine
from pinfold.engines.p256 import ORDER

_WIDE = 48  # bytes that are reduced to a scalar, with no bias to speak of


class Macs(NamedTuple):
    """Shares of a MAC key, and of that key times r^-1, a, b and c."""

    alpha: int
    r: int
    f: int
    g: int
    h: int


class Answer(NamedTuple):
    """A party's shares of s, of its MAC under the first key, and of that key."""

    s: int
    mac: int
    alpha: int


class Presignature(NamedTuple):
    """One party's shares. It must sign only once."""

    party: int
    nonce: int  # of f(R), under XOR; the client has none
    nonce_hash: bytes  # where there are several logs
    r: int  # of r^-1
    a: int
    b: int
    c: int
    macs: list[Macs]  # for each log

    def masked(self, key: int) -> tuple[int, int]:
        """HalfMul's first step: shares of d and e, which are then opened."""
        return (self.r - self.a) % ORDER, (key - self.b) % ORDER

    def check(self, log: int, d: int) -> int:
        """A share of zero if d was opened honestly, and otherwise of what nobody can guess."""
        macs = self.macs[log]
        return (macs.r - macs.f - macs.alpha * d) % ORDER

    def half_mul(self, d: int, e: int) -> tuple[int, int]:
        """Shares of z = r^-1 * key, and of its MAC."""
        alpha, _, f, g, h = self.macs[0]
        z = (d * e if self.party == 0 else 0) + d * self.b + e * self.a + self.c
        return z % ORDER, (d * e * alpha + d * g + e * f + h) % ORDER

    def has_nonce(self, engine: Engine, nonce: int) -> bool:
        """With another f(R), such as 0, a share of s would give away a share of r."""
        return _hash(engine, nonce) == self.nonce_hash if self.nonce_hash else nonce == self.nonce

    def answer(self, d: int, e: int, digest: bytes, nonce: int) -> Answer:
        (z, z_mac), m, macs = self.half_mul(d, e), int.from_bytes(digest), self.macs[0]
        s, s_mac = self.r * m + z * nonce, macs.r * m + z_mac * nonce
        return Answer(s % ORDER, s_mac % ORDER, macs.alpha)


def combine(nonce: int, answers: Sequence[Answer]) -> bytes | None:
    """The signature, unless its MAC is wrong.

    The client must still verify it. The MAC holds for a shifted d or e, and a log that lies about
    d learns its whole MAC key from the others' shares of the check.
    """
    s, mac, alpha = (sum(shares) % ORDER for shares in zip(*answers, strict=True))
    return nonce.to_bytes(32) + s.to_bytes(32) if mac == alpha * s % ORDER else None


def stored_size(party: int, logs: int) -> int:
    """Of what a log keeps for one presignature, beside its seed. The client keeps only a seed."""
    return 32 * ((logs > 1) + (2 + 4 * logs) * (party == 0))


def deal(engine: Engine, seeds: Sequence[bytes], count: int) -> list[bytes]:
    """What each log stores for `count` presignatures, given a seed for every party.

    Every share comes from a seed, but for party 0's shares of the products.
    """
    logs, inverses, corrections = len(seeds) - 1, [], []
    for index in range(count):
        first, *others = (_expand(engine, seed, index, logs) for seed in seeds)
        rest = others[0] if logs == 1 else list(map(sum, zip(*others, strict=True)))
        inverse, a, b = first[0] + rest[0], first[1] + rest[1], first[2] + rest[2]
        c = a * b % ORDER
        shares = [c - rest[3]]
        for at in range(4, len(rest), 5):
            alpha, (_, r, f, g, h) = first[at] + rest[at], rest[at : at + 5]
            shares += alpha * inverse - r, alpha * a - f, alpha * b - g, alpha * c - h
        inverses.append(inverse)
        corrections.append(b"".join([(share % ORDER).to_bytes(32) for share in shares]))
    points = engine.public_keys(_invert_all(inverses))
    nonces = [int.from_bytes(point[1:]) % ORDER for point in points]
    hashes = [_hash(engine, nonce) if logs > 1 else b"" for nonce in nonces]
    for seed in seeds[1:-1]:
        nonces = [nonce ^ _nonce_share(engine, seed, index) for index, nonce in enumerate(nonces)]
    each = zip(hashes, nonces, corrections, strict=True)
    in_full = b"".join([hashed + nonce.to_bytes(32) + shares for hashed, nonce, shares in each])
    return [in_full, *[b"".join(hashes)] * (logs - 1)]


def presignature(
    engine: Engine, party: int, logs: int, seed: bytes, index: int, stored: bytes
) -> Presignature:
    """`stored` is this presignature's part of what `deal` gave. The client has none."""
    hashed, stored = (stored[:32], stored[32:]) if logs > 1 else (b"", stored)
    r, a, b, c, *rest = (value % ORDER for value in _expand(engine, seed, index, logs))
    macs = [Macs(*rest[5 * log : 5 * log + 5]) for log in range(logs)]
    nonce = _nonce_share(engine, seed, index) if 0 < party < logs else 0
    if party == 0:
        nonce, c, *shares = (int.from_bytes(stored[i : i + 32]) for i in range(0, len(stored), 32))
        macs = [Macs(m.alpha, *shares[4 * log : 4 * log + 4]) for log, m in enumerate(macs)]
    return Presignature(party, nonce, hashed, r, a, b, c, macs)


def _hash(engine: Engine, nonce: int) -> bytes:
    return engine.hash("split-ecdsa/nonce", nonce.to_bytes(32))


def _nonce_share(engine: Engine, seed: bytes, index: int) -> int:
    return int.from_bytes(engine.hash("split-ecdsa/nonce-share", seed, index.to_bytes(4)))


def _expand(engine: Engine, seed: bytes, index: int, logs: int) -> list[int]:
    data = engine.expand("split-ecdsa/shares", seed + index.to_bytes(4), _WIDE * (4 + 5 * logs))
    return [int.from_bytes(data[i : i + _WIDE]) for i in range(0, len(data), _WIDE)]


def _invert_all(values: list[int]) -> list[int]:
    """With one inversion, by Montgomery's trick."""
    *before, product = accumulate(values, lambda a, b: a * b % ORDER, initial=1)
    inverse, inverses = pow(product, -1, ORDER), []
    for value, earlier in zip(reversed(values), reversed(before), strict=True):
        inverses.append(inverse * earlier % ORDER)
        inverse = inverse * value % ORDER
    return inverses[::-1]
