"""One step of a conversation: what the model is shown, and what its meta-tool calls come to."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from toolscout.catalog import Json, Tool
from toolscout.formats.wire import Answer, Definition
from toolscout.search.index import Index
from toolscout.session.arguments import UnreadableArguments, read_arguments
from toolscout.session.calls import unwrap
from toolscout.session.events import ToolCall
from toolscout.session.meta import CALL_TOOL, call_definition, search_definition
from toolscout.session.scout import Scout
from toolscout.session.state import Settings
from toolscout.session.tokens import compact

NOT_RUN = Answer(
    [compact({"error": "Nothing was run.", "next": "Make the call again."})], is_error=True
)


def meta_tools(covers: str = "") -> list[Definition]:
    return [call_definition(), search_definition(covers)]


@dataclass(frozen=True, slots=True)
class Step:
    """Its methods search or validate, so call them off the event loop."""

    index: Index
    names: Collection[str]
    covers: str
    settings: Settings

    def offers(self, tool: Tool) -> bool:
        return tool.name in self.names

    def handle(self, meta_tool: str, arguments: Any) -> Answer | ToolCall:
        """The answer to a call to a meta-tool, or the real call that it stands for."""
        scout = Scout(
            self.index,
            covers=self.covers,
            settings=self.settings,
            allow=self.offers,
            always_send=True,
        )
        outcome = scout.handle(meta_tool, arguments)
        # A copy, so that an edit to the real call is not also one to what the model wrote.
        return deepcopy(outcome) if isinstance(outcome, ToolCall) else outcome

    def real_call(self, name: str, arguments: Any) -> ToolCall | None:
        """What to give the framework in place of the model's call, if anything."""
        if name != CALL_TOOL:
            return None
        outcome = self.handle(name, arguments)
        return outcome if isinstance(outcome, ToolCall) else None

    def answer(self, meta_tool: str, arguments: Any) -> Answer:
        """For a call that reached the meta-tool itself. To run it here would skip approval."""
        outcome = self.handle(meta_tool, arguments)
        return outcome if isinstance(outcome, Answer) else NOT_RUN

    def find(self, query: str) -> list[str]:
        """The best tools by name, for a framework that delivers them itself."""
        hits = self.index.search(query, self.settings.limit, allow=self.offers)
        return [hit.tool.name for hit in hits]


def as_written(written: Any, arguments: Any) -> Any:
    """The `call_tool` arguments that the history shows for a real call.

    They are the model's own, so that the prompt's front never changes, unless the application has
    since edited the real call: what it redacted must stay redacted.
    """
    name, original = unwrap(read_arguments(written))
    try:
        arguments = read_arguments(arguments)
    except UnreadableArguments:
        arguments = {}
    if arguments == read_arguments(original):
        return written
    edited: Json = {"name": name, "arguments": arguments}
    return compact(edited) if isinstance(written, str) else edited
