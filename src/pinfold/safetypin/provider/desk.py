"""The provider's answers to its clients."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pinfold.errors import Conflict, InputError
from pinfold.safetypin import hsm_messages
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import Evidence
from pinfold.safetypin.envelope import Binding
from pinfold.safetypin.hsm_messages import Order, Reason, Refusal
from pinfold.safetypin.provider import Provider, renewal, scrutiny, standing
from pinfold.safetypin.provider.attempts import designating
from pinfold.safetypin.provider.keyrings import Keyring
from pinfold.safetypin.provider.punctures import Replies

_ENTRIES_A_REPLY = 20_000  # an epoch without entries counts as ten


Runner = Callable[[Callable[[], Any]], Any]


def _now(job: Callable[[], Any]) -> Any:
    return job()


class Desk:
    def __init__(self, provider: Provider, backend: str = "memory", caveat: str = "") -> None:
        self._backend, self._caveat = backend, caveat
        self.provider = provider
        self._log, self._shelf, self._attempts = provider.log, provider.shelf, provider.attempts
        self.admit_attempt: Callable[[str], None] = lambda user: None  # a service rations them
        self._fingerprint = provider.at_setup.fingerprint()
        self._rings: tuple[object, dict[int, Keyring]] = None, {}

    def answer(self, request: m.Request) -> m.Reply:
        """Anything but an upload or a download."""
        match request:
            case m.GetRoster(known):
                latest = self._log.tip().config
                at_setup = self.provider.at_setup if known is None else None
                changes = tuple(self._log.changes(known or 0, latest))
                return m.RosterNews(self._fingerprint, latest, at_setup, changes)
            case m.GetEpochs(first):
                return self._epochs(first)
            case m.Endorse():
                self._attempts.endorse(request)
                return m.Acknowledged()
            case m.GetFleet():
                return standing.summary(self.provider, self._backend, self._caveat)
        scrutiny.check_user(request.user)
        return self._answer_user(request.user, request)

    def _answer_user(self, user: str, request: m.UserRequest) -> m.Reply:
        provider = self.provider
        match request:
            case m.GetAccount():
                return m.AccountProof(self._attempts.account_signature(user))
            case m.GetHistory(_, lane, beyond):
                return self._attempts.history(self._attempts.account(user, lane), beyond)
            case m.GetSlotKeys(_, series, wanted):
                scrutiny.check_series(provider, user, series)
                hsms = [hsm for hsm, _ in wanted]
                scrutiny.check_hsms(provider, hsms)
                provider.puncturer.settle(hsms)
                return provider.keys.offer(series, wanted)
            case m.FindBackup():
                return self._find(user)
            case m.LogAttempt():
                return self._log_attempt(user, request)
            case m.RoundOne() | m.RoundTwo() | m.ReadSalt() | m.Revoke():
                return self._round(user, request)
            case m.CountPunctures(_, series):
                scrutiny.check_series(provider, user, series)
                return provider.puncturer.count(series)
            case m.DropEscrow(_, commitment):
                provider.store.write(self._shelf.escrowing(user, commitment, None))
                return m.Acknowledged()
            case m.Remove(_, serial):
                self._shelf.find(user, serial)
                self._shelf.remove(user)
                return m.Acknowledged()
            case m.GetStanding():
                return standing.standings(provider, [user])[user]
        raise InputError("an upload or a download goes with a stream")

    def upload(
        self, upload: m.Upload, chunks: Iterable[bytes], run: Runner = _now
    ) -> m.Acknowledged:
        """`run` takes the steps that touch the store. The data itself may flow beside others."""

        def begin() -> str:
            scrutiny.check_upload(self.provider, upload)
            return self._shelf.reserve(upload.user)

        def end() -> None:
            scrutiny.check_upload(
                self.provider, upload
            )  # again, as a recovery may have run meanwhile
            auditors = upload.envelope.binding.series.policy.auditors
            self._shelf.publish(upload, blob, designating(auditors))

        blob = run(begin)
        try:
            self._shelf.blobs.put(blob, chunks)
            run(end)
        except BaseException:
            run(lambda: self._shelf.abandon(upload.user, blob))
            raise
        return m.Acknowledged()

    def download(self, request: m.Download) -> Iterator[bytes]:
        scrutiny.check_user(request.user)
        return self._shelf.read(request)

    def _find(self, user: str) -> m.Backup:
        item, escrows = self._shelf.find(user), self._shelf.escrows(user)
        damage, expired = self._shelf.damage(user, item), self._expired(item.envelope.binding)
        return m.Backup(item.envelope, item.salt_envelope, item.size, damage, expired, escrows)

    def _expired(self, binding: Binding) -> bool:
        """Reads every keyring, and so only once for each rotation or change of the roster."""
        keyrings, roster = self.provider.keyrings, self._log.roster
        now = keyrings.rotations(), roster.config.epoch
        if self._rings[0] != now:
            self._rings = now, keyrings.of(roster.serving())
        return renewal.is_expired(roster, self._rings[1], binding)

    def _epochs(self, first: int) -> m.Epochs:
        epochs, size = [], 0
        for number in range(max(first, 1), self._log.tip().head.epoch + 1):
            epochs.append(self._log.epoch(number))
            size += len(epochs[-1].entries) + len(epochs[-1].certificate.absent) + 10
            if size >= _ENTRIES_A_REPLY:
                break
        return m.Epochs(tuple(epochs))

    def _log_attempt(self, user: str, request: m.LogAttempt) -> m.History | m.Pending:
        """Asking again for an attempt that is logged costs nothing."""
        series = self._shelf.find(user, request.serial).envelope.binding.series
        account = self._attempts.account(user, request.lane)
        entry = self._attempts.entry(account, request)
        if not self._attempts.is_submitted(account, request):
            self._log.signing.require_quorum(self.provider.online)  # before the guess is spent
            together = {}
            if escrow := request.escrow:
                scrutiny.check_escrow(self.provider, user, escrow)
                together = dict(self._shelf.escrowing(user, request.commitment, escrow))
            self.admit_attempt(user)
            self._log.submit([entry], together)
        history = self._attempts.history(account)
        endorsed, auditors = self._attempts.endorsed, series.policy.auditors
        missing = tuple(key for key in auditors if not endorsed(key, request.period, entry))
        return m.Pending(missing) if missing and isinstance(history, m.History) else history

    def _round(self, user: str, request: m.Round) -> m.Answers:
        scrutiny.check_round(self.provider, request)
        evidence = self._attempts.evidence(request.claims[0].attempt)
        if evidence is None:
            raise Conflict(
                "the attempt is not in the log, which may have been collected; try again"
            )
        return self.relay(request, evidence)

    def relay(self, request: m.Round, evidence: Evidence) -> m.Answers:
        """Takes a round to its HSMs."""
        provider, serving = self.provider, set(self._log.roster.serving())
        hsms = [claim.hsm for claim in request.claims if claim.hsm is not None]
        orders = (Order(),) * len(hsms) if isinstance(request, m.RoundOne) else request.orders
        asked = zip(hsms, request.claims, orders, strict=True)
        questions = {hsm: (claim, order) for hsm, claim, order in asked if hsm in serving}
        replies: Replies = {}
        if isinstance(request, m.RoundOne):
            requests = {hsm: hsm_messages.Decrypt(c, evidence) for hsm, (c, _) in questions.items()}
            replies = provider.fleet.ask_each(requests, hsm_messages.Answer)
        elif questions and isinstance(request, m.Revoke):
            replies = provider.debts.revoke(
                self._attempts.account(request.user), questions, evidence
            )
        elif questions and isinstance(request, m.RoundTwo):
            replies = provider.puncturer.puncture(questions, evidence)
        elif questions:
            replies = provider.puncturer.read(questions, evidence)
        return m.Answers(tuple(replies.get(hsm, Refusal(Reason.RETIRED)) for hsm in hsms))
