"""Trials of Table 2's properties, on the real program in memory. Each says whether it held."""

import hashlib
from collections.abc import Callable
from copy import deepcopy
from functools import partial

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256

from pinfold.cks import Account, BackedOff, Policy, PolicyRefused, WrongPassword, channel
from pinfold.cks.client import stretch
from pinfold.cks.enclave.algorithms import pkcs8
from pinfold.cks.testbed import Testbed
from pinfold.errors import PinfoldError, StoreDamaged, StoreRolledBack
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.enclave.platform import provision
from pinfold_experiments.cks.unsealing import unsealed

PASSWORD, RESET = "a password", "a reset password"
_HOUR = 3600


class Scene:
    """Alice has a key in a new store, and Bob has an account."""

    def __init__(self, seed: int) -> None:
        self.bed = Testbed(seed)
        self.machine, self.private = self.bed.machines[0], channel.new_key(self.bed.rng)
        self.alice = self.bed.store().create_user("alice", PASSWORD, RESET)
        self.bob = self.bed.store().create_user("bob", PASSWORD, RESET)
        self.key = self.alice.import_key(pkcs8(self.private), label="mail").key_id

    def device(self, password: str = PASSWORD) -> Account:
        """Alice's account, on a client that shares nothing with any other."""
        return self.bed.store().account("alice", password)

    def signs(self, account: Account, message: bytes = b"a message") -> bool:
        try:
            signature = account.sign(self.key, message)
            self.private.public_key().verify(signature, message, ec.ECDSA(SHA256()))
        except (InvalidSignature, PinfoldError):
            return False
        return True

    def refuses(self, account: Account, error: type[PinfoldError]) -> bool:
        return _raises(error, partial(account.sign, self.key, b"a message"))

    def guess(self, password: str, error: type[PinfoldError]) -> bool:
        """Whether a try at Alice's password ends in that error."""
        return _raises(error, lambda: self.device(password).overview())

    def put_back(self, blocks: dict[str, bytes]) -> None:
        self.machine.restart()
        self.machine.disk.blocks = blocks


def hides_keys_from_the_host(scene: Scene) -> bool:
    return not any(pkcs8(scene.private) in row for row in unsealed(scene.machine).values())


def seals_the_disk(scene: Scene) -> bool:
    """The other anchor's counter is made to match, so that only the seal is in the way."""
    disk, other = b"".join(scene.machine.disk.blocks.values()), MemoryAnchor(scene.bed.rng)
    secrets = b"alice", stretch("alice", PASSWORD.encode(), 1), pkcs8(scene.private)
    provision(other, scene.bed.rng)
    while other.counter() < scene.machine.anchor.counter():
        other.increment()
    is_shut = _raises(StoreDamaged, partial(unsealed, scene.machine, other))
    return is_shut and not any(secret in disk for secret in secrets)


def seals_it_from_the_anchors_holder(scene: Scene) -> bool:
    return _raises(PinfoldError, partial(unsealed, scene.machine))


def backs_off(scene: Scene) -> bool:
    for number in range(8):
        wrong = scene.guess(f"guess {number}", WrongPassword)
        scene.machine.restart()
        scene.bed.wait(2**number - 0.5)
        if not (wrong and scene.guess(PASSWORD, BackedOff)):
            return False
        scene.bed.wait(0.5)
    return scene.signs(scene.device())


def keeps_a_guess_if_the_disk_goes_back(scene: Scene) -> bool:
    before = dict(scene.machine.disk.blocks)
    wrong = scene.guess("a guess", WrongPassword)
    scene.put_back(before)
    return wrong and scene.guess("another guess", StoreRolledBack)


def keeps_it_if_the_anchor_goes_back_too(scene: Scene) -> bool:
    disk, anchor = dict(scene.machine.disk.blocks), deepcopy(scene.machine.anchor)
    wrong = scene.guess("a guess", WrongPassword)
    scene.put_back(disk)
    scene.machine.anchor = anchor
    return wrong and not scene.guess("another guess", WrongPassword)


def needs_only_a_password(scene: Scene) -> bool:
    device = scene.device()
    return device.key("mail").key_id == scene.key and scene.signs(device)


def serves_devices_by_turns(scene: Scene) -> bool:
    devices = [scene.device() for _ in range(3)]
    return all(map(scene.signs, devices * 2))


def outlives_a_lost_device(scene: Scene) -> bool:
    replacement = scene.bed.store().reset_password("alice", RESET, "a new password")
    return scene.signs(replacement) and scene.refuses(scene.alice, WrongPassword)


def logs_each_use(scene: Scene) -> bool:
    scene.alice.delegate(scene.key, "bob")
    uses = [(scene.alice, b"first"), (scene.bob, b"second"), (scene.device(), b"third")]
    signed = all(scene.signs(*use) for use in uses)
    scene.machine.restart()
    logged = [(e.user, e.input) for e in scene.alice.audit(scene.key) if e.operation == "pksign"]
    return signed and logged == [(who.user, hashlib.sha256(m).hexdigest()) for who, m in uses]


def shows_a_gap_in_the_log(scene: Scene) -> bool:
    blocks = scene.machine.disk.blocks
    before, signed = set(blocks), scene.signs(scene.device())
    scene.put_back({n: b for n, b in blocks.items() if n in before or not n.startswith("audit/")})
    return signed and _raises(StoreDamaged, scene.alice.audit)


def ends_a_delegation_on_time(scene: Scene) -> bool:
    scene.alice.delegate(scene.key, "bob", Policy(expires=int(scene.bed.time) + _HOUR))
    scene.bed.wait(_HOUR - 1)
    in_time = scene.signs(scene.bob)
    scene.bed.wait(1)
    return in_time and scene.refuses(scene.bob, PolicyRefused) and scene.signs(scene.alice)


def counts_a_delegates_uses(scene: Scene) -> bool:
    scene.alice.delegate(scene.key, "bob", Policy(uses=3))
    for _ in range(3):
        if not scene.signs(scene.bob):
            return False
        scene.machine.restart()
    return scene.refuses(scene.bob, PolicyRefused) and scene.signs(scene.alice)


def _raises(error: type[PinfoldError], action: Callable[[], object]) -> bool:
    try:
        action()
    except PinfoldError as raised:
        return isinstance(raised, error)
    return False
