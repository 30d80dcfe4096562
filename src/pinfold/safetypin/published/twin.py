"""The commands of the insecure published firmware, in Python. Its faults are kept on purpose.

Where the firmware returns leftover memory, the twin returns zeros.
"""

from collections.abc import Callable
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.hashes import SHA256

from pinfold.common import randomness
from pinfold.engines import new_engine
from pinfold.safetypin.published import ciphers, commands, multisig
from pinfold.safetypin.published.commands import CIPHERTEXT_SIZE, NODE_SIZE, RELEASED, Build, Op
from pinfold.safetypin.published.proofs import ABSENT, Chunk, Insertion, inclusion_root

FRESH_KEY = b"\xff" * 32  # of every node that a puncture rewrites
_ERASED_KEY = b"\xaa" * 32
_INCLUDED = b"\xc0"  # the verdict is taken for an address, and this is the byte at address 1


class BadPath(Exception):
    """A decryption met a wrong tag. What follows depends on the transport."""


class _Parameters(NamedTuple):
    group_size: int = 0
    threshold: int = 0
    chunk_size: int = 0
    log_key: bytes = bytes(33)
    public_key_on: bool = True
    symmetric_on: bool = True


class Twin:
    """A key just after boot. It keeps nothing across a power cut, so a reboot is a new twin."""

    def __init__(self, build: Build = RELEASED, rng: randomness.Random = randomness.system) -> None:
        self.build = build
        self._engine = new_engine()
        self._secret = ciphers.SHARED_SECRET
        self._root_key, self._mac_key = bytes(32), rng(32)
        self._parameters = _Parameters()
        self._aggregate_key = bytes(96)
        self._audit_root = self._old_end = self._new_end = bytes(32)
        self._insertions = 0

    def run(self, op: Op, request: bytes) -> bytes:
        """The reply to a request of the size that the command has. Raises BadPath."""
        handler: Callable[[bytes], bytes] = getattr(self, f"_{op.name.lower()}")
        return handler(request)

    def _nothing(self, _: bytes) -> bytes:
        return b""

    def _transfer(self, request: bytes) -> bytes:
        return bytes(len(request))

    def _set_parameters(self, request: bytes) -> bytes:
        self._parameters, self._insertions = _Parameters(*commands.PARAMETERS.unpack(request)), 0
        return b""

    # The key tree

    def _install_tree(self, request: bytes) -> bytes:
        self._root_key, self._mac_key = request[:32], request[32:]
        return b""

    def _read_leaf(self, request: bytes) -> bytes:
        turns, nodes = self._parse_path(request)
        if not self._tags_hold(nodes):
            return bytes(NODE_SIZE)
        return self._open(turns, nodes)[-1] + bytes(32)

    def _puncture(self, request: bytes) -> bytes:
        turns, nodes = self._parse_path(request)
        if not self._parameters.symmetric_on:
            return bytes(NODE_SIZE * len(nodes))
        return self._rewrite(turns, self._open(turns, nodes))

    def _decrypt_and_puncture(self, request: bytes) -> bytes:
        end = 4 + NODE_SIZE * self.build.levels
        turns, nodes = self._parse_path(request[:end])
        if not self._parameters.symmetric_on:
            return bytes(32 + NODE_SIZE * len(turns))
        if not self._tags_hold(nodes):
            raise BadPath
        *inner, leaf = self._open(turns, nodes)
        message = bytes(32)
        if self._parameters.public_key_on:
            ciphertext = request[end : end + CIPHERTEXT_SIZE]
            message = ciphers.decrypt(self._engine, int.from_bytes(leaf[:32]), ciphertext)
        return message + self._rewrite(turns, inner)

    def _parse_path(self, request: bytes) -> tuple[list[int], list[bytes]]:
        nodes = [request[at : at + NODE_SIZE] for at in range(4, len(request), NODE_SIZE)]
        return self.build.turns(int.from_bytes(request[:4], "little")), nodes

    def _tags_hold(self, nodes: list[bytes]) -> bool:
        """A tag covers neither a node's key nor its place, so any node of the tree will do."""
        return all(ciphers.tag_holds(self._mac_key, node) for node in nodes)

    def _open(self, turns: list[int], nodes: list[bytes]) -> list[bytes]:
        opened = [ciphers.decipher(self._root_key, nodes[0][:64])]
        for turn, node in zip(turns, nodes[1:], strict=False):
            opened.append(ciphers.decipher(opened[-1][32 * turn :][:32], node[:64]))
        return opened

    def _rewrite(self, turns: list[int], inner: list[bytes]) -> bytes:
        nodes, child_key = b"", _ERASED_KEY
        for turn, keys in zip(reversed(turns), reversed(inner), strict=True):
            contents = keys[:32] + child_key if turn else child_key + keys[32:]
            child_key = self._new_key()
            nodes += ciphers.seal_node(child_key, self._mac_key, contents)
        self._root_key = child_key
        return nodes

    def _new_key(self) -> bytes:
        return FRESH_KEY

    # The device's own key

    def _encryption_key(self, _: bytes) -> bytes:
        return self._engine.public_key(self._secret)

    def _decrypt(self, request: bytes) -> bytes:
        return ciphers.decrypt(self._engine, self._secret, request)

    def _recover_baseline(self, request: bytes) -> bytes:
        wrapping = ciphers.decrypt(self._engine, self._secret, request[:CIPHERTEXT_SIZE])
        opened = ciphers.decipher(ciphers.sha256(wrapping), request[CIPHERTEXT_SIZE:-32])
        return opened[32:] if opened[:32] == request[-32:] else bytes(32)

    # The multisignature

    def _signing_key(self, _: bytes) -> bytes:
        return multisig.public_key(self._secret)

    def _sign(self, request: bytes) -> bytes:
        return multisig.sign(self._secret, request)

    def _set_aggregate_key(self, request: bytes) -> bytes:
        if multisig.is_compressed(request):
            self._aggregate_key = request
        return b""

    def _verify(self, request: bytes) -> bytes:
        digest, signature = request[:32], request[32:]
        return bytes([multisig.verify(self._engine, self._aggregate_key, digest, signature)])

    # The log

    def _check_inclusion(self, request: bytes) -> bytes:
        ciphertext, _, siblings, signature, opening = commands.INCLUSION.unpack(request)
        hsms = request[CIPHERTEXT_SIZE:][: self._parameters.group_size]  # may overrun its field
        root = inclusion_root(ciphertext, hsms, opening, siblings)
        r, s = int.from_bytes(signature[:32]), int.from_bytes(signature[32:])
        try:
            ec.EllipticCurvePublicKey.from_encoded_point(
                ec.SECP256R1(), self._parameters.log_key
            ).verify(utils.encode_dss_signature(r, s), root, ec.ECDSA(utils.Prehashed(SHA256())))
        except (InvalidSignature, ValueError):
            return b"\0"
        return _INCLUDED

    def _start_audit(self, request: bytes) -> bytes:
        self._audit_root = request
        return commands.CHALLENGE.pack(*range(1, commands.CHALLENGED_CHUNKS + 1))

    def _check_chunk(self, request: bytes) -> bytes:
        chunk, root = Chunk.unpack(request), self._audit_root
        if not (chunk.old.leads(chunk.old_head, root) and chunk.new.leads(chunk.new_head, root)):
            return b"\0"
        self._old_end, self._new_end = chunk.old_head, chunk.new_head
        return b"\1"

    def _check_insertion(self, request: bytes) -> bytes:
        old_head, new_head, value, absence, presence = Insertion.unpack(request)
        shared = 32 * max(absence.length, 0)
        if not (
            absence.leads(ABSENT, old_head)
            and presence.leads(value, new_head)
            and absence.siblings[:shared] == presence.siblings[:shared]
        ):
            return b"\0"
        self._insertions += 1
        if self._insertions == 1 and not self._same_head(old_head, self._old_end):
            return b"\0"
        if self._insertions == self._parameters.chunk_size:
            if not self._same_head(new_head, self._new_end):
                return b"\0"
            self._insertions = 0
        return b"\1"

    def _same_head(self, one: bytes, other: bytes) -> bool:
        return one[0] == other[0]
