/* Checking proofs: primitives/merkle_list.py and merkle_dictionary.py. */
#ifndef PF_MERKLE_H
#define PF_MERKLE_H

#include "pack.h"

typedef struct {
    const uint8_t *identifier, *value;
} pf_entry;

typedef struct {
    pf_entry entry, neighbour;
    pf_list siblings;
    bool displaces;
} pf_insertion;

pf_list pf_read_list_proof(pf_reader *r);
pf_list pf_read_log_proof(pf_reader *r);
pf_insertion pf_read_insertion(pf_reader *r);

void pf_merkle_parent(uint8_t out[32], const uint8_t left[32], const uint8_t right[32]);
bool pf_merkle_verify(const uint8_t root[32], uint64_t size, uint32_t index, const uint8_t leaf[32],
                      pf_list proof);
bool pf_log_includes(const uint8_t digest[32], pf_entry entry, pf_list proof);

/* Moves `digest` on by one entry, if that entry's place was free. */
bool pf_log_insert(uint8_t digest[32], const pf_insertion *insertion);

#endif
