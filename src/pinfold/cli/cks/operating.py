"""What a store's operator does."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.cks.connection import Connection
from pinfold.cli.options import Anchor, CaFile, Enclave, JsonFlag, MovedAnchor, NewAnchor
from pinfold.cli.output import print_columns, print_json, report, say
from pinfold.cli.paths import folder_or_url
from pinfold.cli.serving import Closed, Listening, Port, keep_serving, rate
from pinfold.cli.values import option


def init(
    store: Annotated[str, typer.Argument(metavar="STORE", help="The folder to create.")],
    anchor_dir: NewAnchor,
    anchor: Anchor = "sim",
    peer: Annotated[
        list[str] | None, option("STORE", "Each other instance's URL or folder: 2 or 4 of them.")
    ] = None,
    time_server: Annotated[str | None, option("URL", "A `serve-time` server to trust.")] = None,
    ca_file: CaFile = None,
    json: JsonFlag = False,
) -> None:
    """Make a store in a new or empty folder."""
    from pinfold.cks import Store

    peers = list(map(folder_or_url, peer or ()))
    with Store.create(
        folder_or_url(store),
        anchor_dir,
        anchor=anchor,
        peers=peers,
        time_server=time_server,
        ca_file=ca_file,
    ) as made:
        found = None if peers else made.identity()
    say(f"Made a store in {store}, with its anchor in {anchor_dir}.")
    say(
        "Its users check it by this fingerprint."
        if found
        else "Once its peers are made too, `pinfold cks identity` gives their fingerprint."
    )
    fingerprint = found.fingerprint if found else None
    report({"fingerprint": fingerprint}, json, fingerprint)
    say("Note: the enclave is only a process, so whoever runs the store can read its keys.")


def identity(to: Connection, json: JsonFlag = False) -> None:
    """Check a store's quote, and show what it says."""
    with to.open() as store:
        found = store.identity()
    if json:
        print_json(found)
    else:
        print_columns(
            [
                ("Fingerprint", found.fingerprint),
                ("Enclave", found.enclave),
                ("Instances", found.instances),
                ("Time server", "yes" if found.time_server else "no"),
            ]
        )


def serve(
    store: Annotated[str, typer.Argument(metavar="STORE", help="The store's folder.")],
    on: Listening,
    port: Port = 8472,
    requests_per_minute: Annotated[int, rate("address")] = 6000,
    closed: Closed = False,
    anchor_dir: MovedAnchor = None,
    enclave: Enclave = None,
    json: JsonFlag = False,
) -> None:
    """Serve a store and its web page, until interrupted. Prints the URL once it is ready."""
    from pinfold import cks

    server = cks.serve(
        store,
        port=port,
        requests_per_minute=requests_per_minute,
        closed=closed,
        anchor_dir=anchor_dir,
        enclave=enclave,
        **asdict(on),
    )
    keep_serving(server, store, json, closed)


def serve_time(
    key_file: Annotated[Path, typer.Argument(metavar="KEY", help="Its key. A new file gets one.")],
    on: Listening,
    port: Port = 8473,
    requests_per_minute: Annotated[int, rate("address")] = 6000,
    json: JsonFlag = False,
) -> None:
    """Serve signed time, for stores made with --time-server."""
    from pinfold import cks

    server = cks.serve_time(
        key_file, port=port, requests_per_minute=requests_per_minute, **asdict(on)
    )
    keep_serving(server, "this machine's time", json)
