import pytest

from tests.support.site import Site


@pytest.fixture
def serve(world):
    sites = []

    def start(**settings):
        sites.append(Site(world, **settings))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def site(serve):
    return serve(destinations={"ops": "webhook:http://127.0.0.1:9/ops"})
