"""Where a served log takes each request. All are POST, with a message as the body."""

from pinfold.larch.errors import PolicyRefused, Rejected

IDENTIFY = "/larch/v1/identify"  # needs no token
ENROLL = "/larch/v1/enroll"  # its token is new
CALL = "/larch/v1/call"  # all the rest

ERRORS = PolicyRefused, Rejected
