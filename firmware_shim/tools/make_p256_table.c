/* Prints the C that defines what core/p256_table.h declares. It runs on the machine that builds. */
#include <bearssl.h>
#include <inttypes.h>
#include <stdio.h>

#include "p256_table.h"

static pf_number to_montgomery(const uint8_t big_endian[32])
{
    pf_number a;
    pf_number_decode(&a, big_endian);
    for (int i = 0; i < 256; i++)
        pf_field_add(&a, &a, &a);
    return a;
}

/* digit 16^window G */
static pf_affine multiple(unsigned digit, unsigned window)
{
    uint8_t scalar[32] = {0}, point[65];
    scalar[31 - window / 2] = (uint8_t)(digit << 4 * (window % 2));
    br_ec_p256_m31.mulgen(point, scalar, 32, BR_EC_secp256r1);
    return (pf_affine){to_montgomery(point + 1), to_montgomery(point + 33)};
}

/* y^2 - x^3 + 3x, at any point */
static pf_number curve_b(pf_affine p)
{
    pf_number b, cube;
    pf_field_multiply(&b, &p.y, &p.y);
    pf_field_multiply(&cube, &p.x, &p.x);
    pf_field_multiply(&cube, &cube, &p.x);
    pf_field_subtract(&b, &b, &cube);
    for (int i = 0; i < 3; i++)
        pf_field_add(&b, &b, &p.x);
    return b;
}

static void print_number(const char *before, pf_number a, const char *after)
{
    printf("%s{{", before);
    for (size_t i = 0; i < PF_LIMBS; i++)
        printf("0x%08" PRIx32 ",", a.limb[i]);
    printf("}}%s\n", after);
}

int main(void)
{
    puts("#include \"p256_table.h\"");
    print_number("const pf_number pf_p256_b = ", curve_b(multiple(1, 0)), ";");
    puts("const pf_affine pf_p256_table[PF_WINDOWS][PF_ROW] = {");
    for (unsigned window = 0; window < PF_WINDOWS; window++) {
        puts("{");
        for (unsigned j = 0; j < PF_ROW; j++) {
            pf_affine entry = multiple(2 * j + 1, window);
            print_number("{", entry.x, ",");
            print_number(" ", entry.y, "},");
        }
        puts("},");
    }
    puts("};");
    return fflush(stdout) || ferror(stdout);
}
