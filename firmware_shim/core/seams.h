/* Where a test build steps in between the core and the board. */
#ifndef PF_SEAMS_H
#define PF_SEAMS_H

#include "bytes.h"
#include "pinfold.h"

#ifdef PINFOLD_TESTING
void pf_random(uint8_t *out, size_t size);
void pf_flash_write(unsigned page, size_t offset, const uint8_t word[PINFOLD_WORD_SIZE]);
void pf_flash_erase(unsigned page);
void pf_control(uint8_t *command, size_t size);
void pf_call_primitive(uint8_t *call, size_t size);
#else
#define pf_random board_random
#define pf_flash_write board_flash_write
#define pf_flash_erase board_flash_erase
#endif

#endif
