"""Making, using, moving and deleting keys."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.asking import confirm
from pinfold.cli.cks.connection import Login
from pinfold.cli.cks.options import Group, KeyName, Label, Limits
from pinfold.cli.options import Enclave, Force, JsonFlag, Out, Yes
from pinfold.cli.output import print_json, print_table, report, say
from pinfold.cli.paths import read_file, write_result
from pinfold.cli.values import option
from pinfold.common.moments import moment
from pinfold.common.numbers import counted
from pinfold.common.prompts import ask_secret
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.cks.messages import Key
    from pinfold.cks.policy import Policy

_MAX_CIPHERTEXT = 2**12


def gen_key(
    me: Login,
    limits: Limits,
    type: Annotated[str, typer.Option("--type", metavar="TYPE", help="p256 or rsa3072.")] = "p256",
    label: Label = "",
    group: Group = "",
    json: JsonFlag = False,
) -> None:
    """Make a key in the enclave, and print its id."""
    policy = limits.policy()
    with me.account() as account:
        _print_new(account.gen_key(type, label=label, policy=policy, group=group), json)


def import_key(
    me: Login,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A private key, in PEM or DER.")],
    limits: Limits,
    label: Label = "",
    group: Group = "",
    json: JsonFlag = False,
) -> None:
    """Put an RSA-3072 or P-256 key in the store, and print its id."""
    from pinfold.cks import key_files

    policy, data = limits.policy(), key_files.to_pkcs8(read_file(file, key_files.MAX_SIZE))
    with me.account() as account:
        _print_new(account.import_key(data, label=label, policy=policy, group=group), json)


def keys(me: Login, json: JsonFlag = False) -> None:
    """List the keys that you own or share in, with their delegations."""
    with me.account() as account:
        overview = account.overview()
    found, now = overview.keys, overview.time
    rows = list[tuple[str, ...]]()
    for key in found:
        lock = f", locked until {moment(key.locked_until)}" if key.locked_until else ""
        rows.append((key.key_id, key.type, key.label, key.owner, _dated(key.policy, now) + lock))
        rows += [
            ("", "", "", f"to {who}", _dated(each, now)) for who, each in key.delegates.items()
        ]
    if json:
        print_json(found)
    else:
        empty = "You have no keys; `pinfold cks gen-key` makes one."
        print_table(("Id", "Type", "Label", "Owner", "Policy"), rows, empty)


def public_key(me: Login, key: KeyName, json: JsonFlag = False) -> None:
    """Print a key's public half, in PEM."""
    with me.account() as account:
        found = account.key(key)
    report(found, json, found.public_key_pem)


def sign(
    me: Login,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Only its digest is sent.")],
    key: KeyName,
    out: Out,
    hash: Annotated[str, option("NAME", "sha224, sha256, sha384 or sha512.")] = "sha256",
    force: Force = False,
    json: JsonFlag = False,
) -> None:
    """Sign a file, as `openssl dgst -sha256 -verify` expects."""
    from pinfold.cks.account import hash_named

    me.check_writable(out, force, file)
    with file.open("rb") as data:
        digest = hashlib.file_digest(data, hash := hash_named(hash)).digest()
    with me.account() as account:
        signature = account.sign_digest(key, digest, hash=hash)
    write_result(out, signature, json, hash=hash, digest=digest)


def decrypt(
    me: Login,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="For P-256: the sender's public key or point.")
    ],
    key: KeyName,
    out: Out,
    padding: Annotated[str, option("NAME", "For RSA: oaep, with SHA-256, or pkcs1.")] = "oaep",
    force: Force = False,
    json: JsonFlag = False,
) -> None:
    """Decrypt one RSA block, or agree on a secret by ECDH, as `openssl pkeyutl` does."""
    me.check_writable(out, force, file)
    ciphertext = _as_point(read_file(file, _MAX_CIPHERTEXT))
    with me.account() as account:
        plaintext = account.decrypt(key, ciphertext, padding=padding)
    write_result(out, plaintext, json)


def set_policy(me: Login, key: KeyName, limits: Limits, json: JsonFlag = False) -> None:
    """Replace a key's whole policy. A limit that is not given is lifted."""
    policy = limits.policy()
    with me.account() as account:
        changed = account.set_policy(key, policy)
    say(f"The key's policy is now: {changed.policy}.")
    report(changed, json)


def rename_key(me: Login, key: KeyName, label: Label, json: JsonFlag = False) -> None:
    """Give a key another label."""
    with me.account() as account:
        changed = account.annotate(key, label=label)
    say(f"Renamed the key {changed.key_id}.")
    report(changed, json)


def delete_key(me: Login, key: KeyName, yes: Yes = False, json: JsonFlag = False) -> None:
    """Delete a key for good. Its entries stay in the audit log."""
    confirm("deletes the key for good", yes)
    with me.account() as account:
        account.delete_key(key)
    say(f"Deleted the key {key}.")
    report({"deleted": key}, json)


def migrate(
    me: Login,
    to: Annotated[str, option("STORE", "The other store's folder or URL.")],
    to_fingerprint: Annotated[str, option("HEX", "Its fingerprint, by which you authorise it.")],
    to_user: Annotated[str | None, option("USER", "Your name there, if it is another.")] = None,
    to_enclave: Enclave = None,
    group: Group = "",
    keep: Annotated[bool, typer.Option("--keep", help="Leave the keys here too.")] = False,
    json: JsonFlag = False,
) -> None:
    """Move your keys to another store.

    Asks for your password here, your reset password here, and your password there.
    """
    from pinfold.service.places import address_of

    there = replace(
        me,
        store=to,
        user=to_user or me.user,
        fingerprint=to_fingerprint,
        enclave=to_enclave,
        anchor_dir=None,
    )
    if address_of(to) == address_of(me.store):
        raise InputError("the keys are in that store already")
    with me.patient() as old, there.patient() as new:
        password, reset, other = map(ask_secret, ("password", "reset password", "password there"))
        source = old.account(me.user, password, code=partial(ask_secret, "one-time code"))
        target = new.account(there.user, other, code=partial(ask_secret, "one-time code there"))
        moved = source.migrate(target, reset, group=group, keep=keep)
    say(f"{'Copied' if keep else 'Moved'} {counted(len(moved), 'key')}.")
    say("Delegations, locked keys and the audit log do not move.")
    report(moved, json)


def _dated(policy: "Policy", now: int) -> str:
    return f"{policy} (expired)" if (policy.expires or now + 1) <= now else str(policy)


def _print_new(key: "Key", json: bool) -> None:
    report(key, json, key.key_id)


def _as_point(data: bytes) -> bytes:
    """A file that holds an elliptic public key stands for its point."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePublicKey

    for load in (forms.load_pem_public_key, forms.load_der_public_key):
        with suppress(ValueError, UnsupportedAlgorithm):
            if isinstance(key := load(data), EllipticCurvePublicKey):
                return key.public_bytes(forms.Encoding.X962, forms.PublicFormat.UncompressedPoint)
    return data
