#include "merkle.h"

#include "crypto.h"

#define BITS 256

pf_list pf_read_list_proof(pf_reader *r)
{
    return pf_read_list(r, 32, 32);
}

pf_list pf_read_log_proof(pf_reader *r)
{
    return pf_read_list(r, BITS, 32);
}

static pf_entry read_entry(pf_reader *r)
{
    pf_entry entry;
    pf_read_record(r, 2);
    entry.identifier = pf_read_fixed(r, 32);
    entry.value = pf_read_fixed(r, 32);
    return entry;
}

pf_insertion pf_read_insertion(pf_reader *r)
{
    pf_insertion insertion = {0};
    pf_read_record(r, 3);
    insertion.entry = read_entry(r);
    insertion.siblings = pf_read_log_proof(r);
    insertion.displaces = !pf_read_nil(r);
    if (insertion.displaces)
        insertion.neighbour = read_entry(r);
    return insertion;
}

void pf_merkle_parent(uint8_t out[32], const uint8_t left[32], const uint8_t right[32])
{
    uint8_t both[65] = {1};
    memcpy(both + 1, left, 32);
    memcpy(both + 33, right, 32);
    pf_sha256(out, both, sizeof both);
}

bool pf_merkle_verify(const uint8_t root[32], uint64_t size, uint32_t index, const uint8_t leaf[32],
                      pf_list proof)
{
    uint8_t node[32];
    uint32_t used = 0;
    if (index >= size)
        return false;
    memcpy(node, leaf, 32);
    for (uint64_t last = size - 1; last; index /= 2, last /= 2) {
        if ((index ^ 1) > last)
            continue;
        if (used == proof.count)
            return false;
        const uint8_t *sibling = pf_item(proof, used++);
        pf_merkle_parent(node, index % 2 ? sibling : node, index % 2 ? node : sibling);
    }
    return used == proof.count && pf_same32(node, root);
}

static bool bit(const uint8_t *identifier, uint32_t depth)
{
    return identifier[depth / 8] >> (7 - depth % 8) & 1;
}

static void hash_leaf(uint8_t out[32], pf_entry entry)
{
    HASH(out, "dictionary/leaf", SPAN(entry.identifier, 32), SPAN(entry.value, 32));
}

static void step_up(uint8_t node[32], bool on_right, const uint8_t sibling[32])
{
    HASH(node, "dictionary/fork", SPAN(on_right ? sibling : node, 32),
         SPAN(on_right ? node : sibling, 32));
}

static void climb(uint8_t node[32], const uint8_t *identifier, pf_list siblings)
{
    for (uint32_t depth = siblings.count; depth--;)
        step_up(node, bit(identifier, depth), pf_item(siblings, depth));
}

bool pf_log_includes(const uint8_t digest[32], pf_entry entry, pf_list proof)
{
    uint8_t node[32];
    hash_leaf(node, entry);
    climb(node, entry.identifier, proof);
    return pf_same32(node, digest);
}

bool pf_log_insert(uint8_t digest[32], const pf_insertion *insertion)
{
    const uint8_t *identifier = insertion->entry.identifier;
    uint8_t displaced[32] = {0}, node[32];
    if (insertion->displaces)
        hash_leaf(displaced, insertion->neighbour);
    memcpy(node, displaced, 32);
    climb(node, identifier, insertion->siblings);
    if (!pf_same32(node, digest))
        return false;

    hash_leaf(digest, insertion->entry);
    if (insertion->displaces) {
        /* The two entries move down to the first bit at which they differ. */
        uint32_t shared = 0;
        while (shared < BITS &&
               bit(identifier, shared) == bit(insertion->neighbour.identifier, shared))
            shared++;
        if (shared < insertion->siblings.count || shared == BITS)
            return false;
        step_up(digest, bit(identifier, shared), displaced);
        while (shared-- > insertion->siblings.count)
            step_up(digest, bit(identifier, shared), pf_zeros);
    }
    climb(digest, identifier, insertion->siblings);
    return true;
}
