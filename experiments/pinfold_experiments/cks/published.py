"""The numbers of the paper's section 6.2, and its Table 2, as they are printed."""

SOURCE = "Section 6.2"

SIGNATURES, SIGNATURES_MS, RATE = 10_000, 1667, 6000

RECORD_BYTES = 600, 700  # with an RSA-3072 key
USERS, HEAP_MB = 100_000, 100

SMART_CARD, GNUPG = "GnuPG, with a smart card", "GnuPG, with the store"
PHONE_ALONE, PHONE = "A phone, with its own key", "A phone, with the store"
LATENCY_MS = {SMART_CARD: 1282, GNUPG: 15, PHONE_ALONE: 37, PHONE: 24}  # RSA-3072, with no network
TIMES_A_SMART_CARD = 20

YES, PARTLY, NO = 1.0, 0.5, 0.0
CKS = "Cloud Key Store"
APPROACHES = (
    "Password, local",
    "Password, cloud",
    "Smart card",
    "Local hardware",
    "Hardware token",
    CKS,
)
TABLE_2: dict[str, tuple[float | None, ...]] = {
    "Secure environment": (NO, NO, YES, YES, YES, YES),
    "Resist offline guessing": (NO, NO, YES, YES, YES, YES),
    "Resist online guessing": (None, PARTLY, YES, YES, YES, YES),
    "No additional hardware": (YES, YES, NO, PARTLY, NO, YES),
    "Multi-device use": (NO, YES, PARTLY, NO, PARTLY, YES),
    "Recovery": (NO, PARTLY, NO, NO, NO, YES),
    "Auditability": (NO, NO, NO, NO, NO, YES),
    "Time-bounded delegation": (NO, NO, PARTLY, NO, PARTLY, YES),
    "Use-bounded delegation": (NO, NO, NO, NO, NO, YES),
}
