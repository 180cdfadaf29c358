"""Tool search in a LangChain agent. Without MODEL, a script plays the model.

In a clone, pip install ".[langchain]" and your provider's LangChain package, then:
python langchain_agent.py [MODEL]
"""

import sys

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langsmith import tracing_context

from toolscout.integrations.langchain import tool_search

SEARCH = {"query": "공항까지 택시 불러줘"}
CALL = {"name": "book_taxi", "arguments": {"destination": "airport"}}


def book_taxi(destination: str) -> str:
    """Book a taxi ride."""
    print(f"book_taxi({destination!r})")
    return "A taxi is on its way."


def get_weather(city: str) -> str:
    """Give the weather forecast for a city."""
    return f"Sunny in {city}."


class Scripted(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


replies = [
    AIMessage("", tool_calls=[{"id": "1", "name": "search_tools", "args": SEARCH}]),
    AIMessage("", tool_calls=[{"id": "2", "name": "call_tool", "args": CALL}]),
    AIMessage("Done."),
]
model = sys.argv[1] if sys.argv[1:] else Scripted(responses=replies)

agent = create_agent(model, [book_taxi, get_weather], middleware=[tool_search()])
with tracing_context(enabled=False):
    state = agent.invoke({"messages": [("user", "Get me a taxi to the airport")]})
print(state["messages"][-1].text)
