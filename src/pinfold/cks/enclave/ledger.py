"""One database, kept by a majority of the store's instances (section 8.5).

One instance leads, and shows no outcome until a majority has committed it. Another takes over by
getting a majority's promise, and the newest database among them. Any two majorities meet, so no
two instances can each count a guess or spend a use. This is Paxos, over whole databases.
"""

from collections.abc import Iterator
from functools import partial
from itertools import count

from pinfold.cks.enclave.audit_log import AuditLog
from pinfold.cks.enclave.outside import Host
from pinfold.cks.enclave.peers import Append, Canvass, Fetch, Page, Peers, Request, Standing
from pinfold.cks.enclave.state import State, Version
from pinfold.common.encoding import pack
from pinfold.common.randomness import Random
from pinfold.hardware.enclave import journal
from pinfold.hardware.enclave.journal import Journal, Table


class Ledger:
    def __init__(
        self, journal: Journal, state: State, host: Host, peers: Peers, rng: Random
    ) -> None:
        self.journal, self.state, self._host, self._peers = journal, state, host, peers
        self._rng = rng
        self._arriving: tuple[bytes, int, Table] = b"", 0, {}  # with the next page's number
        self._leaving: Iterator[Page] = iter(())

    def take_over(self) -> bool:
        """Returns whether this instance now leads. Each term can be only one instance's."""
        state, size = self.state, self.state.charter.size
        state.promised = term = (state.promised // size + 1) * size + self._peers.place
        state.leads = False
        self._save()
        answers = {other: self._ask(other, Canvass(term)) for other in self._peers.others}
        voters = {other: said.version for other, said in answers.items() if said and said.agrees}
        if not self._is_majority(len(voters)) or state.promised != term:
            return False
        for other, version in sorted(voters.items(), key=lambda vote: vote[1], reverse=True):
            if version > state.shared.version and not self._fetch(other, term, version):
                return False
        state.leads = state.promised == term
        return state.leads

    def commit(self, changes: Table, blocks: dict[str, bytes]) -> bool:
        """As the leader. Returns whether a majority has it."""
        shared, term = self.state.shared, self.state.promised
        previous = shared.version
        shared.version = term, previous[1] + 1
        self.journal.commit(pack(self.state), changes, blocks)
        append, copies = Append(term, previous, shared, changes, blocks), 0
        for other in self._peers.others:
            if (said := self._ask(other, append)) and said.promised == term:
                copies += said.agrees or self._bring_up(other, term, said.settled)
        if self._is_majority(copies):
            shared.settled = shared.version[1]
        return self._is_majority(copies)

    def answer(self, message: bytes) -> bytes | None:
        return self._peers.answer(message, self._follow)

    def _follow(self, request: Request) -> Standing:
        state, page = self.state, None
        if request.term > state.promised:
            state.promised, state.leads = request.term, False
            self._save()
        agrees = request.term == state.promised
        if agrees and isinstance(request, Append):
            if agrees := request.previous == state.shared.version:
                state.shared = request.shared
                self.journal.commit(pack(state), request.changes, request.blocks)
        elif agrees and isinstance(request, Page):
            agrees = self._take(request)
        elif agrees and isinstance(request, Fetch):
            if not request.number:
                self._leaving = self._pages(request.term, request.settled)
            page = next(self._leaving, None)
        if not page:
            self._leaving = iter(())
        return Standing(agrees, state.promised, state.shared.version, state.shared.settled, page)

    def _ask(self, other: int, request: Request) -> Standing | None:
        said = self._peers.ask(other, request)
        if said and said.promised > self.state.promised:
            self.state.promised, self.state.leads = said.promised, False
            self._save()
        return said

    def _bring_up(self, other: int, term: int, settled: int) -> bool:
        answers = (self._ask(other, page) for page in self._pages(term, settled))
        return all(said and said.agrees for said in answers)

    def _fetch(self, other: int, term: int, version: Version) -> bool:
        number, settled = 0, self.state.shared.settled
        while self.state.shared.version < version:
            said = self._ask(other, Fetch(term, number, settled))
            if not (said and said.page and said.page.number == number and self._take(said.page)):
                return False
            number += 1
        return True

    def _pages(self, term: int, settled: int) -> Iterator[Page]:
        shared, numbers = self.state.shared, count()
        page = partial(Page, term, shared.version, self._rng(16))
        log = AuditLog(self._host, shared.secret, self._rng)
        for blocks in log.blocks_between(settled, shared.version[1]):
            yield page(next(numbers), {}, blocks, None)
        for rows in journal.pages(self.journal.table):
            yield page(next(numbers), rows, {}, None)
        yield page(next(numbers), {}, {}, shared)

    def _take(self, page: Page) -> bool:
        transfer, number, table = self._arriving if page.number else (page.transfer, 0, {})
        is_next = (page.transfer, page.number) == (transfer, number)
        if not is_next or page.version <= self.state.shared.version:
            return False
        table.update(page.rows)
        self._arriving = transfer, number + 1, table
        if page.blocks:
            self._host.write(page.blocks)
        if page.shared:
            self.state.shared, self.journal.table = page.shared, table
            self._arriving = b"", 0, {}
            self.journal.snapshot(pack(self.state))
        return True

    def _is_majority(self, others: int) -> bool:
        return 2 * (1 + others) > self.state.charter.size

    def _save(self) -> None:
        self.journal.commit(pack(self.state), {})
