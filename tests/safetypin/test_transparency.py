"""The public audit, external auditors, and opaque identifiers (section 6.3)."""

import pytest
from msgspec.structs import replace

from pinfold.errors import InputError
from pinfold.hardware.block_store import MemoryStore
from pinfold.primitives import multisig
from pinfold.primitives.merkle_dictionary import Entry
from pinfold.safetypin import AttemptPending, Unproven, WrongPin
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import Endorsement
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.client.transparency import audit
from pinfold.safetypin.lab.rogue import Rogue
from pinfold.safetypin.log_update import Epoch
from pinfold.safetypin.provider.shelf import ITEM
from pinfold.safetypin.replay import Replay
from pinfold.safetypin.roster import Decree
from pinfold.safetypin.series import Policy, named_account
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.fleet import Liar, cluster_of, envelope_of, guesses_used, series_of, unplug

SECRETS = 11, 12


def _audit(bed, user=None, secret=None, store=None):
    account = bed.user(user).account if user else None
    return audit(bed.new_client("auditor"), store or MemoryStore(), account, secret)


def _designate(bed, *secrets):
    keys = tuple(sorted(map(bed.client.engine.public_key, secrets)))
    bed.backup("alice", "0123", b"data", Wishes(auditors=keys))


def test_the_audit_lists_a_users_attempts_with_no_hsm_at_hand():
    bed = Testbed(tiny(collections=1))
    for user in ("alice", "bob"):
        bed.backup(user, "0123", b"data")
    with pytest.raises(WrongPin):
        bed.recover("alice", "1")
    bed.change_roster(join=1)
    bed.provider.collect()
    bed.recover("bob", "0123")
    rogue = Rogue(bed)
    rogue.log([rogue.attempt(envelope_of(bed, "alice"), range(8), 2)])  # skipping two numbers
    unplug(bed, range(25))
    result = _audit(bed, "alice")
    assert [(a.epoch, a.period, a.number) for a in result.attempts] == [(1, 0, 0), (5, 1, 2)]
    assert (result.epochs, result.entries, result.collections) == (5, 3, 1)
    assert [(c.epoch, c.joined, c.left) for c in result.roster_changes] == [(2, (24,), ())]


@pytest.mark.parametrize(
    ("crime", "finding"),
    [
        ("drop", "changes or drops"),
        ("repeat", "second value"),
        ("collect", "once too often"),
        ("skip", "breaks the chain"),
        ("decree", "without the authority"),
        ("mix", "two things"),
        ("unsigned", "no quorum"),
    ],
)
def test_the_audit_catches_a_provider_that_has_stolen_every_hsm(bed, crime, finding):
    bed.recover("bob", "9876")
    rogue, first = Rogue(bed, range(24)), bed.provider.log.epoch(1)
    new = Entry(bytes(32), bytes(32))
    update, entries = {
        "drop": (rogue.replacing(new)[0], (new,)),
        "repeat": (rogue.update(), (replace(first.entries[0], value=bytes(32)),)),
        "collect": (rogue.update(period=1, new=bytes(32)), ()),
        "skip": (rogue.update(old=bytes(32)), ()),
        "decree": (rogue.update(decree=Decree(bed.at_setup.config, bytes(64))), ()),
        "mix": (rogue.update(period=1), (new,)),
        "unsigned": (rogue.update(), ()),
    }[crime]
    certificate = rogue.certify(update, (), [])[0]
    if crime == "unsigned":
        certificate = replace(certificate, signature=first.certificate.signature)
    epochs = [first, Epoch(certificate, entries)]
    with pytest.raises(Unproven, match=f"epoch 2: .*{finding}"):
        Replay(rogue.engine, bed.at_setup, MemoryStore()).follow(lambda n: epochs[n - 1 :])


def test_an_auditor_that_remembers_refuses_a_fork_or_a_shorter_log(bed):
    store, fork = MemoryStore(), bed.copy("fork")
    bed.recover("bob", "9876")
    assert _audit(bed, store=store) == _audit(bed, store=store)
    for _ in range(2):
        with pytest.raises(Unproven, match="no longer has epoch 1"):
            _audit(fork, store=store)
        fork.backup("carol", "1", b"")
        fork.recover("carol", "1")


def test_a_recovery_waits_for_every_auditor_at_no_cost(bed):
    _designate(bed, *SECRETS)
    liar = Liar(bed.client, {})
    for secret in SECRETS:
        with pytest.raises(AttemptPending, match="auditor") as raised:
            bed.recover("alice", "0123")
        assert raised.value.retry
        _audit(bed, secret=secret)
    assert m.RoundOne not in liar.seen
    bed.recover("bob", "9876")  # the log moves on from the digest that they signed
    assert bed.recover("alice", "0123") == b"data"
    assert guesses_used(bed, "alice") == 1


def test_hsms_want_the_right_auditors_signature_on_a_log_with_the_attempt(bed):
    _designate(bed, SECRETS[0])
    bed.recover("bob", "9876")
    _audit(bed, secret=SECRETS[0])
    rogue, sealed = Rogue(bed), envelope_of(bed, "alice")
    attempt = rogue.attempt(sealed, cluster_of(bed, "alice", "0123"), 0)
    rogue.log([attempt])
    assert rogue.recover("alice", sealed, attempt) is None  # it signed too early

    own, (theirs,) = bed.client.engine.public_key(SECRETS[1]), sealed.binding.series.policy.auditors
    bed.store.write({f"auditor/{own.hex()}": b""})
    _audit(bed, secret=SECRETS[1])
    forged = bed.copy("forged")
    forged.store.write(
        {f"endorsement/{theirs.hex()}/0": bed.store.get(f"endorsement/{own.hex()}/0")}
    )
    assert Rogue(forged).recover("alice", sealed, attempt) is None
    _audit(bed, secret=SECRETS[0])
    assert rogue.recover("alice", sealed, attempt) == b"data"


def test_stripping_the_auditors_spoils_the_envelope(bed):
    _designate(bed, SECRETS[0])
    item, cluster = bed.provider.shelf.find("alice"), cluster_of(bed, "alice", "0123")
    binding = item.envelope.binding
    binding = replace(binding, series=replace(binding.series, policy=Policy(3)))
    stripped = replace(item.envelope, binding=binding)
    bed.store.write({"backup/alice": ITEM.encode(replace(item, envelope=stripped))})
    rogue = Rogue(bed)
    attempt = rogue.attempt(stripped, cluster, 0)
    rogue.log([attempt])
    assert len(rogue.rounds("alice", stripped, attempt).outer_shares()) == 8
    assert rogue.recover("alice", stripped, attempt) is None


def test_an_old_upload_does_not_make_a_client_forget_its_auditor(bed):
    before = bed.copy("before")
    _designate(bed, SECRETS[0])
    chosen = series_of(bed, "alice").policy
    bed.store.write({"backup/alice": before.store.get("backup/alice")})
    bed.blobs.blobs |= before.blobs.blobs
    bed.recover("alice", "0123")
    bed.backup("alice", "0123", b"data")
    assert series_of(bed, "alice").policy == chosen


def test_an_endorsement_must_be_signed(bed):
    request = m.Endorse(bed.client.engine.public_key(1), 0, Endorsement(bytes(32), bytes(64)))
    with pytest.raises(InputError, match="not valid"):
        bed.client.ask(request, m.Acknowledged)


def test_an_opaque_account_cannot_be_found_from_the_name_or_swapped_by_the_provider(engine, rng):
    bed = Testbed(tiny(opaque_ids=True))
    bed.backup("alice", "0123", b"data")
    assert bed.recover("alice", "0123") == b"data"
    named = named_account(engine, bed.at_setup.deployment, "alice")
    assert not audit(bed.client, MemoryStore(), named).attempts
    assert len(_audit(bed, "alice").attempts) == 1

    other = multisig.sign(engine, multisig.keygen(engine, rng)[0], named)
    Liar(bed.client, {m.GetAccount: lambda _: m.AccountProof(other)})
    with pytest.raises(Unproven, match="which account"):
        bed.user("alice")
