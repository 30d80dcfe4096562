#include "hsm.h"

#include "pinfold.h"

/* By tag, from 1. */
static const struct {
    pf_handler *handler;
    uint32_t fields;
} REQUESTS[] = {
    {pf_generate, 4},   {pf_introduce, 0}, {pf_enrol, 2},       {pf_retire, 1},
    {pf_make_slots, 2}, {pf_activate, 1},  {pf_derive_keys, 2}, {pf_derive_blocks, 3},
    {pf_report, 0},     {pf_propose, 1},   {pf_audit, 1},       {pf_excuse, 2},
    {pf_accept, 2},     {pf_decrypt, 2},   {pf_prepare, 4},     {pf_commit, 1},
    {pf_read_salt, 4},  {pf_identify, 1},
};

/* Handlers and libraries leave keys on the stack, which would outlive their erasure from flash. */
static void wipe_stack(void)
{
    uint8_t below[PINFOLD_STACK_WIPED];
    pf_wipe(below, sizeof below);
}

/* Called through a pointer so that it is never inlined, and its frame lies where theirs did. */
static void (*const volatile wipe_used_stack)(void) = wipe_stack;

void pf_begin_reply(pf_writer *reply, pf_reply_tag tag, uint32_t fields)
{
    pf_write_array(reply, 1 + fields);
    pf_write_uint(reply, tag);
}

static pf_reason dispatch(pf_reader *r, pf_writer *reply)
{
    pf_read_version(r);
    uint32_t items = pf_read_array(r, PF_ANY);
    uint32_t tag = pf_read_range(r, 1, sizeof REQUESTS / sizeof *REQUESTS);
    EXPECT(!r->failed && items == 1 + REQUESTS[tag - 1].fields, MALFORMED);
    return REQUESTS[tag - 1].handler(r, reply);
}

void pf_hsm_answer(uint8_t *request, size_t size)
{
    pf_reader r = {request, request + size, false};
    pf_writer reply = {0};
    pf_write_version(&reply);
    pf_reason reason = dispatch(&r, &reply);
    if (reason != GRANTED) {
        pf_begin_reply(&reply, REPLY_REFUSAL, 1);
        pf_write_uint(&reply, reason);
    }
    wipe_used_stack();
}

bool pf_hsm_boot(void)
{
    pf_auditor_forget();
    pf_decryptor_forget();
    bool works = pf_state_boot();
    wipe_used_stack(); /* a request may come from deeper in the stack, and so wipe below this */
    return works;
}
