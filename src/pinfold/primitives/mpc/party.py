"""One party to a computation, and how it talks.

A protocol is a generator. In each round it yields a message for each peer, and is sent theirs.
Nothing is assumed of the channels: each honest party is safe from all the others together, so a
party that relays their messages is only one more of those.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.primitives.blocks import blocks_in

T = TypeVar("T")
Message = bytes | memoryview
Post = Mapping[int, Message]
Protocol = Generator[Post, Post, T]

STATISTICAL_BITS = 40


class Cheating(ValueError):
    """Another party left the protocol. The computation must go no further."""


class Party:
    def __init__(self, engine: Engine, index: int, count: int, rng: Random) -> None:
        self.engine, self.index, self.count, self.rng = engine, index, count, rng
        self.peers = [peer for peer in range(count) if peer != index]
        # The global MAC key. Bit 0 is set, so that a MAC's lowest bit is the bit it vouches for.
        # Bit 1 is set for party 0 alone, so that it is set in the sum of all the keys.
        self.delta = blocks_in(rng(16)).copy()
        self.delta[0, 0] = self.delta[0, 0] & ~np.uint64(3) | np.uint64(3 if index == 0 else 1)

    def exchange(self, messages: Post, size: int | Callable[[int], int]) -> Protocol[Post]:
        """One round. `size` is that of each peer's message, or a function of the peer."""
        received = yield {peer: messages.get(peer, b"") for peer in self.peers}
        for peer in self.peers:
            expected = size if isinstance(size, int) else size(peer)
            if peer not in received or len(received[peer]) != expected:
                raise Cheating("a message is missing, or has the wrong size")
        return {peer: received[peer] for peer in self.peers}

    def announce(self, message: bytes) -> Protocol[Post]:
        return self.exchange(dict.fromkeys(self.peers, message), len(message))

    def announce_at_once(self, value: bytes) -> Protocol[list[bytes]]:
        """Everyone's values, of one size. Each is committed to before any is seen."""
        opening = self.rng(16) + value
        commitments = yield from self.announce(self._commitment(self.index, opening))
        openings = yield from self.announce(opening)
        if any(self._commitment(p, bytes(openings[p])) != commitments[p] for p in self.peers):
            raise Cheating("a commitment does not open")
        return [value, *(bytes(openings[peer][16:]) for peer in self.peers)]

    def _commitment(self, party: int, opening: bytes) -> bytes:
        return self.engine.hash("mpc/commitment", bytes([party]), opening)


def run_together(
    protocols: Sequence[Protocol[T]],
    channel: Callable[[int, int, int, Message], Message] = lambda *heard: heard[-1],
) -> list[T]:
    """Runs every party in this process. `channel` gets the round, sender, receiver and message."""
    sent, results, number = [next(protocol) for protocol in protocols], list[T](), 0
    while not results:
        posted, sent = sent, []
        for to, protocol in enumerate(protocols):
            post = {by: channel(number, by, to, p[to]) for by, p in enumerate(posted) if by != to}
            try:
                sent.append(protocol.send(post))
            except StopIteration as end:
                results.append(end.value)
        number += 1
    return results
