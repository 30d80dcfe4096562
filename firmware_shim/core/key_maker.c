/* An HSM makes its puncturable keys: a slice at a time, or each slot when it is first wanted. */
#include "crypto.h"
#include "hsm.h"
#include "key_tree.h"
#include "merkle.h"

static uint32_t slices_in_a_key(void)
{
    const pf_parameters *p = &pf_state.parameters;
    return p->lazy ? 0 : (p->slots + p->slice_slots - 1) / p->slice_slots;
}

/* Adds a subtree to those of a Merkle tree that is being built, joining any of equal height. */
static void add_subtree(pf_progress *tree, const uint8_t root[32])
{
    uint8_t(*roots)[32] = tree->subtree_roots;
    memcpy(roots[tree->count++], root, 32);
    for (uint32_t added = ++tree->slices; added % 2 == 0; added /= 2, tree->count--)
        pf_merkle_parent(roots[tree->count - 2], roots[tree->count - 2], roots[tree->count - 1]);
}

/* Writes up to a batch of slots' public keys, and adds them to their slice's Merkle tree. */
static void write_slots(pf_writer *reply, pf_progress *slice, const pf_key *leaves, size_t count)
{
    uint8_t secrets[PF_KEY_BATCH * 32], keys[PF_KEY_BATCH * 33], leaf[32];
    for (size_t i = 0; i < count; i++)
        pf_slot_secret(secrets + 32 * i, &leaves[i]);
    pf_public_keys(keys, secrets, count);
    for (size_t i = 0; i < count; i++) {
        pf_write_bytes(reply, keys + 33 * i, 33);
        HASH(leaf, "slots/leaf", SPAN(keys + 33 * i, 33));
        add_subtree(slice, leaf);
    }
}

static void write_signature(pf_writer *reply, const uint8_t statement[32])
{
    uint8_t signature[64];
    pf_ecdsa_sign(signature, pf_state.secrets.signing, statement);
    pf_write_bytes(reply, signature, 64);
}

/* A slice is larger than the free memory, so it is sent as it is made. */
pf_reason pf_make_slots(pf_reader *r, pf_writer *reply)
{
    const pf_parameters *p = &pf_state.parameters;
    pf_progress progress, slice = {0};
    pf_key leaves[PF_MAX_SLICE];
    uint32_t generation = pf_read_uint(r), number = pf_read_uint(r);
    EXPECT(pf_read_done(r), MALFORMED);
    TRY(pf_in_service());
    pf_progress_load(&progress, pf_state.keys.next_generation);
    EXPECT(generation == progress.generation && number <= progress.slices, OUT_OF_ORDER);
    EXPECT(number < slices_in_a_key(), OUT_OF_ORDER);

    uint32_t size = p->slice_slots < p->slots ? p->slice_slots : p->slots;
    pf_tree_expand(leaves, &pf_state.keys.next_root, number * size, size, NULL);
    pf_begin_reply(reply, REPLY_SLICE, 2);
    pf_write_array(reply, size);
    for (uint32_t at = 0; at < size; at += PF_KEY_BATCH)
        write_slots(reply, &slice, leaves + at, pf_next_batch(size - at));
    if (number == progress.slices) {
        add_subtree(&progress, slice.subtree_roots[0]);
        pf_progress_save(&progress);
    }
    pf_tree_expand(leaves, &pf_state.keys.next_root, number * size, size, reply);
    return GRANTED;
}

pf_reason pf_activate(pf_reader *r, pf_writer *reply)
{
    pf_keys *keys = &pf_state.keys;
    pf_progress progress;
    uint8_t statement[32];
    uint32_t generation = pf_read_uint(r);
    EXPECT(pf_read_done(r), MALFORMED);
    TRY(pf_in_service());
    pf_progress_load(&progress, generation);
    if ((uint64_t)generation + 1 != keys->next_generation) {
        REQUIRE(NEXT_GENERATION, generation == keys->next_generation);
        REQUIRE(WHOLE_KEY, progress.slices == slices_in_a_key());
        pf_decryptor_forget(); /* a puncture that is prepared may hold the oldest root key */
        pf_rotate_roots(keys, pf_state.parameters.generations);
        pf_state_save();
    } else { /* the root is forgotten once the next key is begun */
        EXPECT(progress.slices == slices_in_a_key(), OUT_OF_ORDER);
    }

    const uint8_t *root = progress.count ? progress.subtree_roots[0] : pf_zeros;
    HASH(statement, "slots/root", WORD(generation), SPAN(root, 32));
    pf_begin_reply(reply, REPLY_SIGNED_ROOT, 3);
    pf_write_uint(reply, generation);
    pf_write_bytes(reply, root, 32);
    write_signature(reply, statement);
    return GRANTED;
}

typedef struct {
    uint32_t count, slots[PF_MAX_SLOTS_PER_TAG];
    pf_span packed;
    pf_paths paths;
} derivation;

/* Reads the slots and blocks that end both requests. */
static pf_reason derive(derivation *d, pf_reader *r, uint32_t generation)
{
    const uint8_t *start = r->at;
    d->count = pf_read_array(r, PF_MAX_SLOTS_PER_TAG);
    for (uint32_t i = 0; i < d->count; i++)
        d->slots[i] = pf_read_uint(r);
    d->packed = pf_read_since(r, start);
    pf_blocks blocks = pf_read_blocks(r);
    EXPECT(pf_read_done(r), MALFORMED);
    TRY(pf_in_service());
    EXPECT(pf_state.parameters.lazy, OUT_OF_ORDER);
    for (uint32_t i = 0; i < d->count; i++)
        EXPECT(d->slots[i] < pf_state.parameters.slots, MALFORMED);
    TRY(pf_paths_lay_out(&d->paths, generation, d->slots, d->count, blocks));
    return pf_paths_open(&d->paths, true);
}

/* A deleted slot's key is zeros. */
static void write_derived(pf_writer *w, const derivation *d)
{
    uint8_t secrets[PF_MAX_SLOTS_PER_TAG * 32], keys[PF_MAX_SLOTS_PER_TAG * 33];
    size_t live = 0, written = 0;
    for (uint32_t i = 0; i < d->count; i++) {
        const pf_key *leaf = pf_paths_key(&d->paths, d->slots[i]);
        if (leaf->original)
            pf_slot_secret(secrets + 32 * live++, leaf);
    }
    pf_public_keys(keys, secrets, live);
    pf_write_array(w, d->count);
    for (uint32_t i = 0; i < d->count; i++) {
        bool original = pf_paths_key(&d->paths, d->slots[i])->original;
        pf_write_bytes(w, original ? keys + 33 * written++ : pf_zeros, 33);
    }
}

pf_reason pf_derive_keys(pf_reader *r, pf_writer *reply)
{
    derivation d;
    uint8_t packed[3 + PF_MAX_SLOTS_PER_TAG * 35], statement[32];
    pf_writer keys = WRITER(packed);
    uint32_t generation = pf_state.keys.next_generation - 1;
    TRY(derive(&d, r, generation));

    write_derived(&keys, &d);
    HASH(statement, "slots/derived", WORD(generation), d.packed, WRITTEN(keys));
    pf_begin_reply(reply, REPLY_SIGNED_KEYS, 3);
    pf_write_uint(reply, generation);
    pf_write_raw(reply, packed, keys.size);
    write_signature(reply, statement);
    return GRANTED;
}

pf_reason pf_derive_blocks(pf_reader *r, pf_writer *reply)
{
    derivation d;
    uint32_t generation = pf_read_uint(r);
    TRY(derive(&d, r, generation));
    pf_begin_reply(reply, REPLY_DERIVED_BLOCKS, 1);
    pf_paths_write_original(&d.paths, reply);
    return GRANTED;
}
