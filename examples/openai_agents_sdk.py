"""Tool search in the OpenAI Agents SDK. Without MODEL, a script plays the model.

In a clone, pip install ".[openai-agents]", then:
python openai_agents_sdk.py [MODEL]
"""

import sys

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from toolscout.integrations.openai_agents import with_tool_search

SEARCH = {"query": "공항까지 택시 불러줘"}
CALL = {"name": "book_taxi", "arguments": {"destination": "airport"}}


def book_taxi(destination: str) -> str:
    """Book a taxi ride."""
    print(f"book_taxi({destination!r})")
    return "A taxi is on its way."


def get_weather(city: str) -> str:
    """Give the weather forecast for a city."""
    return f"Sunny in {city}."


set_tracing_disabled(True)
replies = [
    [function_call("search_tools", SEARCH, call_id="1")],
    [function_call("call_tool", CALL, call_id="2")],
    [assistant_message("Done.")],
]
model = sys.argv[1] if sys.argv[1:] else ScriptedModel(replies)

tools = [function_tool(book_taxi), function_tool(get_weather)]
agent = with_tool_search(Agent("Assistant", model=model, tools=tools))
print(Runner.run_sync(agent, "Get me a taxi to the airport").final_output)
