/* An HSM's part in a log update: audit some chunks, sign, and accept the sum. */
#include "crypto.h"
#include "hsm.h"
#include "merkle.h"

enum { MAX_CHUNK = 64, MAX_EXCUSED = 16 };

/* It points to nothing in the request, as an audit outlasts that. */
typedef struct {
    uint32_t epoch, config, period, chunks, absent;
    uint8_t old[32], new[32], chunk_root[32], absent_digest[32];
    bool has_decree;
    pf_config decreed;
    uint8_t decree_signature[64], statement[32], outcome[32];
} update;

/* The fleet, less the absentees that have been excused so far. */
typedef struct {
    bool exists;
    uint8_t key[48], absent_digest[32];
    uint32_t absent, least_next;
} signers;

static struct {
    update update;
    uint32_t seen, count, chunks[PF_MAX_AUDIT_CHUNKS];
} audit;

static signers excused;

void pf_auditor_forget(void)
{
    audit.seen = audit.count = 0;
    excused.exists = false;
}

/* Returns the update as it was packed. */
static pf_span read_update(pf_reader *r, update *u)
{
    const uint8_t *start = r->at;
    uint8_t packed[1 + 5 + 34 + PF_MAX_CONFIG];
    pf_writer outcome = WRITER(packed);
    *u = (update){0};
    pf_read_record(r, 10);
    u->epoch = pf_read_uint(r);
    u->config = pf_read_uint(r);
    u->period = pf_read_uint(r);
    pf_read_into(r, u->old, 32);
    pf_read_into(r, u->new, 32);
    pf_read_into(r, u->chunk_root, 32);
    u->chunks = pf_read_uint(r);
    u->has_decree = !pf_read_nil(r);
    if (u->has_decree) {
        pf_read_record(r, 2);
        pf_read_config(r, &u->decreed);
        pf_read_into(r, u->decree_signature, 64);
    }
    u->absent = pf_read_uint(r);
    pf_read_into(r, u->absent_digest, 32);

    pf_write_array(&outcome, 3);
    pf_write_uint(&outcome, u->period);
    pf_write_bytes(&outcome, u->new, 32);
    if (u->has_decree)
        pf_write_config(&outcome, &u->decreed);
    else
        pf_write_nil(&outcome);
    HASH(u->outcome, "log/outcome", WRITTEN(outcome));
    HASH(u->statement, "log/update", SPAN(pf_state.deployment, 16), pf_read_since(r, start));
    return pf_read_since(r, start);
}

static pf_reason check_next(const update *u)
{
    const pf_head *head = &pf_state.head;
    const pf_config *config = &pf_state.config;
    TRY(pf_in_service());
    REQUIRE(NEXT, u->epoch == (uint64_t)head->epoch + 1 && u->config == config->epoch &&
                      pf_same32(u->old, head->digest));
    REQUIRE(QUORUM, config->hsms >= (uint64_t)config->quorum + u->absent);
    return GRANTED;
}

static pf_reason check_signable(const update *u)
{
    const pf_head *head = &pf_state.head;
    TRY(check_next(u));
    REQUIRE(ONE_SUCCESSOR, !head->has_signed || pf_same32(head->outcome, u->outcome));
    return GRANTED;
}

static bool is_decreed(const update *u)
{
    uint8_t packed[PF_MAX_CONFIG], statement[32];
    pf_writer config = WRITER(packed);
    pf_write_config(&config, &u->decreed);
    HASH(statement, "roster/decree", SPAN(pf_state.deployment, 16), WRITTEN(config));
    return pf_ecdsa_verify(pf_state.authority_key, statement, u->decree_signature);
}

/* An update adds entries, or collects the log, or changes the roster. */
static pf_reason check_kind(const update *u)
{
    bool collects = u->period != pf_state.head.period;
    EXPECT(u->chunks <= pf_state.config.hsms, MALFORMED);
    EXPECT((u->chunks > 0) + collects + u->has_decree <= 1, MALFORMED);
    if (!u->chunks)
        REQUIRE(NO_CHUNKS, pf_same32(u->new, collects ? pf_zeros : u->old));
    if (collects)
        REQUIRE(COLLECTIONS, u->period == (uint64_t)pf_state.head.period + 1 &&
                                 u->period <= pf_state.parameters.collections);
    if (u->has_decree)
        REQUIRE(AUTHORITY, is_decreed(u) && u->decreed.epoch == (uint64_t)u->config + 1);
    return GRANTED;
}

static pf_reason sign(const update *u, pf_writer *reply)
{
    uint8_t signature[96];
    if (!pf_state.head.has_signed) {
        pf_state.head.has_signed = true;
        memcpy(pf_state.head.outcome, u->outcome, 32);
        pf_state_save();
    }
    pf_bls_sign(signature, pf_state.secrets.log, u->statement);
    pf_begin_reply(reply, REPLY_SIGNATURE, 1);
    pf_write_bytes(reply, signature, 96);
    return GRANTED;
}

pf_reason pf_report(pf_reader *r, pf_writer *reply)
{
    EXPECT(pf_read_done(r), MALFORMED);
    TRY(pf_in_service());
    pf_begin_reply(reply, REPLY_REPORT, 2);
    pf_write_head(reply, &pf_state.head);
    pf_write_uint(reply, pf_state.keys.next_generation);
    return GRANTED;
}

pf_reason pf_propose(pf_reader *r, pf_writer *reply)
{
    update u;
    uint8_t seed[32];
    pf_span packed = read_update(r, &u);
    EXPECT(pf_read_done(r), MALFORMED);
    TRY(check_signable(&u));
    TRY(check_kind(&u));
    if (!u.chunks)
        return sign(&u, reply);

    uint64_t hsms = pf_state.config.hsms;
    uint64_t wanted = ((uint64_t)pf_state.parameters.audit_chunks * u.chunks + hsms - 1) / hsms;
    audit.update = u;
    audit.seen = 0;
    audit.count = wanted < u.chunks ? (uint32_t)wanted : u.chunks;
    HASH(seed, "log/challenge-seed", SPAN(pf_state.secrets.audit, 32), packed);
    pf_sample(audit.chunks, "log/challenge", seed, u.chunks, audit.count);
    pf_begin_reply(reply, REPLY_CHALLENGE, 1);
    pf_write_array(reply, audit.count);
    for (uint32_t i = 0; i < audit.count; i++)
        pf_write_uint(reply, audit.chunks[i]);
    return GRANTED;
}

typedef struct {
    const uint8_t *before, *after;
    pf_list before_proof, after_proof;
    uint32_t count;
    pf_reader insertions;
} chunk;

static void read_chunk(pf_reader *r, chunk *c)
{
    pf_read_record(r, 5);
    c->before = pf_read_fixed(r, 32);
    c->before_proof = pf_read_list_proof(r);
    c->after = pf_read_fixed(r, 32);
    c->after_proof = pf_read_list_proof(r);
    c->count = pf_read_array(r, MAX_CHUNK);
    c->insertions = *r;
    for (uint32_t i = 0; i < c->count; i++)
        pf_read_insertion(r);
}

static bool is_committed(const update *u, uint32_t at, const uint8_t digest[32], pf_list proof)
{
    uint8_t leaf[32];
    HASH(leaf, "log/chunk-digest", SPAN(digest, 32));
    return pf_merkle_verify(u->chunk_root, (uint64_t)u->chunks + 1, at, leaf, proof);
}

static bool only_adds(const chunk *c)
{
    pf_reader insertions = c->insertions;
    uint8_t digest[32];
    memcpy(digest, c->before, 32);
    for (uint32_t i = 0; i < c->count; i++) {
        pf_insertion insertion = pf_read_insertion(&insertions);
        if (!pf_log_insert(digest, &insertion))
            return false;
    }
    return pf_same32(digest, c->after);
}

static bool chunk_holds(const update *u, uint32_t index, const chunk *c)
{
    return (index != 0 || pf_same32(c->before, u->old)) &&
           (index != u->chunks - 1 || pf_same32(c->after, u->new)) &&
           is_committed(u, index, c->before, c->before_proof) &&
           is_committed(u, index + 1, c->after, c->after_proof) && only_adds(c);
}

pf_reason pf_audit(pf_reader *r, pf_writer *reply)
{
    chunk c;
    read_chunk(r, &c);
    EXPECT(pf_read_done(r), MALFORMED);
    EXPECT(audit.seen < audit.count, OUT_OF_ORDER);
    bool holds = chunk_holds(&audit.update, audit.chunks[audit.seen], &c);
    audit.seen = holds ? audit.seen + 1 : audit.count; /* one bad chunk ends the audit */
    REQUIRE(CHUNK, holds);
    if (audit.seen < audit.count) {
        pf_begin_reply(reply, REPLY_DONE, 0);
        return GRANTED;
    }
    TRY(check_signable(&audit.update));
    return sign(&audit.update, reply);
}

static signers whole_fleet(void)
{
    signers all = {.exists = true};
    memcpy(all.key, pf_state.config.aggregate_key, 48);
    return all;
}

pf_reason pf_excuse(pf_reader *r, pf_writer *reply)
{
    const pf_config *config = &pf_state.config;
    const uint8_t *keys[MAX_EXCUSED];
    uint32_t seats[MAX_EXCUSED];
    pf_list proofs[MAX_EXCUSED];
    uint32_t already_sent = pf_read_uint(r), count = pf_read_array(r, MAX_EXCUSED);
    for (uint32_t i = 0; i < count; i++) {
        pf_read_record(r, 3);
        seats[i] = pf_read_uint(r);
        keys[i] = pf_read_fixed(r, 48);
        proofs[i] = pf_read_list_proof(r);
    }
    EXPECT(pf_read_done(r), MALFORMED);
    TRY(pf_in_service());

    signers rest = already_sent ? excused : whole_fleet();
    EXPECT(rest.exists && rest.absent == already_sent, OUT_OF_ORDER);
    for (uint32_t i = 0; i < count; i++) {
        uint8_t leaf[32];
        HASH(leaf, "roster/signer", SPAN(keys[i], 48));
        REQUIRE(ABSENTEE,
                pf_merkle_verify(config->signer_root, config->seats, seats[i], leaf, proofs[i]));
        REQUIRE(ABSENT_ONCE, seats[i] >= rest.least_next);
        rest.least_next = seats[i] + 1;
        rest.absent++;
        HASH(rest.absent_digest, "log/absent", SPAN(rest.absent_digest, 32), WORD(seats[i]));
    }
    EXPECT(pf_bls_remove_keys(rest.key, keys, count), MALFORMED);
    excused = rest;
    pf_begin_reply(reply, REPLY_DONE, 0);
    return GRANTED;
}

pf_reason pf_accept(pf_reader *r, pf_writer *reply)
{
    pf_head *head = &pf_state.head;
    update u;
    read_update(r, &u);
    const uint8_t *signature = pf_read_fixed(r, 96);
    EXPECT(pf_read_done(r), MALFORMED);
    signers rest = excused.exists && u.absent ? excused : whole_fleet();
    excused.exists = false;
    TRY(check_next(&u));
    REQUIRE(AS_NAMED, rest.absent == u.absent && pf_same32(rest.absent_digest, u.absent_digest));
    REQUIRE(SIGNATURE, pf_bls_verify(rest.key, u.statement, signature));

    if (u.period != head->period)
        memcpy(head->sealed, head->digest, 32);
    memcpy(head->digest, u.new, 32);
    head->epoch = u.epoch;
    head->period = u.period;
    head->has_signed = false;
    if (u.has_decree)
        pf_state.config = u.decreed;
    pf_state_save();
    pf_begin_reply(reply, REPLY_DONE, 0);
    return GRANTED;
}
