"""What a user has, and what has been done with it (section 4.6)."""

from itertools import chain

from pinfold.cks import messages as m
from pinfold.cks.enclave import rights
from pinfold.cks.enclave.audit_log import Line
from pinfold.cks.enclave.visit import KEY_ID, Visit, id_of

_LIST_BYTES = 2**22  # of others' rows, so that strangers cannot make a list too long to read
_PAGE_BLOCKS = 200
_PAGE_ENTRIES = 2000


def describe(visit: Visit, _: m.Describe) -> m.Overview:
    account, keys, groups = visit.user.account, list[m.Key](), list[m.Group]()
    start = visit.batch.size
    for owner in chain([visit.user], filter(None, map(visit.batch.named, list(account.lenders)))):
        if visit.batch.size - start > _LIST_BYTES:
            break
        lender = owner.account
        shared = [visit.shown(owner, key) for key in lender.keys if visit.reaches(owner, key)]
        keys += shared
        if account.name in lender.members:
            names = lender.members if visit.manages(owner) else [account.name]
            members = {name: rights.shown(lender.members[name]) for name in names}
            groups.append(m.Group(lender.name, lender.admins, members))
        elif not shared and lender is not account:
            account.lenders.remove(lender.name)
    now, passwords = visit.time.now // 1000, list(account.passwords)
    return m.Overview(account.name, now, passwords, account.factor is not None, keys, groups)


def audit(visit: Visit, request: m.Audit) -> m.Entries:
    """A deleted key's entries stay, under its id. A delegate's own log has their uses."""
    holder, key = visit.holder(request.group), b""
    if KEY_ID.fullmatch(request.key):
        key, owner = bytes.fromhex(request.key), visit.batch.at(int(request.key[:16], 16))
        holder = owner if owner and visit.manages(owner) else holder
    elif request.key:
        key = id_of(*visit.usable(request.key))
    cursor, entries = request.cursor or holder.account.log, list[m.Entry]()
    for _ in range(_PAGE_BLOCKS):
        if not cursor or len(entries) >= _PAGE_ENTRIES:
            break
        cursor, lines = visit.batch.log.read(cursor, holder.row)
        for line in reversed(lines):
            if request.since <= line.time <= request.until and key in (b"", line.key):
                entries.append(_entry(line))
        if lines[0].time < request.since and not visit.time.era:  # so times have only risen
            cursor = b""
    return m.Entries(entries, cursor)


def _entry(line: Line) -> m.Entry:
    key, input, output = line.key.hex(), line.input.hex(), line.output.hex()
    return m.Entry(*line[:4], key, line.detail, line.refused, input, output)
