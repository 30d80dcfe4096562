/* MEASURE frames, as in pinfold/hardware/operations.py. */
#ifndef PF_MEASURE_H
#define PF_MEASURE_H

#include "bytes.h"

#define PF_MEASUREMENT_SIZE 32

/* False if the operation is unknown, or is to be repeated too often. `last_request` is the count
 * of instructions that one operation reports in place of its own. */
bool pf_measure(uint8_t out[PF_MEASUREMENT_SIZE], pf_span asked, uint64_t last_request);

#endif
