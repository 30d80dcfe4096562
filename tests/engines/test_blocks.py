import os
import subprocess
import sys

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from pinfold.engines import aes_kernel
from pinfold.engines.circuit import to_bits
from pinfold.primitives import blocks

# FIPS 197, appendix C.1
KEY, PLAINTEXT = bytes(range(16)), bytes(range(0, 256, 17))
CIPHERTEXT = "69c4e0d86a7b0430d8cdb78070b4c55a"

WITHOUT_INSTRUCTIONS = """
import sys
import numpy as np
from pinfold.engines import aes_kernel

assert not aes_kernel.HAS_INSTRUCTIONS
key, data = map(bytes.fromhex, sys.argv[1:])
keys, blocks = aes_kernel.round_keys(key)[None], np.frombuffer(data, np.uint64).reshape(-1, 2)
print(np.array([aes_kernel.encrypt(keys, 0, *b) for b in blocks], np.uint64).tobytes().hex())
"""


def ecb(key, data):
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(data)


def test_aes_in_a_kernel_matches_openssl(rng):
    keys, data = [KEY, rng(16)], PLAINTEXT + rng(16 * 20)
    schedules = np.stack([aes_kernel.round_keys(key) for key in keys])
    for which, key in enumerate(keys):
        out = [aes_kernel.encrypt(schedules, which, *block) for block in blocks.blocks_in(data)]
        assert np.array(out, np.uint64).tobytes() == ecb(key, data)


def test_aes_on_a_processor_without_the_instructions(tmp_path, rng):
    data = PLAINTEXT + rng(16 * 20)
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", WITHOUT_INSTRUCTIONS, KEY.hex(), data.hex()]
    out = subprocess.check_output(command, env=os.environ | generic, text=True)
    assert out.strip() == CIPHERTEXT + ecb(KEY, data[16:]).hex()


@pytest.mark.parametrize("size", [0, 1, 17, 2**18, 2**18 + 1])
def test_the_keystream_is_aes_ctr(engine, size):
    out = np.ones(size, np.uint8)
    engine.keystream(KEY, out.data)
    cipher = Cipher(algorithms.AES(KEY), modes.CTR(bytes(16))).encryptor()
    assert out.tobytes() == cipher.update(bytes(size))


def test_permuting_is_aes_on_each_block(engine, rng):
    data = rng(48)
    assert blocks.permute(engine, KEY, blocks.blocks_in(data)).tobytes() == ecb(KEY, data)


@pytest.mark.parametrize("shape", [(64, 1), (128, 31), (64, 32), (192, 33), (64, 0)])
def test_transposing_moves_each_bit(each_engine, shape):
    matrix = blocks.stretch(each_engine, KEY, *shape)
    turned = blocks.transpose(each_engine, matrix)
    before, after = (to_bits(m.tobytes(), 64 * m.size) for m in (matrix, turned))
    assert turned.shape == (64 * shape[1], shape[0] // 64)
    assert np.array_equal(before.reshape(shape[0], 64 * shape[1]).T.ravel(), after)


@pytest.mark.parametrize("count", [1, 3])
def test_adding_where_a_bit_is_set(each_engine, count):
    target, addends = np.ones((3, 2), np.uint64), blocks.stretch(each_engine, KEY, count, 2)
    blocks.add_where(each_engine, target, np.array([1, 0, 1], np.uint8), addends)
    assert np.array_equal(target ^ np.uint64(1), [addends[0], addends[0] * 0, addends[-1]])


def test_the_linear_hash_is_linear_and_keyed(engine):
    a, b = blocks.stretch(engine, KEY, 2, 6)
    rows = np.array([a, b, a ^ b])
    of_a, of_b, of_sum = blocks.linear_hashes(engine, KEY, rows)
    assert np.array_equal(of_a ^ of_b, of_sum)
    assert of_sum.all()
    assert (blocks.linear_hashes(engine, bytes(16), rows)[0] != of_a).all()
