"""`pinfold scaletrust`. Each command imports what it needs, so that --help stays quick."""

import typer

from pinfold.cli.grouped import expanded
from pinfold.cli.scaletrust import apps, attack, data, keys, operating

app = typer.Typer(rich_markup_mode=None)

for command in (
    operating.init,
    operating.identity,
    operating.serve,
    operating.log,
    keys.create_vhsm,
    keys.gen_key,
    keys.keys,
    keys.public_key,
    keys.wrap,
    keys.unwrap,
    keys.delete_key,
    keys.audit,
    data.encrypt,
    data.decrypt,
    data.data_key,
    data.sign,
    data.verify,
    apps.keyless,
    apps.token,
    apps.encrypt_column,
    apps.read_column,
    attack.attack,
):
    app.command()(expanded(command))
