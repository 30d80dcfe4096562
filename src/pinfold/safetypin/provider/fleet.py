"""The provider's links to its HSMs, any of which may be down or talk nonsense."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from pinfold.common.encoding import Malformed
from pinfold.errors import DeviceUnavailable, Refused
from pinfold.hardware.link import Link
from pinfold.safetypin import hsm_messages as m

NO_ANSWER = m.Refusal(m.Reason.NO_ANSWER)

_Reply = TypeVar("_Reply", bound=m.Reply)


class Fleet:
    def __init__(self, link_to: Callable[[int], Link]) -> None:
        self._link_to = link_to

    def ask(self, hsm: int, request: m.Request, expected: type[_Reply]) -> _Reply | m.Refusal:
        return self.ask_each({hsm: request}, expected)[hsm]

    def ask_each(
        self, requests: Mapping[int, m.Request], expected: type[_Reply]
    ) -> dict[int, _Reply | m.Refusal]:
        """One request for each of several HSMs."""
        distinct = {id(request): request for request in requests.values()}
        encoded = {key: m.REQUEST.encode(request) for key, request in distinct.items()}
        return {
            hsm: self._exchange(hsm, encoded[id(request)], expected)
            for hsm, request in requests.items()
        }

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
        reply = self.ask(hsm, request, expected)
        if isinstance(reply, m.Refusal):
            failure = DeviceUnavailable if reply == NO_ANSWER else Refused
            raise failure(f"HSM {hsm} failed at {type(request).__name__}: {reply.reason.words}")
        return reply

    def _exchange(self, hsm: int, request: bytes, expected: type[_Reply]) -> _Reply | m.Refusal:
        try:
            reply = m.REPLY.decode(self._link_to(hsm)(request))
        except (DeviceUnavailable, Malformed):
            return NO_ANSWER
        return reply if isinstance(reply, (expected, m.Refusal)) else NO_ANSWER
