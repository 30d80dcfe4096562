/* BLS multisignatures on blst, as in primitives/multisig.py. */
#include <blst.h>

#include "crypto.h"

static const char SIGNATURE[] = "BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_POP_";
static const char POSSESSION[] = "BLS_POP_BLS12381G2_XMD:SHA-256_SSWU_RO_POP_";

const uint8_t pf_bls_order[32] = {
    0x73, 0xed, 0xa7, 0x53, 0x29, 0x9d, 0x7d, 0x48, 0x33, 0x39, 0xd8, 0x08, 0x09, 0xa1, 0xd8, 0x05,
    0x53, 0xbd, 0xa4, 0x02, 0xff, 0xfe, 0x5b, 0xfe, 0xff, 0xff, 0xff, 0xff, 0x00, 0x00, 0x00, 0x01,
};

void pf_bls_public_key(uint8_t out[48], const uint8_t secret[32])
{
    blst_scalar scalar;
    blst_p1 key;
    blst_scalar_from_bendian(&scalar, secret);
    blst_sk_to_pk_in_g1(&key, &scalar);
    blst_p1_compress(out, &key);
}

static void hash_to_g2(blst_p2 *out, pf_span message, const char *domain)
{
    blst_hash_to_g2(out, message.at, message.size, (const byte *)domain, strlen(domain), NULL, 0);
}

static void sign(uint8_t out[96], const uint8_t secret[32], pf_span message, const char *domain)
{
    uint8_t scalar[32];
    blst_p2 point;
    for (size_t i = 0; i < 32; i++)
        scalar[i] = secret[31 - i];
    hash_to_g2(&point, message, domain);
    /* blst's quicker way, with the endomorphism, takes 18 KB of stack for its tables. */
    blst_p2_unchecked_mult(&point, &point, scalar, 255);
    blst_p2_compress(out, &point);
}

void pf_bls_sign(uint8_t out[96], const uint8_t secret[32], const uint8_t message[32])
{
    sign(out, secret, SPAN(message, 32), SIGNATURE);
}

void pf_bls_prove_possession(uint8_t out[96], const uint8_t secret[32], const uint8_t key[48])
{
    sign(out, secret, SPAN(key, 48), POSSESSION);
}

static bool decode_key(blst_p1_affine *out, const uint8_t key[48])
{
    return blst_p1_uncompress(out, key) == BLST_SUCCESS && blst_p1_affine_in_g1(out);
}

bool pf_bls_verify(const uint8_t key[48], const uint8_t message[32], const uint8_t signature[96])
{
    blst_p1_affine signer;
    blst_p2_affine point;
    blst_p2 hashed;
    blst_fp12 left, right;
    if (!decode_key(&signer, key) || blst_p1_affine_is_inf(&signer) ||
        blst_p2_uncompress(&point, signature) != BLST_SUCCESS || blst_p2_affine_is_inf(&point) ||
        !blst_p2_affine_in_g2(&point))
        return false;
    blst_miller_loop(&right, &point, blst_p1_affine_generator());
    hash_to_g2(&hashed, SPAN(message, 32), SIGNATURE);
    blst_p2_to_affine(&point, &hashed);
    blst_miller_loop(&left, &point, &signer);
    return blst_fp12_finalverify(&left, &right);
}

bool pf_bls_remove_keys(uint8_t total[48], const uint8_t *const *keys, size_t count)
{
    blst_p1_affine key;
    blst_p1 opposite;
    if (!decode_key(&key, total))
        return false;
    blst_p1_from_affine(&opposite, &key);
    blst_p1_cneg(&opposite, true);
    for (size_t i = 0; i < count; i++) {
        if (!decode_key(&key, keys[i]))
            return false;
        blst_p1_add_or_double_affine(&opposite, &opposite, &key);
    }
    blst_p1_cneg(&opposite, true);
    blst_p1_compress(total, &opposite);
    return true;
}
