"""Looking after a vault: its presignatures, its policy, its devices and its logs."""

import re
from contextlib import suppress

from pinfold.common.numbers import check_whole
from pinfold.errors import InputError, PinfoldError
from pinfold.larch import limits, results
from pinfold.larch import messages as m
from pinfold.larch.client import devices, greeting, names, presignatures, repair, totp
from pinfold.larch.client.base import Base
from pinfold.larch.policy import Policy
from pinfold.larch.records import Kind


class Upkeep(Base):
    def status(self) -> results.Status:
        """It answers even if no log does."""
        with self._session(quiet=True) as session:
            state, journal = session.state, session.journal
            policies = session.ask_each(m.GetPolicy(), m.InForce)
            stock = [(b.count - at, wait) for b, at, wait in presignatures.usable(session)]
            ready, waiting = (sum(n for n, wait in stock if bool(wait) is w) for w in (False, True))
            counted = len(session.greetings) >= state.committee.threshold
            proposals = tuple(
                results.Proposal(p.id.hex(), journal.device_name(p.device), p.ready_at, p.policy)
                for p in greeting.proposals(session)
            )
            return results.Status(
                device=journal.device_name(state.device),
                threshold=state.committee.threshold,
                logs=tuple(
                    results.LogStatus(known.address, None, policies[log].policy)
                    if log in policies
                    else results.LogStatus(known.address, str(session.failures[log]), None)
                    for log, known in enumerate(state.logs)
                ),
                presignatures=ready if counted else None,
                presignatures_waiting=waiting if counted else None,
                proposals=proposals if session.heard else None,
                totp_prepared=totp.is_prepared(session),
            )

    def replenish(self, count: int | None = None) -> int:
        """Deals presignatures, as a login does when few are left. Returns when they can be used."""
        if count is not None:
            check_whole("the number of presignatures", count, 1, limits.MAX_PRESIGNATURES)
        with self._session() as session:
            quorums = session.quorums()
            each = -(-(count or session.state.stock) // len(quorums))
            return presignatures.offer(session, quorums, each)

    def set_policy(self, policy: Policy) -> int | None:
        """Returns when it comes into force, unless it does so at once."""
        if not isinstance(policy, Policy):
            raise InputError("a policy is a larch.Policy")
        with self._session() as session:
            session.need_all("a change of policy")
            request = m.SetPolicy(session.signed(Kind.POLICY, session.rng(4)), policy)
            replies = session.ask_each(request, m.Scheduled)
            session.need_all("a change of policy")
            return max(reply.ready_at for reply in replies.values()) or None

    def object(self, proposal: str) -> None:
        """Stops a proposal, by its id in `status`."""
        if not isinstance(proposal, str) or not re.fullmatch(r"\s*[0-9a-fA-F]{8}\s*", proposal):
            raise InputError("a proposal's id is 8 hexadecimal digits")
        with self._session() as session:
            id = bytes.fromhex(proposal)
            if all(each.id != id for each in greeting.proposals(session)):
                session.need_all("an objection")
                raise InputError(f"no proposal {id.hex()} is waiting")
            request, told = m.Object(session.signed(Kind.OBJECTION, id)), []
            for log in session.heard:
                with suppress(PinfoldError):
                    session.ask(log, request, m.Done)
                    told.append(log)
            session.need(len(session.state.logs), "an objection", told)
            session.warnings = [text for text in session.warnings if not text.endswith(id.hex())]

    def dismiss(self) -> list[str]:
        """Stops the warnings that someone may have a copy of this vault, and returns them."""
        with self._opened() as session:
            alarms, session.state.alarms = session.state.alarms, []
            session.save()
            return alarms

    def devices(self) -> list[results.Device]:
        with self._session() as session:
            session.need(1, "a list of devices")
            return devices.listed(session)

    def revoke(self, device: str) -> None:
        """Shuts out another device, by name or id. A refresh makes its shares useless."""
        name = names.canonical(device, "a device's name")
        with self._session() as session:
            session.need(1, "shutting a device out")
            devices.revoke(session, [devices.find(session, name)])

    def refresh(self) -> None:
        """Shares every secret anew between the logs and the user's devices."""
        with self._session() as session:
            devices.revoke(session, [])

    def resync(self) -> list[str]:
        """Accepts the logs that have been put back from an old copy, and returns them."""
        with self._session() as session:
            return repair.resync(session, list(self._skip))
