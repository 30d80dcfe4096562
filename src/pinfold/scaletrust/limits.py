"""How much a service keeps, and how large a message may be."""

MAX_DATA = 512  # bytes, to encrypt
MAX_TENANTS = 100_000
MAX_KEYS = 1000  # of one tenant
MAX_WRAPS = 10_000  # pairs of a key and one that has wrapped it, for one tenant
MAX_NAME = 200  # characters
MAX_ALARMS = 100  # the newest, of each tenant
MAX_BATCH = 10_000  # signatures from one restoring of a key
MAX_SIGNATURES = 100  # in one request
MAX_HELD = 16  # keys in open batches, in one session

MAX_SESSIONS = 4096
MAX_STRANGERS = 1024  # connections that have not yet named a tenant
MAX_ROUND = 256  # requests that share an audit
MAX_REQUEST = 2**16  # bytes
MAX_REPLY = 2**22

BATCH_SECONDS, PAD_SECONDS, SESSION_SECONDS = 5, 30, 600  # for which each may be idle
