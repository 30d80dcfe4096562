"""Holepunch: a file system whose deletions are final, even on a disk that never erases.

After Ratliff, Goh, Wieland, Mickens and Williams, "Holepunch: Fast, Secure File Deletion with Crash
Consistency". Only the names below are public.
"""

from typing import TYPE_CHECKING

from pinfold.common.exports import lazily

if TYPE_CHECKING:
    from pinfold.holepunch.errors import StoreInUse, WrongAnchor, WrongPassword
    from pinfold.holepunch.evidence.forensics import forensics
    from pinfold.holepunch.volume import Volume

__all__ = ["StoreInUse", "Volume", "WrongAnchor", "WrongPassword", "forensics"]

_HOMES = dict.fromkeys(__all__, "errors") | {"Volume": "volume", "forensics": "evidence.forensics"}
__getattr__, __dir__ = lazily(__name__, _HOMES)
