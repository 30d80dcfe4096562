"""A copy of the web page that does not come from the store's host."""

from typing import Annotated

import typer

from pinfold.cli.cks.connection import ClientDir
from pinfold.cli.options import CaFile, Enclave, Fingerprint, Force, JsonFlag, Out
from pinfold.cli.output import report, say
from pinfold.cli.paths import check_writable, folder_or_url
from pinfold.common.files import write_durably
from pinfold.errors import InputError


def page(
    url: Annotated[str, typer.Argument(metavar="URL", help="Where the store is served.")],
    out: Out,
    force: Force = False,
    fingerprint: Fingerprint = None,
    enclave: Enclave = None,
    ca_file: CaFile = None,
    client_dir: ClientDir = None,
    json: JsonFlag = False,
) -> None:
    """Write your own copy of a store's web page, which trusts only that store."""
    from pinfold.cks import Store
    from pinfold.cks.page.document import standalone
    from pinfold.hardware.enclave.trust import read_hash
    from pinfold.service import places

    if not places.is_url(folder_or_url(url)):
        raise InputError("a page needs the store's URL, which `pinfold cks serve` prints")
    check_writable([out], force, [ca_file])
    with Store(
        url, fingerprint=fingerprint, enclave=enclave, ca_file=ca_file, client_dir=client_dir
    ) as store:
        found = store.identity().fingerprint
    address, trusted = places.address_of(url), read_hash(enclave, "a measurement")
    write_durably(out, [standalone(address, found, trusted).html.encode()])
    say(f"Wrote {out}, to open in a browser. It trusts only the store {found}.")
    report({"out": out, "url": address, "fingerprint": found}, json)
