/* The structures that appear both in messages and in the stored state. */
#include "hsm.h"

static uint32_t read_power_of_two(pf_reader *r, uint32_t least, uint32_t most)
{
    uint32_t value = pf_read_range(r, least, most);
    pf_read_check(r, (value & (value - 1)) == 0);
    return value;
}

/* The limits are those of Parameters.__post_init__. */
void pf_read_parameters(pf_reader *r, pf_parameters *p)
{
    pf_read_record(r, 15);
    p->hsms = pf_read_range(r, 1, 100000);
    p->cluster = pf_read_range(r, 1, PF_MAX_CLUSTER);
    p->threshold = pf_read_range(r, 1, p->cluster);
    p->guesses = pf_read_range(r, 1, PF_MAX_GUESSES);
    p->collections = pf_read_range(r, 0, 1000);
    p->slots = read_power_of_two(r, 2, 1u << 28);
    p->slots_per_tag = pf_read_range(r, 1, PF_MAX_SLOTS_PER_TAG);
    p->generations = pf_read_range(r, 1, PF_MAX_GENERATIONS);
    p->slice_slots = read_power_of_two(r, 1, PF_MAX_SLICE);
    p->audit_chunks = pf_read_range(r, 1, PF_MAX_AUDIT_CHUNKS);
    p->quorum = pf_read_range(r, (p->hsms + p->hsms / 16) / 2 + 1, p->hsms);
    p->lazy = pf_read_bool(r);
    p->opaque_ids = pf_read_bool(r);
    p->pin_memory_kib = pf_read_range(r, 32, 1u << 22);
    p->pin_passes = pf_read_range(r, 1, 100);
    pf_read_check(r, p->cluster <= p->hsms && p->slots_per_tag <= p->slots);
    pf_read_check(r, p->lazy || (uint64_t)p->hsms * p->slots <= 1u << 24);
}

void pf_write_parameters(pf_writer *w, const pf_parameters *p)
{
    const uint32_t numbers[] = {
        p->hsms, p->cluster, p->threshold, p->guesses, p->collections, p->slots,
        p->slots_per_tag, p->generations, p->slice_slots, p->audit_chunks, p->quorum,
    };
    pf_write_array(w, 15);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        pf_write_uint(w, numbers[i]);
    pf_write_bool(w, p->lazy);
    pf_write_bool(w, p->opaque_ids);
    pf_write_uint(w, p->pin_memory_kib);
    pf_write_uint(w, p->pin_passes);
}

void pf_read_config(pf_reader *r, pf_config *config)
{
    pf_read_record(r, 7);
    config->epoch = pf_read_uint(r);
    config->seats = pf_read_uint(r);
    config->hsms = pf_read_uint(r);
    config->quorum = pf_read_uint(r);
    pf_read_into(r, config->signer_root, 32);
    pf_read_into(r, config->aggregate_key, 48);
    pf_read_into(r, config->digest, 32);
}

void pf_write_config(pf_writer *w, const pf_config *config)
{
    pf_write_array(w, 7);
    pf_write_uint(w, config->epoch);
    pf_write_uint(w, config->seats);
    pf_write_uint(w, config->hsms);
    pf_write_uint(w, config->quorum);
    pf_write_bytes(w, config->signer_root, 32);
    pf_write_bytes(w, config->aggregate_key, 48);
    pf_write_bytes(w, config->digest, 32);
}

void pf_read_head(pf_reader *r, pf_head *head)
{
    pf_read_record(r, 5);
    head->epoch = pf_read_uint(r);
    head->period = pf_read_uint(r);
    pf_read_into(r, head->digest, 32);
    pf_read_into(r, head->sealed, 32);
    head->has_signed = !pf_read_nil(r);
    if (head->has_signed)
        pf_read_into(r, head->outcome, 32);
}

void pf_write_head(pf_writer *w, const pf_head *head)
{
    pf_write_array(w, 5);
    pf_write_uint(w, head->epoch);
    pf_write_uint(w, head->period);
    pf_write_bytes(w, head->digest, 32);
    pf_write_bytes(w, head->sealed, 32);
    if (head->has_signed)
        pf_write_bytes(w, head->outcome, 32);
    else
        pf_write_nil(w);
}

void pf_write_terms(pf_writer *w, const pf_terms *terms)
{
    pf_write_array(w, 4);
    pf_write_uint(w, terms->step);
    pf_write_uint(w, terms->epoch);
    pf_write_uint(w, terms->since);
    if (terms->under_slot)
        pf_write_uint(w, terms->slot);
    else
        pf_write_nil(w);
}

void pf_read_answer(pf_reader *r, pf_answer *answer)
{
    size_t size;
    pf_read_record(r, 3);
    pf_read_range(r, REPLY_ANSWER, REPLY_ANSWER);
    pf_read_record(r, 4);
    answer->terms.step = pf_read_uint(r);
    answer->terms.epoch = pf_read_uint(r);
    answer->terms.since = pf_read_uint(r);
    answer->terms.under_slot = !pf_read_nil(r);
    if (answer->terms.under_slot)
        answer->terms.slot = pf_read_uint(r);
    const uint8_t *sealed = pf_read_bytes(r, sizeof answer->sealed, &size);
    answer->size = (uint8_t)size;
    if (!r->failed)
        memcpy(answer->sealed, sealed, size);
}

void pf_write_answer(pf_writer *w, const pf_answer *answer)
{
    pf_write_array(w, 3);
    pf_write_uint(w, REPLY_ANSWER);
    pf_write_terms(w, &answer->terms);
    pf_write_bytes(w, answer->sealed, answer->size);
}
