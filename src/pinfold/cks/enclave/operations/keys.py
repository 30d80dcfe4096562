"""Making, using and deleting keys (section 4.4)."""

import hashlib

from pinfold.cks import limits
from pinfold.cks import messages as m
from pinfold.cks.enclave import algorithms, rights
from pinfold.cks.enclave.batch import Held
from pinfold.cks.enclave.records import HeldKey, Rights
from pinfold.cks.enclave.visit import KEY_ID, Visit, checked
from pinfold.cks.errors import PolicyRefused
from pinfold.common.moments import moment
from pinfold.errors import InputError, Refused


def gen_key(visit: Visit, request: m.GenKey) -> m.Key:
    owner = _with_room(visit, request)
    visit.batch.allow_slow(request.type == "rsa3072")
    secret = algorithms.generate(request.type, visit.here.rng)
    return _keep(visit, owner, request, request.type, secret, "generated")


def import_key(visit: Visit, request: m.ImportKey) -> m.Key:
    owner = _with_room(visit, request)
    visit.batch.allow_slow(algorithms.may_be_slow(request.pkcs8))
    return _keep(visit, owner, request, *algorithms.imported(request.pkcs8), "imported")


def sign(visit: Visit, request: m.Sign) -> m.Output:
    key, limited = _permitted(visit, request.key, "sign")
    signature = algorithms.sign(key.type, key.secret, request.digest, request.hash)
    for each in limited:
        rights.spend(each)
    visit.note(request.hash, "", request.digest, hashlib.sha256(signature).digest())
    return m.Output(signature)


def decrypt(visit: Visit, request: m.Decrypt) -> m.Output:
    """A wrong padding costs a use too, since each such answer tells something of the key's work."""
    key, limited = _permitted(visit, request.key, "decrypt")
    plaintext = algorithms.decrypt(key.type, key.secret, request.ciphertext, request.padding)
    for each in limited:
        rights.spend(each)
    if plaintext is None:
        raise Refused("the ciphertext is damaged, or is for another key or padding")
    visit.note("", "", *(hashlib.sha256(each).digest() for each in (request.ciphertext, plaintext)))
    return m.Output(plaintext)


def set_policy(visit: Visit, request: m.SetPolicy) -> m.Key:
    owner, key = visit.managed(request.key)
    key.rights = visit.granted(request.policy)
    visit.note(str(request.policy))
    return visit.shown(owner, key)


def annotate(visit: Visit, request: m.Annotate) -> m.Key:
    owner, key = visit.managed(request.key)
    label = key.label if request.label is None else request.label
    note = key.note if request.note is None else checked(request.note, "a key's note", 0)
    if label != key.label:
        check_label(owner, label)
    key.label, key.note = label, note
    visit.note(label)
    return visit.shown(owner, key)


def delete_key(visit: Visit, request: m.DeleteKey) -> m.Done:
    owner, key = visit.managed(request.key)
    owner.account.keys.remove(key)
    algorithms.loaded.cache_clear()
    visit.note(key.label)
    return m.Done()


def check_label(owner: Held, label: str) -> None:
    if KEY_ID.fullmatch(checked(label, "a key's label", 0)):
        raise InputError("a key's label must not look like an id")
    if label and any(key.label == label for key in owner.account.keys):
        raise InputError(f"there is a key labelled {label!r} already")


def check_room(owner: Held, more: int) -> None:
    if len(owner.account.keys) + more > limits.MAX_KEYS:
        raise Refused(f"a user or a group has at most {limits.MAX_KEYS} keys")


def _with_room(visit: Visit, request: m.GenKey | m.ImportKey) -> Held:
    owner = visit.holder(request.group)
    check_label(owner, request.label)
    check_room(owner, 1)
    return owner


def _keep(
    visit: Visit,
    owner: Held,
    request: m.GenKey | m.ImportKey,
    type: m.KeyType,
    secret: bytes,
    origin: m.Origin,
) -> m.Key:
    taken, granted = {key.suffix for key in owner.account.keys}, visit.granted(request.policy)
    while (suffix := visit.here.rng(4)) in taken:
        pass
    key = HeldKey(suffix, type, secret, origin, visit.time.now // 1000, request.label, granted)
    owner.account.keys.append(key)
    visit.about(owner, key)
    visit.note(f"{type}, {request.policy}")
    return visit.shown(owner, key)


def _permitted(visit: Visit, name: str, operation: str) -> tuple[HeldKey, list[Rights]]:
    """The key, and each policy that a use counts against."""
    owner, key = visit.usable(name)
    if left := visit.lock_left(key):
        if key.locked_until < visit.time.now // 1000:
            raise PolicyRefused(
                f"the key is locked for {left // 1000 + 1:,} s more, which pass only while the "
                "store's anchor is on; serve the store"
            )
        raise PolicyRefused(f"the key is locked until {moment(key.locked_until)}")
    rights.check(key.rights, "the key's policy", operation, visit.time)
    if share := visit.share(owner, key):
        whose = "your delegation" if visit.user.account.name in key.delegates else "your membership"
        rights.check(share, whose, operation, visit.time)
        return key, [key.rights, share]
    return key, [key.rights]
