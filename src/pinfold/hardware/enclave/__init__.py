"""An enclave: a measured program in a process of its own, behind a few named calls.

This models the interface of Intel SGX, and gives none of its isolation. The host's user can read
the process's memory, and use its anchor.
"""
