"""Whether a call may run: its tool exists, is permitted and set up, and its arguments fit."""

from typing import Any

from toolscout.catalog import Json, Tool
from toolscout.errors import ToolscoutError, warn
from toolscout.formats.wire import Answer
from toolscout.search.texts import words
from toolscout.session import advice
from toolscout.session.arguments import UnreadableArguments, read_arguments
from toolscout.session.context import Context
from toolscout.session.entries import size
from toolscout.session.events import ToolCall
from toolscout.session.validation import BrokenSchema, Fault, find_faults
from toolscout.session.view import View

_NEAREST = 3
_LONGEST_NAME_READ = 200


def unwrap(wrapper: Json) -> tuple[str, Any]:
    """The name and arguments inside a `call_tool`."""
    name = wrapper.get("name")
    if not isinstance(name, str) or not name.strip():
        raise UnreadableArguments('"name" must be the name of a tool')
    if stray := [key for key in wrapper if key not in ("name", "arguments")]:
        raise UnreadableArguments(f'{str(stray[0])[:40]!r} belongs inside "arguments"')
    return name.strip(), wrapper.get("arguments")


def resolve(
    context: Context, name: str, arguments: Any, *, id: str, read_only: bool
) -> Answer | ToolCall:
    view = context.view()
    if (tool := view.find(name)) is None:
        return _unknown(context, view, name[:_LONGEST_NAME_READ])
    alias = view.alias(tool)
    if read_only and not tool.read_only:
        return context.refuse(tool.name, "not_read_only", advice.not_read_only(alias))
    if context.setup and (todo := context.setup(tool)):
        return context.refuse(tool.name, "needs_setup", advice.needs_setup(alias, todo))
    try:
        arguments = read_arguments(arguments)
        faults = find_faults(tool.input_schema, arguments)
    except UnreadableArguments as error:
        faults = [Fault("", str(error), None)]
    except BrokenSchema as error:
        if not context.tools_check_arguments:
            warn(f"the schema of {tool.name!r} cannot be checked, so it was not run: {error}")
            return context.refuse(tool.name, "broken_schema", advice.broken_schema(alias))
        faults = []
    if faults:
        return _invalid(context, tool, alias, faults)
    with context.lock:
        context.state.forgive_searches()
    return ToolCall(id, tool.name, arguments)


def _unknown(context: Context, view: View, name: str) -> Answer:
    """A forbidden tool gets the very answer of one that does not exist."""
    nearest = view.spelled_like(name, _NEAREST)
    if len(nearest) < _NEAREST and name.strip():
        try:
            hits = context.index.search(words(name), _NEAREST, allow=context.allow)
            nearest += [hit.tool for hit in hits]
        except ToolscoutError as error:
            warn(f"a search failed: {error}")
    aliases = list(dict.fromkeys(map(view.alias, nearest)))[:_NEAREST]
    state = context.state
    gone = any(view.was_called(name, known) for known in (*state.found, *state.core))
    return context.refuse(name, "gone" if gone else "unknown", advice.unknown(name, gone, aliases))


def _invalid(context: Context, tool: Tool, alias: str, faults: list[Fault]) -> Answer:
    context.report("miss", (tool.name,), reason="invalid_arguments")
    budget = context.state.settings.budget
    head = advice.invalid(alias, faults, budget, explain=size(tool.input_schema) > budget // 2)
    with context.lock:
        parcel = context.parcel(spent=size(head))
        parcel.add(tool)
        return context.send(parcel, head=head, advice=advice.CALL_AGAIN, error=True)
