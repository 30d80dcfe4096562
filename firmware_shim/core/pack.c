#include "pack.h"

#include "frame.h"
#include "pinfold.h"

enum {
    FIXARRAY = 0x90, NIL = 0xc0, FALSE = 0xc2, TRUE = 0xc3, BIN8 = 0xc4, BIN16, BIN32,
    UINT8 = 0xcc, UINT16, UINT32, ARRAY16 = 0xdc, ARRAY32,
};

void pf_read_check(pf_reader *r, bool holds)
{
    r->failed |= !holds;
}

bool pf_read_done(const pf_reader *r)
{
    return !r->failed && r->at == r->end;
}

static uint8_t *take(pf_reader *r, size_t size)
{
    uint8_t *start = r->at;
    pf_read_check(r, size <= (size_t)(r->end - r->at));
    if (!r->failed)
        r->at += size;
    return start;
}

/* `least` is the first value that no shorter form can hold. */
static uint32_t number(pf_reader *r, size_t width, uint32_t least)
{
    const uint8_t *bytes = take(r, width);
    uint32_t value = 0;
    for (size_t i = 0; i < width && !r->failed; i++)
        value = value << 8 | bytes[i];
    pf_read_check(r, value >= least);
    return value;
}

static uint32_t fail(pf_reader *r)
{
    r->failed = true;
    return 0;
}

void pf_read_version(pf_reader *r)
{
    pf_read_check(r, number(r, 1, 0) == PF_VERSION);
}

uint32_t pf_read_uint(pf_reader *r)
{
    uint32_t kind = number(r, 1, 0);
    switch (kind) {
    case UINT8: return number(r, 1, 0x80);
    case UINT16: return number(r, 2, 0x100);
    case UINT32: return number(r, 4, 0x10000);
    default: return kind < 0x80 ? kind : fail(r);
    }
}

uint32_t pf_read_range(pf_reader *r, uint32_t least, uint32_t most)
{
    uint32_t value = pf_read_uint(r);
    return least <= value && value <= most ? value : fail(r);
}

bool pf_read_bool(pf_reader *r)
{
    uint32_t kind = number(r, 1, 0);
    pf_read_check(r, kind == FALSE || kind == TRUE);
    return kind == TRUE;
}

bool pf_read_nil(pf_reader *r)
{
    bool found = r->at < r->end && *r->at == NIL;
    take(r, found);
    return found;
}

uint32_t pf_read_array(pf_reader *r, uint32_t most)
{
    uint32_t kind = number(r, 1, 0), count;
    switch (kind) {
    case ARRAY16: count = number(r, 2, 0x10); break;
    case ARRAY32: count = number(r, 4, 0x10000); break;
    default: count = (kind & 0xf0) == FIXARRAY ? kind & 0x0f : fail(r);
    }
    /* Each item takes a byte, so no count makes a loop longer than the request. */
    pf_read_check(r, count <= most && count <= (size_t)(r->end - r->at));
    return r->failed ? 0 : count;
}

void pf_read_record(pf_reader *r, uint32_t fields)
{
    pf_read_check(r, pf_read_array(r, fields) == fields);
}

uint8_t *pf_read_bytes(pf_reader *r, uint32_t most, size_t *size)
{
    switch (number(r, 1, 0)) {
    case BIN8: *size = number(r, 1, 0); break;
    case BIN16: *size = number(r, 2, 0x100); break;
    case BIN32: *size = number(r, 4, 0x10000); break;
    default: *size = fail(r);
    }
    pf_read_check(r, *size <= most);
    return take(r, *size);
}

const uint8_t *pf_read_fixed(pf_reader *r, size_t size)
{
    size_t found;
    const uint8_t *bytes = pf_read_bytes(r, PF_ANY, &found);
    pf_read_check(r, found == size);
    return bytes;
}

void pf_read_into(pf_reader *r, uint8_t *out, size_t size)
{
    const uint8_t *bytes = pf_read_fixed(r, size);
    if (!r->failed)
        memcpy(out, bytes, size);
}

pf_list pf_read_list(pf_reader *r, uint32_t most, size_t size)
{
    uint32_t count = pf_read_array(r, most);
    pf_list list = {r->at, count, size};
    while (count--)
        pf_read_fixed(r, size);
    return list;
}

void pf_write_raw(pf_writer *w, const uint8_t *data, size_t size)
{
    if (!w->at)
        pf_frame_put(data, size);
    else if (size <= w->room - w->size)
        memcpy(w->at + w->size, data, size);
    else
        board_halt(); /* each buffer is sized for the most that it can be given */
    w->size += size;
}

static void write_number(pf_writer *w, uint32_t kind, size_t width, uint32_t value)
{
    uint8_t first = (uint8_t)kind, word[4];
    pf_write_raw(w, &first, 1);
    pf_write_raw(w, pf_put32(word, value) + 4 - width, width);
}

void pf_write_version(pf_writer *w)
{
    write_number(w, PF_VERSION, 0, 0);
}

void pf_write_uint(pf_writer *w, uint32_t value)
{
    if (value < 0x80)
        write_number(w, value, 0, 0);
    else if (value < 0x100)
        write_number(w, UINT8, 1, value);
    else if (value < 0x10000)
        write_number(w, UINT16, 2, value);
    else
        write_number(w, UINT32, 4, value);
}

void pf_write_bool(pf_writer *w, bool value)
{
    write_number(w, value ? TRUE : FALSE, 0, 0);
}

void pf_write_nil(pf_writer *w)
{
    write_number(w, NIL, 0, 0);
}

void pf_write_array(pf_writer *w, uint32_t count)
{
    if (count < 0x10)
        write_number(w, FIXARRAY | count, 0, 0);
    else if (count < 0x10000)
        write_number(w, ARRAY16, 2, count);
    else
        write_number(w, ARRAY32, 4, count);
}

void pf_write_bytes(pf_writer *w, const uint8_t *data, uint8_t size)
{
    write_number(w, BIN8, 1, size);
    pf_write_raw(w, data, size);
}
