"""The wires by name."""

from typing import Any

from toolscout.catalog import Json
from toolscout.errors import InputError, did_you_mean
from toolscout.formats.anthropic import Anthropic
from toolscout.formats.gemini import Gemini
from toolscout.formats.openai_chat import OpenAIChat
from toolscout.formats.openai_responses import OpenAIResponses
from toolscout.formats.wire import Call, Wire

WIRES: dict[str, Wire] = {
    "anthropic": Anthropic(),
    "openai-chat": OpenAIChat(),
    "openai-responses": OpenAIResponses(),
    "gemini": Gemini(),
}


def find_wire(name: str, *, native: bool) -> Wire:
    if not isinstance(name, str) or name not in WIRES:
        raise InputError(
            f"there is no wire {name!r}{did_you_mean(str(name), WIRES)}; "
            f"choose from {', '.join(WIRES)}"
        )
    if native and not WIRES[name].has_native:
        able = " and ".join(other for other, wire in WIRES.items() if wire.has_native)
        raise InputError(f"{name} has no native deferred loading ({able} do); use native=False")
    return WIRES[name]


def read_response(name: str, response: Any) -> tuple[list[Call], bool]:
    """A response's calls, and whether the provider dropped earlier messages before writing it."""
    wire = WIRES[name]
    advice = "pass the provider's whole response, as the SDK's object or its JSON dict"
    # Unlike `dumped`, this keeps nulls, which matter inside arguments.
    if hasattr(response, "model_dump"):
        response = response.model_dump(mode="json", by_alias=True, warnings=False)
    if not isinstance(response, dict):
        raise InputError(f"the reply is a {type(response).__name__}; {advice}")
    if not _is_from(wire, response):
        other = next((other for other in WIRES if _is_from(WIRES[other], response)), None)
        fix = f"it looks like wire={other!r}" if other else advice
        raise InputError(f"the reply is not a response on the {name} wire; {fix}")
    try:
        calls = wire.calls(response)
        if not all(isinstance(c.name, str) and isinstance(c.id, str | None) for c in calls):
            raise TypeError("a call's name or id is not text")
        return calls, wire.lost_context(response)
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(f"the {name} reply is malformed ({error!r}); {advice}") from error


def _is_from(wire: Wire, response: Json) -> bool:
    return any(isinstance(response.get(key), list | dict) for key in wire.response_key)
