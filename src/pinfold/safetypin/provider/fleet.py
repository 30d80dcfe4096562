"""The provider's links to its HSMs, any of which may be down or talk nonsense."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from pinfold.common.encoding import Malformed
from pinfold.errors import DeviceUnavailable, Refused
from pinfold.hardware.link import Link
from pinfold.safetypin import hsm_messages as m

NO_ANSWER = m.Refusal(m.Reason.NO_ANSWER)
_MAX_THREADS = 128

# An HSM whose link takes this many seconds to fail is not asked again for a while. To the rest of
# the provider that is a request that was lost, which every step already survives.
_SLOW_FAILURE = 1
_LEAST_REST, _REST_PER_SECOND_WAITED = 30, 4

_Reply = TypeVar("_Reply", bound=m.Reply)


class _Failure(NamedTuple):
    cause: str
    seconds: float = 0


class Fleet:
    def __init__(self, link_to: Callable[[int], Link]) -> None:
        self.link_to = link_to
        self._reported: set[int] = set()
        # Told the cause, the first time that the fleet goes on without an HSM.
        self.on_failure: Callable[[int, str], None] = lambda hsm, cause: None
        self.clock: Callable[[], float] = lambda: 0  # stopped, so that a seeded run replays
        self._resting: dict[int, float] = {}  # until when

    def ask(self, hsm: int, request: m.Request, expected: type[_Reply]) -> _Reply | m.Refusal:
        return self.ask_each({hsm: request}, expected)[hsm]

    def ask_each(
        self, requests: Mapping[int, m.Request], expected: type[_Reply]
    ) -> dict[int, _Reply | m.Refusal]:
        """One request for each of several HSMs. The replies are in the order of the requests."""
        outcomes = self._exchange_unless_resting(requests)
        replies: dict[int, _Reply | m.Refusal] = {}
        for hsm in requests:
            reply = _parse(outcomes.pop(hsm), expected) if hsm in outcomes else NO_ANSWER
            if isinstance(reply, _Failure):
                self._report(hsm, reply.cause)
                reply = NO_ANSWER
            replies[hsm] = reply
        return replies

    def granted(
        self, requests: Mapping[int, m.Request], expected: type[_Reply]
    ) -> dict[int, _Reply]:
        """As `ask_each`, leaving out the HSMs that refuse or are silent."""
        replies = self.ask_each(requests, expected).items()
        return {hsm: reply for hsm, reply in replies if not isinstance(reply, m.Refusal)}

    def tell(self, hsms: Iterable[int], request: m.Request) -> list[int]:
        """Returns the HSMs that carried the request out."""
        return list(self.granted(dict.fromkeys(hsms, request), m.Done))

    def insist(self, hsm: int, request: m.Request, expected: type[_Reply]) -> _Reply:
        """For a step that cannot go on without this HSM."""
        reply = _parse(self._exchange_all({hsm: request})[hsm], expected)
        failed = f"HSM {hsm} failed at {type(request).__name__}"
        if isinstance(reply, _Failure):
            raise DeviceUnavailable(f"{failed}: {NO_ANSWER.reason.words} ({reply.cause})")
        if isinstance(reply, m.Refusal):
            failure = DeviceUnavailable if reply == NO_ANSWER else Refused
            raise failure(f"{failed}: {reply.reason.words}")
        return reply

    def is_sound(self, hsm: int) -> bool:
        """Whether it passes its link's `self_test`, if there is one."""
        try:
            if self_test := getattr(self.link_to(hsm), "self_test", None):
                self_test()
        except DeviceUnavailable as error:
            self._report(hsm, str(error))
            return False
        return True

    def _report(self, hsm: int, cause: str) -> None:
        if hsm not in self._reported:
            self._reported.add(hsm)
            self.on_failure(hsm, cause)

    def _exchange_unless_resting(
        self, requests: Mapping[int, m.Request]
    ) -> dict[int, bytes | _Failure]:
        began = self.clock()
        resting = {hsm for hsm, until in self._resting.items() if began < until}
        outcomes = self._exchange_all({h: r for h, r in requests.items() if h not in resting})
        ended = self.clock()
        rest = max(_LEAST_REST, _REST_PER_SECOND_WAITED * (ended - began))
        for hsm, outcome in outcomes.items():
            if isinstance(outcome, _Failure) and outcome.seconds >= _SLOW_FAILURE:
                self._resting[hsm] = ended + rest
        return outcomes

    def _exchange_all(self, requests: Mapping[int, m.Request]) -> dict[int, bytes | _Failure]:
        """Concurrent links each get a thread. The others take turns in this one, meanwhile."""
        distinct = {id(request): request for request in requests.values()}
        encoded = {key: m.REQUEST.encode(request) for key, request in distinct.items()}
        outcomes: dict[int, bytes | _Failure] = {}
        jobs: dict[int, tuple[Link, bytes]] = {}
        for hsm, request in requests.items():
            try:
                jobs[hsm] = self.link_to(hsm), encoded[id(request)]
            except DeviceUnavailable as error:
                outcomes[hsm] = _Failure(str(error))
        apart = [hsm for hsm, (link, _) in jobs.items() if getattr(link, "concurrent", False)]
        if len(jobs) == 1 or not apart:
            return outcomes | {hsm: self._exchange(*job) for hsm, job in jobs.items()}
        pool = ThreadPoolExecutor(_MAX_THREADS, "pinfold-link")
        try:
            waiting = {hsm: pool.submit(self._exchange, *jobs.pop(hsm)) for hsm in apart}
            outcomes |= {hsm: self._exchange(*job) for hsm, job in jobs.items()}
            return outcomes | {hsm: future.result() for hsm, future in waiting.items()}
        finally:
            pool.shutdown(cancel_futures=True)

    def _exchange(self, link: Link, request: bytes) -> bytes | _Failure:
        began = self.clock()
        try:
            return link(request)
        except (DeviceUnavailable, Malformed) as error:
            return _Failure(str(error), self.clock() - began)


def _parse(outcome: bytes | _Failure, expected: type[_Reply]) -> _Reply | m.Refusal | _Failure:
    if isinstance(outcome, _Failure):
        return outcome
    try:
        reply = m.REPLY.decode(outcome)
    except Malformed as error:
        return _Failure(str(error))
    if isinstance(reply, (expected, m.Refusal)):
        return reply
    return _Failure(f"it answered with {type(reply).__name__}, not {expected.__name__}")
