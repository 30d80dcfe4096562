/* SHA-256, AES-GCM and what is drawn from them, on BearSSL. */
#include <bearssl.h>

#include "crypto.h"
#include "seams.h"

void pf_hash(uint8_t out[32], const char *label, const pf_span *parts, size_t count)
{
    br_sha256_context sha;
    br_sha256_init(&sha);
    br_sha256_update(&sha, "pinfold/", 8);
    br_sha256_update(&sha, label, strlen(label) + 1);
    for (size_t i = 0; i < count; i++) {
        br_sha256_update(&sha, WORD((uint32_t)parts[i].size).at, 4);
        br_sha256_update(&sha, parts[i].at, parts[i].size);
    }
    br_sha256_out(&sha, out);
}

void pf_sha256(uint8_t out[32], const uint8_t *data, size_t size)
{
    br_sha256_context sha;
    br_sha256_init(&sha);
    br_sha256_update(&sha, data, size);
    br_sha256_out(&sha, out);
}

void pf_sample(uint32_t *out, const char *label, const uint8_t seed[32], uint32_t population,
               uint32_t size)
{
    uint32_t last_usable = UINT32_MAX - (0u - population) % population, chosen = 0;
    uint8_t block[32];
    for (uint32_t word = 0; chosen < size; word++) {
        if (word % 8 == 0)
            HASH(block, label, SPAN(seed, 32), WORD(word / 8));
        uint32_t drawn = pf_get32(block + 4 * (word % 8)), at = 0;
        while (at < chosen && out[at] != drawn % population)
            at++;
        if (drawn <= last_usable && at == chosen)
            out[chosen++] = drawn % population;
    }
}

static void run_gcm(int encrypt, const uint8_t key[16], const uint8_t nonce[12], pf_span context,
                    uint8_t *data, size_t size, uint8_t tag[16])
{
    br_aes_ct_ctr_keys aes;
    br_gcm_context gcm;
    br_aes_ct_ctr_init(&aes, key, 16);
    br_gcm_init(&gcm, &aes.vtable, br_ghash_ctmul32);
    br_gcm_reset(&gcm, nonce, 12);
    if (context.size)
        br_gcm_aad_inject(&gcm, context.at, context.size);
    br_gcm_flip(&gcm);
    br_gcm_run(&gcm, encrypt, data, size);
    br_gcm_get_tag(&gcm, tag);
}

void pf_seal(const uint8_t key[16], const uint8_t nonce[12], pf_span context, uint8_t *data,
             size_t size)
{
    run_gcm(1, key, nonce, context, data, size, data + size);
}

bool pf_open(uint8_t out[32], const uint8_t key[16], const uint8_t nonce[12], pf_span context,
             const uint8_t sealed[48])
{
    uint8_t tag[16], difference = 0;
    memcpy(out, sealed, 32);
    run_gcm(0, key, nonce, context, out, 32, tag);
    for (size_t i = 0; i < 16; i++)
        difference |= tag[i] ^ sealed[32 + i];
    return difference == 0;
}

/* The value may be a secret key, so every byte is looked at. */
bool pf_is_scalar(const uint8_t value[32], const uint8_t order[32])
{
    uint32_t bits = 0, borrow = 0;
    for (size_t i = 32; i--;) {
        bits |= value[i];
        borrow = ((uint32_t)value[i] - order[i] - borrow) >> 31;
    }
    return borrow & (0u - bits) >> 31;
}

void pf_random_scalar(uint8_t out[32], const uint8_t order[32])
{
    unsigned shift = order[0] < 0x80; /* both orders have 255 or 256 bits */
    unsigned carry;
    do {
        pf_random(out, 32);
        carry = 1;
        for (int i = 31; i >= 0; i--) {
            unsigned pair = (i ? (unsigned)out[i - 1] << 8 : 0) | out[i];
            carry += pair >> shift & 0xff;
            out[i] = (uint8_t)carry;
            carry >>= 8;
        }
    } while (!pf_is_scalar(out, order));
}
