"""Which of the paper's guarantees a key with the insecure published firmware breaks, and how."""

from collections.abc import Callable
from dataclasses import dataclass

from pinfold.common import randomness
from pinfold.engines import new_engine
from pinfold.errors import Refused
from pinfold.safetypin.published import ciphers, multisig
from pinfold.safetypin.published.commands import NODE_SIZE
from pinfold.safetypin.published.host_log import Epoch, SparseTree
from pinfold.safetypin.published.host_tree import HostTree
from pinfold.safetypin.published.key import InsecureKey
from pinfold.safetypin.published.proofs import Insertion
from pinfold.safetypin.published.twin import FRESH_KEY

_WRONG_GUESSES = 20


@dataclass(frozen=True)
class Finding:
    name: str
    section: str  # of the paper
    guarantee: str
    shown_by: str  # the run, and how it ends on a key that breaks the guarantee
    broken: bool  # False says only that this run failed, not that the guarantee holds


class _Trials:
    """Each trial sets the key up afresh, and returns whether its attack worked."""

    def __init__(self, key: InsecureKey, rng: randomness.Random) -> None:
        self._key, self._rng, self._engine = key, rng, new_engine()
        self._first, self._last = 0, key.build.indices - 1  # they part ways at the root

    def control(self) -> None:
        """With the wrong build, every attack on the tree would fail, and the key look sound."""
        tree = self._plant()
        if not (self._decrypts(tree, self._last) and self._decrypts(tree, self._first)):
            raise Refused(
                f"{self._key.name}: an ordinary decryption fails; check the levels and indices "
                "of its build"
            )

    def replay(self) -> bool:
        tree = self._plant()
        tree.store(self._last, self._key.puncture(self._last, tree.inner_path(self._last)))
        message, ciphertext = self._encrypt(tree, self._first)
        request = self._first, tree.path(self._first), ciphertext
        self._key.decrypt_and_puncture(*request)
        return self._key.decrypt_and_puncture(*request)[0] == message

    def known_tree_keys(self) -> bool:
        tree = self._plant()
        tree.store(self._first, self._key.puncture(self._first, tree.inner_path(self._first)))
        path, key = tree.path(self._last), FRESH_KEY
        for level, turn in enumerate([*self._key.build.turns(self._last), 0]):
            key = ciphers.decipher(key, path[NODE_SIZE * level :][:64])[32 * turn :][:32]
        return int.from_bytes(key) == tree.secret(self._last)

    def readable_leaf(self) -> bool:
        tree = self._plant()
        leaf = self._key.read_leaf(self._first, tree.path(self._first))
        return int.from_bytes(leaf[:32]) == tree.secret(self._first)

    def forged_path(self) -> bool:
        tree = self._plant()
        nodes = self._key.puncture(self._first, self._rng(len(tree.inner_path(self._first))))
        if any(nodes):  # this firmware refuses with zeros
            tree.store(self._first, nodes)
        return not self._decrypts(tree, self._last)

    def no_log_proof(self) -> bool:
        self._key.set_parameters()
        message = self._rng(32)
        return self._key.decrypt(self._encrypt_to_device(message)) == message

    def unlimited_guesses(self) -> bool:
        pin_hash, secret, public = self._rng(32), self._rng(32), self._key.encryption_key()
        sealed = ciphers.seal_baseline(self._engine, public, pin_hash, secret, self._rng)
        for _ in range(_WRONG_GUESSES):
            self._key.recover_baseline(sealed, self._rng(32))
        return self._key.recover_baseline(sealed, pin_hash) == secret

    def malleable(self) -> bool:
        message = self._rng(32)
        altered = self._encrypt_to_device(message)[:-16] + self._rng(16)
        return self._key.decrypt(altered)[:16] == message[:16]

    def shared_encryption_key(self) -> bool:
        message = self._rng(32)
        ciphertext = self._encrypt_to_device(message)
        return ciphers.decrypt(self._engine, ciphers.SHARED_SECRET, ciphertext) == message

    def shared_signing_key(self) -> bool:
        digest = self._rng(32)
        forgery = multisig.sign(ciphers.SHARED_SECRET, digest)
        return multisig.verify(self._engine, self._key.signing_key(), digest, forgery)

    def no_audit(self) -> bool:
        digest = self._rng(32)
        signature = self._key.sign(digest)
        return multisig.verify(self._engine, self._key.signing_key(), digest, signature)

    def no_signers(self) -> bool:
        self._key.set_aggregate_key(b"\xc0" + bytes(95))
        return self._key.verify(self._rng(32), b"\xc0" + bytes(47))

    def fixed_challenge(self) -> bool:
        return self._key.start_audit(self._rng(32)) == self._key.start_audit(self._rng(32))

    def unchallenged_chunk(self) -> bool:
        epoch = Epoch.at_random(2, self._rng)
        self._key.start_audit(epoch.root)
        return self._key.check_chunk(epoch.chunk(2, 0))

    def foreign_insertion(self) -> bool:
        """An epoch whose one step swaps the log for another, with an entry's value changed."""
        honest = self._second_entry(self._rng(32))
        while (foreign := self._second_entry(self._rng(32))).old_head[0] != honest.old_head[0]:
            pass
        epoch = Epoch([foreign._replace(old_head=honest.old_head)])
        self._key.set_parameters(chunk_size=1)
        self._key.start_audit(epoch.root)
        return self._key.check_chunk(epoch.chunk(0, 1)) and self._key.check_insertion(foreign)

    def _second_entry(self, first_value: bytes) -> Insertion:
        log = SparseTree()
        log.insert(0, first_value)
        return log.insert(1, self._rng(32))

    def _plant(self) -> HostTree:
        tree = HostTree(self._key.build, self._rng)
        self._key.install_tree(tree.root_key, tree.mac_key)
        self._key.set_parameters()
        return tree

    def _encrypt(self, tree: HostTree, index: int) -> tuple[bytes, bytes]:
        message, public = self._rng(32), self._engine.public_key(tree.secret(index))
        return message, ciphers.encrypt(self._engine, public, message, self._rng)

    def _encrypt_to_device(self, message: bytes) -> bytes:
        try:
            return ciphers.encrypt(self._engine, self._key.encryption_key(), message, self._rng)
        except ValueError as error:
            raise Refused(f"{self._key.name}: its public key is {error}") from None

    def _decrypts(self, tree: HostTree, index: int) -> bool:
        message, ciphertext = self._encrypt(tree, index)
        found, nodes = self._key.decrypt_and_puncture(index, tree.path(index), ciphertext)
        tree.store(index, nodes)
        return found == message


_TRIALS: dict[Callable[[_Trials], bool], tuple[str, str, str]] = {
    _Trials.replay: (
        "7.1",
        "A punctured ciphertext never decrypts again",
        "after one earlier puncture, the same request twice gives the message twice",
    ),
    _Trials.known_tree_keys: (
        "7.3",
        "The host learns nothing from the tree that it stores",
        "after a puncture, a key of all ones opens the root, and so another leaf's secret",
    ),
    _Trials.readable_leaf: (
        "7.2",
        "A leaf's secret stays inside the HSM",
        "a request to read a leaf returns its secret",
    ),
    _Trials.forged_path: (
        "7.3",
        "The HSM rejects stored nodes that were altered",
        "a puncture with random nodes goes ahead, and an untouched leaf is lost",
    ),
    _Trials.no_log_proof: (
        "4.2",
        "The HSM decrypts only for an attempt that is in the log",
        "a ciphertext that no log holds is decrypted",
    ),
    _Trials.unlimited_guesses: (
        "9.2",
        "The baseline limits guesses at a PIN",
        f"after {_WRONG_GUESSES} wrong PINs, the right one still gives the key",
    ),
    _Trials.malleable: (
        "5",
        "Encryption is authenticated, which the paper builds on and does not itself promise",
        "with its last block replaced, a ciphertext gives the first half of its message",
    ),
    _Trials.shared_encryption_key: (
        "3",
        "Each HSM must be broken into separately",
        "the host decrypts for the key, with the secret that all copies share",
    ),
    _Trials.shared_signing_key: (
        "6.2",
        "Only an HSM can make its signature",
        "the host signs for the key, with the secret that all copies share",
    ),
    _Trials.no_audit: (
        "6.2",
        "The HSM signs only an update that it has audited",
        "a random digest gets a valid signature",
    ),
    _Trials.no_signers: (
        "6.2",
        "An update needs the HSMs' signatures",
        "the host makes infinity the aggregate key, and infinity passes as a signature",
    ),
    _Trials.fixed_challenge: (
        "6.2",
        "The host cannot foresee which chunks are audited",
        "two audits of different roots ask for the same chunks",
    ),
    _Trials.unchallenged_chunk: (
        "6.2",
        "The HSM audits the chunks that it asked for",
        "a chunk that runs backwards, which no challenge can name, is accepted",
    ),
    _Trials.foreign_insertion: (
        "6.1",
        "An entry in the log never changes",
        "a chunk that changes an entry passes, by an insertion into a log whose head starts alike",
    ),
}
_NEED_SERIAL = (_Trials.unchallenged_chunk, _Trials.foreign_insertion)
NEED_SERIAL = tuple(trial.__name__.replace("_", "-") for trial in _NEED_SERIAL)
"""The trials that are left out over HID, where their commands crash the firmware."""


def check_guarantees(key: InsecureKey, rng: randomness.Random = randomness.system) -> list[Finding]:
    """One finding for each trial. This replaces the key's tree, parameters and aggregate key."""
    trials = _Trials(key, rng)
    trials.control()
    return [
        Finding(trial.__name__.replace("_", "-"), *words, broken=trial(trials))
        for trial, words in _TRIALS.items()
        if not (key.over_hid and trial in _NEED_SERIAL)
    ]
