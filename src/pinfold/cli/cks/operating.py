"""What a store's operator does."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.cks.connection import Connection, MovedAnchor
from pinfold.cli.enclaves import Anchor, CaFile, Enclave
from pinfold.cli.inputs import folder_or_url
from pinfold.cli.output import JsonFlag, print_columns, print_json, say
from pinfold.cli.serving import Listening, Port, Rate, stay_serving


def init(
    store: Annotated[str, typer.Argument(metavar="STORE", help="The folder to create.")],
    anchor_dir: Annotated[
        Path, typer.Option(metavar="DIR", help="The anchor's folder, apart from the store.")
    ],
    anchor: Anchor = "sim",
    peer: Annotated[
        list[str] | None,
        typer.Option(metavar="STORE", help="Each other instance's URL or folder: 2 or 4 of them."),
    ] = None,
    time_server: Annotated[
        str | None, typer.Option(metavar="URL", help="A `serve-time` server to trust.")
    ] = None,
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
    if json:
        print_json({"fingerprint": found and found.fingerprint})
    elif found:
        print(found.fingerprint, flush=True)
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
    requests_per_minute: Rate = 6000,
    closed: Annotated[bool, typer.Option("--closed", help="Take no new users.")] = False,
    anchor_dir: MovedAnchor = None,
    enclave: Enclave = None,
    json: JsonFlag = False,
) -> None:
    """Serve a store and its web page, until interrupted. Prints the URL once it is ready."""
    from pinfold import cks

    with cks.serve(
        store,
        port=port,
        requests_per_minute=requests_per_minute,
        closed=closed,
        anchor_dir=anchor_dir,
        enclave=enclave,
        **asdict(on),
    ) as url:
        stay_serving(url, f"Serving {store}{', closed to new users' if closed else ''}.", json)


def serve_time(
    key_file: Annotated[Path, typer.Argument(metavar="KEY", help="Its key. A new file gets one.")],
    on: Listening,
    port: Port = 8473,
    requests_per_minute: Rate = 6000,
    json: JsonFlag = False,
) -> None:
    """Serve signed time, for stores made with --time-server."""
    from pinfold import cks

    with cks.serve_time(
        key_file, port=port, requests_per_minute=requests_per_minute, **asdict(on)
    ) as url:
        stay_serving(url, "Serving this machine's time.", json)
