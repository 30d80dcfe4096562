"""A recovery, paused between its steps."""

from pinfold.errors import InputError
from pinfold.safetypin.attempt import entry_of
from pinfold.safetypin.client.attempts import Target
from pinfold.safetypin.client.backup import CONTENTS
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.client.rounds import Rounds
from pinfold.teaching.views import Table


class Steps:
    """Making one logs the attempt. Then come `round_one` and `round_two`."""

    def __init__(self, user: User, pin: bytes, cluster: tuple[int, ...]) -> None:
        self._recovery = recovery = Recovery(user, pin)
        target = Target(user, recovery.serial, recovery.backup.envelope)
        attempt = target.attempt(cluster, hidden_salt=b"").attempt
        entry = entry_of(user.client.engine, attempt)
        self._logged = Table(
            [
                {
                    "attempt": attempt.number,
                    "identifier": f"{entry.identifier.hex()[:16]}…",
                    "commitment": f"{entry.value.hex()[:16]}…",
                    "guesses left": target.guesses_left,
                }
            ]
        )
        self._rounds: Rounds | None = None

    def round_one(self) -> None:
        """Opens the outer layer, and changes nothing in any HSM. Raises WrongPin."""
        self._rounds = self._recovery.prove_pin()

    def round_two(self) -> bytes:
        """Has the cluster puncture, and returns the data."""
        if self._rounds is None:
            raise InputError("round two comes once, after a round one that succeeded")
        keys = CONTENTS.decode(self._rounds.round_two()).keys
        data = b"".join(self._recovery.data(keys))
        self._recovery.revoke(self._rounds)
        self._recovery.forget()
        self._rounds = None
        return data

    def __repr__(self) -> str:
        return repr(self._logged)

    def _repr_html_(self) -> str:
        return self._logged._repr_html_()
