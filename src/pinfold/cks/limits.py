"""How much a store keeps, and how large a message may be."""

MAX_ACCOUNTS = 1_000_000  # users and groups
MAX_KEYS = 100  # of one user or group
MAX_DELEGATIONS = 1000  # of all its keys
MAX_MEMBERS = 1000
MAX_GROUPS = 32  # that one user founds
MAX_LENDERS = 256  # whose keys a user's list shows; others' keys still work by id
MAX_CHANGES = 2000  # by one user, in the life of a request
MAX_PASSWORDS = 16
MAX_NAME = 200  # characters
MAX_USES = 2**53 - 1  # as JavaScript counts
MAX_BACKOFF = 86_400  # seconds, after the first wrong password
MAX_TIME = 2**35  # Unix seconds

MAX_REQUEST = 2**20  # bytes
MAX_REPLY = 2**26
MAX_PEER_MESSAGE = 2**27
MAX_BATCH = 512  # requests in one commit
MAX_INSTANCES = 5
