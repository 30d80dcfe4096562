"""All that one HSM meets: its provider, its users, its auditors and the rest of its fleet."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from pinfold.engines import new_engine
from pinfold.primitives import key_tree
from pinfold.primitives.merkle_dictionary import EMPTY, Dictionary
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest.fleets import Fleet
from pinfold.safetypin.difftest.mangling import mangled
from pinfold.safetypin.difftest.reference import parse
from pinfold.safetypin.difftest.transcript import Move, Script
from pinfold.safetypin.difftest.trial import Trial
from pinfold.safetypin.hsm.state import Keys, Secrets, State
from pinfold.safetypin.roster import Config
from pinfold.safetypin.slots import slots_of

AUTHORITY = 2**255 + 19  # the secret that signs each new configuration
_MOST_FLASH_WRITES = 110  # a few more than the firmware spends on its largest state

R = TypeVar("R")


class Stuck(Exception):
    """The HSM is in no state for the rest of this play."""


class Host:
    """It keeps what a provider would. It looks up the HSM's public state in the reference."""

    def __init__(self, script: Script, trial: Trial) -> None:
        self.engine, self.trial, self.secrets = new_engine(), trial, trial.secrets
        self.move, self.dice = Move("", "calm", b""), Random(0)
        self.fleets: dict[Config, Fleet] = {}
        self.log_nodes: dict[bytes, bytes] = {}
        self.encryption_key = self.engine.public_key(1)
        self.slot_keys: dict[int, dict[int, bytes]] = defaultdict(dict)  # by generation and slot
        self.trees: dict[int, dict[int, bytes]] = defaultdict(dict)  # by generation and node
        self._prepared: dict[bytes, dict[int, dict[int, bytes]]] = {}  # by ticket
        self.sent: list[bytes] = []  # all but the mangled
        self._state = self.planned = self._plan(script)

    @property
    def state(self) -> State:
        """While the HSM is out of service, what it had last, or what it is meant to get."""
        self._state = self.trial.reference.state or self._state
        if self._state.head.period >= 2**31:  # by a mangled Enrol; there is no room to count on
            raise Stuck
        return self._state

    @property
    def fleet(self) -> Fleet:
        if self.state.config not in self.fleets:
            raise Stuck
        return self.fleets[self.state.config]

    def log(self, digest: bytes | None = None) -> Dictionary:
        digest = digest or self.state.head.digest
        if digest != EMPTY and digest not in self.log_nodes:
            raise Stuck
        return Dictionary(self.engine, self.log_nodes, digest)

    def config_of(self, fleet: Fleet) -> Config:
        self.fleets[fleet.config] = fleet
        return fleet.config

    def stored_blocks(self, generation: int, slots: Sequence[int]) -> m.Blocks:
        nodes = key_tree.path_nodes(self.state.parameters.depth, slots)
        return tuple(self.trees[generation].get(node, b"") for node in nodes)

    def rng(self, size: int) -> bytes:
        return self.dice.randbytes(size)

    def often(self, chance: float = 0.5) -> bool:
        return self.dice.random() < chance

    # Sending

    def ask(self, request: m.Request, kind: type[R]) -> R:
        if not isinstance(reply := self.tell(request), kind):
            raise Stuck
        return reply

    def tell(self, request: m.Request) -> m.Reply:
        """Sends a request, and with it whatever the move's weather brings."""
        data, weather, cut = m.REQUEST.encode(request), self.move.weather, 0
        if weather == "mangled":
            for _ in range(self.dice.choice([0, 2, 6])):
                self.send(mangled(data, self.dice))
        elif weather == "echoes" and self.often():
            self.send(data if self.often() or not self.sent else self.dice.choice(self.sent))
        elif weather == "reboots" and self.often(0.3):
            self.trial.reboot()
        elif weather == "cuts" and self.often():
            cut = self.dice.randint(1, _MOST_FLASH_WRITES)
        if (reply := self.send(data, cut)) is None:
            raise Stuck
        self.sent.append(data)
        return reply

    def send(self, data: bytes, cut: int = 0) -> m.Reply | None:
        """None for a request that is too long to send."""
        if len(data) > self.trial.most_bytes:
            return None
        reply = m.REPLY.decode(self.trial.ask(data, self.rng(32), self.move.play, cut))
        if not isinstance(reply, m.Refusal):
            self._learn(parse(data), reply)
        return reply

    def _learn(self, request: m.Request | None, reply: m.Reply) -> None:
        state = self._state = self.trial.reference.state or self._state
        depth = state.parameters.depth
        match request, reply:
            case _, m.Introduction(member):
                self.encryption_key = member.encryption_key
            case m.MakeSlots(generation, number), m.Slice(keys, blocks):
                made = m.slice_slots(state.parameters, number)
                self.slot_keys[generation].update(zip(made, keys, strict=True))
                self._store(generation, key_tree.path_nodes(depth, made), blocks)
            case m.DeriveKeys(slots), m.SignedKeys(generation, keys):
                self.slot_keys[generation].update(zip(slots, keys, strict=True))
            case m.DeriveBlocks(generation, slots), m.DerivedBlocks(blocks):
                self._store(generation, key_tree.path_nodes(depth, slots), blocks)
            case m.Prepare(claim, _, order), m.Prepared(ticket, trees):
                slots = slots_of(self.engine, state.parameters, claim.binding.series, state.index)
                reached = [
                    generation for generation in state.keys.roots if generation >= order.since
                ]
                nodes = key_tree.path_nodes(depth, slots)
                self._prepared[ticket] = {
                    generation: dict(zip(nodes, blocks, strict=False))
                    for generation, blocks in zip(reached, trees, strict=True)
                }
            case m.Commit(ticket), m.Answer():
                for generation, rewritten in self._prepared.pop(ticket, {}).items():
                    self.trees[generation].update(rewritten)

    def _store(self, generation: int, nodes: Sequence[int], blocks: m.Blocks) -> None:
        self.trees[generation].update(
            (node, block) for node, block in zip(nodes, blocks, strict=True) if block
        )

    def _plan(self, script: Script) -> State:
        parameters = script.parameters
        return State(
            deployment=bytes(range(0xC0, 0xE0, 2)),
            index=script.seat % parameters.hsms,
            parameters=parameters,
            authority_key=self.engine.public_key(AUTHORITY),
            secrets=Secrets(*[bytes(32)] * 4),
            config=self.config_of(Fleet(parameters.hsms, parameters.quorum)),
            head=m.Head(script.epoch, script.period),
            keys=Keys((), 0, key_tree.Key(bytes(16), original=True)),
        )
