/* A libFuzzer target. An input's first byte says what the rest is, and a separator cuts that into
 * pieces. tests/fuzz/firmware.py makes the seeds. */
#include <setjmp.h>
#include <stdlib.h>

#include "frame.h"
#include "hsm.h"
#include "pinfold.h"
#include "store.h"

enum { END = 0xc0, ESCAPE = 0xdb, MOST_PIECES = 16 };

static const uint8_t SEPARATOR[] = {0xfe, 0xfd, 0xfc, 0xfb};
static uint8_t flash[2][PINFOLD_PAGE_SIZE];
static jmp_buf halted;
static bool may_halt; /* only for a record that was damaged to begin with */

_Noreturn void board_halt(void)
{
    if (!may_halt)
        abort();
    longjmp(halted, 1);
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

static pf_span next_piece(pf_span *rest)
{
    pf_span piece = SPAN(rest->at, 0);
    while (piece.size < rest->size &&
           (rest->size - piece.size < sizeof SEPARATOR ||
            memcmp(rest->at + piece.size, SEPARATOR, sizeof SEPARATOR)))
        piece.size++;
    size_t taken = piece.size < rest->size ? piece.size + sizeof SEPARATOR : piece.size;
    *rest = SPAN(rest->at + taken, rest->size - taken);
    return piece;
}

/* In a buffer of its own size, so that the sanitizer sees a read past its end. */
static void ask(pf_span request)
{
    static uint8_t *copy; /* a halt leaves it for the next call to free */
    free(copy);
    copy = memcpy(malloc(request.size + !request.size), request.at, request.size);
    pf_hsm_answer(copy, request.size);
}

/* The two stored records, which are given their checksum, and then requests. */
static void try_requests(pf_span rest)
{
    pf_span state = next_piece(&rest), progress = next_piece(&rest);
    if (state.size > PF_MAX_RECORD || progress.size > PF_MAX_RECORD)
        return;
    pf_store_write(RECORD_STATE, state);
    pf_store_write(RECORD_PROGRESS, progress);
    may_halt = progress.size;
    if (pf_hsm_boot())
        for (int i = 0; i < MOST_PIECES && rest.size; i++)
            ask(next_piece(&rest));
}

static void try_line(pf_span bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        pinfold_receive(bytes.at[i]);
    pinfold_receive(END);
}

static uint32_t send_escaped(uint32_t crc, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (data[i] == END || data[i] == ESCAPE)
            pinfold_receive(ESCAPE);
        pinfold_receive(data[i] == END ? 0xdc : data[i] == ESCAPE ? 0xdd : data[i]);
    }
    return pf_crc32(crc, data, size);
}

/* Each piece is a status, a number and a payload, and is given its length and checksum. */
static void try_frames(pf_span rest)
{
    for (int i = 0; i < MOST_PIECES && rest.size; i++) {
        pf_span piece = next_piece(&rest);
        if (piece.size < 2)
            continue;
        if (piece.at[0] == FRAME_MEASURE && piece.size >= 5 && (piece.at[3] || piece.at[4] > 1))
            continue; /* it would only repeat an operation */
        uint8_t header[5] = {piece.at[0], 0, 0, 0, piece.at[1]}, word[4];
        uint32_t crc = send_escaped(0, header, sizeof header);
        crc = send_escaped(crc, piece.at + 2, piece.size - 2);
        crc = send_escaped(crc, pf_put32(word, (uint32_t)piece.size - 2), 4);
        send_escaped(0, pf_put32(word, crc), 4);
        pinfold_receive(END);
    }
}

/* The start of each page, as a boot finds it. */
static void try_flash(pf_span rest)
{
    memset(flash, 0xff, sizeof flash);
    for (int page = 0; page < 2; page++) {
        pf_span piece = next_piece(&rest);
        if (piece.size <= PINFOLD_PAGE_SIZE)
            memcpy(flash[page], piece.at, piece.size);
    }
    pinfold_boot();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const MODES[])(pf_span) = {try_requests, try_line, try_frames, try_flash};
    memset(flash, 0xff, sizeof flash);
    may_halt = false;
    pinfold_boot();
    if (!size)
        return 0;
    if (!setjmp(halted))
        MODES[data[0] % 4](SPAN(data + 1, size - 1));
    return 0;
}
