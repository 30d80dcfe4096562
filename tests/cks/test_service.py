import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import httpx
import pytest

from pinfold import cks
from pinfold.cks import BadQuote, Policy, PolicyRefused, Store, folder, limits, links
from pinfold.errors import InputError, Refused, ServiceUnavailable
from support.cks import join, log_in, signs
from support.service import self_signed

DYING_SERVER = """
import os, signal, sys, threading
from pinfold import cks
from pinfold.hardware.block_store import SqliteStore
from pinfold.hardware.enclave.platform import AnchorPlatform

def step():
    global steps_left
    if (steps_left := steps_left - 1) == -1:
        os.kill(os.getpid(), signal.SIGKILL)

def mortal(real):
    return lambda *arguments: (step(), real(*arguments), step())[1]

steps_left = -1
SqliteStore.write = mortal(SqliteStore.write)
AnchorPlatform.increment = mortal(AnchorPlatform.increment)
with cks.serve(sys.argv[1]) as url:
    steps_left = int(sys.argv[2])
    print(url, flush=True)
    threading.Event().wait()
"""


@pytest.fixture
def place(tmp_path):
    Store.create(tmp_path / "store", tmp_path / "anchor")
    return tmp_path / "store"


@pytest.fixture
def url(place):
    with cks.serve(place) as url:
        yield url


def port_of(url):
    return httpx.URL(url).port


@contextmanager
def dying_server(place, step):
    command = [sys.executable, "-c", DYING_SERVER, place, str(step)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.mark.slow
def test_killing_the_server_at_each_step_of_a_commit_loses_no_acknowledged_key(place):
    """A request has two commits. Each is a write and an increment, cut before and after."""
    with Store(place) as store:
        keys = [join(store, "alice").gen_key()]
    for step in count():
        with dying_server(place, step) as url, Store(url) as store, suppress(ServiceUnavailable):
            keys.append(log_in(store, "alice").gen_key())
            break
    assert step == 8
    with Store(place) as store:
        alice = log_in(store, "alice")
        assert all(signs(alice, key) for key in keys)
        assert len(alice.overview().keys) == len(keys) + 1  # one was committed, and not answered


def test_uses_spent_at_once_run_out_exactly(url):
    def attempt(_):
        with suppress(PolicyRefused):
            return signs(bob, key)
        return False

    with Store(url) as store, ThreadPoolExecutor(16) as threads:
        alice, bob = join(store, "alice"), join(store, "bob")
        key = alice.delegate(alice.gen_key(), "bob", Policy(uses=25))
        assert sum(threads.map(attempt, range(60))) == 25
        assert sum(each.user == "bob" for each in alice.audit(key)) == 60


def test_a_served_folder_leads_to_its_server_and_is_served_once(place, url):
    with Store(place) as by_folder, Store(url) as by_url:
        assert by_folder.identity() == by_url.identity()
    with pytest.raises(Refused, match=f"already being served, at {url}"), cks.serve(place):
        pass


def test_a_url_keeps_its_first_fingerprint(tmp_path, place):
    with cks.serve(place) as url, Store(url) as store:
        store.identity()
    with Store.create(tmp_path / "other", tmp_path / "other anchor") as other:
        fingerprint = other.identity().fingerprint
    with cks.serve(tmp_path / "other", port=port_of(url)):
        with pytest.raises(BadQuote, match="not the store that it was"):
            Store(url).identity()
        for given in (fingerprint.upper(), None):
            with Store(url, fingerprint=given) as store:
                assert store.identity().fingerprint == fingerprint
        (known,) = (tmp_path / "data").rglob("*.json")
        known.write_text("{")
        with pytest.raises(InputError, match="is damaged"):
            Store(url).identity()


def test_tls(tmp_path, place):
    certificate = self_signed(tmp_path / "tls.pem")
    with cks.serve(place, tls_certificate=certificate) as url:
        with pytest.raises(Refused, match="--ca-file"):
            Store(url).identity()
        with Store(url, ca_file=certificate) as store:
            assert store.identity().instances == 1


def test_sizes_and_rates_are_limited(place):
    with cks.serve(place, requests_per_minute=3) as url, httpx.Client(trust_env=False) as http:
        bodies = (b"", b"\1" * 99, bytes(limits.MAX_REQUEST + 1), b"")
        statuses = [http.post(url + links.CALL, content=each).status_code for each in bodies]
        assert statuses == [503, 503, 413, 429]
        assert http.post(url + links.PEER).json()["message"] == "this store has no peers"


def test_served_instances_with_a_time_server_outlast_one_of_their_number(tmp_path, place):
    with ExitStack() as ports:  # three that are free
        servers = [cks.serve_time(tmp_path / "time.pem") for _ in range(3)]
        urls = list(map(ports.enter_context, servers))
    with cks.serve_time(tmp_path / "time.pem") as clock, ExitStack() as rest, ExitStack() as first:
        for number, url in enumerate(urls):
            here = tmp_path / str(number)
            Store.create(here, f"{here}-anchor", peers=set(urls) - {url}, time_server=clock)
            (rest if number else first).enter_context(cks.serve(here, port=port_of(url)))
        one, other = (rest.enter_context(Store(url)) for url in urls[:2])
        key = join(one, "alice").gen_key(policy=Policy(expires=2**34, uses=2))
        assert signs(log_in(one, "alice"), key)
        first.close()
        assert signs(alice := log_in(other, "alice"), key)
        assert alice.key(key).policy.uses == 0
        assert (other.identity().instances, other.identity().time_server) == (3, True)
    assert folder.read_header(here).time_server == clock
