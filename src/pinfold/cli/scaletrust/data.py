"""Encrypting, decrypting, signing and verifying."""

from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.options import Force, JsonFlag, Out
from pinfold.cli.output import report, say
from pinfold.cli.paths import read_file, write_result
from pinfold.cli.scaletrust.options import Input, Name, Vhsm
from pinfold.cli.values import option
from pinfold.errors import Refused
from pinfold.scaletrust.limits import MAX_DATA

Hash = Annotated[str, option("NAME", "sha256, sha384 or sha512.")]
Pss = Annotated[bool, typer.Option("--pss", help="For RSA: PSS, and not PKCS#1 v1.5.")]

_MAX_READ = 2**12  # of a ciphertext or a signature


def encrypt(
    me: Vhsm, file: Input, name: Name, out: Out, force: Force = False, json: JsonFlag = False
) -> None:
    """Encrypt up to 512 bytes, such as a key."""
    me.check_writable(force, [file], out)
    data = read_file(file, MAX_DATA)
    with me.use() as tenant:
        write_result(out, tenant.encrypt(name, data), json)


def decrypt(
    me: Vhsm,
    file: Input,
    name: Name,
    out: Out,
    even_if_revoked: Annotated[
        bool, typer.Option("--even-if-revoked", help="To rescue data that others may have seen.")
    ] = False,
    force: Force = False,
    json: JsonFlag = False,
) -> None:
    """Decrypt what `encrypt` or `data-key` wrote."""
    me.check_writable(force, [file], out)
    data = read_file(file, _MAX_READ)
    with me.use() as tenant:
        write_result(out, tenant.decrypt(name, data, even_if_revoked=even_if_revoked), json)


def data_key(me: Vhsm, name: Name, out: Out, force: Force = False, json: JsonFlag = False) -> None:
    """Have the HSM make a 256-bit key for your own use, and write it encrypted."""
    me.check_writable(force, [], out)
    with me.use() as tenant:
        write_result(out, tenant.generate_data_key(name).ciphertext, json)


def sign(
    me: Vhsm,
    file: Input,
    name: Name,
    out: Out,
    hash: Hash = "sha256",
    pss: Pss = False,
    force: Force = False,
    json: JsonFlag = False,
) -> None:
    """Sign a file of any size, as `openssl dgst -sha256 -verify` expects."""
    me.check_writable(force, [file], out)
    with file.open("rb") as data, me.use() as tenant:
        write_result(out, tenant.sign(name, data, hash=hash, pss=pss), json)


def verify(
    me: Vhsm,
    file: Input,
    name: Name,
    signature: Annotated[Path, option("FILE", "From `sign`.")],
    hash: Hash = "sha256",
    pss: Pss = False,
    json: JsonFlag = False,
) -> None:
    """Check a signature, and that its key is not revoked."""
    given = read_file(signature, _MAX_READ)
    with file.open("rb") as data, me.use() as tenant:
        if not tenant.verify(name, data, given, hash=hash, pss=pss):
            raise Refused(f"the signature is not {name}'s on {file}, with {hash}{' and PSS' * pss}")
    say("The signature is good.")
    report({"valid": True}, json)
