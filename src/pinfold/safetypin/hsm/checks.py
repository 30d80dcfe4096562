"""Every check that an HSM's guarantees rest on. The fault simulation switches off each in turn."""

from enum import Enum

from pinfold.safetypin.hsm_messages import Reason


class Check(Enum):
    # Of a claim
    WINDOW = Reason.NO_GUESSES, "the attempt's number is one of the series' guesses"
    PERIOD = Reason.NOT_LOGGED, "the attempt is of the period whose log it is found in"
    LOGGED = Reason.NOT_LOGGED, "the attempt is in this HSM's log"
    ENDORSED = Reason.NOT_ENDORSED, "each of the series' auditors has signed a log that holds it"
    CLUSTER = Reason.NOT_IN_CLUSTER, "the cluster is n different HSMs"
    POSITION = Reason.NOT_IN_CLUSTER, "this HSM is at the claimed position"
    SHARE = Reason.NOT_LOGGED, "the share is the committed one"

    # Of a puncture
    SALT_ONLY = Reason.MALFORMED, "only a hidden salt is read without a puncture"
    EVERY_GENERATION = Reason.MALFORMED, "no generation that the order names is left out"
    SAME_EPOCH = Reason.UNKNOWN_TICKET, "the log is still at the epoch that the answer names"

    # Of a log update
    NEXT = Reason.WRONG_EPOCH, "the update follows this HSM's own head"
    QUORUM = Reason.TOO_FEW_SIGNERS, "the absent leave a quorum"
    ONE_SUCCESSOR = Reason.ALREADY_SIGNED, "this HSM has signed no other outcome for the epoch"
    CHUNK = Reason.BAD_CHUNK, "each chunk that it audits only adds entries"
    NO_CHUNKS = Reason.BAD_CHUNK, "an update without chunks keeps the log, or collects it"
    COLLECTIONS = Reason.NO_COLLECTIONS, "the log has collections left"
    AUTHORITY = Reason.BAD_SIGNATURE, "the authority has signed the next configuration"
    ABSENTEE = Reason.MALFORMED, "each absentee's key is a member's"
    ABSENT_ONCE = Reason.MALFORMED, "no absentee comes twice"
    AS_NAMED = Reason.BAD_SIGNATURE, "the absentees are those that the update names"
    SIGNATURE = Reason.BAD_SIGNATURE, "all the others have signed"

    # Of the HSM's own keys
    BLANK = Reason.OUT_OF_ORDER, "only a blank HSM is set up"
    NEXT_GENERATION = Reason.OUT_OF_ORDER, "each generation follows the last, and comes once"
    WHOLE_KEY = Reason.OUT_OF_ORDER, "every slot is made before an old key is erased"
    VACANT = Reason.MALFORMED, "the log has emptied this HSM's seat before it wipes itself"

    def __init__(self, reason: Reason, meaning: str) -> None:
        self.reason, self.meaning = reason, meaning


class Refuse(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


def expect(condition: bool, reason: Reason = Reason.MALFORMED) -> None:
    """For a request that makes no sense, where going on would only fail in some other way."""
    if not condition:
        raise Refuse(reason)
