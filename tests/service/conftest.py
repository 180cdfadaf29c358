import pytest

from tests.service.running import TOOLS, serving
from tests.support import write_json


@pytest.fixture(scope="session")
def tools_file(tmp_path_factory):
    return write_json(tmp_path_factory.mktemp("service") / "tools.json", TOOLS)


@pytest.fixture(scope="session")
def open_service(tools_file):
    with serving("--tools", tools_file, "--store", tools_file.parent / "store.sqlite") as client:
        yield client


@pytest.fixture
def api(open_service):
    """A service with the real model and no token, put back as it was after each test."""
    yield open_service
    open_service.put("/v1/tools", json={"tools": TOOLS}).raise_for_status()
    open_service.delete("/v1/feedback").raise_for_status()
