"""An HSM makes its own keys: a slice at a time at setup, or each slot when it is first wanted."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pinfold.engines.engine import Engine
from pinfold.primitives import ecdsa, elgamal, key_tree, merkle_list, multisig
from pinfold.primitives.bloom_encryption import DELETED
from pinfold.primitives.hashing import hash_to_scalar
from pinfold.primitives.merkle_dictionary import EMPTY
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import roster
from pinfold.safetypin.hsm.state import Device, Refuse, Secrets, State, require
from pinfold.safetypin.hsm_messages import Reason


@dataclass
class _Setup:
    """Held in memory until enrolment, which is the only step of setup that writes anything."""

    request: m.Generate
    secrets: Secrets
    log_key: bytes
    root_key: key_tree.Key
    slots_made: int = 0
    subtree_roots: list[bytes] = field(default_factory=list)  # at most one of each height

    @property
    def has_all_slots(self) -> bool:
        parameters = self.request.parameters
        return parameters.lazy or self.slots_made == parameters.slots


class KeyMaker:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._engine = device.engine
        self._setup: _Setup | None = None

    def generate(self, request: m.Generate) -> m.Done:
        require(self._device.is_blank(), Reason.OUT_OF_ORDER)
        require(request.index < request.parameters.hsms, Reason.MALFORMED)
        rng = self._device.rng
        log_secret, log_key = multisig.keygen(self._engine, rng)
        secrets = Secrets(
            encryption=elgamal.secret_key(rng).to_bytes(32),
            signing=elgamal.secret_key(rng).to_bytes(32),
            log=log_secret.to_bytes(32),
            audit=rng(32),
        )
        self._setup = _Setup(request, secrets, log_key, key_tree.new_root(rng))
        return m.Done()

    def make_slots(self, _: m.MakeSlots) -> m.Slice:
        engine, setup = self._engine, self._in_setup(has_all_slots=False)
        parameters = setup.request.parameters
        slots = range(setup.slots_made, min(setup.slots_made + m.SLICE, parameters.slots))
        paths = key_tree.Paths(engine, parameters.depth, setup.root_key, slots, {}, derive=True)
        secrets = _slot_secrets(engine, paths, slots)
        public_keys = engine.public_keys(list(secrets.values()))

        roots = setup.subtree_roots
        roots.append(roster.slot_tree(engine, public_keys).root)
        setup.slots_made = slots.stop
        while len(roots) > (setup.slots_made // len(slots)).bit_count():
            roots[-2:] = [merkle_list.parent(engine, *roots[-2:])]
        return m.Slice(tuple(public_keys), _blocks(paths, parameters.depth, slots, secrets))

    def introduce(self, _: m.Introduce) -> m.Introduction:
        engine, setup = self._engine, self._in_setup(has_all_slots=True)
        secrets = setup.secrets
        proof = multisig.prove_possession(engine, int.from_bytes(secrets.log), setup.log_key)
        member = roster.Member(
            encryption_key=engine.public_key(int.from_bytes(secrets.encryption)),
            signing_key=engine.public_key(int.from_bytes(secrets.signing)),
            log_key=setup.log_key,
            possession_proof=proof,
            slot_root=setup.subtree_roots[0] if setup.subtree_roots else None,
        )
        return m.Introduction(member)

    def enrol(self, request: m.Enrol) -> m.Done:
        """Takes the fleet's keys on trust, once. As in the paper, setup is honest."""
        engine, setup = self._engine, self._in_setup(has_all_slots=True)
        index, parameters = setup.request.index, setup.request.parameters
        leaf = roster.signer_leaf(engine, setup.log_key)
        listed = merkle_list.verify(
            engine, request.signer_root, parameters.hsms, index, leaf, request.signer_proof
        )
        require(listed, Reason.MALFORMED)
        state = State(
            deployment=setup.request.deployment,
            index=index,
            parameters=parameters,
            secrets=setup.secrets,
            signer_root=request.signer_root,
            aggregate_key=request.aggregate_key,
            head=m.Head(epoch=0, digest=EMPTY, signed=None),
            root_key=setup.root_key,
            last=None,
        )
        self._device.save(state)
        self._setup = None
        return m.Done()

    def derive_keys(self, request: m.DeriveKeys) -> m.SignedKeys:
        engine = self._engine
        state, paths = self._derive(request)
        secrets = _slot_secrets(engine, paths, request.slots)
        made = dict(zip(secrets, engine.public_keys(list(secrets.values())), strict=True))
        keys = tuple(made.get(slot, DELETED) for slot in request.slots)
        statement = roster.slot_statement(engine, request.slots, keys)
        signing = int.from_bytes(state.secrets.signing)
        return m.SignedKeys(keys, ecdsa.sign(engine, signing, statement))

    def derive_blocks(self, request: m.DeriveBlocks) -> m.DerivedBlocks:
        """The very blocks that `make_slots` would have given."""
        state, paths = self._derive(request)
        secrets = _slot_secrets(self._engine, paths, request.slots)
        return m.DerivedBlocks(_blocks(paths, state.parameters.depth, request.slots, secrets))

    def _derive(self, request: m.DeriveKeys | m.DeriveBlocks) -> tuple[State, key_tree.Paths]:
        state = self._device.load()
        require(state.parameters.lazy, Reason.OUT_OF_ORDER)
        require(all(slot < state.parameters.slots for slot in request.slots), Reason.MALFORMED)
        return state, self._device.open_paths(state, request.slots, request.blocks, derive=True)

    def _in_setup(self, *, has_all_slots: bool) -> _Setup:
        if self._setup is None or self._setup.has_all_slots != has_all_slots:
            raise Refuse(Reason.OUT_OF_ORDER)
        return self._setup


def slot_secret(engine: Engine, leaf_key: bytes) -> int:
    """A slot's secret comes from its leaf's key, and so goes when that key does."""
    return hash_to_scalar(engine, "safetypin/slot-secret", leaf_key)


def _slot_secrets(engine: Engine, paths: key_tree.Paths, slots: Sequence[int]) -> dict[int, int]:
    return {slot: slot_secret(engine, key) for slot in slots if (key := paths.leaf_key(slot))}


def _blocks(
    paths: key_tree.Paths, depth: int, slots: Sequence[int], secrets: dict[int, int]
) -> m.Blocks:
    blocks = paths.original_blocks({slot: secret.to_bytes(32) for slot, secret in secrets.items()})
    return tuple(blocks.get(node, b"") for node in key_tree.path_nodes(depth, slots))
