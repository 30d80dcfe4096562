"""What is revoked, where a host changes the commander's own commands or their results."""

import pytest
from msgspec.structs import replace

from pinfold.errors import DeviceUnavailable
from pinfold.scaletrust import KeyRevoked, TamperingDetected
from pinfold.scaletrust.hsm.commands import Arguments, Command, F
from pinfold.scaletrust.hsm.cryptoki import Attribute


@pytest.fixture
def intercept(service, monkeypatch):
    """Has a function stand for the next command of a kind, after skipping some."""

    def arrange(function, stand_in, skip=0):
        skips = iter([False] * skip + [True])

        def command(wire, command):
            chosen = command.function == function and next(skips, False)
            return stand_in(wire, command) if chosen else wire.run(command)

        monkeypatch.setattr(service._link().line, "command", command)

    return arrange


def revoked(tenant):
    return [key.name for key in tenant.list_keys() if key.revoked]


def touch(wire, command):
    wire.run(Command(F.GET_ATTRIBUTE, command.handles[:1], Arguments(attribute=Attribute.CLASS)))
    return wire.run(command)


def test_a_key_is_lost_with_a_kek_whose_making_was_altered(alice, intercept):
    def readable(wire, command):
        template = command.arguments.template | {Attribute.SENSITIVE: False}
        return wire.run(replace(command, arguments=replace(command.arguments, template=template)))

    wrapped = alice.wrap_key("aes", alice.generate_key("inner").name)
    intercept(F.GENERATE_KEY, readable, skip=1)
    with pytest.raises(TamperingDetected):
        alice.unwrap_key("aes", wrapped, "copy")
    assert revoked(alice) == ["inner"]


def test_a_wrapping_counts_though_the_enclave_died_before_its_reply(alice, bob, intercept):
    def crash(wire, command):
        wire.run(command)
        raise DeviceUnavailable("the host has crashed")

    sealed = alice.encrypt(alice.generate_key("inner").name, b"data")
    intercept(F.WRAP_KEY, crash, skip=1)
    with pytest.raises(DeviceUnavailable):
        alice.wrap_key("aes", "inner")
    intercept(F.WRAP_KEY, touch, skip=1)  # the plaintext
    with pytest.raises(TamperingDetected):
        alice.encrypt("aes", b"data")
    assert (revoked(alice), revoked(bob)) == (["aes", "inner"], [])
    with pytest.raises(KeyRevoked, match="key is revoked"):
        alice.decrypt("inner", sealed)
    assert alice.decrypt("inner", sealed, even_if_revoked=True) == b"data"


def test_closing_tells_of_a_false_signature_in_a_batch(service, alice, tmp_path, intercept):
    alice.generate_key_pair("k")
    batched = service.tenant(tmp_path / "alice", batch=10)
    intercept(F.SIGN, lambda wire, command: replace(wire.run(command), data=bytes(64)), skip=1)
    for _ in range(2):
        batched.sign("k", b"data")
    with pytest.raises(KeyRevoked, match="answer to SIGN was altered"):
        batched.close()
