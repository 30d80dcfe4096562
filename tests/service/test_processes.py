"""The server and its clients as commands, each in a process of its own."""

import json
import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pinfold.safetypin import Deployment
from support import pinfold, tiny
from support.service import server_process

FAST = ("--epoch-seconds", 0.05)


def _as_alice(command, url, *more, pin="0123"):
    return pinfold("safetypin", command, url, *more, "--user", "alice", "--json", pin=pin)


def test_a_recovery_whose_server_is_killed_still_restores_the_file(fleet):
    Deployment.create("one guess", tiny(hsms=40, cluster=40, guesses=1))
    Path("file").write_bytes(contents := os.urandom(30_000_000))
    with (
        server_process("one guess", "--port", 0, *FAST) as (server, url),
        ThreadPoolExecutor(1) as pool,
    ):
        assert _as_alice("backup", url, "file").returncode == 0
        hsm = Path("one guess/hsms/0000.hsm")
        recovery = pool.submit(_as_alice, "recover", url, "--out", "out")
        while not recovery.done() and not _has_punctured(hsm):
            pass
        server.kill()
    failure = json.loads(recovery.result().stdout)
    assert (failure["error"], failure["retry"], Path("out").exists()) == (
        "ServiceUnavailable",
        True,
        False,
    )

    with server_process("one guess", "--port", url.rpartition(":")[2], *FAST) as (server, _):
        assert json.loads(_as_alice("recover", url, "--out", "out").stdout)["revoked"]
        server.send_signal(signal.SIGTERM)
        assert server.wait() == 0
    assert Path("out").read_bytes() == contents
    assert Deployment("one guess").status().log_entries == 1


def _has_punctured(hsm):
    """Reads the count of its writes: three at setup, two in the epoch, and then the puncture."""
    pages = hsm.read_bytes()
    return max(pages[8], pages[4096 + 8]) >= 6


def test_a_full_disk_leaves_the_earlier_backup_whole(fleet):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8 * 10**6,) * 2)

    Path("large").write_bytes(bytes(8_050_000))
    with server_process("fleet", "--port", 0, *FAST, preexec_fn=small_disk) as (_, url):
        assert _as_alice("backup", url, "file").returncode == 0
        failure = json.loads(_as_alice("backup", url, "large").stdout)
        assert (failure["retry"], "cannot use its disk" in failure["message"]) == (True, True)
        assert len(os.listdir("fleet/provider/backups")) == 1

        Path("token").write_text(pinfold("safetypin", "token", url, "--user", "alice").stdout)
        elsewhere = ("--client-dir", "tablet", "--token-file", "token", "--out", "out")
        assert _as_alice("recover", url, *elsewhere).returncode == 0
    assert Path("out").read_text() == "contents"
