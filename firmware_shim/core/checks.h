/* Refusals, and the checks of hsm/checks.py under the same names. */
#ifndef PF_CHECKS_H
#define PF_CHECKS_H

typedef enum {
    GRANTED,
    MALFORMED,
    OUT_OF_ORDER,
    WRONG_EPOCH,
    ALREADY_SIGNED,
    BAD_CHUNK,
    TOO_FEW_SIGNERS,
    BAD_SIGNATURE,
    NOT_LOGGED,
    NO_GUESSES,
    NOT_IN_CLUSTER,
    BAD_TREE,
    BAD_CIPHERTEXT,
    NOT_ENDORSED,
    UNKNOWN_TICKET,
    NO_COLLECTIONS,
    RETIRED,
} pf_reason;

#define CHECK_WINDOW NO_GUESSES
#define CHECK_PERIOD NOT_LOGGED
#define CHECK_LOGGED NOT_LOGGED
#define CHECK_ENDORSED NOT_ENDORSED
#define CHECK_CLUSTER NOT_IN_CLUSTER
#define CHECK_POSITION NOT_IN_CLUSTER
#define CHECK_SHARE NOT_LOGGED

#define CHECK_SALT_ONLY MALFORMED
#define CHECK_EVERY_GENERATION MALFORMED
#define CHECK_SAME_EPOCH UNKNOWN_TICKET

#define CHECK_NEXT WRONG_EPOCH
#define CHECK_QUORUM TOO_FEW_SIGNERS
#define CHECK_ONE_SUCCESSOR ALREADY_SIGNED
#define CHECK_CHUNK BAD_CHUNK
#define CHECK_NO_CHUNKS BAD_CHUNK
#define CHECK_COLLECTIONS NO_COLLECTIONS
#define CHECK_AUTHORITY BAD_SIGNATURE
#define CHECK_ABSENTEE MALFORMED
#define CHECK_ABSENT_ONCE MALFORMED
#define CHECK_AS_NAMED BAD_SIGNATURE
#define CHECK_SIGNATURE BAD_SIGNATURE

#define CHECK_BLANK OUT_OF_ORDER
#define CHECK_NEXT_GENERATION OUT_OF_ORDER
#define CHECK_WHOLE_KEY OUT_OF_ORDER
#define CHECK_VACANT MALFORMED

/* Each of these returns from the function that it is in, with the reason to refuse. */
#define EXPECT(holds, reason) \
    do { \
        if (!(holds)) \
            return (reason); \
    } while (0)
#define REQUIRE(check, holds) EXPECT(holds, CHECK_##check)
#define TRY(step) \
    do { \
        pf_reason outcome = (step); \
        EXPECT(outcome == GRANTED, outcome); \
    } while (0)

#endif
