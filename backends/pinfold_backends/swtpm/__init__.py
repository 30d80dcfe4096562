"""Anchors in a TPM 2.0: an emulated one for each device, or a real one for them all."""

from pinfold_backends.swtpm.backends import SwtpmBackend, TpmBackend

__all__ = ["SwtpmBackend", "TpmBackend"]
