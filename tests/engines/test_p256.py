import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pinfold.engines import new_engine, p256_kernel
from pinfold.engines.p256 import INFINITY, ORDER, G, InvalidPoint, P, Point
from pinfold.primitives import elgamal
from support import vectors

scalars = st.integers(1, ORDER - 1)
EDGES = [1, 2, 2**16 - 1, 2**16, 2**16 + 1, 2**240, 2**255, 2**255 + 1, ORDER - 2, ORDER - 1]


@given(scalars)
@example(1)
@example(ORDER - 1)
def test_multiples_of_the_generator_match_openssl(k):
    numbers = ec.derive_private_key(k, ec.SECP256R1()).public_key().public_numbers()
    assert k * G == Point(numbers.x, numbers.y)
    assert Point.decode((k * G).encode()) == k * G


def test_the_exceptional_additions():
    assert G + -G == INFINITY == ORDER * G == 0 * G
    assert G + INFINITY == INFINITY + G == G
    assert (ORDER - 1) * G + 3 * G == G + G
    with pytest.raises(InvalidPoint):
        INFINITY.encode()


def test_addition_matches_the_points_of_rfc_9380():
    cases = vectors("rfc9380/P256_XMD_SHA-256_SSWU_RO_.json")["vectors"]
    assert cases
    for case in cases:
        q0, q1, p = (Point(int(case[k]["x"], 16), int(case[k]["y"], 16)) for k in ("Q0", "Q1", "P"))
        assert q0 + q1 == p == Point.decode(p.encode())


@settings(max_examples=20)
@given(st.integers(0, ORDER), st.integers(0, ORDER), scalars)
@example(0, 0, 5)
@example(0, ORDER - 1, 5)
@example(5, 1, 5)  # a doubling
@example(10, ORDER - 2, 5)  # the point at infinity
def test_both_engines_give_the_same_points_and_counts(a, b, k):
    results = []
    for engine in (new_engine("reference"), new_engine("fast")):
        public = engine.public_key(k)
        shared = engine.diffie_hellman(a % (ORDER - 1) + 1, public)
        results.append(
            (public, shared, engine.linear_combination(a, b, public), engine.meter.take())
        )
    assert results[0] == results[1]
    assert results[0][2] == (a + b * k) * G


@pytest.mark.parametrize(
    "data",
    [
        b"",
        bytes(33),
        b"\2" + (1).to_bytes(32),  # no point has this x
        b"\2" + P.to_bytes(32),  # x = 0 is on the curve, but not spelled like this
        b"\5" + G.x.to_bytes(32),
        b"\4" + G.x.to_bytes(32) + G.y.to_bytes(32),
    ],
)
def test_bad_points_are_refused(each_engine, data):
    with pytest.raises(InvalidPoint):
        each_engine.diffie_hellman(7, data)


@pytest.mark.parametrize("scalar", [0, -1, ORDER])
def test_bad_scalars_are_refused(each_engine, scalar):
    with pytest.raises(ValueError, match="scalar"):
        each_engine.public_keys([1, scalar])


def test_the_kernel_matches_the_reference_at_the_edges():
    sparse = [0xFFFF << shift for shift in range(0, 240, 16)]
    scalars = EDGES + sparse + EDGES  # equal scalars share a batch
    assert p256_kernel.public_keys(scalars) == [(k * G).encode() for k in scalars]


def test_the_kernel_matches_openssl_across_batches(engine, rng):
    scalars = [elgamal.secret_key(rng) for _ in range(4100)]
    assert p256_kernel.public_keys(scalars) == [engine.public_key(k) for k in scalars]
