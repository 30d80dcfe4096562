"""An HSM's first steps, in which it makes its long-term keys, and its last, which erases them."""

from collections.abc import Callable

from pinfold.hardware.features import Key
from pinfold.primitives import key_tree, merkle_list, multisig
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import roster
from pinfold.safetypin.hsm.checks import Check, Refuse
from pinfold.safetypin.hsm.state import Device, Keys, Secrets, State
from pinfold.safetypin.hsm_messages import Reason


class Membership:
    def __init__(self, device: Device, forget_puncture: Callable[[], None]) -> None:
        self._device, self._forget_puncture = device, forget_puncture
        self._engine = device.engine
        # In memory until enrolment, which is the only step of setup that writes anything.
        self._setup: tuple[m.Generate, Secrets, bytes] | None = None

    def generate(self, request: m.Generate) -> m.Done:
        self._device.require(Check.BLANK, self._device.is_blank())
        rng = self._device.rng
        log_secret, log_key = multisig.keygen(self._engine, rng)
        secrets = Secrets(
            encryption=self._device.draw_key(),
            signing=self._device.draw_key(),
            log=log_secret.to_bytes(32),
            audit=rng(32),
        )
        self._setup = request, secrets, log_key
        return m.Done()

    def introduce(self, _request: m.Introduce) -> m.Introduction:
        engine, (_, secrets, log_key) = self._engine, self._in_setup()
        member = roster.Member(
            encryption_key=self._device.public_key(secrets, Key.AGREEMENT),
            signing_key=self._device.public_key(secrets, Key.SIGNING),
            log_key=log_key,
            possession_proof=multisig.prove_possession(
                engine, int.from_bytes(secrets.log), log_key
            ),
        )
        return m.Introduction(member)

    def enrol(self, request: m.Enrol) -> m.Done:
        """Takes the fleet's keys and the log's head on trust, once. Setup is honest (section 2)."""
        (generate, secrets, _), rng = self._in_setup(), self._device.rng
        keys = Keys((), 0, key_tree.new_root(rng))
        if generate.parameters.lazy:  # its slots need no making, so its first key is ready now
            keys = Keys((keys.next_root,), 1, key_tree.new_root(rng))
        state = State(
            deployment=generate.deployment,
            index=generate.index,
            parameters=generate.parameters,
            authority_key=generate.authority_key,
            secrets=secrets,
            config=request.config,
            head=request.head,
            keys=keys,
        )
        self._device.save(state)
        self._setup = None
        return m.Done()

    def retire(self, request: m.Retire) -> m.Done:
        """An HSM that has left takes part in no more punctures, so it must keep no key."""
        engine, state = self._engine, self._device.load()
        leaf, config = roster.signer_leaf(engine, roster.VACANT), state.config
        vacant = merkle_list.verify(
            engine, config.signer_root, config.seats, state.index, leaf, request.vacancy
        )
        self._device.require(Check.VACANT, vacant)
        self._forget_puncture()
        self._device.wipe()
        return m.Done()

    def identify(self, request: m.Identify) -> m.Identity:
        engine, state = self._engine, self._device.load()
        key = self._device.public_key(state.secrets, Key.SIGNING)
        statement = roster.identity_statement(engine, state.deployment, state.index, request.nonce)
        signature = self._device.sign(state.secrets, statement)
        return m.Identity(state.deployment, state.index, key, signature)

    def _in_setup(self) -> tuple[m.Generate, Secrets, bytes]:
        if self._setup is None:
            raise Refuse(Reason.OUT_OF_ORDER)
        return self._setup
