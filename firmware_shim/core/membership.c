/* An HSM's first steps, in which it makes its long-term keys, and its last, which erases them. */
#include "crypto.h"
#include "hsm.h"
#include "key_tree.h"
#include "merkle.h"
#include "seams.h"

pf_reason pf_generate(pf_reader *r, pf_writer *reply)
{
    pf_state_t made = {.life = LIFE_GENERATED};
    pf_read_into(r, made.deployment, 16);
    made.index = pf_read_uint(r);
    pf_read_parameters(r, &made.parameters);
    pf_read_into(r, made.authority_key, 33);
    EXPECT(pf_read_done(r), MALFORMED);
    REQUIRE(BLANK, pf_state.life == LIFE_BLANK || pf_state.life == LIFE_GENERATED);

    pf_random_scalar(made.secrets.log, pf_bls_order);
    pf_random_scalar(made.secrets.encryption, pf_p256_order);
    pf_random_scalar(made.secrets.signing, pf_p256_order);
    pf_random(made.secrets.audit, 32);
    pf_state = made; /* in memory only, until enrolment */
    pf_begin_reply(reply, REPLY_DONE, 0);
    return GRANTED;
}

pf_reason pf_introduce(pf_reader *r, pf_writer *reply)
{
    uint8_t key[48], proof[96];
    EXPECT(pf_read_done(r), MALFORMED);
    EXPECT(pf_state.life == LIFE_GENERATED, OUT_OF_ORDER);

    pf_begin_reply(reply, REPLY_INTRODUCTION, 1);
    pf_write_array(reply, 4);
    pf_public_key(key, pf_state.secrets.encryption);
    pf_write_bytes(reply, key, 33);
    pf_public_key(key, pf_state.secrets.signing);
    pf_write_bytes(reply, key, 33);
    pf_bls_public_key(key, pf_state.secrets.log);
    pf_write_bytes(reply, key, 48);
    pf_bls_prove_possession(proof, pf_state.secrets.log, key);
    pf_write_bytes(reply, proof, 96);
    return GRANTED;
}

pf_reason pf_enrol(pf_reader *r, pf_writer *reply)
{
    pf_config config;
    pf_head head = {0};
    pf_read_config(r, &config);
    pf_read_head(r, &head);
    EXPECT(pf_read_done(r), MALFORMED);
    EXPECT(pf_state.life == LIFE_GENERATED, OUT_OF_ORDER);

    pf_state.life = LIFE_ENROLLED;
    pf_state.config = config;
    pf_state.head = head;
    pf_new_root(&pf_state.keys.next_root);
    if (pf_state.parameters.lazy) /* its slots need no making, so its first key is ready now */
        pf_rotate_roots(&pf_state.keys, pf_state.parameters.generations);
    pf_state_save();
    pf_begin_reply(reply, REPLY_DONE, 0);
    return GRANTED;
}

pf_reason pf_retire(pf_reader *r, pf_writer *reply)
{
    const pf_config *config = &pf_state.config;
    uint8_t leaf[32];
    pf_list vacancy = pf_read_list_proof(r);
    EXPECT(pf_read_done(r), MALFORMED);
    TRY(pf_in_service());
    HASH(leaf, "roster/signer", SPAN(pf_zeros, 0));
    REQUIRE(VACANT,
            pf_merkle_verify(config->signer_root, config->seats, pf_state.index, leaf, vacancy));

    pf_decryptor_forget();
    pf_wipe(&pf_state, sizeof pf_state);
    pf_state.life = LIFE_RETIRED;
    pf_state_save();
    pf_begin_reply(reply, REPLY_DONE, 0);
    return GRANTED;
}

pf_reason pf_identify(pf_reader *r, pf_writer *reply)
{
    uint8_t key[33], statement[32], signature[64];
    const uint8_t *nonce = pf_read_fixed(r, 32);
    EXPECT(pf_read_done(r), MALFORMED);
    TRY(pf_in_service());
    HASH(statement, "roster/identity", SPAN(pf_state.deployment, 16), WORD(pf_state.index),
         SPAN(nonce, 32));
    pf_public_key(key, pf_state.secrets.signing);
    pf_ecdsa_sign(signature, pf_state.secrets.signing, statement);

    pf_begin_reply(reply, REPLY_IDENTITY, 4);
    pf_write_bytes(reply, pf_state.deployment, 16);
    pf_write_uint(reply, pf_state.index);
    pf_write_bytes(reply, key, 33);
    pf_write_bytes(reply, signature, 64);
    return GRANTED;
}
