import os

import pytest
from hypothesis import settings

from tests.support import DEMO
from toolscout import Index, load

pytest_plugins = ["tests.redis_servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """One home for the run, so that the model is compiled once and the user's is left alone."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOOLSCOUT_HOME", os.environ.get("TOOLSCOUT_TEST_HOME", str(folder)))
        yield


@pytest.fixture(scope="session")
def demo_catalog():
    return load(DEMO / "tools.json", examples=DEMO / "examples.jsonl")


@pytest.fixture(scope="session")
def demo_index(demo_catalog):
    """Shared by many tests: search it, but change a copy."""
    with Index(demo_catalog) as index:
        yield index
