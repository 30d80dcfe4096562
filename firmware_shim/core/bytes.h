/* Small things that every part needs. */
#ifndef PF_BYTES_H
#define PF_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at;
    size_t size;
} pf_span;

#define SPAN(at, size) ((pf_span){(at), (size)})
#define WORD(value) SPAN(pf_put32((uint8_t[4]){0}, (value)), 4)

static inline uint8_t *pf_put32(uint8_t *out, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        out[i] = (uint8_t)(value >> (24 - 8 * i));
    return out;
}

static inline uint32_t pf_get32(const uint8_t *in)
{
    return (uint32_t)in[0] << 24 | (uint32_t)in[1] << 16 | (uint32_t)in[2] << 8 | in[3];
}

static inline bool pf_same32(const uint8_t *left, const uint8_t *right)
{
    return memcmp(left, right, 32) == 0;
}

extern const uint8_t pf_zeros[33];

/* Unlike memset, it cannot be optimised away. */
void pf_wipe(void *secret, size_t size);

/* As zlib's: start from 0, or go on from an earlier result. */
uint32_t pf_crc32(uint32_t crc, const uint8_t *data, size_t size);

#endif
