"""Proposing updates of the log, and auditing their chunks."""

from collections.abc import Sequence
from dataclasses import replace as changed
from itertools import product

from msgspec.structs import replace

from pinfold.primitives.merkle_dictionary import EMPTY, Dictionary, Entry, Insertion
from pinfold.primitives.merkle_list import parent
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import log_update
from pinfold.safetypin.difftest.errands import (
    accept,
    adding,
    chunk_count,
    collecting,
    decreeing,
    new_entries,
    next_update,
    propose,
    signature,
)
from pinfold.safetypin.difftest.fleets import Fleet
from pinfold.safetypin.difftest.host import AUTHORITY, Host, Stuck
from pinfold.safetypin.difftest.mangling import flipped
from pinfold.safetypin.log_update import Chunk, Update
from pinfold.safetypin.roster import Decree


def add_entries(host: Host) -> None:
    update, chunks = adding(host)
    propose(host, update, chunks)
    accept(host, update)
    host.tell(m.GetReport())


def fill_a_chunk(host: Host) -> None:
    entries = [Entry(host.rng(32), host.rng(32)) for _ in range(log_update.MAX_CHUNK + 1)]
    for size in (len(entries), len(entries) - 1):
        log, proof = host.log().extended_with_proof(entries[:size])
        propose(host, *_committed(host, [host.state.head.digest, log.digest()], [proof]))


def collect_the_log(host: Host) -> None:
    update = collecting(host)
    host.ask(m.Propose(update), m.Signature)
    accept(host, update)


def collect_the_log_too_often(host: Host) -> None:
    """The rest of the fleet signs a leap to the last period but one, and afterwards back."""
    period, last = host.state.head.period, host.state.parameters.collections
    accept(host, replace(collecting(host), period=max(0, last - 1)))
    for _ in range(2):
        propose(host, collecting(host))
        accept(host, collecting(host))
    accept(host, replace(collecting(host), period=period))


def change_the_roster(host: Host) -> None:
    update = decreeing(host, _next_fleet(host))
    propose(host, update)
    accept(host, update)


def skip_or_repeat_an_epoch(host: Host) -> None:
    base = next_update(host)
    other = flipped(base.old, host.dice)
    for update in (
        *(replace(base, epoch=base.epoch + off) for off in (-1, 1, 256)),
        *(replace(base, config=base.config + off) for off in (-1, 1, 256)),
        replace(base, old=other, new=other),
    ):
        propose(host, update)
        accept(host, update)


def propose_two_successors(host: Host) -> None:
    """The same outcome may be cut anew, but no other is signed, even if its audit began first."""
    for make_rival, rival_first in product((next_update, collecting), (False, True)):
        update, chunks = adding(host, 1)
        host.ask(m.Propose(update), m.Challenge)
        rival = make_rival(host)
        if rival_first:
            propose(host, rival)
        host.tell(m.Audit(chunks[0]))
        propose(host, rival)
        propose(host, update, chunks)
        propose(host, decreeing(host, _next_fleet(host)))
        accept(host, update)


def change_the_log_without_chunks(host: Host) -> None:
    propose(host, next_update(host, new=flipped(host.state.head.digest, host.dice)))
    propose(host, replace(collecting(host), new=flipped(EMPTY, host.dice)))


def collect_out_of_turn(host: Host) -> None:
    for off in (-1, 2):
        propose(host, replace(collecting(host), period=host.state.head.period + off))


def collect_after_the_largest_period(host: Host) -> None:
    """The fleet signs a leap to period 2^32 - 1, which period 0 does not follow, and back."""
    leap = replace(collecting(host), period=2**32 - 1)
    wrap = replace(leap, epoch=leap.epoch + 1, old=EMPTY, period=0)
    back = replace(wrap, period=host.state.head.period)
    there, home = (m.Accept(update, signature(host, update)) for update in (leap, back))
    for request in (there, m.Propose(wrap), home):
        host.tell(request)


def do_two_things_at_once(host: Host) -> None:
    decree = decreeing(host, _next_fleet(host)).decree
    for update in (next_update(host, decree=decree), collecting(host)):
        host.tell(m.Propose(replace(update, chunks=1)))
    host.tell(m.Propose(replace(collecting(host), decree=decree)))


def cut_more_chunks_than_hsms(host: Host) -> None:
    hsms = host.state.config.hsms
    for count in (hsms + 1, hsms, host.dice.randint(0, hsms)):
        host.tell(m.Propose(next_update(host, chunks=count, chunk_root=host.rng(32))))


def ask_for_many_challenges(host: Host) -> None:
    for _ in range(3):
        update = next_update(host, chunks=host.state.config.hsms, chunk_root=host.rng(32))
        host.tell(m.Propose(update))


def forge_a_decree(host: Host) -> None:
    fleet = _next_fleet(host)
    propose(host, decreeing(host, fleet, secret=AUTHORITY + 1))
    for off in (-1, 1):
        propose(host, decreeing(host, changed(fleet, epoch=fleet.epoch + off)))


def decree_after_the_largest_roster(host: Host) -> None:
    """The fleet signs a leap to roster 2^32 - 1, which roster 0 does not follow, and back."""
    fleet = host.fleet
    accept(host, decreeing(host, changed(fleet, epoch=2**32 - 1)))
    propose(host, decreeing(host, changed(fleet, epoch=0)))
    accept(host, decreeing(host, fleet))


# Audits


def reboot_during_an_audit(host: Host) -> None:
    update, chunks = adding(host)
    asked = host.ask(m.Propose(update), m.Challenge).chunks
    host.trial.reboot()
    host.tell(m.Audit(chunks[asked[0]]))


def audit_out_of_turn(host: Host) -> None:
    """The last chunk comes after the update is accepted, or after a wrong chunk, or twice."""
    for flaw in ("late", "wrong", "twice"):
        update, chunks = adding(host)
        *others, last = host.ask(m.Propose(update), m.Challenge).chunks
        for number in others:
            host.tell(m.Audit(chunks[number]))
        if flaw == "late":
            accept(host, update)
        else:
            host.tell(m.Audit(chunks[last - (flaw == "wrong")]))
        host.tell(m.Audit(chunks[last]))
        accept(host, update)


def audit_the_most_chunks(host: Host) -> None:
    """The fleet signs a roster of 2^32 - 1. No chunk adds anything, so the tree is all alike."""
    fleet, digest, most = host.fleet, host.state.head.digest, 2**32 - 1
    huge = replace(fleet.config, hsms=most)
    host.fleets[huge] = fleet
    accept(host, next_update(host, decree=Decree(huge, bytes(64))))
    node, (chunk,) = log_update.commit(host.engine, [digest, digest], [()])
    proof = chunk.before_proof
    for _ in range(31):
        proof, node = (*proof, node), parent(host.engine, node, node)
    update = next_update(host, chunks=most, chunk_root=node)
    if isinstance(host.tell(m.Propose(update)), m.Challenge):
        host.tell(m.Audit(replace(chunk, before_proof=proof, after_proof=proof)))
    accept(host, decreeing(host, fleet))


def show_chunks_with_wrong_proofs(host: Host) -> None:
    update, chunks = adding(host)

    def spoiled(chunk: Chunk, end: str) -> list[Chunk]:
        proof = getattr(chunk, end)
        last = flipped(proof[-1], host.dice)
        return [
            replace(chunk, **{end: p}) for p in (proof[:-1], (*proof, last), (*proof[:-1], last))
        ]

    for end in ("before_proof", "after_proof"):
        for shown in zip(*(spoiled(chunk, end) for chunk in chunks), strict=True):
            propose(host, update, shown)


def start_from_another_log(host: Host) -> None:
    other = Dictionary(host.engine).extended([Entry(host.rng(32), host.rng(32))])
    log, proof = other.extended_with_proof(new_entries(host, 1))
    propose(host, *_committed(host, [other.digest(), log.digest()], [proof]))


def end_at_another_log(host: Host) -> None:
    update, chunks = adding(host, 1)
    propose(host, replace(update, new=flipped(update.new, host.dice)), chunks)


def add_what_no_insertion_shows(host: Host) -> None:
    count = chunk_count(host)
    root, chunks = log_update.cut(host.engine, host.log(), new_entries(host, 2 * count), count)
    update = next_update(host, new=chunks[-1].after, chunk_root=root, chunks=count)
    propose(host, update, [replace(chunk, insertions=chunk.insertions[:-1]) for chunk in chunks])


def insert_at_a_wrong_place(host: Host) -> None:
    """The path is that of an empty log, so all that the log held would be dropped."""
    entry = Entry(host.rng(32), host.rng(32))
    after, proof = Dictionary(host.engine).extended_with_proof([entry])
    if host.state.head.digest == EMPTY:
        add_entries(host)
    propose(host, *_committed(host, [host.state.head.digest, after.digest()], [proof]))


def rewrite_an_entry(host: Host) -> None:
    """The second insertion gives the first one's identifier another value."""
    first = Entry(host.rng(32), host.rng(32))
    second = replace(first, value=host.rng(32))
    log, proof = host.log().extended_with_proof([first])
    again = Insertion(second, log.look_up(first.identifier).siblings, first)
    after = host.log().extended([second]).digest()
    propose(host, *_committed(host, [host.state.head.digest, after], [(*proof, again)]))


def _committed(
    host: Host, digests: Sequence[bytes], proofs: Sequence[tuple[Insertion, ...]]
) -> tuple[Update, list[Chunk]]:
    root, chunks = log_update.commit(host.engine, digests, proofs)
    return next_update(host, new=digests[-1], chunk_root=root, chunks=len(chunks)), chunks


def _next_fleet(host: Host) -> Fleet:
    """Others come and go, and the quorum moves. It may be none, which no real authority signs."""
    fleet = host.fleet
    others = [seat for seat in fleet.serving if seat != host.state.index]
    vacant = fleet.vacant | set(host.dice.sample(others, min(len(others), host.often())))
    seats = fleet.seats + host.dice.choice([0, 1, 2])
    if (hsms := seats - len(vacant)) == 0:
        raise Stuck
    quorum = host.dice.choice([0, hsms // 2 + 1, hsms // 2 + 1, hsms])
    return Fleet(seats, quorum, fleet.epoch + 1, vacant)
