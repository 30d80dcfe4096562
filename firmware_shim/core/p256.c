/* P-256 on BearSSL, which has no compressed points, so they are expanded here. */
#include <inner.h>

#include "crypto.h"

#define CURVE (&br_ec_p256_m31)
#define LIMBS 11 /* a length, nine limbs of 31 bits, and one that BearSSL may touch */

const uint8_t pf_p256_order[32] = {
    0xff, 0xff, 0xff, 0xff, 0x00, 0x00, 0x00, 0x00, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
    0xbc, 0xe6, 0xfa, 0xad, 0xa7, 0x17, 0x9e, 0x84, 0xf3, 0xb9, 0xca, 0xc2, 0xfc, 0x63, 0x25, 0x51,
};
static const uint8_t PRIME[32] = {
    0xff, 0xff, 0xff, 0xff, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
};
static const uint8_t B[32] = {
    0x5a, 0xc6, 0x35, 0xd8, 0xaa, 0x3a, 0x93, 0xe7, 0xb3, 0xeb, 0xbd, 0x55, 0x76, 0x98, 0x86, 0xbc,
    0x65, 0x1d, 0x06, 0xb0, 0xcc, 0x53, 0xb0, 0xf6, 0x3b, 0xce, 0x3c, 0x3e, 0x27, 0xd2, 0x60, 0x4b,
};
/* (p + 1) / 4: as p = 3 mod 4, this power is a square root if there is one. */
static const uint8_t ROOT[32] = {0x3f, 0xff, 0xff, 0xff, 0xc0, [7] = 0, 0x40, [20] = 0x40};

static void subtract(uint32_t *a, const uint32_t *b, const uint32_t *p)
{
    br_i31_add(a, p, br_i31_sub(a, b, 1));
}

/* If x is on no point, y is wrong, and BearSSL refuses the pair when it is used. */
static bool expand(uint8_t out[65], const uint8_t point[33])
{
    uint32_t p[LIMBS], x[LIMBS], y[LIMBS], t[LIMBS], u[LIMBS];
    br_i31_decode(p, PRIME, 32);
    if ((point[0] != 2 && point[0] != 3) || !br_i31_decode_mod(x, point + 1, 32, p))
        return false;
    uint32_t inverse = br_i31_ninv31(p[1]);
    memcpy(y, x, sizeof y);
    br_i31_modpow(y, (const uint8_t[]){3}, 1, p, inverse, t, u);
    for (int i = 0; i < 3; i++)
        subtract(y, x, p);
    br_i31_decode_mod(t, B, 32, p);
    br_i31_zero(u, p[0]);
    subtract(u, t, p);
    subtract(y, u, p); /* x^3 - 3x + B */
    br_i31_modpow(y, ROOT, 32, p, inverse, t, u);
    br_i31_zero(u, p[0]);
    subtract(u, y, p);
    out[0] = 4;
    memcpy(out + 1, point + 1, 32);
    br_i31_encode(out + 33, 32, (y[1] & 1) == (point[0] & 1u) ? y : u);
    return true;
}

static bool is_scalar(const uint8_t value[32])
{
    return pf_is_scalar(value, pf_p256_order);
}

void pf_hash_to_scalar(uint8_t out[32], const char *label, pf_span seed)
{
    uint32_t counter = 0;
    do {
        HASH(out, label, seed, WORD(counter));
        counter++;
    } while (!is_scalar(out));
}

bool pf_diffie_hellman(uint8_t out[32], const uint8_t secret[32], const uint8_t point[33])
{
    uint8_t whole[65];
    if (!expand(whole, point) || !CURVE->mul(whole, 65, secret, 32, BR_EC_secp256r1))
        return false;
    memcpy(out, whole + 1, 32);
    return true;
}

/* A signature needs only the x of its nonce's point, which lies where it would in 65 bytes. */
static size_t nonce_point(unsigned char *out, const unsigned char *nonce, size_t size, int curve)
{
    (void)size, (void)curve;
    pf_public_key(out, nonce);
    return 65;
}

void pf_ecdsa_sign(uint8_t out[64], const uint8_t secret[32], const uint8_t message[32])
{
    uint8_t digest[32], scalar[32];
    const br_ec_private_key key = {BR_EC_secp256r1, memcpy(scalar, secret, 32), 32};
    pf_sha256(digest, message, 32);
    br_ec_impl with_table = *CURVE;
    with_table.mulgen = nonce_point;
    br_ecdsa_i31_sign_raw(&with_table, &br_sha256_vtable, digest, &key, out);
}

bool pf_ecdsa_verify(const uint8_t key[33], const uint8_t message[32], const uint8_t signature[64])
{
    uint8_t digest[32], whole[65];
    const br_ec_public_key expanded = {BR_EC_secp256r1, whole, 65};
    pf_sha256(digest, message, 32);
    return is_scalar(signature) && is_scalar(signature + 32) && expand(whole, key) &&
           br_ecdsa_i31_vrfy_raw(CURVE, digest, 32, &expanded, signature, 64);
}
