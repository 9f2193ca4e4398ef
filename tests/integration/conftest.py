import pytest

from tests.integration.deployment import Deployment


@pytest.fixture
def deployment(services, tmp_path):
    with Deployment(services, tmp_path) as fresh:
        yield fresh


@pytest.fixture(scope="module")
def running(services, tmp_path_factory):
    """One worker for a whole module, whose tests use ids of their own."""
    with Deployment(services, tmp_path_factory.mktemp("running")) as shared:
        shared.start_worker(allowed_networks="127.0.0.1/32", download_seconds=120)
        yield shared
