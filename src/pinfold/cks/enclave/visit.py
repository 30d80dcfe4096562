"""One authenticated request: who asks, what they may reach, and how it is logged."""

import re
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric import ec

from pinfold.cks import limits
from pinfold.cks import messages as m
from pinfold.cks.attestation import Charter
from pinfold.cks.enclave import algorithms, rights
from pinfold.cks.enclave.audit_log import Line
from pinfold.cks.enclave.batch import Batch, Held
from pinfold.cks.enclave.clock import Time
from pinfold.cks.enclave.records import GROUP_MARK, Account, HeldKey, Rights, row_of
from pinfold.cks.errors import PolicyRefused, UnknownKey
from pinfold.cks.policy import Policy
from pinfold.common.randomness import Random
from pinfold.common.text import canonical_text
from pinfold.errors import InputError, Refused
from pinfold.hardware.enclave.inside import Platform

KEY_ID = re.compile(r"[0-9a-fA-F]{24}")


@dataclass(frozen=True)
class Self:
    """This instance."""

    platform: Platform
    rng: Random
    key: ec.EllipticCurvePrivateKey
    charter: Charter


@dataclass(slots=True)
class Visit:
    here: Self
    batch: Batch
    time: Time
    call: m.Call
    user: Held
    password: str  # its name
    owner: Held | None = None  # of the key or group that the request is about
    key_id: bytes = b""

    def note(
        self, detail: str = "", refused: str = "", input: bytes = b"", output: bytes = b""
    ) -> None:
        """In the user's log, and in the owner's."""
        name, operation = self.user.account.name, str(self.call.request.__struct_config__.tag)
        when = self.time.now // 1000
        line = Line(
            when, name, self.password, operation, self.key_id, detail, refused, input, output
        )
        self.batch.note(self.user.row, line)
        if self.owner and self.owner.row != self.user.row:
            self.batch.note(self.owner.row, line)

    def usable(self, name: str) -> tuple[Held, HeldKey]:
        """A key that the user owns, or shares in. Another's key and a missing one look the same."""
        owner: Held | None = self.user
        if KEY_ID.fullmatch(name):
            row, suffix = int(name[:16], 16), bytes.fromhex(name[16:])
            owner = owner if row == self.user.row else self.batch.at(row)
            found = [key for key in owner.account.keys if key.suffix == suffix] if owner else []
        else:
            found = [key for key in self.user.account.keys if name and key.label == name]
        if owner and found and self.reaches(owner, found[0]):
            self.about(owner, found[0])
            return owner, found[0]
        if owner is self.user:
            raise UnknownKey(
                f"you have no key with the id or label {name!r}; a shared key goes by its id"
            )
        raise PolicyRefused(f"no key {name} is delegated to you")

    def managed(self, name: str) -> tuple[Held, HeldKey]:
        owner, key = self.usable(name)
        if not self.manages(owner):
            raise PolicyRefused("only a key's owner, or an admin of its group, may do that")
        return owner, key

    def holder(self, group: str) -> Held:
        """The user, or a group that they administer."""
        if not group:
            return self.user
        held = self.batch.named(group) if group.startswith(GROUP_MARK) else None
        if not held or not self.manages(held):
            raise PolicyRefused(f"you are no admin of the group {group!r}")
        self.owner = held
        return held

    def about(self, owner: Held, key: HeldKey) -> None:
        self.owner, self.key_id = owner, id_of(owner, key)

    def manages(self, owner: Held) -> bool:
        return owner.row == self.user.row or self.user.account.name in owner.account.admins

    def reaches(self, owner: Held, key: HeldKey) -> bool:
        return owner.row == self.user.row or self.share(owner, key) is not None

    def share(self, owner: Held, key: HeldKey) -> Rights | None:
        """A delegation takes the place of a membership."""
        name = self.user.account.name
        return key.delegates.get(name) or owner.account.members.get(name)

    def granted(self, policy: Policy) -> Rights:
        return rights.granted(policy, self.time, self.call.time)

    def others(self, names: list[str]) -> list[Account]:
        found = []
        for name in dict.fromkeys(names):
            if name.startswith(GROUP_MARK) or not (held := self.batch.named(name)):
                raise InputError(f"the store has no user {name!r}")
            found.append(held.account)
        return found

    def lock_left(self, key: HeldKey) -> int:
        """In milliseconds."""
        return max(0, key.opens_at - self.time.waited)

    def shown(self, owner: Held, key: HeldKey) -> m.Key:
        name, manages = self.user.account.name, self.manages(owner)
        return m.Key(
            id_of(owner, key).hex(),
            key.type,
            key.label,
            key.note,
            owner.account.name,
            key.origin,
            key.created,
            algorithms.public_pem(key.type, key.secret),
            rights.shown(key.rights),
            key.locked_until if self.lock_left(key) else None,
            {who: rights.shown(r) for who, r in key.delegates.items() if manages or who == name},
        )


def id_of(owner: Held, key: HeldKey) -> bytes:
    return owner.row.to_bytes(8) + key.suffix


def tell(borrower: Account, lender: Account) -> None:
    if lender.name not in borrower.lenders and len(borrower.lenders) < limits.MAX_LENDERS:
        borrower.lenders.append(lender.name)


def open_account(batch: Batch, account: Account) -> Held:
    if batch.at(row := row_of(account.name)):
        raise InputError(f"the name {account.name!r} is taken")
    if len(batch.table) >= limits.MAX_ACCOUNTS:
        raise Refused(f"the store has its limit of {limits.MAX_ACCOUNTS:,} users and groups")
    return batch.add(row, account)


def checked(text: str, what: str, least: int = 1) -> str:
    if canonical_text(text, what, least, limits.MAX_NAME) != text:
        raise InputError(f"{what} must be in NFC, with nothing blank at either end")
    return text
