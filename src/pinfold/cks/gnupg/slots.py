"""Which of a store's keys is in which slot. Devices agree on that through the keys' notes.

A note such as `[openpgp created=1800000000 sign=2]` gives the time in the key's fingerprint, and
says that it was the second key to be put in the signing slot. The latest of a user's own keys holds
a slot, so filling one changes no other key.
"""

import re
import time
from itertools import count

from pinfold.cks import limits
from pinfold.cks.account import Account
from pinfold.cks.enclave.algorithms import Private, pkcs8
from pinfold.cks.gnupg import formats
from pinfold.cks.gnupg.card import SLOTS, Card, CardKey, Slot
from pinfold.cks.messages import Key
from pinfold.cks.policy import Policy
from pinfold.errors import InputError

_MARK = re.compile(r"\[openpgp((?: [a-z]+=[0-9]{1,10})+)\]")


class Slots:
    """Changes a card, and the notes in its store."""

    def __init__(self, card: Card, account: Account) -> None:
        self._card, self._account = card, account
        self._keys = {key.key_id: key for key in account.overview().keys}
        self._refresh()

    def generate(self, slot: Slot, created: int | None = None) -> CardKey:
        policy = Policy(operations=(_operation(slot),))
        key = self._account.gen_key(
            self._card.next_type(slot), label=self._label(slot), policy=policy
        )
        return self._place(slot, key, created)

    def take(self, slot: Slot, private: Private, created: int) -> CardKey:
        """Its certificate may give it any use, so its policy has no limits."""
        public = private.public_key()
        held = (key for key in self._own() if formats.public_key(key.public_key_pem) == public)
        key = next(held, None) or self._account.import_key(pkcs8(private), label=self._label(slot))
        return self._place(slot, key, created)

    def candidate(self, slot: Slot, name: str) -> Key:
        key = self._account.key(name)
        if (allowed := key.policy.operations) is not None and _operation(slot) not in allowed:
            raise InputError(
                f"the policy of the key {key.key_id} does not allow {_operation(slot)}"
            )
        return key

    def choose(self, slot: Slot, key: Key) -> CardKey:
        return self._place(slot, self._keys.get(key.key_id, key), None)

    def _refresh(self) -> None:
        """Anyone can delegate a key to the user, so another's is listed only once it is chosen."""
        card, own = self._card, {key.key_id: _marks(key) for key in self._own()}
        times = {key.key_id: key.created for key in card.keys if key.key_id in self._keys}
        for key_id, key in self._keys.items():
            if (key_id in own or key_id in times) and (noted := _noted_time(key)) is not None:
                times[key_id] = noted
        card.keys = [_on_card(self._keys[key_id], created) for key_id, created in times.items()]
        card.slots = {slot: key_id for slot, key_id in card.slots.items() if key_id in times}
        for slot in SLOTS:
            claims = [(own[each][slot], each) for each in times if slot in own.get(each, {})]
            if claims and (slot not in card.slots or card.slots[slot] in own):
                card.slots[slot] = max(claims)[1]

    def _place(self, slot: Slot, key: Key, created: int | None) -> CardKey:
        card, created = self._card, self._time_of(key) if created is None else created
        if key.owner == self._account.user:
            others = (each for each in self._own() if each.key_id != key.key_id)
            turn = 1 + max((_marks(each).get(slot, 0) for each in others), default=0)
            key = self._annotate(key, {"created": created, slot: turn})
        self._keys[key.key_id], placed = key, _on_card(key, created)
        card.keys = [*(each for each in card.keys if each.key_id != key.key_id), placed]
        card.slots[slot] = key.key_id
        card.next_types.pop(slot, None)
        return placed

    def _time_of(self, key: Key) -> int:
        """gpg takes no key from the future, and no subkey that is older than its primary key."""
        if (noted := _noted_time(key)) is not None:
            return noted
        for each in self._card.keys:
            if each.key_id == key.key_id:
                return each.created
        primary = self._card.key_in("sign")
        own_primary = primary.created if primary and key.owner == self._account.user else 0
        return min(max(key.created, own_primary), int(time.time()))

    def _annotate(self, key: Key, changes: dict[str, int]) -> Key:
        """The rest of the note is the user's."""
        marks = " ".join(f"{name}={value}" for name, value in (_marks(key) | changes).items())
        note = f"{_MARK.sub('', key.note).strip()} [openpgp {marks}]".strip()
        if len(note) > limits.MAX_NAME:
            over = len(note) - limits.MAX_NAME
            raise InputError(f"shorten the note of the key {key.key_id} by {over} characters")
        return key if note == key.note else self._account.annotate(key, note=note)

    def _label(self, slot: Slot) -> str:
        taken = {key.label for key in self._own()}
        return next(label for n in count(1) if (label := f"gpg-{slot}-{n}") not in taken)

    def _own(self) -> list[Key]:
        return [key for key in self._keys.values() if key.owner == self._account.user]


def _operation(slot: Slot) -> str:
    return "decrypt" if slot == "decrypt" else "sign"


def _marks(key: Key) -> dict[str, int]:
    found = _MARK.search(key.note)
    pairs = (word.split("=") for word in found[1].split()) if found else ()
    return {name: int(value) for name, value in pairs}


def _noted_time(key: Key) -> int | None:
    created = _marks(key).get("created")
    return None if created is None or created > formats.MAX_TIME else created


def _on_card(key: Key, created: int) -> CardKey:
    return CardKey(key.key_id, key.type, key.label, key.owner, key.public_key_pem, created)
