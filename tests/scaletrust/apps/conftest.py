import pytest

from pinfold import scaletrust
from pinfold.scaletrust.plain import PlainTenant, plain_service
from support import pinfold
from support.devices import needs_backend


def with_keys(tenant):
    tenant.generate_key("aes")
    for kind in ("p256", "rsa2048"):
        tenant.generate_key_pair(kind, kind)
    return tenant


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("apps")


@pytest.fixture(scope="session")
def vhsm(home):
    """Its service is served, so that commands can share it."""
    needs_backend("pkcs11")
    scaletrust.Service.create(home / "service").close()
    with scaletrust.serve(home / "service") as url, scaletrust.Service(url) as service:
        yield with_keys(service.create_vhsm(home / "tenant"))


@pytest.fixture(scope="session")
def plain(home):
    needs_backend("pkcs11")
    with plain_service(home / "plain") as host:
        yield with_keys(PlainTenant(host, "tenant"))


@pytest.fixture(params=["vhsm", "plain"])
def keys(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def command(vhsm, home):
    def run(name, *arguments):
        return pinfold(
            "scaletrust", name, home / "service", *arguments, "--tenant", home / "tenant"
        )

    return run
