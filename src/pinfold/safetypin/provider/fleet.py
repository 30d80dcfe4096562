"""The provider's links to its HSMs, any of which may be down or talk nonsense."""

from collections.abc import Sequence
from typing import TypeVar

from pinfold.common.encoding import Malformed
from pinfold.errors import DeviceUnavailable, Refused
from pinfold.hardware.link import Link
from pinfold.safetypin import hsm_messages as m

NO_ANSWER = m.Refusal(m.Reason.NO_ANSWER)

_Reply = TypeVar("_Reply", bound=m.Reply)


class Fleet:
    def __init__(self, links: Sequence[Link]) -> None:
        self._links = links

    def ask(self, hsm: int, request: m.Request, expected: type[_Reply]) -> _Reply | m.Refusal:
        try:
            reply = m.REPLY.decode(self._links[hsm](m.REQUEST.encode(request)))
        except (DeviceUnavailable, Malformed):
            return NO_ANSWER
        return reply if isinstance(reply, (expected, m.Refusal)) else NO_ANSWER

    def insist(self, hsm: int, request: m.Request, expected: type[_Reply]) -> _Reply:
        """For a step that cannot go on without this HSM."""
        reply = self.ask(hsm, request, expected)
        if isinstance(reply, m.Refusal):
            raise Refused(f"HSM {hsm} failed at {type(request).__name__}: {reply.reason.words}")
        return reply
