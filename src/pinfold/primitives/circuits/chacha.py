"""ChaCha20 (RFC 8439), as a circuit."""

from pinfold.primitives.circuits.builder import Word, join

_COLUMNS = [(i, 4 + i, 8 + i, 12 + i) for i in range(4)]
_DIAGONALS = [(i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4) for i in range(4)]


def chacha20(key: Word, nonce: Word, message: Word) -> Word:
    """The key is 32 bytes and the nonce 12. The counter starts at zero."""
    if (len(key), len(nonce)) != (256, 96):
        raise ValueError("ChaCha20 takes a key of 32 bytes and a nonce of 12")
    if not message:
        return message
    blocks = [_block(key, nonce, counter) for counter in range(len(message.split(512)))]
    return message ^ join(blocks)[: len(message)]


def _block(key: Word, nonce: Word, counter: int) -> Word:
    builder = key.builder
    start = join([builder.constant(b"expand 32-byte k"), key, builder.number(counter, 32), nonce])
    x = start.split(32)
    for a, b, c, d in (_COLUMNS + _DIAGONALS) * 10:
        for first, second in ((16, 12), (8, 7)):
            x[a] += x[b]
            x[d] = (x[d] ^ x[a]).rotated_left(first)
            x[c] += x[d]
            x[b] = (x[b] ^ x[c]).rotated_left(second)
    return join([old + new for old, new in zip(start.split(32), x, strict=True)])
