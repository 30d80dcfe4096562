/* The requests of hsm_messages.py. Each file that answers some has a namesake in safetypin/hsm/. */
#ifndef PF_HSM_H
#define PF_HSM_H

#include "state.h"

typedef enum {
    REPLY_REFUSAL = 64,
    REPLY_DONE,
    REPLY_INTRODUCTION,
    REPLY_SLICE,
    REPLY_SIGNED_ROOT,
    REPLY_SIGNED_KEYS,
    REPLY_DERIVED_BLOCKS,
    REPLY_REPORT,
    REPLY_CHALLENGE,
    REPLY_SIGNATURE,
    REPLY_PREPARED,
    REPLY_ANSWER,
    REPLY_IDENTITY,
} pf_reply_tag;

bool pf_hsm_boot(void);

/* Puts the reply in the frame that is being sent. The request is used as working space. */
void pf_hsm_answer(uint8_t *request, size_t size);

/* Reads the request's fields, all of them before anything else. Then it either returns a reason
 * having written nothing, or writes its reply. */
typedef pf_reason pf_handler(pf_reader *r, pf_writer *reply);

pf_handler pf_generate, pf_introduce, pf_enrol, pf_retire, pf_identify;
pf_handler pf_make_slots, pf_activate, pf_derive_keys, pf_derive_blocks;
pf_handler pf_report, pf_propose, pf_audit, pf_excuse, pf_accept;
pf_handler pf_decrypt, pf_prepare, pf_commit, pf_read_salt;

void pf_begin_reply(pf_writer *reply, pf_reply_tag tag, uint32_t fields);

/* Each drops what its file holds between requests. */
void pf_auditor_forget(void);
void pf_decryptor_forget(void);

#endif
