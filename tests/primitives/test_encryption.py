import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pinfold.common.randomness import below, seeded
from pinfold.engines import new_engine
from pinfold.engines.engine import TAG_SIZE, Inauthentic
from pinfold.primitives import bloom_encryption, channel, elgamal, stream_cipher
from pinfold.primitives.bloom_encryption import DELETED, BloomKey, Punctured
from pinfold.primitives.hashing import sample
from pinfold.primitives.stream_cipher import SEGMENT_SIZE
from pinfold.safetypin import odds
from support import flip


@given(st.binary(), st.binary())
def test_tagged_elgamal_opens_only_with_its_key_and_context(message, context):
    engine, rng = new_engine(), seeded(0)
    secret, public = elgamal.keygen(engine, rng)
    sealed = elgamal.encrypt(engine, public, context, message, rng)
    assert elgamal.decrypt(engine, secret, context, sealed) == message
    for wrong in [
        (secret + 1, context, sealed),
        (secret, context + b"!", sealed),
        (secret, context, replace(sealed, body=flip(sealed.body))),
        (secret, context, replace(sealed, point=flip(sealed.point, 0))),  # the same x
        (secret, context, replace(sealed, point=bytes(33))),
    ]:
        with pytest.raises(Inauthentic):
            elgamal.decrypt(engine, *wrong)


def test_untagged_elgamal_turns_any_change_into_noise(engine, rng):
    secret, public = elgamal.keygen(engine, rng)
    block = rng(32)
    sealed = elgamal.encrypt_untagged(engine, public, b"context", block, rng)
    assert elgamal.decrypt_untagged(engine, secret, b"context", sealed) == block
    altered = [replace(sealed, point=flip(sealed.point, at)) for at in range(33)]
    altered += [replace(sealed, block=flip(sealed.block, at)) for at in range(32)]
    cases = [(secret + 1, b"context", sealed), (secret, b"other", sealed)]
    cases += [(secret, b"context", ciphertext) for ciphertext in altered]
    results = {elgamal.decrypt_untagged(engine, *case) for case in cases}
    assert len(results) == len(cases)
    assert all(
        90 < int.from_bytes(elgamal.xor(noise, block)).bit_count() < 166 for noise in results
    )
    assert engine.diffie_hellman(secret, sealed.point) not in results


def test_the_channel_opens_for_its_two_ends_only(engine, rng):
    (a, public_a), (b, public_b), (c, public_c) = (elgamal.keygen(engine, rng) for _ in range(3))
    sealed = channel.send(engine, a, public_b, b"context", b"share", rng)
    assert channel.receive(engine, b, public_a, b"context", sealed) == b"share"
    for wrong in [
        (c, public_a, b"context", sealed),
        (b, public_c, b"context", sealed),
        (b, public_a, b"other", sealed),
        (b, public_a, b"context", flip(sealed, 0)),
        (b, b"", b"context", sealed),
    ]:
        with pytest.raises(Inauthentic):
            channel.receive(engine, *wrong)


def test_a_puncture_closes_one_tag_and_leaves_the_rest(engine, rng):
    key = BloomKey(engine, 64, 4, rng)
    first, second, other = (key.encrypt(tag, b"share", rng) for tag in (b"a", b"a", b"b"))
    assert key.decrypt(b"a", first) == b"share"
    with pytest.raises(Inauthentic):
        key.decrypt(b"b", first)
    key.puncture(b"a")
    for ciphertext in (first, second):
        with pytest.raises(Punctured):
            key.decrypt(b"a", ciphertext)
    assert key.decrypt(b"b", other) == b"share"


def test_any_live_slot_decrypts_and_every_field_is_checked(engine, rng):
    secrets, keys = zip(*(elgamal.keygen(engine, rng) for _ in range(3)), strict=True)
    sealed = bloom_encryption.encrypt(engine, [DELETED, *keys[1:], b"\7" * 33], b"", b"share", rng)
    assert {bloom_encryption.decrypt(engine, i, secrets[i], b"", sealed) for i in (1, 2)} == {
        b"share"
    }
    for which, ciphertext in [
        (0, sealed),
        (1, replace(sealed, wrapped_keys=(*sealed.wrapped_keys[:3], bytes(16)))),
        (1, replace(sealed, wrapped_keys=())),
        (1, replace(sealed, point=bytes(33))),
        (1, replace(sealed, body=flip(sealed.body))),
    ]:
        with pytest.raises(Inauthentic):
            bloom_encryption.decrypt(engine, which, secrets[which], b"", ciphertext)


def test_false_positives_follow_the_rotation_model(engine, rng):
    key = BloomKey(engine, 4096, 3, rng)
    for _ in range(1500):
        key.puncture(rng(8))
    lost = sum(not key.secrets.keys() & key.slots_of(rng(8)) for _ in range(4000)) / 4000
    expected = odds.false_positive_rate(odds.deleted_fraction(1500, 4096, 3), 3)
    assert lost == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("size", [0, 1, SEGMENT_SIZE - 1, SEGMENT_SIZE, 2 * SEGMENT_SIZE + 5])
def test_a_stream_comes_back_however_it_is_chunked(engine, rng, size):
    data, key = rng(size), rng(32)
    sealed = b"".join(stream_cipher.encrypt(engine, key, [data[:7], b"", data[7:]]))
    pieces = [sealed[at : at + 99_999] for at in range(0, len(sealed), 99_999)]
    assert b"".join(stream_cipher.decrypt(engine, key, pieces)) == data


def test_a_stream_cannot_be_cut_reordered_or_extended(engine, rng):
    key = rng(32)
    a, b, end = stream_cipher.encrypt(engine, key, [rng(2 * SEGMENT_SIZE)])
    assert len(end) == TAG_SIZE
    for segments in ([a, b], [a, end], [b, a, end], [a, b, end, end], [a, flip(b), end], []):
        with pytest.raises(Inauthentic):
            list(stream_cipher.decrypt(engine, key, segments))


def test_sampling_never_repeats_and_favours_nobody(engine, rng):
    assert sorted(sample(engine, "test", b"", 40, 40)) == list(range(40))
    with pytest.raises(ValueError, match="cannot draw"):
        sample(engine, "test", b"", 3, 4)
    for draw in (lambda: sample(engine, "test", rng(8), 3, 2)[1], lambda: below(3, rng)):
        drawn = [draw() for _ in range(3000)]
        assert all(900 < drawn.count(value) < 1100 for value in range(3))
