/* What an HSM keeps across a power cut: the records of hsm/state.py, in the same bytes. */
#ifndef PF_STATE_H
#define PF_STATE_H

#include "checks.h"
#include "pack.h"

#define PF_MAX_CLUSTER 255
#define PF_MAX_GUESSES 100
#define PF_MAX_GENERATIONS 4
#define PF_MAX_SLICE 256
#define PF_MAX_SLOTS_PER_TAG 32
#define PF_MAX_AUDIT_CHUNKS 1024
#define PF_MAX_CONFIG 139 /* bytes, when packed */

typedef struct {
    uint32_t hsms, cluster, threshold, guesses, collections, slots, slots_per_tag, generations;
    uint32_t slice_slots, audit_chunks, quorum;
    bool lazy, opaque_ids;
    uint32_t pin_memory_kib, pin_passes;
} pf_parameters;

typedef struct {
    uint32_t epoch, seats, hsms, quorum;
    uint8_t signer_root[32], aggregate_key[48], digest[32];
} pf_config;

typedef struct {
    uint32_t epoch, period;
    uint8_t digest[32], sealed[32], outcome[32];
    bool has_signed;
} pf_head;

typedef struct {
    uint8_t secret[16];
    bool original;
} pf_key;

typedef struct {
    pf_key kept[PF_MAX_GENERATIONS]; /* oldest first */
    pf_key next_root;
    uint32_t count, next_generation;
} pf_keys;

typedef struct {
    uint32_t step, epoch, since, slot;
    bool under_slot;
} pf_terms;

typedef struct {
    pf_terms terms;
    uint8_t sealed[60], size;
} pf_answer;

typedef struct {
    bool exists;
    uint8_t ticket[16];
    pf_answer answer;
} pf_last_answer;

typedef struct {
    enum { LIFE_BLANK, LIFE_GENERATED, LIFE_ENROLLED, LIFE_RETIRED } life;
    uint8_t deployment[16], authority_key[33];
    uint32_t index;
    pf_parameters parameters;
    struct {
        uint8_t encryption[32], signing[32], log[32], audit[32];
    } secrets;
    pf_config config;
    pf_head head;
    pf_keys keys;
    pf_last_answer last;
} pf_state_t;

typedef struct {
    uint32_t generation, slices, count;
    uint8_t subtree_roots[25][32]; /* one of each height, under at most 2^24 slices */
} pf_progress;

/* A handler changes this only after its last refusal, and then saves it. */
extern pf_state_t pf_state;

bool pf_state_boot(void);
pf_reason pf_in_service(void);
void pf_state_save(void);
void pf_progress_load(pf_progress *progress, uint32_t generation);
void pf_progress_save(const pf_progress *progress);

/* records.c */
void pf_read_parameters(pf_reader *r, pf_parameters *out);
void pf_read_config(pf_reader *r, pf_config *out);
void pf_read_head(pf_reader *r, pf_head *out);
void pf_read_answer(pf_reader *r, pf_answer *out);
void pf_write_parameters(pf_writer *w, const pf_parameters *parameters);
void pf_write_config(pf_writer *w, const pf_config *config);
void pf_write_head(pf_writer *w, const pf_head *head);
void pf_write_terms(pf_writer *w, const pf_terms *terms);
void pf_write_answer(pf_writer *w, const pf_answer *answer);

#endif
