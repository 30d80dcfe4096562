import hashlib
import re
from collections import Counter

import pytest

from pinfold.engines import new_engine
from pinfold.engines.bls12_381 import G1_GENERATOR
from pinfold.engines.engine import Inauthentic
from pinfold.engines.meter import Op
from pinfold.engines.p256 import InvalidPoint
from pinfold.errors import InputError
from support import ROOT, flip, vectors


def test_a_hash_frames_its_label_and_parts(engine):
    expected = hashlib.sha256(b"pinfold/x\0" + b"\0\0\0\2ab" + b"\0\0\0\0").digest()
    assert engine.hash("x", b"ab", b"") == expected
    spellings = [("x", b"ab"), ("x", b"a", b"b"), ("x", b"ab", b""), ("xa", b"b"), ("y", b"ab")]
    assert len({engine.hash(*spelling) for spelling in spellings}) == len(spellings)


def test_no_two_files_share_a_hash_domain():
    call = re.compile(r'(?:\.hash\(|sample\(engine, |hash_to_scalar\(engine, )\s*"([^"]+)"')
    owners = Counter(
        label
        for path in (ROOT / "src").rglob("*.py")
        for label in set(call.findall(path.read_text()))
    )
    assert len(owners) > 25
    assert max(owners.values()) == 1


def test_sealing_binds_the_key_the_nonce_and_the_context(engine):
    key = bytes(16)
    sealed = engine.seal(key, 7, b"message", b"context")
    assert engine.open(key, 7, sealed, b"context") == b"message"
    for wrong in [
        (flip(key), 7, sealed, b"context"),
        (key, 8, sealed, b"context"),
        (key, 7, flip(sealed), b"context"),
        (key, 7, b"", b"context"),
        (key, 7, sealed, b""),
    ]:
        with pytest.raises(Inauthentic):
            engine.open(*wrong)


def test_the_meter_counts_blocks_by_phase(engine):
    with engine.meter.phase("outer"):
        engine.sha256(bytes(55))
        with engine.meter.phase("inner"):
            engine.seal(bytes(16), 0, bytes(32), b"x")
            engine.hmac(bytes(32), bytes(32))
        engine.sha256(bytes(56))
    assert engine.meter.take() == {
        "outer": {Op.SHA_BLOCK: 3},
        "inner": {Op.AES_BLOCK: 4, Op.GHASH_BLOCK: 4, Op.SHA_BLOCK: 4},
    }
    assert engine.meter.take() == {}


def test_hashing_to_g2_matches_rfc_9380(each_engine):
    suite = vectors("rfc9380/BLS12381G2_XMD_SHA-256_SSWU_RO_.json")
    prime = int(suite["field"]["p"], 16)
    assert suite["vectors"]
    for case in suite["vectors"]:
        (x0, x1), (y0, y1) = ([int(c, 16) for c in case["P"][k].split(",")] for k in "xy")
        flags = 0b100 | (2 * (y1 or y0) > prime)
        point = each_engine.bls.hash_to_g2(case["msg"].encode(), suite["dst"].encode())
        assert each_engine.bls.encode(point) == (flags << 381 | x1).to_bytes(48) + x0.to_bytes(48)


def test_only_subgroup_elements_decode(each_engine):
    bls = each_engine.bls
    assert bls.encode(bls.decode_g1(G1_GENERATOR)) == bls.encode(bls.generator) == G1_GENERATOR
    outside_the_subgroup = b"\x80" + (4).to_bytes(47)
    for data in (b"", bytes(48), b"\0" + G1_GENERATOR, outside_the_subgroup, b"\xff" * 48):
        with pytest.raises(InvalidPoint):
            bls.decode_g1(data)
        with pytest.raises(InvalidPoint):
            bls.decode_g2(data * 2)


def test_an_unknown_engine_is_named():
    with pytest.raises(InputError, match="'turbo'"):
        new_engine("turbo")
