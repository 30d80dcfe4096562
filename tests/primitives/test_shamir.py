import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pinfold.common.randomness import seeded
from pinfold.errors import InputError
from pinfold.primitives.shamir import PRIME, Share, TooManyErrors, combine, split


def test_the_field_is_the_first_prime_past_32_bytes():
    primes = [n for n in range(2**256, PRIME + 1) if all(pow(a, n - 1, n) == 1 for a in (2, 3, 5))]
    assert primes == [PRIME]


@given(st.binary(max_size=32))
@example(b"\0\0\7")
@example(bytes(32))
@example(b"\xff" * 32)
def test_a_secret_comes_back_with_its_leading_zeros(secret):
    assert combine(split(secret, 3, 5, seeded(0))[2:], 3, len(secret)) == secret


@given(st.data())
def test_errors_are_corrected_up_to_the_bound(data):
    rng = seeded(data.draw(st.integers()))
    count = data.draw(st.integers(1, 20))
    threshold = data.draw(st.integers(1, count))
    present = data.draw(st.integers(threshold, count))
    wrong = data.draw(st.integers(0, (present - threshold) // 2))
    secret = rng(32)
    shares = data.draw(st.permutations(split(secret, threshold, count, rng)))[:present]
    shares[:wrong] = [Share(x, rng(32)) for x, _ in shares[:wrong]]
    assert combine(shares, threshold) == secret


def test_at_the_papers_size_ten_errors_are_corrected_and_eleven_are_not(rng):
    secret = rng(32)
    shares, others = split(secret, 20, 40, rng), split(rng(32), 20, 40, rng)
    assert combine(others[:10] + shares[10:], 20) == secret
    with pytest.raises(TooManyErrors):
        combine(others[:11] + shares[11:], 20)


def test_one_share_short_fits_any_secret(rng):
    shares = split(b"secret", 3, 5, rng)
    assert len({combine([*shares[:2], Share(3, rng(32))], 3) for _ in range(20)}) == 20


@pytest.mark.parametrize(
    ("indices", "complaint"), [((0, 1), "index 0"), ((2, 2), "repeated"), ((1,), "threshold")]
)
def test_bad_shares_are_refused(indices, complaint):
    with pytest.raises(InputError, match=complaint):
        combine([Share(x, bytes(32)) for x in indices], 2)


@pytest.mark.parametrize(("size", "threshold"), [(32, 0), (32, 4), (33, 2)])
def test_impossible_splits_are_refused(rng, size, threshold):
    with pytest.raises(InputError):
        split(bytes(size), threshold, 3, rng)
