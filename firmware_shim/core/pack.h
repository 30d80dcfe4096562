/* The subset of MessagePack that Pinfold uses. Only the shortest encoding is accepted. */
#ifndef PF_PACK_H
#define PF_PACK_H

#include "bytes.h"

#define PF_VERSION 1
#define PF_ANY UINT32_MAX

/* A failure sticks, so a parser reads on and asks once. Until it has, it must not follow the
 * pointers that it was given. */
typedef struct {
    uint8_t *at, *end;
    bool failed;
} pf_reader;

/* Byte strings of one size, left where they lie in the request. */
typedef struct {
    const uint8_t *at;
    uint32_t count;
    size_t size;
} pf_list;

void pf_read_check(pf_reader *r, bool holds);
bool pf_read_done(const pf_reader *r);
void pf_read_version(pf_reader *r);
uint32_t pf_read_uint(pf_reader *r);
uint32_t pf_read_range(pf_reader *r, uint32_t least, uint32_t most);
bool pf_read_bool(pf_reader *r);
bool pf_read_nil(pf_reader *r); /* consumes nothing if something else is next */
uint32_t pf_read_array(pf_reader *r, uint32_t most);
void pf_read_record(pf_reader *r, uint32_t fields);
uint8_t *pf_read_bytes(pf_reader *r, uint32_t most, size_t *size);
const uint8_t *pf_read_fixed(pf_reader *r, size_t size);
void pf_read_into(pf_reader *r, uint8_t *out, size_t size);
pf_list pf_read_list(pf_reader *r, uint32_t most, size_t size);

/* What has been read since `start`. Being canonical, it is what Python's `pack` would give. */
static inline pf_span pf_read_since(const pf_reader *r, const uint8_t *start)
{
    return SPAN(start, (size_t)(r->at - start));
}

static inline const uint8_t *pf_item(pf_list list, uint32_t index)
{
    return list.at + index * (list.size + 2) + 2;
}

/* Writes to a buffer, or with none to the frame that is being sent. */
typedef struct {
    uint8_t *at;
    size_t room, size;
} pf_writer;

#define WRITER(buffer) ((pf_writer){(buffer), sizeof(buffer), 0})
#define WRITTEN(writer) SPAN((writer).at, (writer).size)

void pf_write_raw(pf_writer *w, const uint8_t *data, size_t size);
void pf_write_version(pf_writer *w);
void pf_write_uint(pf_writer *w, uint32_t value);
void pf_write_bool(pf_writer *w, bool value);
void pf_write_nil(pf_writer *w);
void pf_write_array(pf_writer *w, uint32_t count);
void pf_write_bytes(pf_writer *w, const uint8_t *data, uint8_t size);

#endif
