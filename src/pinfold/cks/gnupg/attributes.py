"""How the card describes itself and its keys to GnuPG."""

from typing import NamedTuple

from pinfold.cks.gnupg import formats
from pinfold.cks.gnupg.card import SERIAL, SLOTS, Card, CardKey, algorithm
from pinfold.cks.gnupg.logins import MAX_PASSWORD

Fields = tuple[object, ...]

_USAGES = {"sign": "sc", "decrypt": "e", "auth": "sa"}


class Listed(NamedTuple):
    reference: str
    usage: str
    key: CardKey

    def pair_info(self) -> Fields:
        key = self.key
        return key.grip, self.reference, self.usage, key.created, formats.NAMES[key.type]


def listed(card: Card) -> list[Listed]:
    """Keys that have left their slots are listed too, so that old messages can still be read."""
    slotted = [
        Listed(f"OPENPGP.{number}", _USAGES[slot], key)
        for number, slot in enumerate(SLOTS, 1)
        if (key := card.key_in(slot))
    ]
    others = (key for key in card.keys if key.key_id not in card.slots.values())
    return slotted + [Listed(f"PINFOLD.{key.grip}", "sce", key) for key in others]


def find(card: Card, name: str) -> Listed | None:
    """By its reference or its keygrip."""
    return next((e for e in listed(card) if name.upper() in (e.reference, e.key.grip)), None)


def attributes(card: Card, errors: list[str]) -> dict[str, list[Fields]]:
    """The status lines of each. A name with a dollar is given only when asked for."""
    numbered = list(enumerate(SLOTS, 1))
    held = [(number, slot, key) for number, slot in numbered if (key := card.key_in(slot))]
    types = [(number, slot, card.next_type(slot)) for number, slot in numbered]
    return {
        "READER": [("Pinfold Cloud Key Store",)],
        "SERIALNO": [(SERIAL,)],
        "APPTYPE": [("openpgp",)],
        "APPVERSION": [("304",)],
        "MANUFACTURER": [(int(SERIAL[16:20], 16), "Pinfold")],
        "EXTCAP": [("ki=1 aac=1",)],  # it imports keys, and a slot's type can be changed
        "DISP-NAME": [(card.route.user,)],
        "LOGIN-DATA": [(card.route.user,)],
        "CHV-STATUS": [(f"1 {MAX_PASSWORD} 0 {MAX_PASSWORD} 3 0 3",)],
        "SIG-COUNTER": [(0,)],
        "PRIVATE-DO-1": [(f"Store: {card.route.store}",)],
        "PRIVATE-DO-2": [(f"Last error: {line}",) for line in errors[-1:]],
        "KEY-ATTR": [(n, algorithm(type, slot), formats.NAMES[type]) for n, slot, type in types],
        "KEY-FPR": [(number, key.fingerprint(slot)) for number, slot, key in held],
        "KEY-TIME": [(number, key.created) for number, _, key in held],
        "$DISPSERIALNO": [(SERIAL[16:28],)],
        "$SIGNKEYID": [("OPENPGP.1",)],
        "$ENCRKEYID": [("OPENPGP.2",)],
        "$AUTHKEYID": [("OPENPGP.3",)],
    }
