/* Constants in Montgomery's form, which tools/make_p256_table.c works out during the build. */
#ifndef PF_P256_TABLE_H
#define PF_P256_TABLE_H

#include "p256_field.h"

#define PF_WINDOWS 64 /* of four bits */
#define PF_ROW 8

typedef struct {
    pf_number x, y;
} pf_affine;

/* The curve is y^2 = x^3 - 3x + b. */
extern const pf_number pf_p256_b;

/* Entry j of row i is (2j + 1) 16^i G. */
extern const pf_affine pf_p256_table[PF_WINDOWS][PF_ROW];

#endif
