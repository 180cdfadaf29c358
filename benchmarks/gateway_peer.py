"""FastMCP's proxy with its search transform, over the servers of the given configuration."""

import json
import sys
from pathlib import Path

from fastmcp.server import create_proxy
from fastmcp.server.transforms.search import BM25SearchTransform

if __name__ == "__main__":
    proxy = create_proxy(json.loads(Path(sys.argv[1]).read_bytes()))
    proxy.add_transform(BM25SearchTransform())
    proxy.run(show_banner=False)
