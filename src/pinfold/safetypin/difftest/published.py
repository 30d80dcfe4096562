"""A key with the insecure published firmware, beside its twin. Neither draws any randomness."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from random import Random

from hypothesis import strategies as st

from pinfold.common.names import unknown
from pinfold.engines import new_engine
from pinfold.errors import DeviceUnavailable, Refused
from pinfold.primitives import ecdsa
from pinfold.safetypin.difftest import scripts
from pinfold.safetypin.difftest.difference import compare
from pinfold.safetypin.difftest.mangling import flipped
from pinfold.safetypin.difftest.outcome import Divergence, Outcome
from pinfold.safetypin.difftest.rig import judge
from pinfold.safetypin.difftest.shrinking import shrink
from pinfold.safetypin.difftest.transcript import Case, Step
from pinfold.safetypin.published import ciphers, commands
from pinfold.safetypin.published.commands import Op
from pinfold.safetypin.published.guarantees import check_guarantees
from pinfold.safetypin.published.host_log import Epoch
from pinfold.safetypin.published.host_tree import HostTree
from pinfold.safetypin.published.key import InsecureKey
from pinfold.safetypin.published.proofs import inclusion_root
from pinfold.safetypin.published.twin import BadPath, Twin

_OPS = {op.words: op for op in Op}
_ON_THE_TREE = {op.words for op in (Op.READ_LEAF, Op.PUNCTURE, Op.DECRYPT_AND_PUNCTURE)}
_INFINITY = b"\xc0" + bytes(95)


class Mirror(InsecureKey):
    """Passes each command to the key and to a new twin, once both are in one known state."""

    def __init__(self, key: InsecureKey, on_step: Callable[[Step], None] | None = None) -> None:
        self.name, self.build, self.over_hid = key.name, key.build, key.over_hid
        self._key, self._twin, self._on_step = key, Twin(key.build), on_step
        self.steps: list[Step] = []

    def settle(self) -> None:
        """Overwrites all that an earlier host may have left in the key's memory."""
        epoch = Epoch.at_random(1, Random(0).randbytes)
        self.set_parameters()
        self.install_tree(bytes(32), bytes(32))
        self.set_aggregate_key(_INFINITY)
        self.start_audit(epoch.root)
        self.check_chunk(epoch.chunk(0, 1))
        self.steps.clear()

    def call(self, op: Op, request: bytes = b"") -> bytes:
        expected, refused = b"", "bad path"
        with suppress(BadPath):
            expected, refused = self._twin.run(op, request), ""
        refused = refused or "no" * (expected == b"\0")
        defined = {Op.TRANSFER: 0, Op.READ_LEAF: 64}.get(op, len(expected))  # then leftover memory
        step = Step(
            "published", op.words, request=request, reply=expected[:defined], refused=refused
        )
        self.steps.append(step)
        if self._on_step:
            self._on_step(step)
        reply = self._key.call(op, request)
        compare("reply", None, step.reply, reply[:defined])
        return reply


class _Plays:
    """Each public method is one. They leave out what depends on how the firmware was compiled."""

    def __init__(self, key: Mirror, *, honest: bool) -> None:
        self._honest = honest
        self._key, self._engine, self.dice = key, new_engine(), Random(0)
        self._tree = HostTree(key.build, self._rng)
        key.install_tree(self._tree.root_key, self._tree.mac_key)

    def idle(self) -> None:
        self._key.nothing()
        self._key.transfer()

    def read_a_leaf(self) -> None:
        index = self._index()
        other = index if self._honest else self._index()
        self._key.read_leaf(index, self._maybe(self._tree.path(other)))

    def puncture(self) -> None:
        index = self._index()
        self._tree.store(
            index, self._key.puncture(index, self._maybe(self._tree.inner_path(index)))
        )

    def recover(self) -> None:
        index, tree = self._index(), self._tree
        ciphertext = self._encrypted(self._engine.public_key(tree.secret(index)))
        path = self._maybe(tree.path(index))
        _, nodes = self._key.decrypt_and_puncture(index, path, ciphertext)
        if path == tree.path(index):
            tree.store(index, nodes)

    def decrypt(self) -> None:
        self._key.decrypt(self._encrypted(self._key.encryption_key()))

    def recover_a_baseline(self) -> None:
        public, pin = self._key.encryption_key(), self._rng(32)
        sealed = ciphers.seal_baseline(self._engine, public, pin, self._rng(32), self._rng)
        self._key.recover_baseline(self._maybe(sealed), self._maybe(pin))

    def show_an_inclusion(self) -> None:
        secret, hsms = self.dice.randrange(1, 2**255), self._rng(self.dice.randint(0, 100))
        self._key.set_parameters(group_size=len(hsms), log_key=self._engine.public_key(secret))
        ciphertext, opening = self._rng(commands.CIPHERTEXT_SIZE), self._rng(32)
        siblings = self._rng(32 * commands.INCLUSION_DEPTH)
        # The firmware takes the root for a digest, so the root's last preimage is what is signed.
        below = inclusion_root(ciphertext, hsms, opening, siblings[:-32])
        signature = ecdsa.sign(self._engine, secret, below + siblings[-32:])
        self._key.check_inclusion(ciphertext, hsms, self._maybe(siblings), signature, opening)

    def audit(self) -> None:
        size = self.dice.randint(1, 3)
        epoch = Epoch.at_random(size, self._rng)
        self._key.set_parameters(chunk_size=size)
        self._key.start_audit(self._maybe(epoch.root))
        self._key.check_chunk(epoch.chunk(0, size))
        for insertion in epoch.insertions:
            self._key.check_insertion(insertion._replace(value=self._maybe(insertion.value)))

    def sign(self) -> None:
        digest = self._rng(32)
        self._key.set_aggregate_key(self._key.signing_key())
        signature = self._key.sign(digest)
        for signed in (digest, flipped(digest, self.dice)):
            self._key.verify(signed, signature)

    def _rng(self, size: int) -> bytes:
        return self.dice.randbytes(size)

    def _maybe(self, data: bytes) -> bytes:
        return data if self._honest or self.dice.random() >= 0.25 else flipped(data, self.dice)

    def _index(self) -> int:
        last = self._key.build.indices - 1
        return self.dice.choice([0, 1, last, self.dice.randint(0, last)])

    def _encrypted(self, public: bytes) -> bytes:
        return self._maybe(ciphers.encrypt(self._engine, public, self._rng(32), self._rng))


_PLAYS = [name for name in vars(_Plays) if not name.startswith("_")]


def explore(
    key: InsecureKey, outcome: Outcome, on_step: Callable[[Step], None], wanted: int, seed: int
) -> Iterator[Divergence]:
    mirror = Mirror(key, on_step)

    def run(moves: Sequence[tuple[str, bytes]], *, honest: bool = False) -> None:
        mirror.settle()
        plays = _Plays(mirror, honest=honest)
        for name, dice in moves:
            plays.dice = Random(dice)
            getattr(plays, name)()

    draws = scripts.drawn(
        st.lists(st.tuples(st.sampled_from(_PLAYS), scripts.DICE), min_size=8), seed
    )
    found = _judge(partial(run, [(name, b"") for name in _PLAYS], honest=True), mirror)
    while not found and outcome.commands < wanted:
        found = _judge(partial(run, next(draws)), mirror)
    yield from filter(None, [found])


def shrunk(key: InsecureKey, found: Divergence) -> Divergence:
    return shrink(found, lambda found: found.case.steps, partial(_send, key))


def replay(
    key: InsecureKey, on_step: Callable[[Step], None], cases: Sequence[Case]
) -> Iterator[Divergence]:
    for step in (step for case in cases for step in case.steps):
        if step.name not in _OPS:
            raise unknown("command", step.name, list(_OPS))
    return filter(None, (_send(key, case.steps, on_step) for case in cases))


def note_gaps(outcome: Outcome) -> None:
    why = "a divergence ended the run" if outcome.divergences else "the run did not reach it"
    outcome.skipped |= {f"granting {name}": why for name in _OPS if not outcome.granted[name]}


def list_guarantees(key: InsecureKey, outcome: Outcome) -> None:
    try:
        outcome.guarantees = check_guarantees(key)
    except (Refused, DeviceUnavailable) as error:
        if not outcome.divergences:
            raise
        outcome.skipped["the paper's guarantees"] = str(error)


def _send(
    key: InsecureKey, steps: Sequence[Step], on_step: Callable[[Step], None] | None = None
) -> Divergence | None:
    mirror = Mirror(key, on_step)

    def run() -> None:
        mirror.settle()
        for step in steps:
            mirror.call(_OPS[step.name], step.request)

    return _judge(run, mirror)


def _judge(run: Callable[[], None], mirror: Mirror) -> Divergence | None:
    found, build = judge(run, mirror.steps), mirror.build
    if found and found.at in _ON_THE_TREE:
        given = f"--levels {build.levels} and --indices {build.indices}"
        return replace(found, hint=f"If its build has another tree, {given} are wrong.")
    return found
