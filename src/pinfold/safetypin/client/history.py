"""A client checks for itself what the log holds of its user's attempts.

Asking the cluster shows the provider which HSMs it is, and so, after a search, the PIN. That is
safe only once the guess is really spent. It is also why attempts are numbered for each user
rather than for each backup, and why the client wants proof of every earlier number: otherwise a
provider could have a guess spent on a decoy, and keep the real backup's guess for itself.
"""

from pinfold.errors import Refused
from pinfold.primitives.merkle_dictionary import Entry, does_include
from pinfold.safetypin.attempt import identifier_of
from pinfold.safetypin.client.client import Client
from pinfold.safetypin.log_update import certificate_holds
from pinfold.safetypin.provider_messages import History


def check_history(client: Client, account: bytes, history: History) -> None:
    """Raises Refused unless a quorum has signed a log that holds all of these attempts."""
    engine, certificate = client.engine, history.certificate
    with engine.meter.phase("log"):
        proven = not history.attempts or (
            certificate is not None
            and certificate_holds(engine, client.roster, certificate)
            and all(
                does_include(
                    engine,
                    certificate.update.new,
                    Entry(identifier_of(engine, account, number), attempt.commitment),
                    attempt.proof,
                )
                for number, attempt in enumerate(history.attempts)
            )
        )
    if not proven:
        raise Refused("the provider cannot prove that the HSMs have logged this user's attempts")
