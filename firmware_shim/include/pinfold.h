/* The Pinfold HSM, and the shim that a board must put under it. */
#ifndef PINFOLD_H
#define PINFOLD_H

#include <stddef.h>
#include <stdint.h>

/* The longest request. Its buffer is most of the HSM's static memory. */
#ifndef PINFOLD_MAX_REQUEST
#define PINFOLD_MAX_REQUEST 24576
#endif

/* The stack that is cleared after each request: no less than the deepest request uses. */
#ifndef PINFOLD_STACK_WIPED
#define PINFOLD_STACK_WIPED 13312
#endif

#define PINFOLD_PAGE_SIZE 2048
#define PINFOLD_WORD_SIZE 8

/* Call once, at power-on. */
void pinfold_boot(void);

/* Call with each byte that arrives. The last byte of a frame returns once it has been answered. */
void pinfold_receive(uint8_t byte);

/* The board supplies the rest. A function that cannot do its job must halt, and not return. */

void board_send(uint8_t byte);
void board_flush(void); /* after each frame */
void board_random(uint8_t *out, size_t size);

/* Pages 0 and 1, which read as 0xff once erased. Each word is written at most once between
 * erasures, and everything before the latest call to `board_flash_sync` is durable. */
const uint8_t *board_flash_page(unsigned page);
void board_flash_write(unsigned page, size_t offset, const uint8_t word[PINFOLD_WORD_SIZE]);
void board_flash_erase(unsigned page);
void board_flash_sync(void);

_Noreturn void board_halt(void);

/* Optional: the instructions run since the last call. Anyone can ask for those of a request, so
 * only an emulator should supply this. */
uint64_t board_instructions(void);

#endif
