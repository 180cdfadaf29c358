"""FastMCP's proxy with its search transform: python -m benchmarks.gateway_peer CONFIG MODE

In the mode "default" the proxy opens a session for each request, as `create_proxy(config)` does.
With several servers that starts them all again each time, so "kept" gives it one connected client.
"""

import json
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import anyio
from fastmcp import Client
from fastmcp.server import create_proxy
from fastmcp.server.transforms.search import BM25SearchTransform


async def main(config: str, mode: str) -> None:
    target = json.loads(Path(config).read_bytes())
    async with AsyncExitStack() as stack:
        if mode == "kept":
            target = await stack.enter_async_context(Client(target, mode="legacy"))
        proxy = create_proxy(target)
        proxy.add_transform(BM25SearchTransform())
        await proxy.run_async(show_banner=False)


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
