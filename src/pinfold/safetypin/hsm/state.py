"""All that an HSM keeps across a power cut: two small records, whatever the fleet has done."""

from collections.abc import Sequence

from pinfold.common.encoding import Bytes16, Bytes32, Bytes33, Format, Record
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine, Inauthentic
from pinfold.engines.meter import Op
from pinfold.hardware.anchor import TrustAnchor
from pinfold.hardware.features import Key
from pinfold.primitives import ecdsa, elgamal, key_tree
from pinfold.safetypin.hsm.checks import Check, Refuse, expect
from pinfold.safetypin.hsm_messages import Answer, Blocks, Head, Reason
from pinfold.safetypin.log_update import Update, challenge
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.roster import Config

RECORD = "safetypin"
PROGRESS_RECORD = "safetypin-keygen"


class Secrets(Record):
    encryption: Bytes32
    signing: Bytes32
    log: Bytes32
    audit: Bytes32

    def __repr__(self) -> str:
        return "Secrets(...)"


class Keys(Record):
    """The root of each generation's key tree."""

    kept: tuple[key_tree.Key, ...]  # oldest first
    next_generation: int
    next_root: key_tree.Key  # nothing is encrypted to it yet

    def __repr__(self) -> str:
        return "Keys(...)"

    @property
    def roots(self) -> dict[int, key_tree.Key]:
        return dict(enumerate(self.kept, start=self.next_generation - len(self.kept)))


class LastAnswer(Record):
    """Kept so that a provider that crashed can ask again. The HSM can no longer decrypt it."""

    ticket: Bytes16
    answer: Answer


class State(Record):
    deployment: Bytes16
    index: int
    parameters: Parameters
    authority_key: Bytes33
    secrets: Secrets
    config: Config
    head: Head
    keys: Keys
    last: LastAnswer | None = None


class Progress(Record):
    """How much of a generation is made. It holds no secret."""

    generation: int
    slices: int = 0
    subtree_roots: tuple[Bytes32, ...] = ()  # at most one of each height


STATE = Format[State | None]("state of an HSM", State | None)  # None once it has retired
PROGRESS = Format[Progress]("progress of an HSM's next key", Progress)


class Device:
    """What the parts of an HSM share. This one keeps every key in its record."""

    def __init__(self, anchor: TrustAnchor, engine: Engine, rng: Random) -> None:
        self.anchor, self.engine, self.rng = anchor, engine, rng
        self._parsed: tuple[bytes, State | None] = b"", None

    def require(self, check: Check, holds: bool) -> None:
        expect(holds, check.reason)

    def challenge(self, state: State, update: Update) -> tuple[int, ...]:
        wanted, hsms = state.parameters.audit_chunks, state.config.hsms
        return challenge(self.engine, wanted, hsms, state.secrets.audit, update)

    def is_blank(self) -> bool:
        return self.anchor.read(RECORD) is None

    def load(self) -> State:
        data = self.anchor.read(RECORD)
        if data is None:
            raise Refuse(Reason.OUT_OF_ORDER)
        if data != self._parsed[0]:
            self._parsed = data, STATE.load(data)
        if (state := self._parsed[1]) is None:
            raise Refuse(Reason.RETIRED)
        return state

    def save(self, state: State | None) -> None:
        self._parsed = STATE.encode(state), state
        self._write(RECORD, self._parsed[0])

    def wipe(self) -> None:
        self.save(None)

    def draw_key(self) -> bytes:
        """What the record is to hold of a long-term P-256 key."""
        return elgamal.secret_key(self.rng).to_bytes(32)

    def public_key(self, secrets: Secrets, key: Key) -> bytes:
        secret = {Key.AGREEMENT: secrets.encryption, Key.SIGNING: secrets.signing}[key]
        return self.engine.public_key(int.from_bytes(secret))

    def encryption_secret(self, secrets: Secrets) -> elgamal.Secret:
        return int.from_bytes(secrets.encryption)

    def sign(self, secrets: Secrets, statement: bytes) -> bytes:
        return ecdsa.sign(self.engine, int.from_bytes(secrets.signing), statement)

    def load_progress(self, generation: int) -> Progress:
        data = self.anchor.read(PROGRESS_RECORD)
        progress = PROGRESS.load(data) if data else None
        return progress if progress and progress.generation == generation else Progress(generation)

    def save_progress(self, progress: Progress) -> None:
        self._write(PROGRESS_RECORD, PROGRESS.encode(progress))

    def open_paths(
        self,
        state: State,
        generation: int,
        slots: Sequence[int],
        blocks: Blocks,
        *,
        derive: bool = False,
    ) -> key_tree.Paths:
        """The paths to these slots in one of the HSM's trees, from the provider's blocks."""
        depth, roots = state.parameters.depth, state.keys.roots
        nodes = key_tree.path_nodes(depth, slots)
        expect(generation in roots and len(blocks) == len(nodes))
        root, by_node = roots[generation], dict(zip(nodes, blocks, strict=True))
        try:
            return key_tree.Paths(self.engine, depth, root, slots, by_node, derive=derive)
        except Inauthentic:
            raise Refuse(Reason.BAD_TREE) from None

    def _write(self, record: str, data: bytes) -> None:
        self.engine.meter.count(Op.STATE_WRITE)
        self.anchor.write(record, data)
