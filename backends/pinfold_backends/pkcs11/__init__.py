"""Anchors on a PKCS#11 token: a SoftHSM token in the fleet's folder, or one on any module."""

from pinfold_backends.pkcs11.backend import Pkcs11Backend

__all__ = ["Pkcs11Backend"]
