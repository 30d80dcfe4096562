"""All that an HSM keeps across a power cut: under 500 bytes, whatever the fleet has done."""

from collections.abc import Sequence
from dataclasses import dataclass

from pinfold.common.encoding import Bytes16, Bytes32, Bytes48, Format, Record
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine, Inauthentic
from pinfold.engines.meter import Op
from pinfold.hardware.anchor import TrustAnchor
from pinfold.primitives import key_tree
from pinfold.safetypin.hsm_messages import Answer, Blocks, Head, Reason
from pinfold.safetypin.parameters import Parameters

RECORD = "safetypin"


class Secrets(Record):
    encryption: Bytes32
    signing: Bytes32
    log: Bytes32
    audit: Bytes32

    def __repr__(self) -> str:
        return "Secrets(...)"


class LastAnswer(Record):
    """Kept so that a provider that crashed can ask again. The HSM can no longer decrypt it."""

    ticket: Bytes16
    answer: Answer


class State(Record):
    deployment: Bytes16
    index: int
    parameters: Parameters
    secrets: Secrets
    signer_root: Bytes32
    aggregate_key: Bytes48
    head: Head
    root_key: key_tree.Key
    last: LastAnswer | None


STATE = Format[State]("state of an HSM", State)


class Refuse(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


def require(condition: bool, reason: Reason) -> None:
    if not condition:
        raise Refuse(reason)


@dataclass(frozen=True)
class Device:
    """What the parts of an HSM share."""

    anchor: TrustAnchor
    engine: Engine
    rng: Random

    def is_blank(self) -> bool:
        return self.anchor.read(RECORD) is None

    def load(self) -> State:
        data = self.anchor.read(RECORD)
        require(data is not None, Reason.OUT_OF_ORDER)
        return STATE.load(data)

    def save(self, state: State) -> None:
        self.engine.meter.count(Op.STATE_WRITE)
        self.anchor.write(RECORD, STATE.encode(state))

    def open_paths(
        self, state: State, slots: Sequence[int], blocks: Blocks, *, derive: bool = False
    ) -> key_tree.Paths:
        """The paths to these slots in the HSM's current tree, from the provider's blocks."""
        depth = state.parameters.depth
        nodes = key_tree.path_nodes(depth, slots)
        require(len(blocks) == len(nodes), Reason.MALFORMED)
        by_node = dict(zip(nodes, blocks, strict=True))
        try:
            return key_tree.Paths(self.engine, depth, state.root_key, slots, by_node, derive=derive)
        except Inauthentic:
            raise Refuse(Reason.BAD_TREE) from None
