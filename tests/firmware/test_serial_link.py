from contextlib import closing

import pytest

from pinfold.errors import DeviceUnavailable
from pinfold.hardware.frames import Decoder, Frame, Responder, Status
from pinfold.hardware.pseudo_terminal import serve_bytes_on_pty, serve_on_pty
from pinfold.hardware.serial_link import SerialLink


def test_every_byte_crosses_a_pty():
    message = bytes(range(256)) * 300 + b"\xdb\xdc\xdb\xdd"
    with serve_on_pty(lambda data: data[::-1]) as port, closing(SerialLink(port)) as link:
        assert link(message) == message[::-1]
        assert link(b"") == b""


def test_a_damaged_frame_costs_only_itself():
    first, second = Frame(1, 7, b"\xc0\xdb first"), Frame(1, 8, b"second")
    for at in range(1, len(first.encode())):
        stream, decoder = bytearray(first.encode() + second.encode()), Decoder()
        stream[at] ^= 4
        found = [frame for byte in stream for frame in decoder.feed(bytes([byte]))]
        assert [frame for frame in found if frame] == [second]


@pytest.mark.parametrize("direction", ["request", "reply"])
def test_a_retried_request_is_carried_out_once(direction):
    seen, spoiled = [], []
    responder = Responder(lambda request: seen.append(request) or request.upper())

    def spoil(data, word):
        if word in data and not spoiled:
            spoiled.append(data)
            return data.replace(word, b"???")
        return data

    def line(data):
        if direction == "request":
            return responder(spoil(data, b"two"))
        return spoil(responder(data), b"TWO")

    with serve_bytes_on_pty(line) as port, closing(SerialLink(port)) as link:
        assert [link(b"one"), link(b"two"), link(b"three")] == [b"ONE", b"TWO", b"THREE"]
    assert spoiled
    assert seen == [b"one", b"two", b"three"]


def test_a_retry_is_not_carried_out_after_a_restart():
    reply = Responder(pytest.fail)(Frame(Status.RETRY, 5, b"again").encode())
    assert Decoder().feed(reply) == [Frame(Status.LOST, 5)]


@pytest.mark.parametrize(
    ("respond", "complaint"),
    [
        (lambda _: b"", "silent"),
        (lambda _: b"login: ", "no reply"),
        (lambda data: data, "no reply"),
        (lambda _: bytes(range(256)) * 2, "damaged frames"),
    ],
)
def test_a_port_that_is_no_hsm_is_named(respond, complaint):
    with (
        serve_bytes_on_pty(respond) as port,
        closing(SerialLink(port, timeout=0.5)) as link,
        pytest.raises(DeviceUnavailable, match=f"{port} .*{complaint}"),
    ):
        link(b"hello")


def test_a_busy_or_unplugged_port_is_named():
    with serve_on_pty(bytes) as port:
        link = SerialLink(port, name="HSM 3")
        assert link(b"held") == b"held"
        with pytest.raises(DeviceUnavailable, match=f"{port} is busy"):
            SerialLink(port)(b"")
    with pytest.raises(DeviceUnavailable, match="HSM 3 is unplugged"):
        link(b"")
