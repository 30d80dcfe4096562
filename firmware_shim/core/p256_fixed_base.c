/* Public keys, as sums of 64 points from a table. No branch or address depends on a secret. */
#include "crypto.h"
#include "p256_table.h"

/* The point (x / z, y / z), or infinity if z is 0. */
typedef struct {
    pf_number x, y, z;
} projective;

static void triple(pf_number *out, const pf_number *a)
{
    pf_number twice;
    pf_field_add(&twice, a, a);
    pf_field_add(out, &twice, a);
}

/* The complete mixed addition of Renes, Costello and Batina (2016), for a = -3. It holds for every
 * p, even infinity, q and -q, so no scalar is a special case. */
static void add_point(projective *p, const pf_affine *q)
{
    pf_number xx, yy, xy, xz, yz, zzz, minus, plus, u, v, t;
    pf_field_multiply(&xx, &p->x, &q->x);
    pf_field_multiply(&yy, &p->y, &q->y);
    triple(&zzz, &p->z);

    /* xy = x1 y2 + x2 y1, xz = x1 + x2 z1, yz = y1 + y2 z1 */
    pf_field_add(&xy, &p->x, &p->y);
    pf_field_add(&t, &q->x, &q->y);
    pf_field_multiply(&xy, &xy, &t);
    pf_field_subtract(&xy, &xy, &xx);
    pf_field_subtract(&xy, &xy, &yy);
    pf_field_multiply(&xz, &q->x, &p->z);
    pf_field_add(&xz, &xz, &p->x);
    pf_field_multiply(&yz, &q->y, &p->z);
    pf_field_add(&yz, &yz, &p->y);

    /* minus, plus = yy -+ 3 (xz - b z1) */
    pf_field_multiply(&t, &pf_p256_b, &p->z);
    pf_field_subtract(&t, &xz, &t);
    triple(&t, &t);
    pf_field_subtract(&minus, &yy, &t);
    pf_field_add(&plus, &yy, &t);

    /* u = 3 (b xz - xx - 3 z1), v = 3 xx - 3 z1 */
    pf_field_multiply(&u, &pf_p256_b, &xz);
    pf_field_subtract(&u, &u, &xx);
    pf_field_subtract(&u, &u, &zzz);
    triple(&u, &u);
    triple(&v, &xx);
    pf_field_subtract(&v, &v, &zzz);

    /* (xy plus - yz u, plus minus + u v, yz minus + xy v) */
    pf_field_multiply(&p->x, &xy, &plus);
    pf_field_multiply(&t, &yz, &u);
    pf_field_subtract(&p->x, &p->x, &t);
    pf_field_multiply(&p->y, &plus, &minus);
    pf_field_multiply(&t, &u, &v);
    pf_field_add(&p->y, &p->y, &t);
    pf_field_multiply(&p->z, &yz, &minus);
    pf_field_multiply(&t, &xy, &v);
    pf_field_add(&p->z, &p->z, &t);
}

static void negate_if(pf_number *y, uint32_t bit)
{
    static const pf_number zero;
    pf_number negated;
    pf_field_subtract(&negated, &zero, y);
    pf_number_copy_if(y, &negated, bit);
}

/* 2 nibble - 15 times the row's first point. Every entry is read. */
static void look_up(pf_affine *out, const pf_affine row[PF_ROW], uint32_t nibble)
{
    uint32_t negative = nibble >> 3 ^ 1, wanted = (nibble ^ pf_mask(negative)) % PF_ROW;
    *out = row[0];
    for (uint32_t j = 1; j < PF_ROW; j++) {
        uint32_t found = ((j ^ wanted) - 1) >> 31;
        pf_number_copy_if(&out->x, &row[j].x, found);
        pf_number_copy_if(&out->y, &row[j].y, found);
    }
    negate_if(&out->y, negative);
}

/* An odd k is the sum of (2 n_i - 15) 16^i, where the n_i are the nibbles of (2^256 + k - 1) / 2.
 * Those digits are odd, so a row needs no zero. For an even k, kG = -(order - k) G. */
static void multiply_base(projective *out, const uint8_t secret[32])
{
    pf_number k, opposite;
    pf_number_decode(&k, secret);
    pf_number_decode(&opposite, pf_p256_order);
    pf_number_subtract(&opposite, &opposite, &k);
    uint32_t even = ~k.limb[0] & 1;
    pf_number_copy_if(&k, &opposite, even);
    for (size_t i = 0; i < PF_LIMBS; i++)
        k.limb[i] = k.limb[i] >> 1 | (i + 1 < PF_LIMBS ? k.limb[i + 1] : 1) << 31;

    *out = (projective){.y = {{1}}};
    for (size_t i = 0; i < PF_WINDOWS; i++) {
        pf_affine term;
        look_up(&term, pf_p256_table[i], k.limb[i / 8] >> 4 * (i % 8) & 15);
        add_point(out, &term);
    }
    negate_if(&out->y, even);
}

static void compress(uint8_t out[33], const projective *p, const pf_number *z_inverse)
{
    pf_number coordinate;
    pf_field_multiply(&coordinate, &p->y, z_inverse);
    pf_field_encode(out + 1, &coordinate);
    out[0] = (uint8_t)(2 + (out[32] & 1));
    pf_field_multiply(&coordinate, &p->x, z_inverse);
    pf_field_encode(out + 1, &coordinate);
}

/* Montgomery's trick: invert the product of every z, and peel them off one at a time. The factor
 * that the product starts from cancels out. */
static void make_batch(uint8_t *out, const uint8_t *secrets, size_t count)
{
    projective points[PF_KEY_BATCH];
    pf_number before[PF_KEY_BATCH], product = {{1}}, inverse, z_inverse;
    for (size_t i = 0; i < count; i++) {
        multiply_base(&points[i], secrets + 32 * i);
        before[i] = product;
        pf_field_multiply(&product, &product, &points[i].z);
    }
    pf_field_invert(&inverse, &product);
    for (size_t i = count; i--;) {
        pf_field_multiply(&z_inverse, &inverse, &before[i]);
        pf_field_multiply(&inverse, &inverse, &points[i].z);
        compress(out + 33 * i, &points[i], &z_inverse);
    }
}

void pf_public_keys(uint8_t *out, const uint8_t *secrets, size_t count)
{
    for (size_t at = 0; at < count; at += PF_KEY_BATCH)
        make_batch(out + 33 * at, secrets + 32 * at, pf_next_batch(count - at));
}

void pf_public_key(uint8_t out[33], const uint8_t secret[32])
{
    pf_public_keys(out, secret, 1);
}
