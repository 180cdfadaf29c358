"""Tool search in a Pydantic AI agent. Without MODEL, a script plays the model.

In a clone, pip install ".[pydantic-ai]" and your provider's SDK, then:
python pydantic_ai_agent.py [MODEL]
"""

import sys

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from toolscout.integrations.pydantic_ai import tool_search

SEARCH = {"query": "공항까지 택시 불러줘"}
CALL = {"name": "book_taxi", "arguments": {"destination": "airport"}}


def book_taxi(destination: str) -> str:
    """Book a taxi ride."""
    print(f"book_taxi({destination!r})")
    return "A taxi is on its way."


def get_weather(city: str) -> str:
    """Give the weather forecast for a city."""
    return f"Sunny in {city}."


parts = [ToolCallPart("search_tools", SEARCH), ToolCallPart("call_tool", CALL), TextPart("Done.")]
model = sys.argv[1] if sys.argv[1:] else FunctionModel(lambda *_: ModelResponse([parts.pop(0)]))

agent = Agent(model, tools=[book_taxi, get_weather], capabilities=[tool_search()])
print(agent.run_sync("Get me a taxi to the airport").output)
