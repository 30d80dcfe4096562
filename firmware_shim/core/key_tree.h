/* primitives/key_tree.py, a level at a time, so that only one key is held for each slot. */
#ifndef PF_KEY_TREE_H
#define PF_KEY_TREE_H

#include "state.h"

/* One block for each node on the paths, by rising number, left where they lie in the request. */
typedef struct {
    pf_reader items;
    uint32_t count;
} pf_blocks;

typedef struct {
    uint32_t count, leaves[PF_MAX_SLOTS_PER_TAG]; /* different node numbers, rising */
    uint32_t nodes;                               /* on the paths, leaves included */
    pf_key root, keys[PF_MAX_SLOTS_PER_TAG];      /* of each leaf, once opened */
    pf_blocks blocks;
    pf_reader leaf_blocks;
    bool derive;
} pf_paths;

pf_blocks pf_read_blocks(pf_reader *r);

void pf_new_root(pf_key *root);
void pf_rotate_roots(pf_keys *keys, uint32_t most);

/* Finds the nodes on the paths to some slots of a generation, and decrypts nothing. */
pf_reason pf_paths_lay_out(pf_paths *paths, uint32_t generation, const uint32_t *slots,
                           uint32_t count, pf_blocks blocks);

/* Decrypts down from the root. With `derive`, original nodes need no blocks. */
pf_reason pf_paths_open(pf_paths *paths, bool derive);

/* The rest are for paths that are known to open. A deleted slot's key is not original. */
const pf_key *pf_paths_key(const pf_paths *paths, uint32_t slot);
bool pf_paths_read(uint8_t secret[32], const pf_paths *paths, uint32_t slot);
void pf_paths_write_original(pf_paths *paths, pf_writer *w);

/* Draws new keys for the inner nodes, and puts their new blocks over the old ones in the request.
 * Returns those blocks, still packed. */
pf_span pf_paths_delete(pf_paths *paths, pf_key *new_root);

/* A whole subtree of original nodes: `size` slots from `first`. If there is a writer, it is given
 * the list of blocks. */
void pf_tree_expand(pf_key *leaves, const pf_key *root, uint32_t first, uint32_t size, pf_writer *w);

void pf_slot_secret(uint8_t out[32], const pf_key *leaf);

#endif
