"""The provider's answers to its clients."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import median_high
from typing import Any

from pinfold.common.encoding import pack
from pinfold.errors import Conflict, InputError, TooLarge
from pinfold.safetypin import hsm_messages
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import Evidence
from pinfold.safetypin.envelope import Binding, Envelope, most_bytes
from pinfold.safetypin.errors import BackupSpent
from pinfold.safetypin.hsm_messages import Order, Reason, Refusal
from pinfold.safetypin.provider import Provider, renewal
from pinfold.safetypin.provider.attempts import designating
from pinfold.safetypin.provider.keyrings import Keyring
from pinfold.safetypin.provider.punctures import Replies
from pinfold.safetypin.series import Role, Series, canonical_user, salt_series

MAX_ESCROWS = 1000  # for one backup
_ENTRIES_A_REPLY = 20_000  # an epoch without entries counts as ten


Runner = Callable[[Callable[[], Any]], Any]


def _now(job: Callable[[], Any]) -> Any:
    return job()


class Desk:
    def __init__(self, provider: Provider, backend: str = "memory", caveat: str = "") -> None:
        self._backend, self._caveat = backend, caveat
        self.provider, self._engine = provider, provider.engine
        self._log, self._shelf, self._attempts = provider.log, provider.shelf, provider.attempts
        self.admit_attempt: Callable[[str], object] = str  # a service limits their rate here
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
                return self._summary()
        return self._answer_user(_checked_user(request.user), request)

    def _answer_user(self, user: str, request: m.UserRequest) -> m.Reply:
        provider = self.provider
        match request:
            case m.GetAccount():
                return m.AccountProof(self._attempts.account_signature(user))
            case m.GetHistory(_, lane, beyond):
                return self._attempts.history(self._attempts.account(user, lane), beyond)
            case m.GetSlotKeys(_, series, wanted):
                self._check_series(user, series)
                hsms = [hsm for hsm, _ in wanted]
                self._check_hsms(hsms)
                provider.puncturer.settle(hsms)
                return provider.keys.offer(series, wanted)
            case m.FindBackup():
                item, escrows = self._shelf.find(user), self._shelf.escrows(user)
                damage, expired = (
                    self._shelf.damage(user, item),
                    self._expired(item.envelope.binding),
                )
                return m.Backup(
                    item.envelope, item.salt_envelope, item.size, damage, expired, escrows
                )
            case m.LogAttempt():
                return self._log_attempt(user, request)
            case m.RoundOne() | m.RoundTwo() | m.ReadSalt() | m.Revoke():
                return self._round(user, request)
            case m.CountPunctures(_, series):
                self._check_series(user, series)
                return provider.puncturer.count(series)
            case m.DropEscrow(_, commitment):
                provider.store.write(self._shelf.escrowing(user, commitment, None))
                return m.Acknowledged()
            case m.Remove(_, serial):
                self._shelf.find(user, serial)
                self._shelf.remove(user)
                return m.Acknowledged()
            case m.GetStanding():
                return self.standings([user])[0]
        raise InputError("an upload or a download goes with a stream")

    def upload(
        self, upload: m.Upload, chunks: Iterable[bytes], run: Runner = _now
    ) -> m.Acknowledged:
        """`run` takes the steps that touch the store. The data itself may flow beside others."""

        def begin() -> str:
            self._check_upload(upload)
            return self._shelf.reserve(upload.user)

        def end() -> None:
            self._check_upload(upload)  # again, as a recovery may have run meanwhile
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
        return self._shelf.read(request)

    def standings(self, users: Sequence[str]) -> list[m.Standing]:
        provider, roster, period = self.provider, self._log.roster, self._log.tip().head.period
        rings, standings = provider.keyrings.of(roster.serving()), []
        for user in users:
            item = self._shelf.find(user)
            binding, series = item.envelope.binding, item.envelope.binding.series
            standing = m.Standing(
                size=item.size,
                parts=len(item.parts),
                series=series,
                serial=binding.serial,
                guesses_left=series.guesses_left(
                    period, len(self._attempts.made(series.account, period))
                ),
                punctures=provider.puncturer.count(series).count,
                owed=provider.debts.count(series.account),
                escrowed=any(map(self._is_open, self._shelf.escrows(user))),
                damaged=self._shelf.damage(user, item) is not None,
                outlook=renewal.outlook(roster, rings, binding),
            )
            standings.append(standing)
        return standings

    def _summary(self) -> m.FleetSummary:
        provider, tip = self.provider, self._log.tip()
        rings = provider.keyrings.of(self._log.roster.serving())
        newest = [ring.kept[-1] for ring in rings.values()]
        return m.FleetSummary(
            backend=self._backend,
            caveat=self._caveat,
            online=len(provider.online),
            key_generation=median_high(generation.number for generation in newest),
            key_fill=max(generation.deleted for generation in newest) / provider.parameters.slots,
            rotating=len(rings.keys() & provider.keyrings.due()),
            epoch=tip.head.epoch,
            period=tip.head.period,
            entries=tip.logged,
            owed=provider.debts.count(),
        )

    def _is_open(self, escrow: m.Escrow) -> bool:
        punctures = self.provider.puncturer.count(escrow.envelope.binding.series).count
        return not self.provider.parameters.is_revoked_by(punctures)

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
                self._check_envelope(user, escrow.envelope, Role.ESCROW)
                if len(self._shelf.escrows(user)) >= MAX_ESCROWS:
                    raise TooLarge(f"a backup can have {MAX_ESCROWS:,} escrowed keys")
                together = dict(self._shelf.escrowing(user, request.commitment, escrow))
            self.admit_attempt(user)
            self._log.submit([entry], together)
        history = self._attempts.history(account)
        endorsed, auditors = self._attempts.endorsed, series.policy.auditors
        missing = tuple(key for key in auditors if not endorsed(key, request.period, entry))
        return m.Pending(missing) if missing and isinstance(history, m.History) else history

    def _round(self, user: str, request: m.Round) -> m.Answers:
        _hsms_of(request)
        binding, item = request.claims[0].binding, self._shelf.find(user)
        self._check_series(user, binding.series)
        # A request that came late could puncture the series of a newer upload.
        stored = [item.envelope, item.salt_envelope]
        if binding.series.role == Role.ESCROW:
            stored = [escrow.envelope for escrow in self._shelf.escrows(user)]
        if binding not in [sealed.binding for sealed in stored if sealed]:
            raise Conflict(f"the backup of {user!r} has just been replaced; try again")
        evidence = self._attempts.evidence(request.claims[0].attempt)
        if evidence is None:
            raise Conflict(
                "the attempt is not in the log, which may have been collected; try again"
            )
        return self.relay(request, evidence)

    def relay(self, request: m.Round, evidence: Evidence) -> m.Answers:
        """Takes a round to its HSMs."""
        provider, hsms, serving = self.provider, _hsms_of(request), set(self._log.roster.serving())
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

    def _check_upload(self, upload: m.Upload) -> None:
        user, series = _checked_user(upload.user), upload.envelope.binding.series
        self._check_envelope(user, upload.envelope, Role.BACKUP)
        wanted = salt_series(self._engine, series) if series.policy.protect_salt else None
        if wanted != (upload.salt_envelope and upload.salt_envelope.binding.series):
            raise InputError("the salt's envelope does not go with the backup's")
        if self.provider.puncturer.count(series).commitments:
            raise BackupSpent("this series has been revoked; the next backup will take a new salt")
        period = self._log.tip().head.period
        made = len(self._attempts.made(series.account, period))
        if series.guesses_left(period, made) < max(1, upload.guesses_left):
            raise Conflict(f"an attempt for {user!r} was logged during this upload; try again")
        if upload.salt_envelope:
            self._check_envelope(user, upload.salt_envelope, Role.SALT)
        if len(self._shelf.base(upload)) >= m.MAX_PARTS:
            raise TooLarge(f"a backup can have {m.MAX_PARTS} parts")

    def _check_envelope(self, user: str, envelope: Envelope, role: Role) -> None:
        binding, roster = envelope.binding, self._log.roster
        if (binding.deployment, binding.series.role) != (roster.deployment, role):
            raise InputError("the envelope is for another deployment or purpose")
        if len(envelope.outer.shares) != roster.parameters.cluster:
            raise InputError("the envelope does not hold one share for each HSM of a cluster")
        if len(pack(envelope)) > most_bytes(roster.parameters):
            raise TooLarge("the envelope is larger than any that these parameters give")
        self._check_series(user, binding.series)

    def _check_series(self, user: str, series: Series) -> None:
        if series.account != self._attempts.account(user, m.lane_of(series)):
            raise InputError(f"the request is about a series that is not {user!r}'s")
        if series.config > self._log.tip().config:
            raise InputError("the request names a roster that the log does not have")

    def _check_hsms(self, hsms: list[int]) -> None:
        if len(set(hsms)) < len(hsms):
            raise InputError("the request names an HSM twice")
        if not set(hsms) <= set(self._log.roster.serving()):
            raise Conflict("the request names an HSM that is not in the fleet; try again")


def _checked_user(user: str) -> str:
    if canonical_user(user) != user:
        raise InputError("the user's name is not in its canonical form")
    return user


def _hsms_of(request: m.Round) -> list[int]:
    claims = request.claims
    hsms = [claim.hsm for claim in claims if claim.hsm is not None]
    orders = len(claims if isinstance(request, m.RoundOne) else request.orders)
    if not len(set(hsms)) == len(claims) == orders > 0:
        raise InputError("a round takes one claim and one order for each of its HSMs")
    if any(claim.attempt != claims[0].attempt for claim in claims):
        raise InputError("the claims of a round must be of one attempt")
    return hsms
