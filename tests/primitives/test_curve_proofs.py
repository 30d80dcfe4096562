"""Hashing to the curve, and the two proofs about its points."""

import pytest
from msgspec.structs import replace

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.engines.p256 import INFINITY, ORDER, G, P, Point, curve_equation
from pinfold.primitives import equal_logs, one_of_many
from pinfold.primitives.elgamal import secret_key
from pinfold.primitives.hash_to_curve import _map, expand_message, hash_to_curve
from pinfold.primitives.hashing import hash_to_scalar
from support import flip, vectors

ENGINE = new_engine()
OFF_THE_CURVE = b"\2" + (1).to_bytes(32)
POINTS = [hash_to_curve(ENGINE, bytes([i]), b"test") for i in range(17)]
SECRET = secret_key(seeded(7))
KEY = SECRET * G


def total(*terms):
    return ENGINE.sums(terms)[0]


def alterations(value):
    """Of an encoded point or scalar."""
    if len(value) == 33:
        return flip(value, 0), OFF_THE_CURVE, bytes(33)
    return flip(value), bytes(32), b"\xff" * 32


def test_hashing_to_the_curve_matches_rfc_9380(each_engine):
    suite = vectors("rfc9380/P256_XMD_SHA-256_SSWU_RO_.json")
    assert suite["vectors"]
    for case in suite["vectors"]:
        point = hash_to_curve(each_engine, case["msg"].encode(), suite["dst"].encode())
        assert point == Point(int(case["P"]["x"], 16), int(case["P"]["y"], 16))


@pytest.mark.parametrize("domain_size", [38, 256])
def test_expanding_a_message_matches_rfc_9380(engine, domain_size):
    suite = vectors(f"rfc9380/expand_message_xmd_SHA256_{domain_size}.json")
    assert suite["tests"]
    for case in suite["tests"]:
        size = int(case["len_in_bytes"], 16)
        expanded = expand_message(engine, case["msg"].encode(), suite["DST"].encode(), size)
        assert expanded.hex() == case["uniform_bytes"]


def test_the_exceptional_field_elements_map_to_the_curve(each_engine):
    root = pow(pow(10, -1, P), (P + 1) // 4, P)
    assert -10 * root**2 % P == P - 1
    for u in (0, root, P - root):
        point = _map(each_engine, u)
        assert (point.y**2 % P, point.y % 2) == (curve_equation(point.x), u % 2)


def test_a_product_is_proved_alike_on_both_engines(each_engine):
    claim = equal_logs.multiply(each_engine, SECRET, POINTS[0], seeded(1))
    assert claim == equal_logs.multiply(ENGINE, SECRET, POINTS[0], seeded(1))
    assert equal_logs.checked(each_engine, KEY, POINTS[0], claim) == SECRET * POINTS[0]


def test_a_product_holds_only_for_its_key_its_base_and_its_fields(engine, rng):
    base = POINTS[0]
    claim = equal_logs.multiply(engine, SECRET, base, rng)
    assert equal_logs.checked(engine, -KEY, base, claim) is None
    assert equal_logs.checked(engine, KEY, POINTS[1], claim) is None
    forgeries = [equal_logs.multiply(engine, SECRET + 1, base, rng)]
    for field in claim.__struct_fields__:
        forgeries += [replace(claim, **{field: v}) for v in alterations(getattr(claim, field))]
    cancelling = -int.from_bytes(claim.challenge) * SECRET % ORDER  # both commitments vanish
    forgeries.append(replace(claim, response=cancelling.to_bytes(32)))
    assert {equal_logs.checked(engine, KEY, base, forged) for forged in forgeries} == {None}


def encrypt(point, r):
    return total((r, G)), total((r, KEY), (1, point))


def proved(points, index, rng, engine=ENGINE):
    r = secret_key(rng)
    ciphertext = encrypt(points[index], r)
    return ciphertext, one_of_many.prove(engine, KEY, ciphertext, points, (index, r), b"c", rng)


def holds(ciphertext, points, proof, key=KEY, context=b"c"):
    return one_of_many.verify(ENGINE, key, ciphertext, points, context, proof)


@pytest.mark.parametrize(("count", "bits"), [(1, 1), (2, 1), (3, 2), (5, 3), (16, 4)])
def test_each_member_of_a_list_is_proved(rng, count, bits):
    for index in range(count):
        ciphertext, proof = proved(POINTS[:count], index, rng)
        assert holds(ciphertext, POINTS[:count], proof)
        assert len(proof.commitments) == bits


def test_a_list_may_repeat_a_point_or_hold_its_opposite(rng):
    points = [POINTS[0], POINTS[0], -POINTS[0]]
    for index in range(3):
        ciphertext, proof = proved(points, index, rng)
        assert holds(ciphertext, points, proof)


def test_membership_is_proved_alike_on_both_engines():
    reference = new_engine("reference")
    ciphertext, proof = proved(POINTS[:2], 1, seeded(1), reference)
    assert (ciphertext, proof) == proved(POINTS[:2], 1, seeded(1))
    assert one_of_many.verify(reference, KEY, ciphertext, POINTS[:2], b"c", proof)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 16])
def test_no_index_proves_a_ciphertext_of_something_else(engine, rng, count):
    points, r = POINTS[:count], secret_key(rng)
    c1, c2 = encrypt(points[-1], r)
    outsiders = [encrypt(POINTS[16], r), encrypt(INFINITY, r), (c1 + G, c2)]
    for ciphertext in outsiders:
        for index in {0, count - 1, count}:  # the last is in the padding, if there is any
            proof = one_of_many.prove(engine, KEY, ciphertext, points, (index, r), b"c", rng)
            assert not holds(ciphertext, points, proof)


def test_a_proof_of_membership_holds_only_for_its_statement(rng):
    points = POINTS[:3]
    (c1, c2), proof = proved(points, 1, rng)
    assert not holds((c1, c2), points, proof, key=-KEY)
    assert not holds((c1, c2), points, proof, context=b"")
    for other in ((c1 + G, c2), (c1, c2 + G), (c1 + G, c2 + KEY), (INFINITY, c2)):
        assert not holds(other, points, proof)
    for other in ([], points[:2], points[::-1], POINTS[:4], [*points, points[-1]], POINTS[:5]):
        assert not holds((c1, c2), other, proof)


def test_every_field_of_a_proof_of_membership_is_bound(rng):
    ciphertext, proof = proved(POINTS[:3], 2, rng)
    forgeries = [replace(proof, z_d=value) for value in alterations(proof.z_d)]
    for name in ("commitments", "responses"):
        records = getattr(proof, name)
        lists = [[], records[:1], records * 2, records[::-1]]
        for j, record in enumerate(records):
            for field in record.__struct_fields__:
                for value in alterations(getattr(record, field)):
                    altered = replace(record, **{field: value})
                    lists.append([*records[:j], altered, *records[j + 1 :]])
        forgeries += [replace(proof, **{name: each}) for each in lists]
    assert not any(holds(ciphertext, POINTS[:3], forged) for forged in forgeries)


def test_an_index_between_two_members_is_refused(engine, rng):
    """With l = 2 in place of a bit, every equation but the one for c_b holds for 2 * P1 - P0."""
    points, h = POINTS[:2], one_of_many._second_generator()
    randomness, r, a, s, t, rho = (secret_key(rng) for _ in range(6))

    def passes(bit):
        ciphertext = encrypt(total((1 - bit, points[0]), (bit, points[1])), randomness)
        rows = [(bit, G), (r, h)], [(a, G), (s, h)], [(bit * a, G), (t, h)], [(rho, G)]
        sums = engine.sums(*rows, [(rho, KEY), (a, points[0]), (-a, points[1])])
        commitments = [one_of_many.Commitments(*(point.encode() for point in sums))]
        x = one_of_many._challenge(engine, KEY, ciphertext, points, b"c", commitments)
        f = bit * x + a
        scalars = f, r * x + s, r * (x - f) + t, randomness * x - rho
        *responses, z_d = ((scalar % ORDER).to_bytes(32) for scalar in scalars)
        proof = one_of_many.Proof(commitments, [one_of_many.Responses(*responses)], z_d)
        return holds(ciphertext, points, proof)

    assert passes(1)
    assert not passes(2)


# Larch's Figure 11. Its DLProof shows that one of the targets is a known multiple of the base,
# here as an OR of Schnorr proofs.


def _dl_challenge(base, targets, challenges, responses):
    rows = ([(z, base), (c, h)] for h, c, z in zip(targets, challenges, responses, strict=True))
    transcript = b"".join(point.encode() for point in (base, *targets, *ENGINE.sums(*rows)))
    return hash_to_scalar(ENGINE, "test/dl", transcript)


def _dl_prove(index, secret, base, targets, rng):
    challenges, responses = ([secret_key(rng) for _ in targets] for _ in range(2))
    challenges[index] = 0
    challenges[index] = _dl_challenge(base, targets, challenges, responses) - sum(challenges)
    responses[index] -= challenges[index] * secret
    return challenges, responses


def _figure_11_accepts(c1, c2, points, first_witness, second_witness, rng):
    targets = [c2 - point for point in points]
    for base, secret in ((KEY, first_witness), (c1, second_witness)):
        challenges, responses = _dl_prove(1, secret, base, targets, rng)
        if sum(challenges) % ORDER != _dl_challenge(base, targets, challenges, responses):
            return False
    return True


def test_figure_11_lets_a_client_have_a_password_and_leave_a_useless_record(engine, rng):
    points, (r, t, k) = POINTS[:3], (secret_key(rng) for _ in range(3))
    c1, c2 = encrypt(points[1], r)
    assert _figure_11_accepts(c1, c2, points, r, SECRET, rng)
    assert not _figure_11_accepts(c1, c2 + G, points, r, SECRET, rng)

    false_c1 = total((t, G))
    assert _figure_11_accepts(false_c1, c2, points, r, SECRET * r * pow(t, -1, ORDER), rng)
    log_key, log_answer = total((k, G)), total((k, c2))
    assert total((1, log_answer), (-SECRET * r, log_key)) == total((k, points[1]))
    assert total((1, c2), (-SECRET, false_c1)) not in points

    for witness in (r, t):
        proof = one_of_many.prove(engine, KEY, (false_c1, c2), points, (1, witness), b"c", rng)
        assert not holds((false_c1, c2), points, proof)
