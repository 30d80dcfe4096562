"""A tenant's vHSM, and its master keys."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.inputs import Force, Out, Yes, confirm, read_file
from pinfold.cli.output import JsonFlag, print_json, print_table, say
from pinfold.cli.scaletrust.options import Input, Name, Vhsm
from pinfold.common.files import write_durably
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.scaletrust.results import Key

Outer = Annotated[str, typer.Option("--name", metavar="NAME", help="The AES key that wraps.")]


def create_vhsm(me: Vhsm, json: JsonFlag = False) -> None:
    """Become a tenant, whose credentials and keys' secrets go in a new file."""
    with me.open() as service:
        service.create_vhsm(me.tenant)
        found = service.identity()
    say(f"Made a vHSM in the service {found.fingerprint}.")
    say(f"Back up {me.tenant} after each new key: without it, the keys are lost.")
    if json:
        print_json({"tenant": str(me.tenant), "fingerprint": found.fingerprint})


def gen_key(
    me: Vhsm,
    name: Name,
    type: Annotated[
        str, typer.Option("--type", metavar="TYPE", help="aes, p256 or rsa2048.")
    ] = "aes",
    json: JsonFlag = False,
) -> None:
    """Make a master key, which the token keeps only wrapped."""
    from pinfold.scaletrust.tenant import key_type

    kind = key_type(type)
    with me.use() as tenant:
        key = tenant.generate_key(name) if kind == "aes" else tenant.generate_key_pair(name, kind)
    _made(key, json)


def keys(me: Vhsm, json: JsonFlag = False) -> None:
    """List your keys, and say which are revoked."""
    with me.use() as tenant:
        found = tenant.list_keys()
    if json:
        print_json(found)
    elif found:
        print_table(
            ("Name", "Type", "Id", "State"), ((k.name, k.type, k.key_id, _state(k)) for k in found)
        )
    else:
        say("You have no keys; `pinfold scaletrust gen-key` makes one.")


def public_key(me: Vhsm, name: Name, json: JsonFlag = False) -> None:
    """Print a signing key's public half, in PEM."""
    with me.use() as tenant:
        key = tenant.key(name)
    if not key.public_key_pem:
        raise InputError("an AES key has no public half")
    if key.revoked:
        say(f"warning: the key is {_state(key)}")
    print_json(key) if json else sys.stdout.write(key.public_key_pem)


def wrap(
    me: Vhsm,
    name: Outer,
    key: Annotated[str, typer.Option(metavar="NAME", help="The key to be wrapped.")],
    out: Out,
    force: Force = False,
    json: JsonFlag = False,
) -> None:
    """Write one of your keys to a file, wrapped under another."""
    me.check_writable(force, [], out)
    with me.use() as tenant:
        write_durably(out, [tenant.wrap_key(name, key)])
    say(f"Wrote the wrapped key to {out}.")
    if json:
        print_json({"out": str(out)})


def unwrap(
    me: Vhsm,
    file: Input,
    name: Outer,
    key: Annotated[str, typer.Option(metavar="NAME", help="Your name for the new key.")],
    json: JsonFlag = False,
) -> None:
    """Make a key from such a file."""
    from pinfold.scaletrust.envelopes import MAX_SIZE

    data = read_file(file, MAX_SIZE)
    with me.use() as tenant:
        _made(tenant.unwrap_key(name, data, key), json)


def delete_key(me: Vhsm, name: Name, yes: Yes = False, json: JsonFlag = False) -> None:
    """Delete a key for good. One that your file lacks is named by its id."""
    if not yes:
        confirm("deletes the key for good", "Go on?", "nothing was deleted")
    with me.use() as tenant:
        tenant.destroy_key(name)
    say(f"Deleted the key {name}.")
    if json:
        print_json({"deleted": name})


def audit(me: Vhsm, json: JsonFlag = False) -> None:
    """Have the HSM's log audited up to now, and show the alarms."""
    with me.use() as tenant:
        alarms = tenant.audit()
    if json:
        print_json(alarms)
    elif alarms:
        print_table(
            ("Entry", "Alarm", "Revoked"), ((a.entry, a.what, ", ".join(a.revoked)) for a in alarms)
        )
    else:
        say("No alarms: nobody but the commander has used your keys in the HSM.")


def _made(key: "Key", json: bool) -> None:
    say(f"Made the {key.type} key {key.name}.")
    if json:
        print_json(key)


def _state(key: "Key") -> str:
    if key.revoked:
        return f"revoked: {key.revoked}"
    return "good" if key.name else "not in your file"
