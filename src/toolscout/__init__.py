"""Give an LLM agent thousands of tools and let it read only the few that it needs."""

from toolscout.catalog import Catalog, Tool
from toolscout.embedders.function import FunctionEmbedder
from toolscout.embedders.hosted import HostedEmbedder
from toolscout.errors import (
    InputError,
    ModelError,
    StoreError,
    ToolscoutError,
    ToolscoutWarning,
)
from toolscout.search.components import Components
from toolscout.search.hits import Hit
from toolscout.search.index import Index
from toolscout.session.events import Event, ToolCall
from toolscout.session.session import Session
from toolscout.sources.loader import load
from toolscout.sources.openapi.source import OpenAPI

__version__ = "0.1.0"

__all__ = [
    "Catalog",
    "Components",
    "Event",
    "FunctionEmbedder",
    "Hit",
    "HostedEmbedder",
    "Index",
    "InputError",
    "ModelError",
    "OpenAPI",
    "Session",
    "StoreError",
    "Tool",
    "ToolCall",
    "ToolscoutError",
    "ToolscoutWarning",
    "load",
]
