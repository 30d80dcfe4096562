"""What an engine offers of the pairing groups of BLS12-381. Points are opaque outside it."""

from typing import Any, Protocol

ORDER = 0x73EDA753299D7D483339D80809A1D80553BDA402FFFE5BFEFFFFFFFF00000001
G1_GENERATOR = bytes.fromhex(
    "97f1d3a73197d7942695638c4fa9ac0fc3688c4f9774b905"
    "a14e3a3f171bac586c55e83ff97a1aeffb3af00adb22c6bb"
)
G1_IDENTITY = b"\xc0" + bytes(47)
G2_IDENTITY = b"\xc0" + bytes(95)

Element = Any


class Groups(Protocol):
    """G1 and G2, with compressed encodings of 48 and 96 bytes."""

    generator: Element  # of G1

    def decode_g1(self, data: bytes) -> Element:
        """Raises InvalidPoint unless the point lies in the prime-order subgroup."""

    def decode_g2(self, data: bytes) -> Element: ...

    def encode(self, point: Element) -> bytes: ...

    def add(self, left: Element, right: Element) -> Element: ...

    def negate(self, point: Element) -> Element: ...

    def multiply(self, scalar: int, point: Element) -> Element: ...

    def hash_to_g2(self, message: bytes, domain: bytes) -> Element:
        """BLS12381G2_XMD:SHA-256_SSWU_RO_ of RFC 9380."""

    def pairings_equal(self, a1: Element, a2: Element, b1: Element, b2: Element) -> bool:
        """Whether e(a1, a2) = e(b1, b2)."""
