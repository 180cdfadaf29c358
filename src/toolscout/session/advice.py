"""What the model is told when something does not go straight. Each message gives a next step."""

from collections.abc import Sequence

from toolscout.catalog import Json
from toolscout.session.entries import size
from toolscout.session.meta import CALL_TOOL
from toolscout.session.validation import Fault

UNASKED = "Tools found automatically for this conversation; the user did not write this."
CALL_AGAIN = "Correct the arguments and call it again."
NO_QUERY = {
    "error": 'The search needs a "query".',
    "next": 'Search again with {"query": "what you need to do"}.',
}
SEARCH_FAILED = {
    "error": "Tool search is not working at the moment.",
    "next": "Use the tools that you have, or tell the user to try again later.",
}
CUT_OFF = {
    "error": "A length limit or a filter cut your reply off inside this call, so it was not run.",
    "next": "If it was too long, make the call again with shorter arguments.",
}
DROPPED = {
    "error": "Your last function call was invalid, so nothing was run.",
    "next": "Call only declared functions. Run a found tool through call_tool.",
}


def after_search(any_found: bool, any_fit: bool) -> str:
    if not any_found:
        return "No tool matches. Search once with other words, or tell the user there is none."
    return (
        "" if any_fit else "If none of these fits, search once with other words, or tell the user."
    )


def stop(any_found: bool) -> str:
    call = "Run one of the nearest tools with call_tool if it fits. Otherwise answer"
    return (
        f"Stop searching: it finds nothing new. {call if any_found else 'Answer'} without a tool, "
        "or tell the user what you cannot do."
    )


def unreadable(meta_tool: str, cause: Exception) -> Json:
    shape = '{"name": "...", "arguments": {...}}' if meta_tool == CALL_TOOL else '{"query": "..."}'
    return {"error": f"Nothing was run: {cause}.", "next": f"Call {meta_tool} with {shape}."}


def unknown(name: str, gone: bool, nearest: Sequence[str]) -> Json:
    return {
        "error": f"{name} is no longer available." if gone else f"There is no tool named {name}.",
        **({"nearest": list(nearest)} if nearest else {}),
        "next": "Use another tool, or search for what you need to do.",
    }


def needs_setup(name: str, todo: str) -> Json:
    return {
        "error": f"{name} was not run, as it needs set-up first.",
        "needs_setup": {name: todo},
        "next": "Tell the user what to do, and do not search for another way. "
        "Call it again once they have done it.",
    }


def not_read_only(name: str) -> Json:
    return {
        "error": f"{name} is not marked read-only, so it was not run.",
        "next": "Run it with call_tool.",
    }


def broken_schema(name: str) -> Json:
    return {
        "error": f"{name} was not run: its own schema is faulty, so these arguments cannot be "
        "checked.",
        "next": "Leave out optional arguments, use another tool, or tell the user.",
    }


def invalid(name: str, faults: Sequence[Fault], budget: int, *, explain: bool) -> Json:
    """`explain` adds each field's own schema, for a tool whose whole schema may not fit."""
    problems: list[Json] = []
    for fault in faults:
        problem: Json = {"field": fault.field[:200]} if fault.field else {}
        problem["problem"] = fault.message
        if explain and fault.field and size(fault.schema) <= budget // 10:
            problem["schema"] = fault.schema
        if not problems or size([*problems, problem]) <= budget // 3:
            problems.append(problem)
    return {"error": f"{name} was not run: its arguments are wrong.", "problems": problems}
