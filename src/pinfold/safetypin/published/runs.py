"""A timed recovery and a timed log epoch on the insecure published firmware, in its authors' order.

Each makes up its own secret or log, so that there is no way to entrust anything to these keys.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple, TypeVar

from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.hashes import SHA256

from pinfold.common import randomness
from pinfold.common.numbers import check_whole
from pinfold.common.randomness import Random
from pinfold.engines import new_engine
from pinfold.engines.engine import Engine
from pinfold.engines.p256 import InvalidPoint, Point
from pinfold.errors import DeviceUnavailable, InputError, Refused
from pinfold.primitives import elgamal, shamir
from pinfold.safetypin.published import WARNING, ciphers, multisig
from pinfold.safetypin.published.commands import CHALLENGED_CHUNKS, INCLUSION_DEPTH, MAX_GROUP
from pinfold.safetypin.published.host_log import Epoch
from pinfold.safetypin.published.host_tree import HostTree, indices_for
from pinfold.safetypin.published.key import InsecureKey
from pinfold.safetypin.published.proofs import inclusion_root

_T = TypeVar("_T")


@dataclass(frozen=True)
class Timing:
    """A run that succeeded."""

    seconds: dict[str, float]  # measured, by phase in order; a phase waits for its slowest key
    lost: dict[str, str]  # the keys that dropped out, and why
    warning: str = WARNING


class _Group:
    """Keys that work in parallel. One that fails is left out of the later phases."""

    def __init__(self, keys: Sequence[InsecureKey], needed: int) -> None:
        if len({key.name for key in keys}) < len(keys):
            raise InputError("the same key is given twice")
        self.live, self._needed = dict(enumerate(keys)), needed
        self.timing = Timing({}, {})

    @contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.timing.seconds[phase] = self.timing.seconds.get(phase, 0) + perf_counter() - start

    def each(self, phase: str, work: Callable[[int, InsecureKey], _T]) -> dict[int, _T]:
        """What `work` gives for each position and key."""
        with self.timed(phase), ThreadPoolExecutor(len(self.live)) as pool:
            futures = {at: pool.submit(work, at, key) for at, key in self.live.items()}
        results = {}
        for at, future in futures.items():
            try:
                results[at] = future.result()
            except Refused as error:
                self.timing.lost[self.live.pop(at).name] = str(error)
        if len(results) < self._needed:
            causes = "; ".join(self.timing.lost.values())
            raise DeviceUnavailable(f"too few keys are left ({self._needed} needed): {causes}")
        return results


class _Backup(NamedTuple):
    """One key's part. Its share is masked, so that both of its decryptions are needed."""

    mask: bytes  # encrypted to the device's key
    indices: list[int]
    shares: list[bytes]  # encrypted to the leaf at each index


def recover(
    keys: Sequence[InsecureKey], threshold: int | None = None, rng: Random = randomness.system
) -> Timing:
    """Backs up a random secret to all the keys and recovers it, replacing their key trees.

    The threshold is half of the keys unless it is given.
    """
    check_whole("the number of keys", len(keys), 1, MAX_GROUP)
    needed = -(-len(keys) // 2) if threshold is None else threshold
    check_whole("the threshold", needed, 1, len(keys))
    engine, group = new_engine(), _Group(keys, needed)
    log_secret, log_key = elgamal.keygen(engine, rng)
    trees = [HostTree(key.build, rng) for key in keys]

    def set_up(at: int, key: InsecureKey) -> bytes:
        public = key.encryption_key()
        _check_point(key, Point.decode, public)
        key.install_tree(trees[at].root_key, trees[at].mac_key)
        key.set_parameters(group_size=len(keys), threshold=needed, log_key=log_key)
        return public

    publics = group.each("setup", set_up)
    with group.timed("backup"):
        secret, user = rng(32), int.from_bytes(rng(2))
        shares = shamir.split(secret, needed, len(keys), rng)
        backups = {
            at: _back_up(
                engine, public, trees[at], indices_for(user + at, keys[at].build), shares[at], rng
            )
            for at, public in publics.items()
        }
        named, hsms = next(iter(backups.values())).mask, bytes(range(len(keys)))
        opening, siblings = rng(32), rng(32 * INCLUSION_DEPTH)
        signature = sign_digest(log_secret, inclusion_root(named, hsms, opening, siblings))

    def prove(_: int, key: InsecureKey) -> None:
        _expect(key, key.check_inclusion(named, hsms, siblings, signature, opening), "log proof")

    group.each("log", prove)
    masks = group.each("location_hiding", lambda at, key: key.decrypt(backups[at].mask))
    masked = group.each("puncturable", lambda at, key: _take_share(key, trees[at], backups[at]))
    found = [shamir.Share(at + 1, elgamal.xor(share, masks[at])) for at, share in masked.items()]
    try:
        recovered = shamir.combine(found, needed) == secret
    except shamir.TooManyErrors:
        recovered = False
    if not recovered:
        raise Refused("the keys gave wrong shares; check the levels and indices of their build")
    return group.timing


def audit_epoch(
    keys: Sequence[InsecureKey], chunk_size: int = 1, rng: Random = randomness.system
) -> Timing:
    """Has the keys audit and sign an epoch of random insertions. Use keys on serial ports."""
    check_whole("the number of keys", len(keys), 1, 2**16)
    check_whole("the chunk size", chunk_size, 1, 255)
    group, epoch = _Group(keys, 1), Epoch.at_random(CHALLENGED_CHUNKS * chunk_size, rng)

    def set_up(_: int, key: InsecureKey) -> bytes:
        key.set_parameters(chunk_size=chunk_size)
        public = key.signing_key()
        _check_point(key, multisig.decode, public)
        return public

    def announce(signers: Sequence[int]) -> None:
        total = multisig.aggregate(publics[at] for at in signers)
        group.each("setup", lambda _, key: key.set_aggregate_key(total))

    def audit(_: int, key: InsecureKey) -> None:
        for number in key.start_audit(epoch.root):
            if not 1 <= number <= CHALLENGED_CHUNKS:
                raise Refused(f"{key.name}: it asks for chunk {number}, which does not exist")
            start, end = (number - 1) * chunk_size, number * chunk_size
            _expect(key, key.check_chunk(epoch.chunk(start, end)), "chunk")
            for insertion in epoch.insertions[start:end]:
                _expect(key, key.check_insertion(insertion), "insertion")

    def sign(_: int, key: InsecureKey) -> bytes:
        signature = key.sign(epoch.root)
        _check_point(key, multisig.decode, signature)
        return signature

    publics = group.each("setup", set_up)
    announce(list(publics))
    group.each("audit", audit)
    signatures = group.each("sign", sign)
    if signatures.keys() != publics.keys():
        announce(list(signatures))
    total = multisig.aggregate(signatures.values())
    group.each("verify", lambda _, key: _expect(key, key.verify(epoch.root, total), "signature"))
    return group.timing


def _back_up(
    engine: Engine,
    public: bytes,
    tree: HostTree,
    indices: list[int],
    share: shamir.Share,
    rng: Random,
) -> _Backup:
    mask = rng(32)
    leaves = [engine.public_key(tree.secret(index)) for index in indices]
    shares = [ciphers.encrypt(engine, leaf, elgamal.xor(share.value, mask), rng) for leaf in leaves]
    return _Backup(ciphers.encrypt(engine, public, mask, rng), indices, shares)


def _take_share(key: InsecureKey, tree: HostTree, backup: _Backup) -> bytes:
    first, *others = backup.indices
    share, nodes = key.decrypt_and_puncture(first, tree.path(first), backup.shares[0])
    tree.store(first, nodes)
    for index in others:
        tree.store(index, key.puncture(index, tree.inner_path(index)))
    return share


def sign_digest(secret: int, digest: bytes) -> bytes:
    scheme = ec.ECDSA(utils.Prehashed(SHA256()), deterministic_signing=True)
    signature = ec.derive_private_key(secret, ec.SECP256R1()).sign(digest, scheme)
    return b"".join(half.to_bytes(32) for half in utils.decode_dss_signature(signature))


def _expect(key: InsecureKey, accepted: bool, what: str) -> None:
    if not accepted:
        raise Refused(f"{key.name}: it rejects a valid {what}")


def _check_point(key: InsecureKey, decode: Callable[[bytes], object], point: bytes) -> None:
    try:
        decode(point)
    except InvalidPoint as error:
        raise Refused(f"{key.name}: its reply is {error}") from None
