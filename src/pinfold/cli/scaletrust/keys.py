"""A tenant's vHSM, and its master keys."""

from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.asking import confirm
from pinfold.cli.options import Force, JsonFlag, Out, Yes
from pinfold.cli.output import print_json, print_table, report, say
from pinfold.cli.paths import read_file, write_result
from pinfold.cli.scaletrust.options import Input, Name, Vhsm
from pinfold.cli.values import option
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
    report({"tenant": me.tenant, "fingerprint": found.fingerprint}, json)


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
    else:
        rows = ((key.name, key.type, key.key_id, _state(key)) for key in found)
        empty = "You have no keys; `pinfold scaletrust gen-key` makes one."
        print_table(("Name", "Type", "Id", "State"), rows, empty)


def public_key(me: Vhsm, name: Name, json: JsonFlag = False) -> None:
    """Print a signing key's public half, in PEM."""
    with me.use() as tenant:
        key = tenant.key(name)
    if not key.public_key_pem:
        raise InputError("an AES key has no public half")
    if key.revoked:
        say(f"warning: the key is {_state(key)}")
    report(key, json, key.public_key_pem)


def wrap(
    me: Vhsm,
    name: Outer,
    key: Annotated[str, option("NAME", "The key to be wrapped.")],
    out: Out,
    force: Force = False,
    json: JsonFlag = False,
) -> None:
    """Write one of your keys to a file, wrapped under another."""
    me.check_writable(force, [], out)
    with me.use() as tenant:
        write_result(out, tenant.wrap_key(name, key), json)


def unwrap(
    me: Vhsm,
    file: Input,
    name: Outer,
    key: Annotated[str, option("NAME", "Your name for the new key.")],
    json: JsonFlag = False,
) -> None:
    """Make a key from such a file."""
    from pinfold.scaletrust.envelopes import MAX_SIZE

    data = read_file(file, MAX_SIZE)
    with me.use() as tenant:
        _made(tenant.unwrap_key(name, data, key), json)


def delete_key(me: Vhsm, name: Name, yes: Yes = False, json: JsonFlag = False) -> None:
    """Delete a key for good. One that your file lacks is named by its id."""
    confirm("deletes the key for good", yes)
    with me.use() as tenant:
        tenant.destroy_key(name)
    say(f"Deleted the key {name}.")
    report({"deleted": name}, json)


def audit(me: Vhsm, json: JsonFlag = False) -> None:
    """Have the HSM's log audited up to now, and show the alarms."""
    with me.use() as tenant:
        alarms = tenant.audit()
    if json:
        print_json(alarms)
    else:
        rows = ((alarm.entry, alarm.what, ", ".join(alarm.revoked)) for alarm in alarms)
        empty = "No alarms: nobody but the commander has used your keys in the HSM."
        print_table(("Entry", "Alarm", "Revoked"), rows, empty)


def _made(key: "Key", json: bool) -> None:
    say(f"Made the {key.type} key {key.name}.")
    report(key, json)


def _state(key: "Key") -> str:
    if key.revoked:
        return f"revoked: {key.revoked}"
    return "good" if key.name else "not in your file"
