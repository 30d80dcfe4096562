/* The pages are used in turn: write the spare one, header last, then erase the other. */
#include "store.h"

#include "seams.h"

/* A page starts with six big-endian words. The checksum covers those after it, and both records. */
enum { VERSION = 0, COMPLEMENT = 4, CRC = 8, SERIAL = 12, SIZES = 16, HEADER = 24 };
enum { FORMAT = 1 };

_Static_assert(HEADER + 2 * PF_MAX_RECORD <= PINFOLD_PAGE_SIZE, "both records fit a page");

static unsigned current;

static pf_span record_in(const uint8_t *page, pf_record record)
{
    size_t offset = HEADER + (record == RECORD_PROGRESS ? pf_get32(page + SIZES) : 0);
    return SPAN(page + offset, pf_get32(page + SIZES + 4 * record));
}

/* Every format starts with its version and that number's complement. A write or an erasure that is
 * cut short leaves extra bits set, so it can never make one version look like another. */
static bool has_version(const uint8_t *page)
{
    return (pf_get32(page + VERSION) ^ pf_get32(page + COMPLEMENT)) == UINT32_MAX;
}

static bool is_foreign(const uint8_t *page)
{
    return has_version(page) && pf_get32(page + VERSION) != FORMAT;
}

static bool is_valid(const uint8_t *page)
{
    size_t first = pf_get32(page + SIZES), second = pf_get32(page + SIZES + 4);
    return has_version(page) && !is_foreign(page) &&
           first <= PF_MAX_RECORD && second <= PF_MAX_RECORD &&
           pf_get32(page + CRC) == pf_crc32(0, page + SERIAL, HEADER - SERIAL + first + second);
}

static bool is_erased(unsigned page, size_t from)
{
    const uint8_t *bytes = board_flash_page(page);
    while (from < PINFOLD_PAGE_SIZE && bytes[from] == 0xff)
        from++;
    return from == PINFOLD_PAGE_SIZE;
}

static void erase(unsigned page)
{
    if (is_erased(page, 0))
        return;
    pf_flash_erase(page);
    board_flash_sync();
    if (!is_erased(page, 0))
        board_halt();
}

static void write_page(unsigned page, uint32_t serial, const pf_span records[2])
{
    uint8_t image[PINFOLD_PAGE_SIZE];
    size_t size = HEADER;
    memset(image, 0xff, sizeof image);
    pf_put32(image + VERSION, FORMAT);
    pf_put32(image + COMPLEMENT, ~(uint32_t)FORMAT);
    pf_put32(image + SERIAL, serial);
    for (size_t i = 0; i < 2; i++) {
        pf_put32(image + SIZES + 4 * i, (uint32_t)records[i].size);
        memcpy(image + size, records[i].at, records[i].size);
        size += records[i].size;
    }
    pf_put32(image + CRC, pf_crc32(0, image + SERIAL, size - SERIAL));
    for (size_t word = (size + PINFOLD_WORD_SIZE - 1) / PINFOLD_WORD_SIZE; word--;)
        pf_flash_write(page, word * PINFOLD_WORD_SIZE, image + word * PINFOLD_WORD_SIZE);
    board_flash_sync();
    if (!is_valid(board_flash_page(page)))
        board_halt();
    current = page;
}

bool pf_store_boot(void)
{
    const uint8_t *first = board_flash_page(0), *second = board_flash_page(1);
    if (is_foreign(first) || is_foreign(second))
        return false;
    if (!is_valid(first) && !is_valid(second)) {
        /* Only the very first write, of a bare header, has no valid page beside it. */
        if (!is_erased(0, HEADER) || !is_erased(1, 0))
            return false;
        erase(0);
        write_page(0, 0, (pf_span[]){SPAN(pf_zeros, 0), SPAN(pf_zeros, 0)});
    }
    current = is_valid(second) &&
              (!is_valid(first) || pf_get32(second + SERIAL) > pf_get32(first + SERIAL));
    erase(!current);
    return true;
}

/* Damage since boot must not be copied into a page with a fresh checksum. */
static const uint8_t *live_page(void)
{
    const uint8_t *page = board_flash_page(current);
    if (!is_valid(page))
        board_halt();
    return page;
}

size_t pf_store_read(pf_record record, uint8_t out[PF_MAX_RECORD])
{
    pf_span found = record_in(live_page(), record);
    memcpy(out, found.at, found.size);
    return found.size;
}

void pf_store_write(pf_record record, pf_span value)
{
    const uint8_t *old = live_page();
    pf_span records[2] = {record_in(old, RECORD_STATE), record_in(old, RECORD_PROGRESS)};
    records[record] = value;
    write_page(!current, pf_get32(old + SERIAL) + 1, records);
    erase(!current);
}
