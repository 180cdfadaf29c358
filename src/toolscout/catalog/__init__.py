"""Tools and catalogs: immutable values."""

from toolscout.catalog.catalog import Catalog, qualified_name, qualify
from toolscout.catalog.tool import Json, Tool

__all__ = ["Catalog", "Json", "Tool", "qualified_name", "qualify"]
