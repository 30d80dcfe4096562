"""Time locks."""

from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.asking import confirm
from pinfold.cli.cks.connection import Login
from pinfold.cli.cks.options import WHEN, KeyName, time_of
from pinfold.cli.options import Enclave, Force, JsonFlag, Out, Yes
from pinfold.cli.output import report, say
from pinfold.cli.paths import read_file, write_result
from pinfold.cli.values import option
from pinfold.common.display import duration
from pinfold.common.moments import moment

Challenge = Annotated[str, option("TEXT", "New text, chosen by the verifier.")]


def lock(
    me: Login,
    key: KeyName,
    until: Annotated[str, option("WHEN", f"Until {WHEN}.")],
    yes: Yes = False,
    json: JsonFlag = False,
) -> None:
    """Stop everyone, and you too, from using a key until a set time."""
    end = time_of(until)
    confirm(f"locks {key!r} until {moment(end)}, and cannot be undone", yes)
    with me.account() as account:
        locked = account.lock(key, end)
    say(f"Locked the key {locked.key_id} until {moment(end)}.")
    report(locked, json)


def prove_lock(
    me: Login,
    key: KeyName,
    challenge: Challenge,
    out: Out,
    force: Force = False,
    json: JsonFlag = False,
) -> None:
    """Write the enclave's word that a key is locked."""
    me.check_writable(out, force)
    with me.account() as account:
        proof = account.prove_lock(key, challenge)
    write_result(out, proof, json)


def verify_lock(
    proof: Annotated[Path, typer.Argument(metavar="PROOF", help="From `prove-lock`.")],
    challenge: Challenge,
    fingerprint: Annotated[str, option("HEX", "Of a store that you trust.")],
    enclave: Enclave = None,
    json: JsonFlag = False,
) -> None:
    """Check such a proof, with no account or network. Prints the public key."""
    from pinfold import cks
    from pinfold.hardware.enclave.evidence import MAX_SIZE

    found = cks.verify_lock(read_file(proof, MAX_SIZE), challenge, fingerprint, enclave=enclave)
    say(f"Nobody can use this key for {duration(found.seconds)} from when you chose the challenge.")
    report(found, json, found.public_key_pem)
