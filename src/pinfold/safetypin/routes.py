"""The provider's interface over HTTP. Each route takes POST; docs/service.md has the details."""

from pinfold.safetypin.errors import AttemptPending, BackupSpent, TooFewHsms, UnknownUser

PUBLIC = "/v1/public"  # a request that anyone may make
ACCOUNTS = "/v1/accounts"  # a user's name, to be given the token that comes with it
CALL = "/v1/call"  # a request about the token's owner
UPLOAD = "/v1/upload"  # the length of an Upload in four bytes, the Upload, and the data
DOWNLOAD = "/v1/download"

ERRORS = (AttemptPending, BackupSpent, TooFewHsms, UnknownUser)
"""Those that only this service raises."""
