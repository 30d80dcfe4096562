/* Two records in flash. A power cut leaves the old pair or the new, and never a mixture. */
#ifndef PF_STORE_H
#define PF_STORE_H

#include "bytes.h"

#define PF_MAX_RECORD 1000

typedef enum { RECORD_STATE, RECORD_PROGRESS } pf_record;

/* Finishes any write that was cut short. False if the flash is damaged or in an unknown format,
 * and then leaves it alone. */
bool pf_store_boot(void);

/* A record that was never written is empty. */
size_t pf_store_read(pf_record record, uint8_t out[PF_MAX_RECORD]);

/* Returns once the value is durable, and the old one is erased. */
void pf_store_write(pf_record record, pf_span value);

#endif
