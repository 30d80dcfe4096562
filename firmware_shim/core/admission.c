#include "admission.h"

#include "crypto.h"
#include "merkle.h"

#define SALT_FETCHES 16

static void read_series(pf_reader *r, pf_claim *c)
{
    const uint8_t *start = r->at;
    pf_read_record(r, 8);
    c->account = pf_read_fixed(r, 32);
    pf_read_fixed(r, 16); /* salt */
    c->role = pf_read_range(r, ROLE_BACKUP, ROLE_SALT);
    pf_read_record(r, 3);
    c->guesses = pf_read_range(r, 1, PF_MAX_GUESSES);
    c->auditors = pf_read_list(r, PF_MAX_AUDITORS, 33);
    pf_read_bool(r); /* protect salt */
    pf_read_uint(r); /* config */
    c->first_period = pf_read_uint(r);
    c->first_attempt = pf_read_uint(r);
    pf_read_uint(r); /* first fetch */
    c->series = pf_read_since(r, start);
}

static void read_binding(pf_reader *r, pf_claim *c)
{
    const uint8_t *start = r->at;
    pf_read_record(r, 4);
    c->deployment = pf_read_fixed(r, 16);
    read_series(r, c);
    pf_read_uint(r);      /* rotations */
    pf_read_fixed(r, 16); /* serial */
    c->binding = pf_read_since(r, start);
}

static void read_opening(pf_reader *r, pf_claim *c)
{
    const uint8_t *start = r->at;
    pf_read_record(r, 5);
    read_binding(r, c);
    c->ciphertext_root = pf_read_fixed(r, 32);
    c->cluster_size = pf_read_array(r, PF_MAX_CLUSTER);
    for (uint32_t i = 0; i < c->cluster_size; i++)
        c->cluster[i] = pf_read_uint(r);
    c->reply_key = pf_read_fixed(r, 33);
    pf_read_fixed(r, 16); /* nonce */
    c->opening = pf_read_since(r, start);
}

void pf_read_claim_and_evidence(pf_reader *r, pf_claim *c)
{
    pf_read_record(r, 4); /* Claim */
    pf_read_record(r, 3); /* Attempt */
    read_opening(r, c);
    c->period = pf_read_uint(r);
    c->number = pf_read_uint(r);
    c->position = pf_read_uint(r);
    pf_read_record(r, 2); /* Share */
    c->share_point = pf_read_fixed(r, 33);
    c->share_block = pf_read_fixed(r, 32);
    c->share_proof = pf_read_list_proof(r);

    pf_read_record(r, 2); /* Evidence */
    c->log_proof = pf_read_log_proof(r);
    c->endorsements = pf_read_array(r, PF_MAX_AUDITORS);
    for (uint32_t i = 0; i < c->endorsements; i++) {
        pf_read_record(r, 2); /* Endorsed */
        pf_read_record(r, 2); /* Endorsement */
        c->endorsed[i].digest = pf_read_fixed(r, 32);
        c->endorsed[i].signature = pf_read_fixed(r, 64);
        c->endorsed[i].proof = pf_read_log_proof(r);
    }
}

static bool is_in_window(const pf_claim *c)
{
    uint32_t first = c->period == c->first_period ? c->first_attempt : 0;
    return c->period >= c->first_period && c->number >= first && c->number - first < c->guesses;
}

static bool has_no_repeats(const pf_claim *c)
{
    for (uint32_t i = 0; i < c->cluster_size; i++)
        for (uint32_t j = 0; j < i; j++)
            if (c->cluster[i] == c->cluster[j])
                return false;
    return true;
}

static bool is_endorsed(const pf_claim *c, pf_entry entry)
{
    if (c->endorsements != c->auditors.count)
        return false;
    for (uint32_t i = 0; i < c->endorsements; i++) {
        uint8_t statement[32];
        HASH(statement, "safetypin/endorsement", SPAN(c->deployment, 16), WORD(c->period),
             SPAN(c->endorsed[i].digest, 32));
        if (!pf_log_includes(c->endorsed[i].digest, entry, c->endorsed[i].proof) ||
            !pf_ecdsa_verify(pf_item(c->auditors, i), statement, c->endorsed[i].signature))
            return false;
    }
    return true;
}

pf_reason pf_admit(pf_claim *c)
{
    const pf_head *head = &pf_state.head;
    uint32_t n = pf_state.parameters.cluster;
    uint8_t place[8], identifier[32], leaf[32];
    TRY(pf_in_service());
    EXPECT(memcmp(c->deployment, pf_state.deployment, 16) == 0, MALFORMED);
    EXPECT(c->guesses <= (c->role == ROLE_SALT ? SALT_FETCHES : pf_state.parameters.guesses),
           NO_GUESSES);
    REQUIRE(WINDOW, is_in_window(c));
    REQUIRE(CLUSTER, c->cluster_size == n && has_no_repeats(c));
    REQUIRE(POSITION, c->position < n && c->cluster[c->position] == pf_state.index);

    /* The last period's log takes no more entries, so honouring it adds no guess. */
    bool in_last_period = (uint64_t)c->period + 1 == head->period;
    REQUIRE(PERIOD, in_last_period || c->period == head->period);
    pf_put32(place, c->period);
    pf_put32(place + 4, c->number);
    HASH(identifier, "safetypin/identifier", SPAN(c->account, 32), SPAN(place, 8));
    HASH(c->commitment, "safetypin/commitment", c->opening);
    pf_entry entry = {identifier, c->commitment};
    REQUIRE(LOGGED,
            pf_log_includes(in_last_period ? head->sealed : head->digest, entry, c->log_proof));
    REQUIRE(ENDORSED, is_endorsed(c, entry));

    HASH(leaf, "safetypin/outer-share", SPAN(c->share_point, 33), SPAN(c->share_block, 32));
    REQUIRE(SHARE, pf_merkle_verify(c->ciphertext_root, n + 1, c->position, leaf, c->share_proof));
    return GRANTED;
}
