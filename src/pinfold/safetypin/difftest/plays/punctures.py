"""Round two: the key tree, the inner ciphertext, and the two steps of a puncture."""

from msgspec.structs import replace

from pinfold.primitives import shamir
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest import errands
from pinfold.safetypin.difftest.drafts import NO_POINT, Draft, as_read, order_for, round_two
from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.mangling import flipped
from pinfold.safetypin.series import Role


def recover(host: Host) -> None:
    first = Draft(host).log()
    host.tell(first)
    commit = _prepare(host, round_two(host, first))
    host.tell(commit)
    host.tell(commit)


def commit_again_later(host: Host) -> None:
    commit = _prepare(host, round_two(host, Draft(host).log()))
    host.tell(commit)
    errands.accept(host, errands.next_update(host))
    host.tell(commit)


def recover_twice(host: Host) -> None:
    """With the blocks from before the puncture, and then with those from after."""
    first = Draft(host).log()
    request = round_two(host, first)
    host.tell(_prepare(host, request))
    host.tell(request)
    host.tell(_prepare(host, round_two(host, first, request.order)))


def recover_after_a_rotation(host: Host) -> None:
    for rotations in (1, 2):
        first = Draft(host).log()
        order = order_for(host, first.claim)
        for _ in range(rotations):
            errands.rotate(host)
        host.tell(_prepare(host, round_two(host, first, order)))


def recover_beside_a_puncture(host: Host) -> None:
    """The first may delete some of the second's slots, so that another of them must open it."""
    one, other = Draft(host).log(), Draft(host)
    host.tell(_prepare(host, round_two(host, one)))
    host.tell(_prepare(host, round_two(host, other.log())))


def only_puncture(host: Host) -> None:
    """The answer repeats `since`, so some are the first numbers of a longer form."""
    first, following = Draft(host).log(), host.state.keys.next_generation
    for since in sorted({0, max(0, following - 1), following, 2**7, 2**8, 2**16}):
        host.tell(_prepare(host, round_two(host, first, m.Order(since))))


def read_a_salt(host: Host) -> None:
    request = as_read(round_two(host, Draft(host, Role.SALT).log()))
    for _ in range(2):
        host.tell(request)


def read_a_backup_as_a_salt(host: Host) -> None:
    for role in (Role.BACKUP, Role.ESCROW):
        host.tell(as_read(round_two(host, Draft(host, role).log())))


def leave_a_generation_out(host: Host) -> None:
    request = round_two(host, Draft(host).log())
    trees = request.blocks
    for blocks in (trees[1:], trees[:-1], (*trees, *trees[-1:])):
        host.tell(replace(request, blocks=blocks))


def spoil_the_tree(host: Host) -> None:
    request = round_two(host, Draft(host).log())
    k = host.state.parameters.slots_per_tag
    for which, tree in enumerate(request.blocks):
        at = host.dice.randrange(len(tree))
        for spoiled in (
            (*tree[:at], flipped(tree[at] or b"\0", host.dice), *tree[at + 1 :]),
            (*tree[:-k], *(flipped(leaf or b"\0", host.dice) for leaf in tree[-k:])),
            (tree[0] + b"\0", *tree[1:]),
            tree[:-1],
            (*tree, b""),
            (tree[1], tree[0], *tree[2:]),
        ):
            blocks = (*request.blocks[:which], spoiled, *request.blocks[which + 1 :])
            host.tell(replace(request, blocks=blocks))


def spoil_the_ciphertext(host: Host) -> None:
    first = Draft(host).log()
    request = round_two(host, first)
    order, whole = request.order, request.order.ciphertext
    assert whole
    *others, last = whole.wrapped_keys
    for ciphertext in (
        replace(whole, body=flipped(whole.body, host.dice)),
        replace(whole, wrapped_keys=()),
        replace(whole, wrapped_keys=(*others, flipped(last, host.dice))),
        replace(whole, point=NO_POINT),
        *(order_for(host, first.claim, shamir.SIZE + off).ciphertext for off in (-1, 1)),
    ):
        host.tell(replace(request, order=replace(order, ciphertext=ciphertext)))


def commit_a_wrong_ticket(host: Host) -> None:
    request = round_two(host, Draft(host).log())
    superseded, commit = _prepare(host, request), _prepare(host, request)
    wrong = m.Commit(flipped(commit.ticket, host.dice))
    for ticket in (m.Commit(bytes(16)), superseded, wrong, commit, wrong, superseded):
        host.tell(ticket)


def commit_after_another_epoch(host: Host) -> None:
    commit = _prepare(host, round_two(host, Draft(host).log()))
    errands.accept(host, errands.next_update(host))
    host.tell(commit)


def commit_after_a_rotation(host: Host) -> None:
    commit = _prepare(host, round_two(host, Draft(host).log()))
    errands.rotate(host)
    host.tell(commit)


def commit_after_a_reboot(host: Host) -> None:
    """A puncture that was prepared is forgotten, and the answer to one that was made is not."""
    request = round_two(host, Draft(host).log())
    for commit_first in (False, True):
        commit = _prepare(host, request)
        if commit_first:
            host.tell(commit)
        host.trial.reboot()
        host.tell(commit)


def _prepare(host: Host, request: m.Prepare) -> m.Commit:
    return m.Commit(host.ask(request, m.Prepared).ticket)
