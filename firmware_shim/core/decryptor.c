/* An HSM's part in a recovery. Round two punctures first, and takes two requests to do so. */
#include "admission.h"
#include "crypto.h"
#include "hsm.h"
#include "key_tree.h"
#include "seams.h"

enum { STEP_DECRYPT = 1, STEP_PUNCTURE, STEP_READ };
enum { SHARE = 32, NONCE = 12, TAG = 16, CONTEXT = 33 };

typedef struct {
    pf_claim claim;
    uint32_t since, generation;
    bool has_ciphertext;
    const uint8_t *point;
    pf_list wrapped_keys;
    pf_span packed_keys, body;
    uint32_t trees;
    pf_blocks blocks[PF_MAX_GENERATIONS];
    uint32_t slots[PF_MAX_SLOTS_PER_TAG];
} order;

static struct {
    pf_keys keys_after;
    pf_last_answer last;
} prepared;

void pf_decryptor_forget(void)
{
    pf_wipe(&prepared, sizeof prepared);
}

static void context_of(uint8_t out[CONTEXT], const pf_claim *c)
{
    HASH(out, "safetypin/binding", c->binding);
    out[32] = (uint8_t)c->position;
}

/* Seals the share between `secret` and the reply key, under the terms that the answer has. */
static pf_reason send(pf_answer *answer, const uint8_t secret[32], const pf_claim *c, pf_span share)
{
    uint8_t packed[64], key[32];
    pf_writer context = WRITER(packed);
    pf_write_raw(&context, c->commitment, 32);
    pf_write_array(&context, 2);
    pf_write_uint(&context, c->position);
    pf_write_terms(&context, &answer->terms);

    pf_random(answer->sealed, NONCE);
    EXPECT(pf_diffie_hellman(key, secret, c->reply_key), MALFORMED);
    HASH(key, "channel/key", SPAN(key, 32), WRITTEN(context));
    memcpy(answer->sealed + NONCE, share.at, share.size);
    pf_seal(key, answer->sealed, SPAN(NULL, 0), answer->sealed + NONCE, share.size);
    answer->size = (uint8_t)(NONCE + share.size + TAG);
    return GRANTED;
}

/* It never fails, so it cannot show whether the share was meant for this HSM. */
static void decrypt_outer(uint8_t share[SHARE], const pf_claim *c)
{
    const uint8_t *secret = pf_state.secrets.encryption;
    const pf_span point = SPAN(c->share_point, 33);
    uint8_t context[CONTEXT], key[32], mask[32], *left = share + 16, *right = share;
    context_of(context, c);
    if (pf_diffie_hellman(key, secret, point.at))
        HASH(key, "elgamal/untagged", point, SPAN(key, 32), SPAN(context, CONTEXT));
    else
        HASH(key, "elgamal/no-point", point, SPAN(secret, 32), SPAN(context, CONTEXT));

    /* The halves start crossed, which makes the Feistel network's last swap. */
    memcpy(left, c->share_block, 16);
    memcpy(right, c->share_block + 16, 16);
    for (uint8_t round = 4; round--;) {
        uint8_t *changed = left;
        HASH(mask, "elgamal/feistel", SPAN(key, 32), SPAN(&round, 1), SPAN(right, 16));
        for (size_t i = 0; i < 16; i++)
            changed[i] ^= mask[i];
        left = right;
        right = changed;
    }
}

pf_reason pf_decrypt(pf_reader *r, pf_writer *reply)
{
    pf_claim claim;
    pf_answer answer = {.terms = {.step = STEP_DECRYPT, .epoch = pf_state.head.epoch}};
    uint8_t share[SHARE];
    pf_read_claim_and_evidence(r, &claim);
    EXPECT(pf_read_done(r), MALFORMED);
    TRY(pf_admit(&claim));
    decrypt_outer(share, &claim);
    TRY(send(&answer, pf_state.secrets.encryption, &claim, SPAN(share, SHARE)));
    pf_write_answer(reply, &answer);
    return GRANTED;
}

static pf_reason read_order(pf_reader *r, order *o)
{
    pf_read_claim_and_evidence(r, &o->claim);
    pf_read_record(r, 3);
    o->since = pf_read_uint(r);
    o->generation = pf_read_uint(r);
    o->has_ciphertext = !pf_read_nil(r);
    if (o->has_ciphertext) {
        pf_read_record(r, 3);
        o->point = pf_read_fixed(r, 33);
        const uint8_t *start = r->at;
        o->wrapped_keys = pf_read_list(r, PF_MAX_SLOTS_PER_TAG, 16);
        o->packed_keys = pf_read_since(r, start);
        o->body.at = pf_read_bytes(r, PF_ANY, &o->body.size);
    }
    o->trees = pf_read_array(r, PF_MAX_GENERATIONS);
    for (uint32_t i = 0; i < o->trees; i++)
        o->blocks[i] = pf_read_blocks(r);
    return pf_read_done(r) ? GRANTED : MALFORMED;
}

static bool decrypt_inner(uint8_t share[SHARE], const order *o, uint32_t which,
                          const uint8_t secret[32])
{
    uint8_t context[CONTEXT], key[32];
    if (which >= o->wrapped_keys.count || o->body.size != SHARE + TAG ||
        !pf_diffie_hellman(key, secret, o->point))
        return false;
    context_of(context, &o->claim);
    HASH(key, "bloom/pad", SPAN(o->point, 33), SPAN(key, 32), SPAN(context, CONTEXT));
    for (size_t i = 0; i < 16; i++)
        key[i] ^= pf_item(o->wrapped_keys, which)[i];
    return pf_open(share, key, pf_zeros, o->packed_keys, o->body.at);
}

/* The order's trees are the newest that the HSM keeps. */
static uint32_t generation_of(const order *o, uint32_t tree)
{
    return pf_state.keys.next_generation - o->trees + tree;
}

static pf_reason lay_out(pf_paths *paths, const order *o, uint32_t tree)
{
    return pf_paths_lay_out(paths, generation_of(o, tree), o->slots,
                            pf_state.parameters.slots_per_tag, o->blocks[tree]);
}

static pf_reason answer_order(pf_answer *answer, order *o, uint32_t step)
{
    const pf_keys *keys = &pf_state.keys;
    uint32_t k = pf_state.parameters.slots_per_tag, which = k;
    uint8_t tag[32], secret[32], share[SHARE];
    pf_paths paths, named;
    bool reaches_named = false;
    TRY(pf_admit(&o->claim));
    HASH(tag, "safetypin/tag", o->claim.series, WORD(pf_state.index));
    pf_sample(o->slots, "bloom/slots", tag, pf_state.parameters.slots, k);
    uint32_t newer = o->since < keys->next_generation ? keys->next_generation - o->since : 0;
    REQUIRE(EVERY_GENERATION, o->trees == (newer < keys->count ? newer : keys->count));
    for (uint32_t tree = 0; tree < o->trees; tree++) {
        bool is_named = generation_of(o, tree) == o->generation;
        pf_paths *opened = is_named ? &named : &paths;
        TRY(lay_out(opened, o, tree));
        TRY(pf_paths_open(opened, false));
        reaches_named |= is_named;
    }
    if (reaches_named) {
        for (which = 0; which < k && !pf_paths_key(&named, o->slots[which])->original;)
            which++;
        EXPECT(which == k || pf_paths_read(secret, &named, o->slots[which]), BAD_TREE);
    }

    answer->terms = (pf_terms){.step = step, .epoch = pf_state.head.epoch, .since = o->since};
    if (!o->has_ciphertext || which == k) /* no share to give, so a receipt */
        return send(answer, pf_state.secrets.encryption, &o->claim, SPAN(pf_zeros, 0));
    EXPECT(decrypt_inner(share, o, which, secret), BAD_CIPHERTEXT);
    answer->terms.under_slot = true;
    answer->terms.slot = which;
    return send(answer, secret, &o->claim, SPAN(share, SHARE));
}

pf_reason pf_prepare(pf_reader *r, pf_writer *reply)
{
    order o;
    pf_answer answer = {0};
    pf_paths paths;
    pf_span blocks[PF_MAX_GENERATIONS];
    uint32_t inner_nodes = 0;
    TRY(read_order(r, &o));
    TRY(answer_order(&answer, &o, STEP_PUNCTURE));

    pf_keys after = pf_state.keys;
    for (uint32_t tree = 0; tree < o.trees; tree++) {
        TRY(lay_out(&paths, &o, tree));
        blocks[tree] = pf_paths_delete(&paths, &after.kept[after.count - o.trees + tree]);
        inner_nodes = paths.nodes - paths.count;
    }
    prepared.keys_after = after;
    prepared.last = (pf_last_answer){.exists = true, .answer = answer};
    pf_random(prepared.last.ticket, 16);

    pf_begin_reply(reply, REPLY_PREPARED, 2);
    pf_write_bytes(reply, prepared.last.ticket, 16);
    pf_write_array(reply, o.trees);
    for (uint32_t tree = 0; tree < o.trees; tree++) {
        pf_write_array(reply, inner_nodes);
        pf_write_raw(reply, blocks[tree].at, blocks[tree].size);
    }
    return GRANTED;
}

static bool has_ticket(const pf_last_answer *last, const uint8_t ticket[16])
{
    return last->exists && memcmp(last->ticket, ticket, 16) == 0;
}

static pf_reason puncture(void)
{
    REQUIRE(SAME_EPOCH, pf_state.head.epoch == prepared.last.answer.terms.epoch);
    pf_state.keys = prepared.keys_after;
    pf_state.last = prepared.last;
    pf_state_save();
    return GRANTED;
}

pf_reason pf_commit(pf_reader *r, pf_writer *reply)
{
    const uint8_t *ticket = pf_read_fixed(r, 16);
    EXPECT(pf_read_done(r), MALFORMED);
    TRY(pf_in_service());
    if (has_ticket(&prepared.last, ticket)) {
        pf_reason reason = puncture();
        pf_decryptor_forget();
        TRY(reason);
    }
    EXPECT(has_ticket(&pf_state.last, ticket), UNKNOWN_TICKET);
    pf_write_answer(reply, &pf_state.last.answer);
    return GRANTED;
}

pf_reason pf_read_salt(pf_reader *r, pf_writer *reply)
{
    order o;
    pf_answer answer = {0};
    TRY(read_order(r, &o));
    REQUIRE(SALT_ONLY, o.claim.role == ROLE_SALT);
    TRY(answer_order(&answer, &o, STEP_READ));
    pf_write_answer(reply, &answer);
    return GRANTED;
}
