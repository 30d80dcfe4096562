"""The text's numbers on risk: thefts, outages, the log audit and the security bound."""

from collections.abc import Iterator
from math import log2

from pinfold.models import failure, security
from pinfold.report.claims import Claim
from pinfold.safetypin import odds
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.inputs import Inputs

_LOG2 = "log2 of the chance"


def claims(inputs: Inputs) -> Iterator[Claim]:
    hsms = inputs.hsms
    yield Claim("Thefts tolerated", "HSMs", 194, hsms * inputs.f_secret, "Section 9.2")
    yield Claim("Failures tolerated", "HSMs", 48, hsms * inputs.f_live, "Section 9.2")
    yield from _security(inputs)
    yield from _outages(inputs)
    yield from _audit(inputs)


def _security(inputs: Inputs) -> Iterator[Claim]:
    n, t = inputs.cluster, model.threshold(inputs)
    yield Claim(
        "Least cluster for the PIN space (unconfirmed)",
        "HSMs",
        40,
        security.unconfirmed_least_cluster(inputs.pins),
        "Section 9.2",
        "Unconfirmed: the full version's conditions are used as recalled, and were not checked "
        f"against that text. They also ask for N above {security.unconfirmed_least_fleet(n):.0f}.",
    )
    yield Claim(
        "Security lost, by the unconfirmed bound",
        "bits",
        None,
        security.unconfirmed_bits_lost(inputs.hsms, n),
        "full version",
        "Unconfirmed, likewise: an advantage of about 3N/n times that of one guess.",
    )
    bits = security.derived_bits_lost(
        inputs.hsms, n, t, inputs.f_secret, inputs.guesses, inputs.pins
    )
    yield Claim(
        "Security lost, by the bound derived for Pinfold",
        "bits",
        None,
        bits,
        "",
        f"Thefts and logged guesses together test at most {2**bits * inputs.guesses:,.0f} PINs. "
        "docs/security.md has the argument.",
    )


def _outages(inputs: Inputs) -> Iterator[Claim]:
    n, t, slots, k = inputs.cluster, model.threshold(inputs), inputs.slots, inputs.slots_per_tag
    at_rotation = odds.deleted_fraction(odds.nominal_capacity(slots, k), slots, k)
    for state, deleted in (("new", 0), ("due for rotation", at_rotation), ("half deleted", 0.5)):
        lost = odds.false_positive_rate(deleted, k)
        yield Claim(
            f"A recovery fails, with keys {state}",
            _LOG2,
            None,
            failure.recovery_failure(n, t, inputs.f_live, lost),
            "Section 5",
            f"False positives take another {lost:.2%} of shares."
            if lost
            else "The paper gives no number. HSMs are taken to fail independently.",
        )


def _audit(inputs: Inputs) -> Iterator[Claim]:
    f, chunks, any_chunk = inputs.f_secret, inputs.audit_chunks, log2(inputs.hsms)
    miss = failure.paper_audit_miss(chunks, f)
    for what, reproduced, note in (
        (
            "A bad chunk goes unaudited",
            miss,
            f"Over all N chunks it is 2^{miss + any_chunk:.0f}. Reaching 2^-128 takes "
            f"C = {failure.paper_audit_chunks_needed(128, f)} for one chunk, and "
            f"{failure.paper_audit_chunks_needed(128 + any_chunk, f)} for all.",
        ),
        (
            "A bad chunk goes unaudited, in the prototype",
            failure.paper_audit_miss(inputs.prototype_chunks, f),
            "The prototype audits 92 chunks, not the text's 128.",
        ),
        (
            "A bad chunk goes unaudited, in Pinfold",
            failure.pinfold_audit_miss(inputs.hsms, chunks, f),
            "Over all chunks, with only a quorum signing. The quorum is chosen to reach this.",
        ),
    ):
        yield Claim(what, _LOG2, -128, reproduced, "Section 6.2", note, at_most=True)
