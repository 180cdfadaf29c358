from contextlib import ExitStack

import pytest

from tests.stores.support import Words
from toolscout import Index


@pytest.fixture
def location(request, tmp_path):
    """An empty store of the kind that the test is parametrized with."""
    if request.param == "sqlite":
        return tmp_path / "store.sqlite"
    return request.getfixturevalue(request.param).url()


@pytest.fixture
def replica():
    with ExitStack() as stack:

        def start(store, catalog=None, **options):
            options.setdefault("model", Words())
            return stack.enter_context(Index(catalog, store=store, **options))

        yield start
