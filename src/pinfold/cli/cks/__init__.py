"""`pinfold cks`. Each command imports what it needs, so that --help stays quick."""

from pinfold.cli.cks import audit, gnupg, keys, locks, operating, page, sharing, users
from pinfold.cli.groups import group

app = group(
    operating.init,
    operating.identity,
    operating.serve,
    operating.serve_time,
    users.create_user,
    users.status,
    users.reset_password,
    users.add_password,
    users.remove_password,
    users.second_factor,
    keys.gen_key,
    keys.import_key,
    keys.keys,
    keys.public_key,
    keys.sign,
    keys.decrypt,
    keys.set_policy,
    keys.rename_key,
    keys.delete_key,
    keys.migrate,
    sharing.delegate,
    sharing.undelegate,
    sharing.create_group,
    sharing.add_members,
    sharing.remove_members,
    audit.audit,
    locks.lock,
    locks.prove_lock,
    locks.verify_lock,
    gnupg.gpg_setup,
    gnupg.gpg_remove,
    page.page,
)
