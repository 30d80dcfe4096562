"""What Pinfold uses of py_ecc, without the change that importing it makes to the whole process.

It raises the recursion limit so far that deeply nested input would overflow a parser's C stack.
"""

import sys

from py_ecc import optimized_bls12_381 as curve
from py_ecc.bls import g2_primitives as codec
from py_ecc.bls.hash_to_curve import hash_to_G2

__all__ = ["codec", "curve", "hash_to_G2"]

sys.setrecursionlimit(min(sys.getrecursionlimit(), 3000))  # it recurses for each bit of a scalar
