"""The prices, cache rules and sizes that a simulation rests on."""

import math
from dataclasses import asdict, dataclass

from toolscout.errors import InputError


@dataclass(frozen=True, slots=True, kw_only=True)
class Assumptions:
    input_price: float = 3.0
    """Dollars for a million tokens, like `output_price`."""
    output_price: float = 15.0
    cache_write: float = 1.25
    """As a multiple of the input price, like `cache_read`."""
    cache_read: float = 0.1
    cache_minimum: int = 1024
    """A shorter prompt is not cached."""
    cache_lifetime: float = 300
    """Seconds since the last use."""
    pause: float = 45
    """Seconds between the user's turns."""
    cold: bool = False
    """Whether a conversation finds its tools and system prompt not yet cached by another."""
    system_tokens: int = 1500
    reply_tokens: int = 150
    call_tokens: int = 60
    result_tokens: int = 300

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not math.isfinite(value) or value < 0 or (name == "input_price" and not value):
                least = "above 0" if name == "input_price" else "from 0 up"
                raise InputError(f"{name.replace('_', '-')} must be a number {least}, not {value}")


PROVIDERS = {
    "anthropic": Assumptions(),
    "openai": Assumptions(cache_lifetime=1800),
    "gemini": Assumptions(cache_write=1.0, cache_minimum=4096),
}
