"""Time locks."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.cks.connection import Login
from pinfold.cli.cks.options import WHEN, KeyName, report, time_of
from pinfold.cli.enclaves import Enclave
from pinfold.cli.inputs import Force, Out, Yes, confirm, read_file
from pinfold.cli.output import JsonFlag, say
from pinfold.common.display import duration
from pinfold.common.files import write_durably
from pinfold.common.moments import moment

Challenge = Annotated[str, typer.Option(metavar="TEXT", help="New text, chosen by the verifier.")]


def lock(
    me: Login,
    key: KeyName,
    until: Annotated[str, typer.Option(metavar="WHEN", help=f"Until {WHEN}.")],
    yes: Yes = False,
    json: JsonFlag = False,
) -> None:
    """Stop everyone, and you too, from using a key until a set time."""
    end = time_of(until)
    if not yes:
        confirm(
            f"locks {key!r} until {moment(end)}, and cannot be undone",
            "Go on?",
            "nothing was locked",
        )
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
        write_durably(out, [account.prove_lock(key, challenge)])
    say(f"Wrote the proof to {out}.")
    report({"out": str(out)}, json)


def verify_lock(
    proof: Annotated[Path, typer.Argument(metavar="PROOF", help="From `prove-lock`.")],
    challenge: Challenge,
    fingerprint: Annotated[str, typer.Option(metavar="HEX", help="Of a store that you trust.")],
    enclave: Enclave = None,
    json: JsonFlag = False,
) -> None:
    """Check such a proof, with no account or network. Prints the public key."""
    from pinfold import cks
    from pinfold.hardware.enclave.evidence import MAX_SIZE

    found = cks.verify_lock(read_file(proof, MAX_SIZE), challenge, fingerprint, enclave=enclave)
    say(f"Nobody can use this key for {duration(found.seconds)} from when you chose the challenge.")
    report(found, json) if json else sys.stdout.write(found.public_key_pem)
