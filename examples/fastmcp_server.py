"""Tool search on a FastMCP server, with a client in the same process that plays the host.

In a clone, pip install ".[fastmcp]" fastmcp, then:
python fastmcp_server.py
"""

import asyncio
import json

from fastmcp import Client, FastMCP

from toolscout.integrations.fastmcp import tool_search


def book_taxi(destination: str) -> str:
    """Book a taxi ride."""
    print(f"book_taxi({destination!r})")
    return "A taxi is on its way."


def get_weather(city: str) -> str:
    """Give the weather forecast for a city."""
    return f"Sunny in {city}."


server = FastMCP("Assistant", tools=[book_taxi, get_weather])
server.add_transform(tool_search())


async def main():
    async with Client(server) as client:
        answer = await client.call_tool("search_tools", {"query": "공항까지 택시 불러줘"})
        best = json.loads(answer.content[0].text)["tools"][0]["name"]
        await client.call_tool("call_tool", {"name": best, "arguments": {"destination": "airport"}})
    print("Done.")


if __name__ == "__main__":
    asyncio.run(main())
