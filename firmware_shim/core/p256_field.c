#include "p256_field.h"

/* Unrolled, these loops keep a whole number in registers. */
#define EACH_LIMB(i) _Pragma("GCC unroll 8") for (size_t i = 0; i < PF_LIMBS; i++)
#define INLINE static inline __attribute__((always_inline))

/* 2^256 - 2^224 + 2^192 + 2^96 - 1 */
static const pf_number P = {{UINT32_MAX, UINT32_MAX, UINT32_MAX, 0, 0, 0, 1, UINT32_MAX}};

/* The low word of a b + c + carry. The high word is the next carry. */
INLINE uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c, uint32_t *carry)
{
#if defined(__arm__) && defined(__ARM_FEATURE_DSP)
    /* GCC does not find this instruction, which on a Cortex-M4 always takes one cycle. */
    __asm__("umaal %0, %1, %2, %3" : "+r"(c), "+r"(*carry) : "r"(a), "r"(b));
    return c;
#else
    uint64_t sum = (uint64_t)a * b + c + *carry;
    *carry = (uint32_t)(sum >> 32);
    return (uint32_t)sum;
#endif
}

/* a + times b, modulo 2^256. Returns the word above. */
INLINE uint32_t add_multiple(pf_number *out, const pf_number *a, uint32_t times, const pf_number *b)
{
    uint32_t carry = 0;
    EACH_LIMB(i)
        out->limb[i] = multiply_add(times, b->limb[i], a->limb[i], &carry);
    return carry;
}

/* Adds the complement of b, and one. */
INLINE uint32_t subtract(pf_number *out, const pf_number *a, const pf_number *b)
{
    uint32_t carry = 1;
    EACH_LIMB(i)
        out->limb[i] = multiply_add(1, ~b->limb[i], a->limb[i], &carry);
    return carry ^ 1;
}

/* 2^256 top + a, which must be below 2p, modulo p. */
INLINE void reduce(pf_number *out, uint32_t top, pf_number *a)
{
    uint32_t borrow = subtract(a, a, &P);
    add_multiple(out, a, borrow - top, &P);
}

void pf_number_decode(pf_number *out, const uint8_t big_endian[32])
{
    for (size_t i = 0; i < PF_LIMBS; i++)
        out->limb[i] = pf_get32(big_endian + 28 - 4 * i);
}

void pf_number_encode(uint8_t big_endian[32], const pf_number *a)
{
    for (size_t i = 0; i < PF_LIMBS; i++)
        pf_put32(big_endian + 28 - 4 * i, a->limb[i]);
}

void pf_number_copy_if(pf_number *out, const pf_number *a, uint32_t bit)
{
    uint32_t mask = pf_mask(bit);
    EACH_LIMB(i)
        out->limb[i] ^= (out->limb[i] ^ a->limb[i]) & mask;
}

uint32_t pf_number_subtract(pf_number *out, const pf_number *a, const pf_number *b)
{
    return subtract(out, a, b);
}

void pf_field_add(pf_number *out, const pf_number *a, const pf_number *b)
{
    pf_number sum;
    uint32_t top = add_multiple(&sum, a, 1, b);
    reduce(out, top, &sum);
}

void pf_field_subtract(pf_number *out, const pf_number *a, const pf_number *b)
{
    pf_number difference;
    uint32_t borrow = subtract(&difference, a, b);
    add_multiple(out, &difference, borrow, &P);
}

/* Each round adds a limb of a times b, and divides by 2^32. The sum stays below 2p. */
void pf_field_multiply(pf_number *out, const pf_number *a, const pf_number *b)
{
    pf_number sum = {{0}};
    uint32_t top = 0;
    EACH_LIMB(i) {
        uint32_t carry = add_multiple(&sum, &sum, a->limb[i], b);
        /* As p = -1 mod 2^32, this multiple of p clears the lowest limb. */
        uint32_t more = add_multiple(&sum, &sum, sum.limb[0], &P);
        EACH_LIMB(j)
            sum.limb[j] = j + 1 < PF_LIMBS ? sum.limb[j + 1] : multiply_add(1, carry, more, &top);
    }
    reduce(out, top, &sum);
}

/* a^(p - 2). The branch is on the exponent, which is public. */
void pf_field_invert(pf_number *out, const pf_number *a)
{
    pf_number exponent = P, power = *a;
    exponent.limb[0] -= 2;
    for (size_t bit = 255; bit--;) {
        pf_field_multiply(&power, &power, &power);
        if (exponent.limb[bit / 32] >> bit % 32 & 1)
            pf_field_multiply(&power, &power, a);
    }
    *out = power;
}

void pf_field_encode(uint8_t big_endian[32], const pf_number *a)
{
    pf_number plain = {{1}};
    pf_field_multiply(&plain, &plain, a);
    pf_number_encode(big_endian, &plain);
}
