"""Finding which HSMs are in service, and catching up those that were away."""

from collections.abc import Collection

from pinfold.engines.engine import Engine
from pinfold.errors import StoreRolledBack
from pinfold.hardware.block_store import BlockStore
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.provider.keyrings import Keyrings
from pinfold.safetypin.provider.log import Log, Tip
from pinfold.safetypin.roster import signer_tree


def survey(
    engine: Engine, store: BlockStore, log: Log, keyrings: Keyrings, fleet: Fleet
) -> list[int]:
    """The sound members with the current digest. Any HSM that has left is told to wipe itself."""
    tip, signing = log.tip(), log.signing
    roster, leaving = signing.roster, [int(n.partition("/")[2]) for n in store.keys("leaving/")]
    reports = fleet.ask_each(dict.fromkeys([*roster.serving(), *leaving], m.GetReport()), m.Report)
    behind: dict[int, list[int]] = {}
    ahead = 0
    for hsm, report in reports.items():
        if isinstance(report, m.Refusal):
            continue
        if _is_ahead(report.head, tip) or keyrings.is_behind(hsm, report.next_generation):
            ahead += 1
        else:
            behind.setdefault(report.head.epoch, []).append(hsm)

    current: list[int] = []
    for epoch in range(min(behind, default=tip.head.epoch), tip.head.epoch):
        current += behind.get(epoch, [])
        current = signing.deliver(log.certificate(epoch + 1), current) if current else []
    current += behind.get(tip.head.epoch, [])

    if leaving:
        tree = signer_tree(engine, roster, roster.config.epoch)
        wipes = {hsm: m.Retire(tree.prove(hsm)) for hsm in leaving if hsm in current}
        wiped = [hsm for hsm in leaving if reports[hsm] == m.Refusal(m.Reason.RETIRED)]
        if wiped := [*wiped, *fleet.granted(wipes, m.Done)]:
            finish_departures(store, wiped)
    current = sorted(set(current) - set(leaving))
    if len(current) < roster.config.quorum <= len(current) + ahead:
        raise StoreRolledBack(
            f"the provider's store has been rolled back: it ends at log epoch {tip.head.epoch}, "
            f"and {ahead} HSMs have gone further; put back its latest copy"
        )
    return list(filter(fleet.is_sound, current))


def is_leaving(store: BlockStore, hsm: int) -> bool:
    """Whether it has left the roster, and is yet to say that it has wiped itself."""
    return store.get(f"leaving/{hsm}") is not None


def finish_departures(store: BlockStore, hsms: Collection[int]) -> None:
    for hsm in hsms:
        store.clear(f"key/{hsm}/")
    store.write({f"{kind}/{hsm}": None for hsm in hsms for kind in ("leaving", "due")})


def _is_ahead(head: m.Head, tip: Tip) -> bool:
    if head.epoch != tip.head.epoch:
        return head.epoch > tip.head.epoch
    proposed = tip.proposed > tip.logged or tip.step is not None
    return head.digest != tip.head.digest or (head.signed is not None and not proposed)
