"""Where each file's key comes from: Holepunch, and the two schemes that it is compared with."""

from pinfold.holepunch.keys.eraser import EraserKeys
from pinfold.holepunch.keys.holepunch import HolepunchKeys
from pinfold.holepunch.keys.plain import PlainKeys
from pinfold.holepunch.keys.scheme import Keys

KINDS: dict[str, type[Keys]] = {
    "holepunch": HolepunchKeys,
    "eraser": EraserKeys,
    "plain": PlainKeys,
}
