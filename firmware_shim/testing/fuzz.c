/* A libFuzzer target. An input is tried as bytes on the line, and then as a request, against a
 * blank HSM and an enrolled one. */
#include <stdlib.h>

#include "hsm.h"
#include "pinfold.h"

static uint8_t flash[2][PINFOLD_PAGE_SIZE];

_Noreturn void board_halt(void)
{
    abort();
}

void board_send(uint8_t byte)
{
    (void)byte;
}

void board_flush(void)
{
}

void board_random(uint8_t *out, size_t size)
{
    memset(out, 1, size);
}

const uint8_t *board_flash_page(unsigned page)
{
    return flash[page];
}

void board_flash_write(unsigned page, size_t offset, const uint8_t word[PINFOLD_WORD_SIZE])
{
    memcpy(flash[page] + offset, word, PINFOLD_WORD_SIZE);
}

void board_flash_erase(unsigned page)
{
    memset(flash[page], 0xff, PINFOLD_PAGE_SIZE);
}

void board_flash_sync(void)
{
}

/* In a buffer of its own size, so that the sanitizer sees a read past its end. */
static void ask(const uint8_t *data, size_t size)
{
    uint8_t *request = memcpy(malloc(size + !size), data, size);
    pf_hsm_answer(request, size);
    free(request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    memset(flash, 0xff, sizeof flash);
    pinfold_boot();
    for (size_t i = 0; i < size; i++)
        pinfold_receive(data[i]);
    pinfold_receive(0xc0);
    ask(data, size);

    pf_state = (pf_state_t){
        .life = LIFE_ENROLLED,
        .parameters = {.cluster = 1, .guesses = 2, .collections = 1, .slots = 8, .slots_per_tag = 2,
                       .generations = 2, .slice_slots = 2, .audit_chunks = 2, .lazy = size % 2},
        .secrets = {.encryption = {1}, .signing = {1}, .log = {1}},
        .config = {.seats = 4, .hsms = 4, .quorum = 3},
        .keys = {.kept = {{.original = true}}, .next_root = {.original = true}, .count = 1,
                 .next_generation = 1},
    };
    ask(data, size);
    return 0;
}
