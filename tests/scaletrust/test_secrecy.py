"""What the commander sees, and what rests in the token."""

import base64

from cryptography.hazmat.primitives.keywrap import aes_key_unwrap_with_padding
from cryptography.hazmat.primitives.serialization import load_der_private_key

from pinfold.hardware.enclave.pipe import Pipe
from pinfold.scaletrust import limits
from pinfold.scaletrust.hsm.commands import F
from pinfold.scaletrust.hsm.cryptoki import Attribute
from pinfold.scaletrust.session import Session, Tunnel
from support.scaletrust import keys_in_the_clear


class Copying:
    def __init__(self, stream, copies):
        self._stream, self._copies, self.flush = stream, copies, stream.flush

    def read(self, size):
        self._copies.append(data := self._stream.read(size))
        return data

    def writelines(self, pieces):
        self._copies += pieces
        self._stream.writelines(pieces)


def secrets_in(master):
    if len(master) == 32:
        return [master]
    size = (
        2 + master[1]
        if master[1] < 128
        else 2 + (n := master[1] - 128) + int.from_bytes(master[2 : 2 + n])
    )
    numbers = load_der_private_key(master[:size], None).private_numbers()
    values = [numbers.p, numbers.q, numbers.d] if hasattr(numbers, "p") else [numbers.private_value]
    return [value.to_bytes((value.bit_length() + 7) // 8) for value in values]


def test_no_key_or_plaintext_is_among_the_bytes_that_the_commander_handles(
    service, tmp_path, monkeypatch
):
    """Its bytes are all that crosses the enclave's pipe, and all that TLS carries."""
    host, seen, secrets, stored = service._link(), [], [], []
    process = host.keeper.enclave.process
    host.keeper.enclave._pipe = Pipe(Copying(process.stdout, seen), Copying(process.stdin, seen))

    def watch(owner, name, note):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: (note(*given, got := real(*given)), got)[1])

    watch(Tunnel, "exchange", lambda _, sent, received: seen.extend([sent, received]))
    watch(Session, "from_hsm", lambda session, _, opened: secrets.extend([session._secret, opened]))
    watch(host.line, "command", lambda _, command, __: stored.append(command))

    plaintext = b"a plaintext that nobody else should ever see"
    with service.create_vhsm(tmp_path / "tenant") as tenant:
        tenant.generate_key("aes")
        for type in ("p256", "rsa2048"):
            tenant.generate_key_pair(type, type)
            tenant.unwrap_key("aes", tenant.wrap_key("aes", type), f"{type} again")
            signature = tenant.sign(type, b"message")
        assert tenant.decrypt("aes", tenant.encrypt("aes", plaintext)) == plaintext
        secrets += [plaintext, tenant.generate_data_key("aes").plaintext]
        keks = [key.kek for key in tenant._file.keys.values()]

    blobs = [c.arguments.template[Attribute.VALUE] for c in stored if c.function == F.CREATE_OBJECT]
    for kek, blob in zip(keks, blobs, strict=True):
        secrets += [kek, *secrets_in(aes_key_unwrap_with_padding(kek, blob))]
    handled = b"".join(seen)
    assert all(each in handled for each in (*blobs, signature))
    assert len(set(secrets)) > 20
    for secret in secrets:
        pieces = secret[:12], secret[-12:] if any(secret[-12:]) else secret
        spellings = *pieces, pieces[0].hex().encode(), base64.b64encode(pieces[0])
        assert not any(each in handled for each in spellings)


def test_only_the_vhsm_key_rests_in_the_clear(service, alice, tmp_path):
    alice.generate_key_pair("k")
    alice.close()
    assert keys_in_the_clear(service) == (0, 1)
    batched = service.tenant(tmp_path / "alice", batch=10)
    batched.sign("k", b"data")
    batched._session.pad(batched._own("aes").id)
    assert keys_in_the_clear(service) == (2, 2)
    for seconds, left in ((limits.PAD_SECONDS, (1, 1)), (limits.SESSION_SECONDS, (0, 1))):
        with (host := service._link())._lock:
            for _ in range(seconds + 1):
                host.keeper.call("tick")
        assert keys_in_the_clear(service) == left
    assert alice.verify("k", b"data", batched.sign("k", b"data"))
