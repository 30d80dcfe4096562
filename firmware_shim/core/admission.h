/* What an HSM checks of a claim before it decrypts or punctures anything. */
#ifndef PF_ADMISSION_H
#define PF_ADMISSION_H

#include "state.h"

#define PF_MAX_AUDITORS 4

enum { ROLE_BACKUP, ROLE_ESCROW, ROLE_SALT };

/* A Claim and its Evidence. It points into the request. */
typedef struct {
    pf_span opening, binding, series; /* as packed */
    const uint8_t *deployment, *account, *ciphertext_root, *reply_key;
    uint32_t role, guesses, first_period, first_attempt;
    pf_list auditors;
    uint32_t cluster_size, cluster[PF_MAX_CLUSTER];
    uint32_t period, number, position;
    const uint8_t *share_point, *share_block;
    pf_list share_proof, log_proof;
    uint32_t endorsements;
    struct {
        const uint8_t *digest, *signature;
        pf_list proof;
    } endorsed[PF_MAX_AUDITORS];
    uint8_t commitment[32]; /* once admitted */
} pf_claim;

void pf_read_claim_and_evidence(pf_reader *r, pf_claim *claim);

/* Refuses unless a logged attempt, within the limit, asks this HSM about this share. */
pf_reason pf_admit(pf_claim *claim);

#endif
