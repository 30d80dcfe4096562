import pytest

from pinfold.engines import fast, new_engine, p256_sums_kernel
from pinfold.engines.fast import FastEngine
from pinfold.engines.meter import Op
from pinfold.engines.p256 import INFINITY, ORDER, G, Point
from pinfold.primitives.elgamal import secret_key

H = 7 * G
ON_THE_AXIS = Point.decode(b"\2" + bytes(32))  # x = 0, as in the spelling of infinity
EDGES = [1, 2, 15, 16, 17, 31, 32, 33, 2**255 - 1, 2**255, ORDER // 2, ORDER - 2, ORDER - 1]


@pytest.fixture(params=["reference", "openssl", "kernel"])
def summing(request, monkeypatch):
    monkeypatch.setattr(fast, "_SUMS_PAY_AFTER", -1 if request.param == "kernel" else 2**60)
    return new_engine("reference" if request.param == "reference" else "fast")


def test_the_exceptional_sums(summing):
    cases = [
        ([], INFINITY),
        ([(0, G), (ORDER, H), (5, INFINITY)], INFINITY),
        ([(1, G), (1, G)], G + G),
        ([(7, G), (1, H)], H + H),  # a doubling between two different terms
        ([(32, G), (1, 32 * G)], 64 * G),  # and one whose first half is not affine
        ([(7, G), (-1, H)], INFINITY),
        ([(2**200, H), (2**200, -H)], INFINITY),
        ([(2**200, H), (2**200, -H), (3, G)], 3 * G),  # goes on from infinity
        ([(ORDER + 2, G), (-3, G)], -G),
        ([(1, ON_THE_AXIS)], ON_THE_AXIS),
        ([(3, ON_THE_AXIS), (-4, ON_THE_AXIS)], -ON_THE_AXIS),
    ]
    rows, expected = zip(*cases, strict=True)
    assert summing.sums(*rows) == list(expected)
    assert summing.sums([]) == [INFINITY]
    assert summing.sums() == []


def test_sums_match_multiples_of_the_generator(summing, rng):
    scalars = [secret_key(rng) for _ in range(6)]
    rows = [[(k, H)] for k in EDGES] + [[(k, i * G) for i, k in enumerate(scalars, start=1)]]
    logarithms = [7 * k for k in EDGES] + [sum(i * k for i, k in enumerate(scalars, start=1))]
    expected = [new_engine().public_key(k % ORDER) for k in logarithms]
    assert [point.encode() for point in summing.sums(*rows)] == expected
    assert summing.meter.take() == {"other": {Op.POINT_MUL: len(EDGES) + len(scalars)}}


def test_the_kernel_starts_only_when_it_will_pay(engine, monkeypatch):
    monkeypatch.setattr(FastEngine, "_summed_terms", 0)
    monkeypatch.setattr(FastEngine, "_batched_keys", 0)
    monkeypatch.setattr(p256_sums_kernel, "sums", lambda rows: "from the kernel")
    assert engine.sums([(7, G)]) == [H]
    FastEngine.prefer_kernels()
    assert engine.sums([(7, G)]) == "from the kernel"
