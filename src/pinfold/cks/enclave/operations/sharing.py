"""Delegation (section 4.5) and groups (section 8.1)."""

from pinfold.cks import limits
from pinfold.cks import messages as m
from pinfold.cks.enclave import rights
from pinfold.cks.enclave.records import GROUP_MARK, Account
from pinfold.cks.enclave.visit import Visit, checked, open_account, tell
from pinfold.cks.policy import Policy
from pinfold.errors import InputError, Refused


def delegate(visit: Visit, request: m.Delegate) -> m.Key:
    """In place of any delegation that those users had. Each gets uses of their own."""
    (owner, key), users = visit.managed(request.key), visit.others(request.users)
    if owner.account.name in request.users:
        raise InputError("a key's owner needs no delegation")
    rights.check_within(request.policy, key.rights)
    after = key.delegates | {user.name: visit.granted(request.policy) for user in users}
    elsewhere = sum(len(each.delegates) for each in owner.account.keys if each is not key)
    if elsewhere + len(after) > limits.MAX_DELEGATIONS:
        raise Refused(f"a user or a group has at most {limits.MAX_DELEGATIONS:,} delegations")
    key.delegates = after
    for user in users:
        tell(user, owner.account)
        visit.note(f"to {user.name}: {request.policy}")
    return visit.shown(owner, key)


def undelegate(visit: Visit, request: m.Undelegate) -> m.Key:
    """Anyone may give up their own."""
    reach = visit.usable if request.users == [visit.user.account.name] else visit.managed
    owner, key = reach(request.key)
    if strangers := [name for name in request.users if name not in key.delegates]:
        raise InputError(f"the key is not delegated to {strangers[0]!r}")
    for name in dict.fromkeys(request.users):
        del key.delegates[name]
        visit.note(f"from {name}")
    return visit.shown(owner, key)


def create_group(visit: Visit, request: m.CreateGroup) -> m.Done:
    founder, name = visit.user.account, request.group
    if not name.startswith(GROUP_MARK):
        raise InputError(f"a group's name starts with {GROUP_MARK}")
    checked(name[1:], "a group's name")
    if founder.founded >= limits.MAX_GROUPS:
        raise Refused(f"a user founds at most {limits.MAX_GROUPS} groups")
    group = Account(name, members={founder.name: visit.granted(Policy())}, admins=[founder.name])
    visit.owner = open_account(visit.batch, group)
    founder.founded += 1
    founder.lenders.append(name)
    visit.note(name)
    return m.Done()


def add_members(visit: Visit, request: m.AddMembers) -> m.Done:
    """Or changes them. A member's policy covers all the group's keys together."""
    group, users = _group(visit, request), visit.others(request.users)
    after = group.members | {user.name: visit.granted(request.policy) for user in users}
    if len(after) > limits.MAX_MEMBERS:
        raise Refused(f"a group has at most {limits.MAX_MEMBERS:,} members")
    group.members = after
    group.admins = [name for name in group.admins if name not in request.users]
    for user in users:
        group.admins += [user.name] * request.admin
        tell(user, group)
        role = "admin" if request.admin else "member"
        visit.note(f"{user.name}, as {role} of {group.name}: {request.policy}")
    return m.Done()


def remove_members(visit: Visit, request: m.RemoveMembers) -> m.Done:
    """Their delegations of the group's keys end too. Anyone but the founder may leave."""
    group = _group(visit, request)
    if strangers := [name for name in request.users if name not in group.members]:
        raise InputError(f"{strangers[0]!r} is no member of {group.name!r}")
    group.admins = [name for name in group.admins if name not in request.users]
    for name in dict.fromkeys(request.users):
        del group.members[name]
        for key in group.keys:
            key.delegates.pop(name, None)
        visit.note(f"{name}, from {group.name}")
    return m.Done()


def _group(visit: Visit, request: m.AddMembers | m.RemoveMembers) -> Account:
    name, held = visit.user.account.name, visit.batch.named(request.group)
    leaves = isinstance(request, m.RemoveMembers) and request.users == [name]
    if not (leaves and held and name in held.account.members):
        held = visit.holder(request.group or GROUP_MARK)
    visit.owner, group = held, held.account
    if group.admins[0] in request.users:
        raise InputError("a group's founder is always its admin, with no limits")
    return group
