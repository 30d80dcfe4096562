import random
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import httpx
import pytest

from pinfold import scaletrust
from pinfold.errors import Refused
from pinfold.scaletrust import Service, limits, links, signing


@pytest.mark.slow
def test_ten_thousand_honest_operations_at_once_raise_no_alarm(place, tmp_path):
    """Through the server, so that tenants' commands are interleaved in the log."""

    def work(number):
        choose, done = random.Random(number), 0
        with service.create_vhsm(
            tmp_path / str(number), batch={0: 1, 1: 7}.get(number, 100)
        ) as tenant:
            tenant.generate_key("aes")
            public = tenant.private_key(tenant.generate_key_pair("ec").name).public_key()
            while done < 500:
                data, lot = choose.randbytes(choose.randrange(513)), choose.random()
                if lot < 0.94:
                    assert signing.Scheme().verifies(
                        public, sha256(data).digest(), tenant.sign("ec", data)
                    )
                elif lot < 0.98:
                    assert tenant.decrypt("aes", tenant.encrypt("aes", data)) == data
                    done += 1
                elif lot < 0.99:
                    tenant.destroy_key(
                        tenant.unwrap_key("aes", tenant.wrap_key("aes", "ec"), "copy").name
                    )
                    done += 2
                else:
                    tenant.generate_data_key("aes")
                    tenant.close()
                done += 1
            return done, tenant.audit()

    with (
        scaletrust.serve(place, requests_per_minute=10**9) as url,
        Service(url) as service,
        ThreadPoolExecutor(20) as threads,
    ):
        counts, alarms = zip(*threads.map(work, range(20)), strict=True)
    assert sum(counts) >= 10_000
    assert not any(alarms)


def test_a_closed_service_and_its_limits(place, tmp_path):
    with Service(place) as service:
        service.create_vhsm(tmp_path / "old")
    with scaletrust.serve(place, closed=True) as url, Service(place) as by_folder:
        with pytest.raises(Refused, match="no new tenants"):
            by_folder.create_vhsm(tmp_path / "new")
        assert not (tmp_path / "new").exists()
        with httpx.Client(trust_env=False) as http:
            for junk in (b"", b"x" * 16, b"x" * 999):
                assert http.post(url + links.CALL, content=junk).content == b""
            assert (
                http.post(url + links.CALL, content=bytes(limits.MAX_REQUEST + 1)).status_code
                == 413
            )
        assert by_folder.tenant(tmp_path / "old").list_keys() == []
