"""A PKCS#11 token, with what the paper's HSM adds to one: a log, nonces and key certificates.

One process owns the token, and every caller goes through it. Its folder stands for the HSM's
protected memory.
"""
