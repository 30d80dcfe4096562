"""What keeps the enclave's memory small."""

import tracemalloc

import pytest

from pinfold.cks import messages as m
from pinfold.cks.enclave import batch, door
from pinfold.cks.enclave.records import Account
from pinfold.cks.errors import StaleQuote


def test_a_busy_store_keeps_only_its_newest_channel_keys(bed, machine, monkeypatch):
    monkeypatch.setattr(door, "MAX_SEEN", 4)
    client, held = bed.client(), []
    for _ in range(1 + door.MAX_OPENINGS):
        client.attest()
        *sent, kept = (
            client.seal(bed.rng(4), m.Login("nobody", bytes(32)), m.Describe())[0] for _ in range(3)
        )
        machine.host.process(sent)
        held.append(kept)
    with pytest.raises(StaleQuote):
        machine.host.call(held[0])
    assert all(map(machine.host.call, held[1:]))


def test_a_row_takes_no_more_than_its_bytes():
    account = Account("alice", {f"device {number}": bytes(16) for number in range(10)})
    tracemalloc.start()
    try:
        rows = [batch._row(account) for _ in range(100)]
        taken, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert taken / len(rows) < len(rows[0]) + 64
