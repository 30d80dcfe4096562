/* Each primitive by itself, so that a test can say which is at fault. The calls are those of
 * safetypin/difftest/primitives.py. */
#include "crypto.h"
#include "merkle.h"
#include "seams.h"

enum { MOST_PARTS = 4, MOST_ITEMS = 32, MOST_DATA = 200 };

/* The first pointers that a reader gives may be followed only once the whole call has parsed. */
static void finish(const pf_reader *r)
{
    if (!pf_read_done(r))
        board_halt();
}

static pf_span read_data(pf_reader *r)
{
    pf_span data;
    data.at = pf_read_bytes(r, MOST_DATA, &data.size);
    return data;
}

static void write_if(pf_writer *w, bool accepted, const uint8_t *result, uint8_t size)
{
    if (accepted)
        pf_write_bytes(w, result, size);
    else
        pf_write_nil(w);
}

static void sha256(pf_reader *r, pf_writer *w, uint8_t *out)
{
    pf_span data = read_data(r);
    finish(r);
    pf_sha256(out, data.at, data.size);
    pf_write_bytes(w, out, 32);
}

static void hash(pf_reader *r, pf_writer *w, uint8_t *out)
{
    pf_span parts[MOST_PARTS];
    uint32_t count = pf_read_array(r, MOST_PARTS);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = read_data(r);
    finish(r);
    pf_hash(out, "test", parts, count);
    pf_write_bytes(w, out, 32);
}

static void sample(pf_reader *r, pf_writer *w, uint8_t *seed)
{
    uint32_t drawn[MOST_ITEMS];
    pf_read_into(r, seed, 32);
    uint32_t population = pf_read_range(r, 1, PF_ANY);
    uint32_t size = pf_read_range(r, 0, population < MOST_ITEMS ? population : MOST_ITEMS);
    finish(r);
    pf_sample(drawn, "test", seed, population, size);
    pf_write_array(w, size);
    for (uint32_t i = 0; i < size; i++)
        pf_write_uint(w, drawn[i]);
}

static void seal(pf_reader *r, pf_writer *w, uint8_t *out)
{
    const uint8_t *key = pf_read_fixed(r, 16), *nonce = pf_read_fixed(r, 12);
    pf_span context = read_data(r), data = read_data(r);
    finish(r);
    pf_seal(key, nonce, context, memcpy(out, data.at, data.size), data.size);
    pf_write_bytes(w, out, (uint8_t)(data.size + 16));
}

static void open_sealed(pf_reader *r, pf_writer *w, uint8_t *out)
{
    const uint8_t *key = pf_read_fixed(r, 16), *nonce = pf_read_fixed(r, 12);
    pf_span context = read_data(r);
    const uint8_t *sealed = pf_read_fixed(r, 48);
    finish(r);
    write_if(w, pf_open(out, key, nonce, context, sealed), out, 32);
}

static void hash_to_scalar(pf_reader *r, pf_writer *w, uint8_t *out)
{
    pf_span seed = read_data(r);
    finish(r);
    pf_hash_to_scalar(out, "test", seed);
    pf_write_bytes(w, out, 32);
}

static void public_keys(pf_reader *r, pf_writer *w, uint8_t *unused)
{
    uint8_t secrets[MOST_ITEMS * 32], keys[MOST_ITEMS * 33];
    uint32_t count = pf_read_array(r, MOST_ITEMS);
    (void)unused;
    for (uint32_t i = 0; i < count; i++)
        pf_read_into(r, secrets + 32 * i, 32);
    finish(r);
    pf_public_keys(keys, secrets, count);
    pf_write_array(w, count);
    for (uint32_t i = 0; i < count; i++)
        pf_write_bytes(w, keys + 33 * i, 33);
}

static void diffie_hellman(pf_reader *r, pf_writer *w, uint8_t *out)
{
    const uint8_t *secret = pf_read_fixed(r, 32), *point = pf_read_fixed(r, 33);
    finish(r);
    write_if(w, pf_diffie_hellman(out, secret, point), out, 32);
}

static void ecdsa_sign(pf_reader *r, pf_writer *w, uint8_t *out)
{
    const uint8_t *secret = pf_read_fixed(r, 32), *message = pf_read_fixed(r, 32);
    finish(r);
    pf_ecdsa_sign(out, secret, message);
    pf_write_bytes(w, out, 64);
}

static void ecdsa_verify(pf_reader *r, pf_writer *w, uint8_t *signature)
{
    const uint8_t *key = pf_read_fixed(r, 33), *message = pf_read_fixed(r, 32);
    pf_read_into(r, signature, 64);
    finish(r);
    pf_write_bool(w, pf_ecdsa_verify(key, message, signature));
}

static void bls_public_key(pf_reader *r, pf_writer *w, uint8_t *out)
{
    const uint8_t *secret = pf_read_fixed(r, 32);
    finish(r);
    pf_bls_public_key(out, secret);
    pf_write_bytes(w, out, 48);
}

static void bls_sign(pf_reader *r, pf_writer *w, uint8_t *out)
{
    const uint8_t *secret = pf_read_fixed(r, 32), *message = pf_read_fixed(r, 32);
    finish(r);
    pf_bls_sign(out, secret, message);
    pf_write_bytes(w, out, 96);
}

static void bls_prove_possession(pf_reader *r, pf_writer *w, uint8_t *out)
{
    const uint8_t *secret = pf_read_fixed(r, 32), *key = pf_read_fixed(r, 48);
    finish(r);
    pf_bls_prove_possession(out, secret, key);
    pf_write_bytes(w, out, 96);
}

static void bls_verify(pf_reader *r, pf_writer *w, uint8_t *signature)
{
    const uint8_t *key = pf_read_fixed(r, 48), *message = pf_read_fixed(r, 32);
    pf_read_into(r, signature, 96);
    finish(r);
    pf_write_bool(w, pf_bls_verify(key, message, signature));
}

static void bls_remove_keys(pf_reader *r, pf_writer *w, uint8_t *total)
{
    const uint8_t *keys[MOST_ITEMS];
    pf_read_into(r, total, 48);
    pf_list listed = pf_read_list(r, MOST_ITEMS, 48);
    finish(r);
    for (uint32_t i = 0; i < listed.count; i++)
        keys[i] = pf_item(listed, i);
    write_if(w, pf_bls_remove_keys(total, keys, listed.count), total, 48);
}

static void merkle_verify(pf_reader *r, pf_writer *w, uint8_t *root)
{
    pf_read_into(r, root, 32);
    uint32_t size = pf_read_uint(r), index = pf_read_uint(r);
    const uint8_t *leaf = pf_read_fixed(r, 32);
    pf_list proof = pf_read_list_proof(r);
    finish(r);
    pf_write_bool(w, pf_merkle_verify(root, size, index, leaf, proof));
}

static void log_includes(pf_reader *r, pf_writer *w, uint8_t *digest)
{
    pf_read_into(r, digest, 32);
    const uint8_t *identifier = pf_read_fixed(r, 32), *value = pf_read_fixed(r, 32);
    pf_list proof = pf_read_log_proof(r);
    finish(r);
    pf_write_bool(w, pf_log_includes(digest, (pf_entry){identifier, value}, proof));
}

static void log_insert(pf_reader *r, pf_writer *w, uint8_t *digest)
{
    pf_read_into(r, digest, 32);
    pf_insertion insertion = pf_read_insertion(r);
    finish(r);
    write_if(w, pf_log_insert(digest, &insertion), digest, 32);
}

/* By number, from 1. Each is lent a buffer. */
static void (*const PRIMITIVES[])(pf_reader *, pf_writer *, uint8_t *) = {
    sha256,          hash,          sample,         seal,         open_sealed,
    hash_to_scalar,  public_keys,   diffie_hellman, ecdsa_sign,   ecdsa_verify,
    bls_public_key,  bls_sign,      bls_prove_possession,         bls_verify,
    bls_remove_keys, merkle_verify, log_includes,   log_insert,
};

void pf_call_primitive(uint8_t *call, size_t size)
{
    uint8_t buffer[MOST_DATA + 16];
    pf_reader r = {call, call + size, false};
    pf_writer result = {0};
    pf_read_array(&r, PF_ANY);
    uint32_t number = pf_read_range(&r, 1, sizeof PRIMITIVES / sizeof *PRIMITIVES);
    if (!r.failed)
        PRIMITIVES[number - 1](&r, &result, buffer);
}
