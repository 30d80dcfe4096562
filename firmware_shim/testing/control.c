/* What a test build adds: seeded randomness, state dumps, reboots and power cuts.
 * Any of them gives away every key, so no other build links this file. */
#include "crypto.h"
#include "frame.h"
#include "seams.h"
#include "store.h"

enum { SEED = 1, DUMP, REBOOT, CUT, LOAD, PRIMITIVE };

/* SHA-256 of the seed and a counter, block after block. */
static struct {
    bool seeded;
    uint8_t input[36], block[32];
    uint32_t drawn;
} stream;

static uint32_t writes_to_cut; /* 0 for never */

void pf_random(uint8_t *out, size_t size)
{
    if (!stream.seeded) {
        board_random(out, size);
        return;
    }
    for (; size--; stream.drawn++) {
        if (stream.drawn % 32 == 0) {
            pf_put32(stream.input + 32, stream.drawn / 32);
            pf_sha256(stream.block, stream.input, sizeof stream.input);
        }
        *out++ = stream.block[stream.drawn % 32];
    }
}

static bool power_fails(void)
{
    return writes_to_cut && --writes_to_cut == 0;
}

static void halt_after_writing(unsigned page, size_t offset, const uint8_t *data, size_t size)
{
    for (size_t at = 0; at < size; at += PINFOLD_WORD_SIZE)
        board_flash_write(page, offset + at, data + at);
    board_flash_sync();
    board_halt();
}

/* A cut leaves half of the word written. */
void pf_flash_write(unsigned page, size_t offset, const uint8_t word[PINFOLD_WORD_SIZE])
{
    if (power_fails()) {
        uint8_t torn[PINFOLD_WORD_SIZE];
        memset(torn, 0xff, sizeof torn);
        halt_after_writing(page, offset, memcpy(torn, word, sizeof torn / 2), sizeof torn);
    }
    board_flash_write(page, offset, word);
}

/* A cut leaves the header erased, and the old keys behind it. */
void pf_flash_erase(unsigned page)
{
    uint8_t old[PINFOLD_PAGE_SIZE - 2 * PINFOLD_WORD_SIZE];
    size_t offset = PINFOLD_PAGE_SIZE - sizeof old;
    memcpy(old, board_flash_page(page) + offset, sizeof old);
    board_flash_erase(page);
    if (power_fails())
        halt_after_writing(page, offset, old, sizeof old);
}

static void dump(pf_record record)
{
    uint8_t value[PF_MAX_RECORD];
    pf_frame_put(value, pf_store_read(record, value));
}

void pf_control(uint8_t *command, size_t size)
{
    bool names_record = size >= 2 && command[1] <= RECORD_PROGRESS;
    if (size == 33 && command[0] == SEED) {
        memcpy(stream.input, command + 1, 32);
        stream.seeded = true;
        stream.drawn = 0;
    } else if (size == 2 && command[0] == DUMP && names_record) {
        dump((pf_record)command[1]);
    } else if (size == 1 && command[0] == REBOOT) {
        pinfold_boot();
    } else if (size == 5 && command[0] == CUT) {
        writes_to_cut = pf_get32(command + 1);
    } else if (names_record && command[0] == LOAD && size - 2 <= PF_MAX_RECORD) {
        pf_store_write((pf_record)command[1], SPAN(command + 2, size - 2));
    } else if (size >= 1 && command[0] == PRIMITIVE) {
        pf_call_primitive(command + 1, size - 1);
    } else {
        board_halt();
    }
}
