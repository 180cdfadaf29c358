import pytest

from tests.session.agent import MODES, Agent, everyday_tools
from toolscout import Index


@pytest.fixture
def index():
    """Keyword ranking keeps these tests about delivery, not about what the model ranks first."""
    with Index(everyday_tools(), ranking="lexical", store=":memory:") as index:
        yield index


@pytest.fixture(params=MODES, ids=lambda mode: mode[0] + "-native" * mode[1])
def mode(request):
    return request.param


@pytest.fixture
def agent(index, mode):
    """On every wire. The provider also checks the request that follows the test's last step."""
    agent = Agent(index, *mode, core=["get_time"])
    yield agent
    agent.step()
