"""How much one user may keep at a log, and how large a message may be."""

MAX_LOGS = 5
MAX_THRESHOLD = 3
MAX_DEVICES = 64
MAX_REFRESHES = 10_000
MAX_RECORDS = 1_000_000

MAX_PASSWORDS = 4096
MAX_TOTP_ACCOUNTS = 256
MAX_PRESIGNATURES = 100_000  # in one offer
MAX_STOCK = 1_000_000  # presignatures, of all devices
MAX_BATCHES = 4096

MAX_JOURNAL = 50_000  # entries
MAX_ENTRY = 2**13  # bytes
JOURNAL_PAGE = 500
RECORDS_PAGE = 20_000

MAX_NAME = 200  # characters
MAX_PASSWORD = 1024  # bytes

MAX_MESSAGE = 2**28  # the offline phase of TOTP, with the most accounts and logs
MAX_ENROLMENT = 2**26

SKEW_SECONDS = 300  # between a record's time and the log's clock
TOTP_SKEW_SECONDS = 30  # so that codes cannot be fetched long before they are used
