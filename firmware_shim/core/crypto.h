/* The arithmetic. Only symmetric.c, p256.c, bls.c and measure.c know which libraries do it. */
#ifndef PF_CRYPTO_H
#define PF_CRYPTO_H

#include "bytes.h"

/* symmetric.c. A hash may be written over its own input. */

#define HASH(out, label, ...) \
    pf_hash(out, label, (pf_span[]){__VA_ARGS__}, sizeof((pf_span[]){__VA_ARGS__}) / sizeof(pf_span))

void pf_hash(uint8_t out[32], const char *label, const pf_span *parts, size_t count);
void pf_sha256(uint8_t out[32], const uint8_t *data, size_t size);

/* `size` different numbers below `population`, in the order drawn. */
void pf_sample(uint32_t *out, const char *label, const uint8_t seed[32], uint32_t population,
               uint32_t size);

/* AES-128-GCM. Sealing works in place, and puts a 16-byte tag after the data. */
void pf_seal(const uint8_t key[16], const uint8_t nonce[12], pf_span context, uint8_t *data,
             size_t size);
bool pf_open(uint8_t out[32], const uint8_t key[16], const uint8_t nonce[12], pf_span context,
             const uint8_t sealed[48]);

bool pf_is_scalar(const uint8_t value[32], const uint8_t order[32]); /* from 1 to order - 1 */

/* Uniform from 1 to order - 1, using the same random bytes as Python's `below`. */
void pf_random_scalar(uint8_t out[32], const uint8_t order[32]);

/* p256.c */

extern const uint8_t pf_p256_order[32];

void pf_hash_to_scalar(uint8_t out[32], const char *label, pf_span seed);
bool pf_diffie_hellman(uint8_t out[32], const uint8_t secret[32], const uint8_t point[33]);
void pf_ecdsa_sign(uint8_t out[64], const uint8_t secret[32], const uint8_t message[32]);
bool pf_ecdsa_verify(const uint8_t key[33], const uint8_t message[32], const uint8_t signature[64]);

/* p256_fixed_base.c. Every secret must be from 1 to order - 1. */

#define PF_KEY_BATCH 16 /* keys that share an inversion */

static inline size_t pf_next_batch(size_t left)
{
    return left < PF_KEY_BATCH ? left : PF_KEY_BATCH;
}

/* Any number of 33-byte keys, end to end, from as many 32-byte secrets. */
void pf_public_keys(uint8_t *out, const uint8_t *secrets, size_t count);
void pf_public_key(uint8_t out[33], const uint8_t secret[32]);

/* bls.c */

extern const uint8_t pf_bls_order[32];

void pf_bls_public_key(uint8_t out[48], const uint8_t secret[32]);
void pf_bls_sign(uint8_t out[96], const uint8_t secret[32], const uint8_t message[32]);
void pf_bls_prove_possession(uint8_t out[96], const uint8_t secret[32], const uint8_t key[48]);
bool pf_bls_verify(const uint8_t key[48], const uint8_t message[32], const uint8_t signature[96]);
bool pf_bls_remove_keys(uint8_t total[48], const uint8_t *const *keys, size_t count);

#endif
