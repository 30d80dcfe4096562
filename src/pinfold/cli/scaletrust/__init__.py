"""`pinfold scaletrust`. Each command imports what it needs, so that --help stays quick."""

from pinfold.cli.groups import group
from pinfold.cli.scaletrust import apps, attack, data, keys, operating

app = group(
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
)
