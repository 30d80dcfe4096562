#include "bytes.h"

const uint8_t pf_zeros[33] = {0};

void pf_wipe(void *secret, size_t size)
{
    static void *(*const volatile fill)(void *, int, size_t) = memset;
    fill(secret, 0, size);
}

uint32_t pf_crc32(uint32_t crc, const uint8_t *data, size_t size)
{
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (0xedb88320u & (0u - (crc & 1)));
    }
    return ~crc;
}
