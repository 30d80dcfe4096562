"""Sharing every secret anew between the devices and one log (section 9).

The log adds to each share an offset from a seed, and forgets the seed. The devices that remain are
told it, and take the offsets off again. What any other device holds no longer fits.
"""

from pinfold.common.encoding import Bytes16, Format, Record, pack
from pinfold.engines.engine import Engine
from pinfold.larch.quorums import Quorum
from pinfold.larch.statements import SECRET_SIZE
from pinfold.primitives.hashing import hash_to_scalar


class Refresh(Record):
    previous: bytes  # the generation of shares that it applies to; empty for the first
    seed: Bytes16

    def generation(self, engine: Engine) -> bytes:
        """Names the shares that result."""
        return engine.hash("larch/generation", self.previous, self.seed)[:8]

    def signing_offset(self, engine: Engine) -> int:
        return hash_to_scalar(engine, "larch/refresh/fido2", self.seed)

    def password_offset(self, engine: Engine) -> int:
        return hash_to_scalar(engine, "larch/refresh/password", self.seed)

    def totp_offset(self, engine: Engine, account: bytes, quorum: Quorum) -> bytes:
        return engine.expand("larch/refresh/totp", pack([self.seed, account, quorum]), SECRET_SIZE)


REFRESH = Format[Refresh]("refresh of shares", Refresh)
