"""`pinfold safetypin`. Each command imports what it needs, so that --help stays quick."""

from pinfold.cli.groups import group
from pinfold.cli.safetypin import lab, operator, public, sizing, user

app = group(
    operator.init,
    user.backup,
    user.recover,
    user.change_pin,
    user.delete,
    public.status,
    public.audit,
    public.auditor_key,
    operator.rotate,
    operator.collect,
    operator.join,
    operator.leave,
    operator.release,
    operator.serve,
    operator.token,
    lab.attack,
    sizing.plan,
    sizing.simulate,
)
