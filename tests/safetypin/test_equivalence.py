"""From one seed, the engines agree, and so do the eager and the lazy fleet."""

import pytest

from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.provider.trees import PAGE
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.fleet import envelope_of
from support.thief import Wiretap

DERIVATION = (m.DeriveKeys, m.SignedKeys, m.DeriveBlocks, m.DerivedBlocks)


def _run(parameters, users, **options):
    bed = Testbed(parameters, **options)
    wiretap = Wiretap(bed)
    bed.backup("early", "0", b"made before the others punctured")
    for user in users:
        bed.backup(user, user, user.encode())
        assert bed.recover(user, user) == user.encode()
    return bed, wiretap


def test_lazy_slots_change_no_reply_and_no_metered_cost():
    def observe(lazy):
        users = list("abcdef")
        bed, wiretap = _run(tiny(hsms=12, slots=256, lazy=lazy), users)
        assert bed.recover("early", "0") == b"made before the others punctured"
        rings = bed.provider.keyrings.of(range(12)).values()
        assert any(ring.kept[0].deleted % 5 for ring in rings)  # slots did collide
        traffic = {
            hsm: [message for message in seen if not isinstance(message, DERIVATION)]
            for hsm, seen in wiretap.messages.items()
        }
        meters = [hsm.meter.take() for hsm in bed.hsms]
        costs = [{p: counts for p, counts in meter.items() if p != "keygen"} for meter in meters]
        assert all({"log", "puncturable", "channel", "audit"} <= cost.keys() for cost in costs)
        envelopes = [envelope_of(bed, user) for user in users]
        return traffic, costs, envelopes, bed.blobs.blobs

    assert observe(lazy=True) == observe(lazy=False)


@pytest.mark.parametrize("slice_slots", [8, 256])
def test_a_key_of_many_slices_works_like_a_key_of_one(slice_slots):
    bed, _ = _run(tiny(hsms=3, cluster=3, slots=2048, slice_slots=slice_slots), ["a"])
    pages = [PAGE.load(bed.store.get(name)) for name in bed.store.keys("key/0/0/tree/")]
    assert sorted(node for page in pages for node in page) == list(range(1, 2 * 2048))


def test_the_reference_engine_gives_the_same_bytes_and_counts():
    def observe(engine, seed=5):
        parameters = tiny(hsms=2, cluster=2, slots=8, slots_per_tag=2)
        bed, wiretap = _run(parameters, ["a"], engine=engine, seed=seed)
        meters = [party.meter.take() for party in (*bed.hsms, bed.client.engine)]
        state = [anchor.records for anchor in bed.anchors]
        return bed.at_setup, wiretap.messages, bed.store.blocks, bed.blobs.blobs, state, meters

    assert observe("reference") == observe("fast") != observe("fast", seed=6)
