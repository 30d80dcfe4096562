"""The numbers of the paper's section X, as they are printed. Table V is with its counter."""

from pinfold.models.key_service import PLAIN, SCALETRUST, STRAWMAN
from pinfold.models.key_service.load import APPLICATIONS


def _by_application(*values: float) -> dict[str, float]:
    return dict(zip(APPLICATIONS, values, strict=True))


# Section X-A: ScaleTrust against the stand-alone HSM, and then against the strawman.
THROUGHPUT_LOST_PERCENT = _by_application(11.9, 10.2, 55.1, 59.7)
LATENCY_ADDED_PERCENT = _by_application(39.0, 31.1, 128.2, 173.3)
THROUGHPUT_OVER_STRAWMAN = _by_application(6.09, 3.96, 1.22, 1.18)
LATENCY_OVER_STRAWMAN = _by_application(0.20, 0.28, 0.84, 0.92)

# Table VI: the bytes of a key and of its metadata, and their printed total.
CLEAR = {"RSA": (1224, 96, 1320), "EC": (72, 136, 208), "AES": (32, 88, 120)}
WRAPPED = {"RSA": (1232, 116, 1348), "EC": (80, 84, 164), "AES": (40, 84, 124)}

# Section X-C.
SATURATION = 16  # clients
GROWTH = {PLAIN: 8.08, SCALETRUST: 7.95, STRAWMAN: 1.29}
MOST_LOST_PERCENT, MOST_ADDED_PERCENT = 17.0, 39.0
PAIR_MS, PARSING_MS = {SCALETRUST: 12.01, STRAWMAN: 19.95}, 0.03

# Table IV: each entry's function and handles, and the two that are the attacker's.
THEFT = (
    ("EXTERNAL_LOG", ""),
    ("GENERATE_KEY_PAIR", "CMK_private, CMK_public"),
    ("GENERATE_KEY", "KEK"),
    ("WRAP_KEY", "KEK ← SK"),
    ("WRAP_KEY", "CMK_private ← KEK"),
    ("UNWRAP_KEY", "SK2 ← vHSM_private"),
    ("WRAP_KEY", "CMK_private ← SK2"),
    ("CREATE_OBJECT", ""),
    ("DESTROY_OBJECT", "CMK_private"),
    ("DESTROY_OBJECT", "KEK"),
    ("EXTERNAL_LOG", ""),
)
ATTACKERS = 6, 7
