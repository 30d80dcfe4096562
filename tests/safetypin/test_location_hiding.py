"""What a thief of HSMs can tell from an envelope alone."""

import pytest

from pinfold.common.encoding import pack
from pinfold.engines.engine import Inauthentic
from pinfold.primitives import location_hiding
from pinfold.safetypin import envelope
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.fleet import cluster_of, envelope_of, state_of, unplug


def _decrypt(bed, sealed, hsm, position):
    engine, secret = bed.client.engine, int.from_bytes(state_of(bed, hsm).secrets.encryption)
    context = envelope.context_of(engine, sealed.binding)
    return location_hiding.decrypt_share(
        engine, secret, context, position, sealed.outer.shares[position]
    )


def test_real_shares_look_like_those_of_a_wrong_key():
    bed, real, wrong = Testbed(tiny(hsms=12)), [], []
    for _ in range(50):  # one series, so the same cluster each time
        bed.backup("alice", "0123", b"")
        sealed, cluster = envelope_of(bed, "alice"), cluster_of(bed, "alice", "0123")
        real += [_decrypt(bed, sealed, hsm, at) for at, hsm in enumerate(cluster)]
        wrong += [_decrypt(bed, sealed, (hsm + 1) % 12, at) for at, hsm in enumerate(cluster)]
    for shares in (real, wrong):
        assert len(set(shares)) == 400
        for bit in range(256):  # a name, a tag or a short field would pin some bit
            assert 150 < sum(int.from_bytes(share) >> bit & 1 for share in shares) < 250


def test_it_takes_a_threshold_of_right_keys_before_anything_can_be_checked(bed):
    sealed, cluster = envelope_of(bed, "alice"), cluster_of(bed, "alice", "0123")
    context = envelope.context_of(bed.client.engine, sealed.binding)
    three = {at: _decrypt(bed, sealed, cluster[at], at) for at in range(3)}

    def opens(hsm):
        shares = three | {7: _decrypt(bed, sealed, hsm, 7)}
        try:
            return location_hiding.decrypt(
                bed.client.engine, 4, context, sealed.outer.sealed, shares
            )
        except Inauthentic:
            return None

    assert [hsm for hsm in range(24) if opens(hsm)] == [cluster[7]]


def test_an_envelopes_size_does_not_show_which_hsms_lacked_keys():
    bed, sizes, missing = Testbed(tiny(lazy=True)), set(), set()
    unplug(bed, range(3))
    for pin in map(str, range(12)):
        bed.backup("alice", pin, b"")
        sizes.add(len(pack(envelope_of(bed, "alice"))))
        missing.add(sum(hsm < 3 for hsm in cluster_of(bed, "alice", pin)))
    assert len(missing) > 1
    assert len(sizes) == 1


@pytest.mark.parametrize("lazy", [False, True])
def test_the_hsms_see_the_same_backup_whatever_the_pin(lazy):
    def traffic(pin):
        bed, seen = Testbed(tiny(lazy=lazy)), []
        bed.links[:] = [lambda data, hsm=hsm: seen.append(data) or hsm(data) for hsm in bed.hsms]
        bed.backup("alice", pin, b"data")
        return seen, cluster_of(bed, "alice", pin)

    (first, one), (second, another) = traffic("0123"), traffic("9876")
    assert one != another
    assert first == second != []
