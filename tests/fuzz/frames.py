"""Bytes from a line: the HSM's frames, an enclave's pipe, a TPM, USB, and a browser."""

import io
import json
import socket
import sys
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import patch

from fuzz import scenes
from fuzz.edits import NO_CHANGE, edited_json
from fuzz.target import SEPARATOR, Parser, numbered, pick
from pinfold.engines.p256 import G
from pinfold.errors import DeviceUnavailable, InputError
from pinfold.hardware.enclave.pipe import Pipe
from pinfold.hardware.frames import Decoder, Frame, Responder, Status
from pinfold.hardware.operations import Measurement
from pinfold.larch.browser import host
from pinfold.safetypin.published import hid_reports, serial_frames
from pinfold.safetypin.published.commands import CHANGES_STATE
from pinfold.safetypin.published.hid_driver import HidTransport
from pinfold.safetypin.published.serial_driver import SerialTransport
from pinfold.safetypin.published.transport import OutOfStep
from pinfold_backends.swtpm.channels import Channel
from pinfold_backends.swtpm.commands import Entity, Tpm

_OP, _REPLY_SIZE = min(CHANGES_STATE), 100  # such a command is not sent twice


def slip_stream(_):
    """However the stream is cut, the same frames are found, and each encodes to what was read."""

    def feed(data):
        decoder, stream = Decoder(), data.replace(SEPARATOR, b"")
        frames = Decoder().feed(stream)
        pieces = [stream[at : at + 7] for at in range(0, len(stream), 7)]
        assert [frame for piece in pieces for frame in decoder.feed(piece)] == frames
        assert all(frame.encode()[1:] in stream for frame in frames if frame)

    return Parser(feed, [Frame(1, 0xC0DB, b"\xc0\xdb\xdc").encode() + Frame(128, 2).encode()])


def slip_frames(_):
    """Each piece is a status, a number and a payload, and is given its checksum."""

    def feed(data):
        responder = Responder(lambda request: request)
        for piece in data.split(SEPARATOR)[:4]:
            status, number, payload = int.from_bytes(piece[:1]), sum(piece[1:2]), piece[2:]
            if status == Status.MEASURE and len(payload) >= 3:
                payload = payload[:1] + min(payload[1:3], b"\0\1")  # for speed, once at most
            for reply in Decoder().feed(responder(Frame(status, number, payload).encode())):
                assert reply.number == number
                if (status, reply.status) == (Status.MEASURE, Status.OK):
                    Measurement.decode(reply.payload, "the device")

    return Parser(feed, [b"\1\7ask" + SEPARATOR + b"\2\7ask", b"\4\1\6\0\1"])


def enclave_pipe(_):
    """Both ends. Each piece is a frame, and is given its length."""
    offered = {"get": lambda name: b"value"}

    def feed(data):
        end, rest = pick(["caller", "callee"], data)
        stream = b"".join(len(piece).to_bytes(4) + piece for piece in rest.split(SEPARATOR))
        pipe = Pipe(io.BytesIO(stream), io.BytesIO())
        try:
            return pipe.call("process", (), offered) if end == "caller" else pipe.answer(offered)
        except EOFError:  # as every user of a pipe has it
            raise DeviceUnavailable("the other end has stopped") from None

    call, result = b"\x93\0\xa3get\x91\xa1a", b"\x93\1\xa0\xc0"
    return Parser(feed, numbered([call + SEPARATOR + result, call]))


class _Canned(Channel):
    """It answers each command with the next of its responses, over a socket pair."""

    def __init__(self, responses):
        super().__init__("the TPM", timeout=1)
        self._responses = iter(responses)

    def exchange(self, command):
        self.close()
        ours, theirs = socket.socketpair()
        with theirs:
            self._descriptor = ours.detach()
            theirs.sendall(next(self._responses, b"")[:8192])
            theirs.shutdown(socket.SHUT_WR)
            return super().exchange(command)

    def _open(self):
        raise AssertionError("it is always open")


def tpm_responses(_):
    key = Entity(1)
    commands = [
        lambda tpm: tpm.nv_policy(1),
        lambda tpm: tpm.read_clock(),
        lambda tpm: tpm.sign(key, bytes(32)),
        lambda tpm: tpm.ecdh(key, G),
        lambda tpm: tpm.quote(key, bytes(32)),
        lambda tpm: tpm.nv_read(key, 600),
    ]

    def feed(data):
        command, rest = pick(commands, data)
        with closing(_Canned(rest.split(SEPARATOR))) as channel, patch("time.sleep"):
            command(Tpm(channel))

    response = b"\x80\1" + (10 + 40).to_bytes(4) + bytes(4 + 40)
    return Parser(feed, numbered([SEPARATOR.join([response] * 3)] * len(commands)))


def _reader(data):
    stream = io.BytesIO(data)

    def read(size):
        if piece := stream.read(size):
            return piece
        raise OutOfStep("no whole answer")

    return read


def published_serial(_):
    def feed(data):
        transport = SerialTransport("the key")
        transport._port = SimpleNamespace(read=_reader(data), write=len)
        transport._in_step, transport._counter = True, 0
        assert len(transport.exchange(_OP, b"", _REPLY_SIZE)) == _REPLY_SIZE

    return Parser(feed, [b"".join(serial_frames.split(_OP, 0, b"\1" * _REPLY_SIZE))])


def published_hid(_):
    def feed(data):
        read = _reader(data)
        device = SimpleNamespace(bus=1, address=1, port_numbers=(1,), write=lambda *_: None)
        device.read = lambda endpoint, size, timeout: read(size)
        transport = HidTransport(device)
        transport._in_step = True
        assert len(transport.exchange(_OP, b"", _REPLY_SIZE)) == _REPLY_SIZE

    reply = b"\1" * _REPLY_SIZE + hid_reports.RAN
    reports = hid_reports.split(hid_reports.BROADCAST, hid_reports.Command.MESSAGE, reply)
    return Parser(feed, [b"".join(reports)])


def _browser(scratch, stream):
    outgoing = io.BytesIO()
    host.serve(scratch / "no vault", io.BytesIO(stream), outgoing)
    if b'"site"' not in outgoing.getvalue():
        raise InputError("the host names no site")


def _framed(message):
    return len(message).to_bytes(4, sys.byteorder) + message


_STEP = {"version": host.VERSION, "step": "check", "origin": scenes.SITE}
_REQUESTS = [
    _STEP | {"ceremony": "create", "options": scenes.REGISTRATION},
    _STEP | {"ceremony": "get", "options": {"publicKey": scenes.LOGIN}},
]


def browser_stream(scratch):
    seeds = [_framed(json.dumps(request).encode()) for request in _REQUESTS]
    return Parser(lambda data: _browser(scratch, data), seeds)


def browser_request(scratch):
    def feed(data):
        _browser(scratch, _framed(edited_json(*pick(_REQUESTS, data))))

    return Parser(feed, numbered([NO_CHANGE] * len(_REQUESTS)))


PARSERS = (
    slip_stream,
    slip_frames,
    enclave_pipe,
    tpm_responses,
    published_serial,
    published_hid,
    browser_stream,
    browser_request,
)
