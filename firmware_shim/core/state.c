#include "state.h"

#include "pinfold.h"
#include "store.h"

pf_state_t pf_state;

static void read_key(pf_reader *r, pf_key *key)
{
    pf_read_record(r, 2);
    pf_read_into(r, key->secret, 16);
    key->original = pf_read_bool(r);
}

static void write_key(pf_writer *w, const pf_key *key)
{
    pf_write_array(w, 2);
    pf_write_bytes(w, key->secret, 16);
    pf_write_bool(w, key->original);
}

static void read_state(pf_reader *r, pf_state_t *s)
{
    pf_read_record(r, 9);
    pf_read_into(r, s->deployment, 16);
    s->index = pf_read_uint(r);
    pf_read_parameters(r, &s->parameters);
    pf_read_into(r, s->authority_key, 33);
    pf_read_record(r, 4);
    pf_read_into(r, s->secrets.encryption, 32);
    pf_read_into(r, s->secrets.signing, 32);
    pf_read_into(r, s->secrets.log, 32);
    pf_read_into(r, s->secrets.audit, 32);
    pf_read_config(r, &s->config);
    pf_read_head(r, &s->head);
    pf_read_record(r, 3);
    s->keys.count = pf_read_array(r, PF_MAX_GENERATIONS);
    for (uint32_t i = 0; i < s->keys.count; i++)
        read_key(r, &s->keys.kept[i]);
    s->keys.next_generation = pf_read_uint(r);
    read_key(r, &s->keys.next_root);
    s->last.exists = !pf_read_nil(r);
    if (s->last.exists) {
        pf_read_record(r, 2);
        pf_read_into(r, s->last.ticket, 16);
        pf_read_answer(r, &s->last.answer);
    }
}

static void write_state(pf_writer *w, const pf_state_t *s)
{
    pf_write_array(w, 9);
    pf_write_bytes(w, s->deployment, 16);
    pf_write_uint(w, s->index);
    pf_write_parameters(w, &s->parameters);
    pf_write_bytes(w, s->authority_key, 33);
    pf_write_array(w, 4);
    pf_write_bytes(w, s->secrets.encryption, 32);
    pf_write_bytes(w, s->secrets.signing, 32);
    pf_write_bytes(w, s->secrets.log, 32);
    pf_write_bytes(w, s->secrets.audit, 32);
    pf_write_config(w, &s->config);
    pf_write_head(w, &s->head);
    pf_write_array(w, 3);
    pf_write_array(w, s->keys.count);
    for (uint32_t i = 0; i < s->keys.count; i++)
        write_key(w, &s->keys.kept[i]);
    pf_write_uint(w, s->keys.next_generation);
    write_key(w, &s->keys.next_root);
    if (s->last.exists) {
        pf_write_array(w, 2);
        pf_write_bytes(w, s->last.ticket, 16);
        pf_write_answer(w, &s->last.answer);
    } else {
        pf_write_nil(w);
    }
}

bool pf_state_boot(void)
{
    uint8_t record[PF_MAX_RECORD];
    pf_wipe(&pf_state, sizeof pf_state);
    if (!pf_store_boot())
        return false;
    pf_reader r = {record, record + pf_store_read(RECORD_STATE, record), false};
    if (pf_read_done(&r))
        return true;
    pf_read_version(&r);
    pf_state.life = pf_read_nil(&r) ? LIFE_RETIRED : LIFE_ENROLLED;
    if (pf_state.life == LIFE_ENROLLED)
        read_state(&r, &pf_state);
    return pf_read_done(&r);
}

pf_reason pf_in_service(void)
{
    EXPECT(pf_state.life != LIFE_RETIRED, RETIRED);
    EXPECT(pf_state.life == LIFE_ENROLLED, OUT_OF_ORDER);
    return GRANTED;
}

void pf_state_save(void)
{
    uint8_t record[PF_MAX_RECORD];
    pf_writer w = WRITER(record);
    pf_write_version(&w);
    if (pf_state.life == LIFE_RETIRED)
        pf_write_nil(&w);
    else
        write_state(&w, &pf_state);
    pf_store_write(RECORD_STATE, WRITTEN(w));
}

void pf_progress_load(pf_progress *progress, uint32_t generation)
{
    uint8_t record[PF_MAX_RECORD];
    pf_reader r = {record, record + pf_store_read(RECORD_PROGRESS, record), false};
    *progress = (pf_progress){.generation = generation};
    if (pf_read_done(&r))
        return;
    pf_read_version(&r);
    pf_read_record(&r, 3);
    if (pf_read_uint(&r) != generation)
        return;
    progress->slices = pf_read_uint(&r);
    progress->count = pf_read_array(&r, sizeof progress->subtree_roots / 32 - 1);
    for (uint32_t i = 0; i < progress->count; i++)
        pf_read_into(&r, progress->subtree_roots[i], 32);
    if (!pf_read_done(&r))
        board_halt();
}

void pf_progress_save(const pf_progress *progress)
{
    uint8_t record[PF_MAX_RECORD];
    pf_writer w = WRITER(record);
    pf_write_version(&w);
    pf_write_array(&w, 3);
    pf_write_uint(&w, progress->generation);
    pf_write_uint(&w, progress->slices);
    pf_write_array(&w, progress->count);
    for (uint32_t i = 0; i < progress->count; i++)
        pf_write_bytes(&w, progress->subtree_roots[i], 32);
    pf_store_write(RECORD_PROGRESS, WRITTEN(w));
}
