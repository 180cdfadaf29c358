from dataclasses import dataclass, field

from toolscout.catalog import Tool


# Not frozen: making five frozen ones takes a fifth of a keyword search.
@dataclass(slots=True)
class Hit:
    tool: Tool
    score: float
    """Orders the hits of one search; its scale depends on the ranking."""
    signals: dict[str, float] = field(default_factory=dict)
    """What each signal gave. `name` is present when the query names the tool exactly."""
    confidence: float | None = None
    """From `select`: the estimated chance that the request needs this tool."""
