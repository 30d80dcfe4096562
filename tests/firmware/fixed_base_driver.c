/* Stands in for the HSM: a request is secrets, end to end, and its reply is their public keys. */
#include "crypto.h"
#include "frame.h"
#include "hsm.h"

#ifdef TAINT
#include <valgrind/memcheck.h>
#endif

void pf_hsm_answer(uint8_t *request, size_t size)
{
    uint8_t keys[256 * 33];
    size_t count = size / 32;
#ifdef TAINT
    VALGRIND_MAKE_MEM_UNDEFINED(request, size);
#endif
    pf_public_keys(keys, request, count);
#ifdef UNTAINT
    VALGRIND_MAKE_MEM_DEFINED(keys, sizeof keys);
#endif
    pf_frame_put(keys, 33 * count);
}
