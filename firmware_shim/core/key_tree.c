#include "key_tree.h"

#include "crypto.h"
#include "seams.h"

enum { LEAF_BLOCK = 48, INNER_BLOCK = 49 };

pf_blocks pf_read_blocks(pf_reader *r)
{
    uint32_t count = pf_read_array(r, PF_ANY);
    pf_blocks blocks = {*r, count};
    for (size_t size; count--;)
        pf_read_bytes(r, INNER_BLOCK, &size);
    return blocks;
}

void pf_new_root(pf_key *root)
{
    pf_random(root->secret, 16);
    root->original = true;
}

void pf_rotate_roots(pf_keys *keys, uint32_t most)
{
    if (keys->count >= most)
        memmove(keys->kept, keys->kept + 1, --keys->count * sizeof *keys->kept);
    keys->kept[keys->count++] = keys->next_root;
    keys->next_generation++;
    pf_new_root(&keys->next_root);
}

void pf_slot_secret(uint8_t out[32], const pf_key *leaf)
{
    pf_hash_to_scalar(out, "safetypin/slot-secret", SPAN(leaf->secret, 16));
}

/* Single nodes */

static const uint8_t *nonce_of(uint8_t nonce[12], uint32_t node)
{
    memset(nonce, 0, 8);
    pf_put32(nonce + 8, node);
    return nonce;
}

static void split(pf_key children[2], const uint8_t pair[32], unsigned flags)
{
    for (size_t side = 0; side < 2; side++) {
        memcpy(children[side].secret, pair + 16 * side, 16);
        children[side].original = flags >> side & 1;
    }
}

static void derive_children(pf_key children[2], const pf_key *key, uint32_t node)
{
    uint8_t pair[32];
    HASH(pair, "tree/children", SPAN(key->secret, 16), WORD(node));
    split(children, pair, 3);
}

static bool open_children(pf_key children[2], const pf_key *key, uint32_t node, pf_span block)
{
    uint8_t pair[32], nonce[12];
    if (block.size != INNER_BLOCK ||
        !pf_open(pair, key->secret, nonce_of(nonce, node), SPAN(block.at, 1), block.at + 1))
        return false;
    split(children, pair, block.at[0]);
    return true;
}

static void seal_children(uint8_t *block, const pf_key *key, uint32_t node, const pf_key *children)
{
    uint8_t nonce[12];
    block[0] = (uint8_t)(children[0].original | children[1].original << 1);
    memcpy(block + 1, children[0].secret, 16);
    memcpy(block + 17, children[1].secret, 16);
    pf_seal(key->secret, nonce_of(nonce, node), SPAN(block, 1), block + 1, 32);
}

static void write_inner(pf_writer *w, const pf_key *key, uint32_t node, const pf_key children[2])
{
    uint8_t block[INNER_BLOCK] = {0};
    if (key->original)
        seal_children(block, key, node, children);
    pf_write_bytes(w, block, key->original ? INNER_BLOCK : 0);
}

static void write_leaf(pf_writer *w, const pf_key *key, uint32_t node)
{
    uint8_t block[LEAF_BLOCK] = {0}, nonce[12];
    if (key->original) {
        pf_slot_secret(block, key);
        pf_seal(key->secret, nonce_of(nonce, node), SPAN(NULL, 0), block, 32);
    }
    pf_write_bytes(w, block, key->original ? LEAF_BLOCK : 0);
}

/* Paths. At each level, `span` is the number of slots under one node. */

/* The first leaf after `first` that lies under another node of this level. */
static uint32_t next_branch(const pf_paths *paths, uint32_t first, uint32_t span)
{
    uint32_t end = first + 1;
    while (end < paths->count && paths->leaves[end] / span == paths->leaves[first] / span)
        end++;
    return end;
}

/* Leaves `keys` holding the leaves' keys. With a writer, it writes the inner nodes' first blocks.
 * With `fresh`, whose first item is the new root, it deletes the leaves. */
static bool walk(pf_paths *paths, pf_writer *w, pf_key *fresh)
{
    pf_reader blocks = paths->blocks.items;
    for (uint32_t i = 0; i < paths->count; i++)
        paths->keys[i] = paths->root;
    for (uint32_t span = pf_state.parameters.slots; span > 1; span /= 2) {
        for (uint32_t first = 0, end; first < paths->count; first = end) {
            uint32_t node = paths->leaves[first] / span;
            pf_key key = paths->keys[first], children[2];
            size_t size;
            uint8_t *block = pf_read_bytes(&blocks, INNER_BLOCK, &size);
            if (paths->derive && key.original)
                derive_children(children, &key, node);
            else if (!open_children(children, &key, node, SPAN(block, size)))
                return false;
            if (w)
                write_inner(w, &key, node, children);

            end = next_branch(paths, first, span);
            for (uint32_t i = first; i < end; i++)
                paths->keys[i] = children[paths->leaves[i] / (span / 2) % 2];
            if (!fresh)
                continue;
            key = fresh[first];
            for (uint32_t i = first; i < end; i = next_branch(paths, i, span / 2)) {
                pf_key *child = &children[paths->leaves[i] / (span / 2) % 2];
                *child = (pf_key){0};
                if (span > 2)
                    pf_random(child->secret, 16);
                fresh[i] = *child;
            }
            seal_children(block, &key, node, children);
        }
    }
    paths->leaf_blocks = blocks;
    return true;
}

static uint32_t place_of(const pf_paths *paths, uint32_t slot)
{
    uint32_t at = 0;
    while (at < paths->count && paths->leaves[at] < pf_state.parameters.slots + slot)
        at++;
    return at;
}

pf_reason pf_paths_lay_out(pf_paths *paths, uint32_t generation, const uint32_t *slots,
                           uint32_t count, pf_blocks blocks)
{
    const pf_keys *keys = &pf_state.keys;
    uint32_t oldest = keys->next_generation - keys->count;
    *paths = (pf_paths){.blocks = blocks};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = place_of(paths, slots[i]), leaf = pf_state.parameters.slots + slots[i];
        if (at < paths->count && paths->leaves[at] == leaf)
            continue;
        memmove(paths->leaves + at + 1, paths->leaves + at, (paths->count++ - at) * sizeof leaf);
        paths->leaves[at] = leaf;
    }
    for (uint32_t span = pf_state.parameters.slots; span; span /= 2)
        for (uint32_t i = 0; i < paths->count; i = next_branch(paths, i, span))
            paths->nodes++;
    EXPECT(oldest <= generation && generation < keys->next_generation, MALFORMED);
    EXPECT(blocks.count == paths->nodes, MALFORMED);
    paths->root = keys->kept[generation - oldest];
    return GRANTED;
}

pf_reason pf_paths_open(pf_paths *paths, bool derive)
{
    paths->derive = derive;
    EXPECT(walk(paths, NULL, NULL), BAD_TREE);
    return GRANTED;
}

const pf_key *pf_paths_key(const pf_paths *paths, uint32_t slot)
{
    return &paths->keys[place_of(paths, slot)];
}

bool pf_paths_read(uint8_t secret[32], const pf_paths *paths, uint32_t slot)
{
    pf_reader blocks = paths->leaf_blocks;
    uint32_t at = place_of(paths, slot);
    uint8_t nonce[12];
    size_t size;
    for (uint32_t i = 0; i < at; i++)
        pf_read_bytes(&blocks, INNER_BLOCK, &size);
    const uint8_t *block = pf_read_bytes(&blocks, INNER_BLOCK, &size);
    return size == LEAF_BLOCK && pf_open(secret, paths->keys[at].secret,
                                         nonce_of(nonce, paths->leaves[at]), SPAN(NULL, 0), block);
}

void pf_paths_write_original(pf_paths *paths, pf_writer *w)
{
    pf_write_array(w, paths->nodes);
    walk(paths, w, NULL);
    for (uint32_t i = 0; i < paths->count; i++)
        write_leaf(w, &paths->keys[i], paths->leaves[i]);
}

pf_span pf_paths_delete(pf_paths *paths, pf_key *new_root)
{
    pf_key fresh[PF_MAX_SLOTS_PER_TAG];
    pf_random(new_root->secret, 16);
    new_root->original = false;
    fresh[0] = *new_root;
    walk(paths, NULL, fresh);
    return pf_read_since(&paths->leaf_blocks, paths->blocks.items.at);
}

void pf_tree_expand(pf_key *leaves, const pf_key *root, uint32_t first, uint32_t size, pf_writer *w)
{
    uint32_t slots = pf_state.parameters.slots, first_leaf = slots + first, nodes = 2 * size - 1;
    for (uint32_t span = slots; span > size; span /= 2)
        nodes++;
    if (w)
        pf_write_array(w, nodes);

    /* A node's key waits in the place of the first leaf under it. */
    leaves[0] = *root;
    for (uint32_t span = slots; span > 1; span /= 2) {
        for (uint32_t at = 0; at < size; at += span) {
            uint32_t node = (first_leaf + at) / span;
            pf_key children[2];
            derive_children(children, &leaves[at], node);
            if (w)
                write_inner(w, &leaves[at], node, children);
            leaves[at] = children[(first_leaf + at) / (span / 2) % 2];
            if (span <= size)
                leaves[at + span / 2] = children[1];
        }
    }
    for (uint32_t at = 0; w && at < size; at++)
        write_leaf(w, &leaves[at], first_leaf + at);
}
