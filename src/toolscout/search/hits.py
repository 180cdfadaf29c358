from collections.abc import Mapping
from dataclasses import dataclass, field

from toolscout.catalog import Tool


@dataclass(frozen=True, slots=True)
class Hit:
    tool: Tool
    score: float
    """Orders the hits of one search; its scale depends on the ranking."""
    signals: Mapping[str, float] = field(default_factory=dict, hash=False)
    """What each signal gave. `name` is present when the query names the tool exactly."""
    confidence: float | None = None
    """From `select`: the estimated chance that the request needs this tool."""
