"""What an HSM checks of a claim before it decrypts or punctures anything (sections 4.2 and 6.3)."""

from pinfold.engines.engine import Engine
from pinfold.primitives import ecdsa, merkle_list
from pinfold.primitives.merkle_dictionary import Entry, does_include
from pinfold.safetypin.attempt import Claim, Evidence, endorsed_statement, entry_of
from pinfold.safetypin.envelope import share_leaf
from pinfold.safetypin.hsm.checks import Check, expect
from pinfold.safetypin.hsm.state import Device, State
from pinfold.safetypin.hsm_messages import Reason
from pinfold.safetypin.series import SALT_FETCHES, Role


def admit(device: Device, state: State, claim: Claim, evidence: Evidence) -> bytes:
    """Refuses unless a logged attempt, within the limit, asks this HSM about this share.

    Returns the attempt's commitment.
    """
    engine, require, head, n = device.engine, device.require, state.head, state.parameters.cluster
    attempt, series, opening = claim.attempt, claim.binding.series, claim.attempt.opening
    with engine.meter.phase("log"):
        expect(claim.binding.deployment == state.deployment)
        most = SALT_FETCHES if series.role == Role.SALT else state.parameters.guesses
        expect(series.policy.guesses <= most, Reason.NO_GUESSES)
        require(Check.WINDOW, attempt.number in series.attempts(attempt.period))
        require(Check.CLUSTER, len(opening.cluster) == len(set(opening.cluster)) == n)
        require(Check.POSITION, claim.hsm == state.index)
        expect(claim.position < n)

        # The last period's log takes no more entries, so honouring it adds no guess.
        require(Check.PERIOD, attempt.period in (head.period - 1, head.period))
        digest = head.sealed if attempt.period == head.period - 1 else head.digest
        entry = entry_of(engine, attempt)
        require(Check.LOGGED, does_include(engine, digest, entry, evidence.proof))
        require(Check.ENDORSED, _is_endorsed(engine, claim, entry, evidence))

        leaf, root = share_leaf(engine, claim.share), opening.ciphertext_root
        committed = merkle_list.verify(engine, root, n + 1, claim.position, leaf, claim.share_proof)
        require(Check.SHARE, committed)
    return entry.value


def _is_endorsed(engine: Engine, claim: Claim, entry: Entry, evidence: Evidence) -> bool:
    auditors = claim.binding.series.policy.auditors
    if len(evidence.by_auditor) != len(auditors):
        return False
    for key, endorsed in zip(auditors, evidence.by_auditor, strict=True):
        digest, signature = endorsed.endorsement.digest, endorsed.endorsement.signature
        statement = endorsed_statement(
            engine, claim.binding.deployment, claim.attempt.period, digest
        )
        if not does_include(engine, digest, entry, endorsed.proof):
            return False
        if not ecdsa.verify(engine, key, statement, signature):
            return False
    return True
