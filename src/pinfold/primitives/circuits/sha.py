"""SHA-1 and SHA-256 (FIPS 180-4), and HMAC (RFC 2104), as circuits.

Messages, states and digests are strings of bytes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt

from pinfold.primitives.circuits.builder import Word, choose, join

BLOCK = 512

_PRIMES = [n for n in range(2, 312) if all(n % d for d in range(2, n))]
_SHA1_CONSTANTS = [isqrt(n << 60) for n in (2, 3, 5, 10)]
_SHA256_CONSTANTS = [int(p ** (1 / 3) % 1 * 2**32) for p in _PRIMES]


def _words(data: Word) -> list[Word]:
    return [word.swapped() for word in data.split(32)]


def _majority(a: Word, b: Word, c: Word) -> Word:
    return a ^ ((a ^ b) & (a ^ c))


def _feed_forward(state: Word, working: list[Word]) -> Word:
    return join([(old + new).swapped() for old, new in zip(_words(state), working, strict=True)])


def _compress_sha1(state: Word, block: Word) -> Word:
    w = _words(block)
    for t in range(16, 80):
        w.append((w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16]).rotated_left(1))
    a, b, c, d, e = _words(state)
    for t in range(80):
        f = choose(b, c, d) if t < 20 else _majority(b, c, d) if 40 <= t < 60 else b ^ c ^ d
        new = w[t] + _SHA1_CONSTANTS[t // 20] + e + f + a.rotated_left(5)
        a, b, c, d, e = new, a, b.rotated_left(30), c, d
    return _feed_forward(state, [a, b, c, d, e])


def _compress_sha256(state: Word, block: Word) -> Word:
    right = Word.rotated_right
    w = _words(block)
    for t in range(16, 64):
        s0 = right(w[t - 15], 7) ^ right(w[t - 15], 18) ^ (w[t - 15] >> 3)
        s1 = right(w[t - 2], 17) ^ right(w[t - 2], 19) ^ (w[t - 2] >> 10)
        w.append(w[t - 16] + s0 + w[t - 7] + s1)
    a, b, c, d, e, f, g, h = _words(state)
    for t in range(64):
        t1 = w[t] + _SHA256_CONSTANTS[t] + h + choose(e, f, g)
        t1 += right(e, 6) ^ right(e, 11) ^ right(e, 25)
        t2 = _majority(a, b, c) + (right(a, 2) ^ right(a, 13) ^ right(a, 22))
        a, b, c, d, e, f, g, h = t1 + t2, a, b, c, d + t1, e, f, g
    return _feed_forward(state, [a, b, c, d, e, f, g, h])


@dataclass(frozen=True)
class Hash:
    start: bytes
    compress: Callable[[Word, Word], Word]

    def __call__(self, message: Word) -> Word:
        return self._finish(message.builder.constant(self.start), message, absorbed=0)

    def hmac(self, key: Word, message: Word) -> Word:
        return self.hmac_from(*self.hmac_states(key), message)

    def hmac_states(self, key: Word) -> tuple[Word, Word]:
        """The inner and outer states after the key's block. They stand for a key of any length."""
        constant = key.builder.constant
        block = (self(key) if len(key) > BLOCK else key).widened(BLOCK)
        inner, outer = (block ^ constant(pad * 64) for pad in (b"\x36", b"\x5c"))
        start = constant(self.start)
        return self.compress(start, inner), self.compress(start, outer)

    def hmac_from(self, inner: Word, outer: Word, message: Word) -> Word:
        return self._finish(outer, self._finish(inner, message, absorbed=BLOCK), absorbed=BLOCK)

    def _finish(self, state: Word, message: Word, absorbed: int) -> Word:
        zeros = bytes((-len(message) // 8 - 9) % 64)
        padding = message.builder.constant(b"\x80" + zeros + (absorbed + len(message)).to_bytes(8))
        for block in join([message, padding]).split(BLOCK):
            state = self.compress(state, block)
        return state


SHA1 = Hash(bytes.fromhex("67452301 efcdab89 98badcfe 10325476 c3d2e1f0"), _compress_sha1)
SHA256 = Hash(b"".join((isqrt(p << 64) % 2**32).to_bytes(4) for p in _PRIMES[:8]), _compress_sha256)
