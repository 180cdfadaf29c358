"""`Scout`: one conversation's searches and calls, for any provider or framework.

Invariants:
- `definitions` never changes once the conversation has started.
- Search and dispatch look at one catalog through one `allow`, so what is found can be called.
- Nothing that the model writes raises: it gets an answer that says what to do next.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from toolscout.catalog import Json, Tool
from toolscout.errors import InputError, ToolscoutError, warn
from toolscout.formats.declarable import declarable
from toolscout.formats.values import all_dumped
from toolscout.formats.wire import Answer, Definition
from toolscout.search.index import Index
from toolscout.session import advice, calls, searches
from toolscout.session.aliases import NAME_LIMIT
from toolscout.session.arguments import UnreadableArguments, read_arguments
from toolscout.session.callbacks import checked
from toolscout.session.context import Allow, Context, Hook
from toolscout.session.events import ToolCall
from toolscout.session.meta import CALL_TOOL, SEARCH_TOOLS, call_definition, search_definition
from toolscout.session.parcel import Setup
from toolscout.session.state import Settings, State
from toolscout.session.view import View


class Scout:
    """Safe to use from several threads. `state` continues an earlier conversation."""

    def __init__(
        self,
        index: Index,
        *,
        core: Iterable[str] = (),
        covers: str | None = None,
        settings: Settings | None = None,
        allow: Allow | None = None,
        setup: Setup | None = None,
        on_event: Hook | None = None,
        always_send: bool = False,
        tools_check_arguments: bool = False,
        name_limit: int = NAME_LIMIT,
        state: State | None = None,
    ) -> None:
        """`always_send` is for a caller that cannot know what the model still sees.

        With `tools_check_arguments`, a call that a faulty schema cannot judge is left to the tool.
        """
        if not hasattr(index, "select"):  # Not isinstance: the gateway brings a stand-in.
            raise InputError(f"expected an Index, got {type(index).__name__}; use Index(catalog)")
        if not isinstance(covers, str | None):
            raise InputError('covers takes one text, such as "orders, refunds and shipping"')
        allow = checked("allow", allow)
        if state is None:
            view = View(index.catalog, allow, name_limit)
            search = search_definition(view.coverage() if covers is None else covers)
            pinned = _pinned(index, view, core)
            state = State(settings or Settings(), search, call_definition(), pinned)
        state.restricted = allow is not None
        self.index = index
        self.state = state
        self._context = Context(
            index=index,
            state=state,
            allow=allow,
            setup=checked("setup", setup),
            on_event=checked("on_event", on_event),
            always_send=always_send,
            tools_check_arguments=tools_check_arguments,
            name_limit=name_limit,
        )

    @property
    def definitions(self) -> list[Definition]:
        """The core tools, `call_tool` and `search_tools`."""
        return [*self.state.core.values(), self.state.call, self.state.search]

    def view(self) -> View:
        return self._context.view()

    def handle(
        self,
        name: str,
        arguments: Any,
        *,
        id: str = "",
        read_only: bool = False,
        native: bool = False,
    ) -> Answer | ToolCall:
        """Takes any call by the model: answers it, or gives the real call for you to run.

        Report how that went to `finished`. `read_only` refuses tools that may change something.
        """
        try:
            if name == CALL_TOOL:
                name, arguments = calls.unwrap(read_arguments(arguments))
                if name != SEARCH_TOOLS or self.view().find(name):
                    return self.resolve(name, arguments, id=id, read_only=read_only)
            if name == SEARCH_TOOLS:
                return self.search(read_arguments(arguments).get("query"), native=native)
        except UnreadableArguments as error:
            return self.refuse(name, "invalid_arguments", advice.unreadable(name, error))
        return self.resolve(name, arguments, id=id, read_only=read_only)

    def search(self, query: Any, *, native: bool = False) -> Answer:
        """The answer to `search_tools`: one JSON object, within the budget."""
        if not isinstance(query, str) or not query.strip():
            return self.refuse(SEARCH_TOOLS, "invalid_arguments", advice.NO_QUERY)
        return searches.search(self._context, query, native=native)

    def prefetch(self, text: str, *, native: bool = False) -> Answer | None:
        """The tools that a user's turn needs and the model cannot see yet, if there are any."""
        if not isinstance(text, str):
            raise InputError(f"prefetch takes the user's words as text, not {type(text).__name__}")
        self.end_turn()
        return searches.prefetch(self._context, text, native=native) if text.strip() else None

    def offer(self, tools: Sequence[Tool], *, native: bool = False) -> Answer | None:
        """Delivers, unasked, those of the tools that the model cannot see."""
        return searches.offer(self._context, tools, native=native)

    def resolve(
        self, name: str, arguments: Any, *, id: str = "", read_only: bool = False
    ) -> Answer | ToolCall:
        """Checks a call to a real tool, by its name or alias."""
        return calls.resolve(self._context, name, arguments, id=id, read_only=read_only)

    def refuse(self, name: str, reason: str, body: Json) -> Answer:
        """An error answer, reported to the hook as a miss."""
        return self._context.refuse(name, reason, body)

    def finished(
        self,
        call: ToolCall,
        *,
        failed: bool = False,
        error: BaseException | None = None,
        seconds: float | None = None,
    ) -> None:
        """Reports a call's outcome to the hook, and learns from it if it worked."""
        reason = "failed" if failed or error else None
        self._context.report("call", (call.name,), reason=reason, error=error, seconds=seconds)
        with self._context.lock:
            query = None if reason else self.state.leads.pop(call.name, None)
        if query:
            try:
                self.index.learn(query, call.name)
            except ToolscoutError as failure:
                warn(f"nothing was learned from the call to {call.name!r}: {failure}")

    def end_turn(self) -> None:
        """The user speaks next, so earlier searches no longer count against the model."""
        with self._context.lock:
            self.state.forgive_searches()
            self.state.leads = {}


def _pinned(index: Index, view: View, core: Iterable[str]) -> dict[str, Definition]:
    names = [core] if isinstance(core, str) or not isinstance(core, Iterable) else list(core)
    if strange := [type(name).__name__ for name in names if not isinstance(name, str)]:
        raise InputError(f"core takes the names of tools, not a {strange[0]}")
    if isinstance(core, set | frozenset):
        names.sort()  # A set's order differs from process to process.
    tools = filter(None, (view.find(index.catalog.require(name).name) for name in names))
    return {
        tool.name: Definition(
            view.alias(tool), tool.description, declarable(all_dumped(tool.input_schema))
        )
        for tool in tools
    }
