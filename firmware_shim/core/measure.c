/* Repeats one operation on public constants. Nothing here reads a key or writes to flash, so every
 * build has it. It calls the libraries directly, for steps that the HSM never takes alone. */
#include "measure.h"

#include <bearssl.h>
#include <blst.h>

#include "crypto.h"
#include "pinfold.h"

enum { LAST_REQUEST, FEW = 64, MANY = 65535, SLOT_KEYS = 16 };

/* It serves as every key, scalar and message. The signature is of it, under the secret key 1. */
static const uint8_t INPUT[] = "The fixed input of each measure.";
static const uint8_t SIGNATURE[64] = {
    0x22, 0x7e, 0x53, 0xe4, 0xaf, 0x75, 0xf4, 0x44, 0x57, 0x3b, 0xa8, 0x97, 0x2b, 0xbd, 0xad, 0x2b,
    0xc5, 0x1b, 0x4c, 0x50, 0xd3, 0x02, 0x24, 0xb4, 0xf3, 0x86, 0x8a, 0x80, 0x1c, 0x14, 0x91, 0xbf,
    0xe3, 0x7c, 0xde, 0xe7, 0x93, 0xc2, 0x0d, 0xad, 0x22, 0x13, 0xa7, 0xb9, 0xcf, 0x0d, 0x42, 0x84,
    0x48, 0x72, 0x38, 0xc6, 0x45, 0xad, 0xd9, 0x55, 0x78, 0xe0, 0x7c, 0x59, 0xe9, 0x47, 0x94, 0x57,
};

typedef struct {
    uint8_t result[96], generator[65], compressed[33], g1[48];
    br_aes_ct_ctr_keys aes;
} bench;

static void prepare(bench *b)
{
    size_t size;
    memset(b, 0, sizeof *b);
    memcpy(b->generator, br_ec_p256_m31.generator(BR_EC_secp256r1, &size), 65);
    memcpy(b->compressed, b->generator, 33);
    b->compressed[0] = 3;
    blst_p1_affine_compress(b->g1, blst_p1_affine_generator());
    br_aes_ct_ctr_init(&b->aes, INPUT, 16);
}

static void nothing(bench *b)
{
    (void)b;
}

static void pairing(bench *b)
{
    blst_fp12 value;
    blst_miller_loop(&value, blst_p2_affine_generator(), blst_p1_affine_generator());
    b->result[0] = blst_fp12_finalverify(&value, &value);
}

static void ecdsa_verify(bench *b)
{
    b->result[0] = pf_ecdsa_verify(b->compressed, INPUT, SIGNATURE);
}

static void elgamal_decrypt(bench *b)
{
    pf_diffie_hellman(b->result, INPUT, b->compressed);
    pf_sha256(b->result, b->result, 32);
}

static void multiply(bench *b)
{
    pf_public_key(b->result, INPUT);
}

static void hmac(bench *b)
{
    br_hmac_key_context key;
    br_hmac_context mac;
    br_hmac_key_init(&key, &br_sha256_vtable, INPUT, 32);
    br_hmac_init(&mac, &key, 0);
    br_hmac_update(&mac, INPUT, 32);
    br_hmac_out(&mac, b->result);
}

static void aes_block(bench *b)
{
    br_aes_ct_ctr_run(&b->aes, pf_zeros, 0, b->result, 16);
}

/* The pages of state hold keys, so this reads the firmware's own constants. */
static void flash_read(bench *b)
{
    static const uint8_t *const volatile source = INPUT;
    memcpy(b->result, source, 32);
}

static void sha_block(bench *b)
{
    pf_sha256(b->result, INPUT, 32);
}

static void ghash_block(bench *b)
{
    br_ghash_ctmul32(b->result, INPUT, INPUT, 16);
}

static void bls_hash(bench *b)
{
    blst_p2 point;
    blst_hash_to_g2(&point, INPUT, 32, INPUT, 32, NULL, 0);
    blst_p2_compress(b->result, &point);
}

static void bls_multiply(bench *b)
{
    blst_p2 point;
    blst_p2_unchecked_mult(&point, blst_p2_generator(), INPUT, 255);
    blst_p2_compress(b->result, &point);
}

static void bls_decode(bench *b)
{
    blst_p1_affine point;
    b->result[0] = !blst_p1_uncompress(&point, b->g1) && blst_p1_affine_in_g1(&point);
}

static void slot_keys(bench *b)
{
    uint8_t secrets[SLOT_KEYS * 32], keys[SLOT_KEYS * 33];
    for (size_t i = 0; i < SLOT_KEYS; i++)
        memcpy(secrets + 32 * i, INPUT, 32);
    pf_public_keys(keys, secrets, SLOT_KEYS);
    memcpy(b->result, keys + sizeof keys - 33, 33);
}

static void variable_multiply(bench *b)
{
    memcpy(b->result, b->generator, 65);
    br_ec_p256_m31.mul(b->result, 65, INPUT, 32, BR_EC_secp256r1);
}

static void library_multiply(bench *b)
{
    br_ec_p256_m31.mulgen(b->result, INPUT, 32, BR_EC_secp256r1);
}

static void seal_node(bench *b)
{
    pf_seal(INPUT, pf_zeros, SPAN(NULL, 0), b->result, 32);
}

/* By number, from 0. */
static const struct {
    void (*once)(bench *);
    uint16_t most;
} OPERATIONS[] = {
    {nothing, 0},
    {nothing, 0},
    {pairing, FEW},
    {ecdsa_verify, FEW},
    {elgamal_decrypt, FEW},
    {multiply, FEW},
    {hmac, MANY},
    {aes_block, MANY},
    {flash_read, MANY},
    {sha_block, MANY},
    {ghash_block, MANY},
    {bls_hash, FEW},
    {bls_multiply, FEW},
    {bls_decode, FEW},
    {slot_keys, FEW},
    {variable_multiply, FEW},
    {library_multiply, FEW},
    {seal_node, FEW},
};

__attribute__((weak)) uint64_t board_instructions(void)
{
    return 0;
}

static uint64_t repeat(uint8_t result[24], uint8_t operation, unsigned times)
{
    bench b;
    prepare(&b);
    board_instructions();
    while (times--)
        OPERATIONS[operation].once(&b);
    uint64_t instructions = board_instructions();
    memcpy(result, b.result, 24);
    return instructions;
}

bool pf_measure(uint8_t out[PF_MEASUREMENT_SIZE], pf_span asked, uint64_t last_request)
{
    if (asked.size < 3 || asked.at[0] >= sizeof OPERATIONS / sizeof *OPERATIONS)
        return false;
    uint8_t operation = asked.at[0];
    unsigned times = (unsigned)asked.at[1] << 8 | asked.at[2];
    if (times > OPERATIONS[operation].most)
        return false;
    memset(out, 0, PF_MEASUREMENT_SIZE);
    uint64_t instructions = times ? repeat(out + 8, operation, times) : 0;
    if (operation == LAST_REQUEST)
        instructions = last_request;
    pf_put32(out, (uint32_t)(instructions >> 32));
    pf_put32(out + 4, (uint32_t)instructions);
    return true;
}
