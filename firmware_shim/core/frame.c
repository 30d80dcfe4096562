#include "frame.h"

#include "hsm.h"
#include "measure.h"
#include "seams.h"

enum { END = 0xc0, ESCAPE = 0xdb, ESCAPED_END = 0xdc, ESCAPED_ESCAPE = 0xdd };
enum { HEADER = 5, TRAILER = 8, OVERHEAD = HEADER + TRAILER };

static struct {
    size_t size; /* it counts on past the end of `bytes` */
    bool escaped, spoiled;
    uint8_t bytes[PINFOLD_MAX_REQUEST + OVERHEAD];
} in;

static struct {
    uint32_t size, crc;
    bool remembered;
} out;

/* The last request's reply, if it was short, for a retry. */
static struct {
    bool exists;
    uint32_t number;
    uint64_t instructions;
    size_t size;
    uint8_t payload[512];
} last;

static bool storage_works;

static void send(const uint8_t *data, size_t size)
{
    out.crc = pf_crc32(out.crc, data, size);
    for (size_t i = 0; i < size; i++) {
        if (data[i] == END || data[i] == ESCAPE) {
            board_send(ESCAPE);
            board_send(data[i] == END ? ESCAPED_END : ESCAPED_ESCAPE);
        } else {
            board_send(data[i]);
        }
    }
}

static void begin(pf_status status, uint32_t number)
{
    uint8_t header[HEADER] = {(uint8_t)status};
    pf_put32(header + 1, number);
    memset(&out, 0, sizeof out);
    board_send(END);
    send(header, HEADER);
}

void pf_frame_put(const uint8_t *data, size_t size)
{
    if (out.remembered && out.size + size <= sizeof last.payload)
        memcpy(last.payload + out.size, data, size);
    out.size += (uint32_t)size;
    send(data, size);
}

static void finish(void)
{
    uint8_t word[4];
    send(pf_put32(word, out.size), 4);
    send(pf_put32(word, out.crc), 4);
    board_send(END);
    board_flush();
}

static void send_frame(pf_status status, uint32_t number, pf_span payload)
{
    begin(status, number);
    pf_frame_put(payload.at, payload.size);
    finish();
}

static void measure(uint32_t number, pf_span asked)
{
    uint8_t measurement[PF_MEASUREMENT_SIZE];
    if (pf_measure(measurement, asked, last.instructions))
        send_frame(FRAME_OK, number, SPAN(measurement, sizeof measurement));
    else
        send_frame(FRAME_UNSUPPORTED, number, SPAN(NULL, 0));
}

static void answer(uint8_t status, uint32_t number, uint8_t *payload, size_t size)
{
    const pf_span nothing = {0};
#ifdef PINFOLD_TESTING
    if (status == FRAME_CONTROL) {
        begin(FRAME_OK, number);
        pf_control(payload, size);
        finish();
        return;
    }
#endif
    if (status == FRAME_MEASURE) {
        measure(number, SPAN(payload, size));
    } else if (status != FRAME_REQUEST && status != FRAME_RETRY) {
        send_frame(FRAME_UNSUPPORTED, number, nothing);
    } else if (!storage_works) {
        send_frame(FRAME_FAULT, number, nothing);
    } else if (status == FRAME_RETRY && (!last.exists || last.number == number)) {
        /* With no last request, this one may have been carried out just before a restart. */
        if (last.exists && last.size <= sizeof last.payload)
            send_frame(FRAME_OK, number, SPAN(last.payload, last.size));
        else
            send_frame(FRAME_LOST, number, nothing);
    } else {
        begin(FRAME_OK, number);
        out.remembered = true;
        board_instructions();
        pf_hsm_answer(payload, size);
        last.instructions = board_instructions();
        last.exists = true;
        last.number = number;
        last.size = out.size;
        finish();
    }
}

static bool is_intact(void)
{
    const uint8_t *trailer = in.bytes + in.size - TRAILER;
    return !in.spoiled && !in.escaped && pf_get32(trailer) == in.size - OVERHEAD &&
           pf_get32(trailer + 4) == pf_crc32(0, in.bytes, in.size - 4);
}

static void take_frame(void)
{
    uint32_t number = pf_get32(in.bytes + 1);
    if (in.size > sizeof in.bytes)
        send_frame(FRAME_TOO_LARGE, number, WORD(PINFOLD_MAX_REQUEST));
    else if (!is_intact())
        send_frame(FRAME_DAMAGED, 0, SPAN(NULL, 0));
    else if (in.bytes[0] < FRAME_OK) /* answering replies would keep an echoing port busy */
        answer(in.bytes[0], number, in.bytes + HEADER, in.size - OVERHEAD);
}

void pinfold_receive(uint8_t byte)
{
    if (byte == END) {
        if (in.size >= OVERHEAD)
            take_frame();
        in.size = 0;
        in.escaped = in.spoiled = false;
        return;
    }
    if (in.escaped) {
        in.spoiled |= byte != ESCAPED_END && byte != ESCAPED_ESCAPE;
        in.escaped = false;
        byte = byte == ESCAPED_END ? END : ESCAPE;
    } else if (byte == ESCAPE) {
        in.escaped = true;
        return;
    }
    if (in.size < sizeof in.bytes)
        in.bytes[in.size] = byte;
    if (in.size <= sizeof in.bytes)
        in.size++;
}

void pinfold_boot(void)
{
    last.exists = false;
    storage_works = pf_hsm_boot();
}
