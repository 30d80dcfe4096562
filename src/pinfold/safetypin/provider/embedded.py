"""A connection to a provider in the same process. No attempt waits for a timed epoch."""

from collections.abc import Iterable, Iterator

from pinfold.errors import InputError
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.provider.desk import Desk


class Embedded:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.batching = False  # if set, attempts wait until the caller runs an epoch

    def call(self, request: bytes, upload: Iterable[bytes] = ()) -> bytes:
        asked = m.REQUEST.decode(request)
        if isinstance(asked, m.Upload):
            return m.REPLY.encode(self.desk.upload(asked, upload))
        reply = self.desk.answer(asked)
        if reply == m.Pending() and not self.batching:
            self.desk.provider.run_epoch()
            reply = self.desk.answer(asked)
        return m.REPLY.encode(reply)

    def download(self, request: bytes) -> Iterator[bytes]:
        asked = m.REQUEST.decode(request)
        if not isinstance(asked, m.Download):
            raise InputError("only a download is answered with a stream")
        return self.desk.download(asked)
