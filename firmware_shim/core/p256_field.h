/* Arithmetic modulo P-256's prime p. No branch or address depends on a number's value. */
#ifndef PF_P256_FIELD_H
#define PF_P256_FIELD_H

#include "bytes.h"

#define PF_LIMBS 8

/* 256 bits, least significant limb first. A result may be written over an argument. */
typedef struct {
    uint32_t limb[PF_LIMBS];
} pf_number;

/* All ones if `bit` is 1, and 0 if it is 0. */
static inline uint32_t pf_mask(uint32_t bit)
{
    uint32_t mask = 0u - bit;
    __asm__("" : "+r"(mask)); /* a compiler that saw only two values might branch on them */
    return mask;
}

void pf_number_decode(pf_number *out, const uint8_t big_endian[32]);
void pf_number_encode(uint8_t big_endian[32], const pf_number *a);
void pf_number_copy_if(pf_number *out, const pf_number *a, uint32_t bit);

/* Modulo 2^256. Returns the borrow. */
uint32_t pf_number_subtract(pf_number *out, const pf_number *a, const pf_number *b);

/* The field's element x is held in Montgomery's form, as the number 2^256 x mod p. */
void pf_field_add(pf_number *out, const pf_number *a, const pf_number *b);
void pf_field_subtract(pf_number *out, const pf_number *a, const pf_number *b);
void pf_field_multiply(pf_number *out, const pf_number *a, const pf_number *b);
void pf_field_invert(pf_number *out, const pf_number *a);
void pf_field_encode(uint8_t big_endian[32], const pf_number *a);

#endif
