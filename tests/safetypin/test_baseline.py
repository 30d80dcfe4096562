import pytest

from pinfold.engines import new_engine
from pinfold.errors import DeviceUnavailable
from pinfold.safetypin import GuessesSpent, TooFewHsms, WrongPin, baseline

KEY = b"k" * 32


@pytest.fixture
def cluster(engine, rng):
    public, hsms = baseline.make_cluster([new_engine() for _ in range(baseline.CLUSTER)], 2, rng)
    backup = baseline.back_up(engine, public, b"0123", KEY, rng)
    return (
        hsms,
        backup,
        lambda links, pin: baseline.recover(engine, public, links, backup, pin, rng),
    )


def _down(_):
    raise DeviceUnavailable("unplugged")


def test_any_one_hsm_recovers_the_key_and_the_wire_does_not_show_it(cluster):
    hsms, _, recover = cluster
    replies = []

    def watched(request):
        replies.append(hsms[4](request))
        return replies[-1]

    assert recover([_down, lambda _: b"noise", watched], b"0123") == KEY
    assert KEY not in replies[0]
    with pytest.raises(TooFewHsms):
        recover([_down] * 5, b"0123")


def test_each_hsm_counts_guesses_by_itself(cluster):
    hsms, _, recover = cluster
    for guess in range(5 * 2):
        with pytest.raises(WrongPin) as raised:
            recover(hsms, b"123")
        assert raised.value.guesses_left == 1 - guess % 2
    with pytest.raises(GuessesSpent):
        recover(hsms, b"0123")


def test_one_stolen_hsm_opens_a_backup_without_the_pin(cluster, engine):
    hsms, backup, _ = cluster
    assert baseline.open_backup(engine, hsms[3].secret, backup.ciphertext)[1] == KEY
