"""`Scout`: one conversation's searches and calls, for any provider or framework.

Invariants:
- `definitions` never changes once the conversation has started.
- Search and dispatch look at one catalog through one `allow`, so what is found can be called.
- Nothing that the model writes raises: it gets an answer that says what to do next.
"""

import threading
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from toolscout.catalog import Json, Tool
from toolscout.errors import InputError, ToolscoutError, ToolscoutWarning
from toolscout.formats.wire import Answer, Definition, declarable, plain
from toolscout.search.hits import Hit
from toolscout.search.index import Index
from toolscout.search.texts import encodable, words
from toolscout.session import advice
from toolscout.session.aliases import NAME_LIMIT
from toolscout.session.arguments import (
    BrokenSchema,
    Fault,
    UnreadableArguments,
    find_faults,
    read_arguments,
)
from toolscout.session.entries import size
from toolscout.session.events import Event, ToolCall
from toolscout.session.meta import CALL_TOOL, SEARCH_TOOLS, call_definition, search_definition
from toolscout.session.parcel import Parcel, Setup
from toolscout.session.state import Settings, State
from toolscout.session.tokens import compact
from toolscout.session.view import View

Allow = Callable[[Tool], bool]
Hook = Callable[[Event], object]

MOST_FRUITLESS = 3
_NEAREST = 3
_TURNS_KEPT = 2
_LONGEST_TURN_KEPT = 500
_MOST_REMEMBERED = 200
_LONGEST_NAME_READ = 200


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
        name_limit: int = NAME_LIMIT,
        state: State | None = None,
    ) -> None:
        """`always_send` is for a caller that cannot know what the model still sees."""
        self.index = index
        self._allow = allow
        self._setup = setup
        self._on_event = on_event
        self._always_send = always_send
        self._name_limit = name_limit
        self._lock = threading.RLock()
        self.state = state or self._start(core, covers, settings or Settings())

    @property
    def definitions(self) -> list[Definition]:
        """The core tools, `call_tool` and `search_tools`."""
        return [*self.state.core.values(), self.state.call, self.state.search]

    def view(self) -> View:
        return View(self.index.catalog, self._allow, self._name_limit)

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
                name, arguments = _unwrap(read_arguments(arguments))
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
        state, started = self.state, time.perf_counter()
        query = self.view().unaliased(encodable(query))
        try:
            fitting = self.index.select(query, limit=state.settings.limit, allow=self._allow)
            ranked = self.index.search(query, state.settings.limit, allow=self._allow)
        except ToolscoutError as error:
            _warn(f"a search failed: {error}")
            return self.refuse(SEARCH_TOOLS, "search_failed", advice.SEARCH_FAILED)
        hits = _candidates(fitting, ranked, state.settings.limit)
        self._report("search", _names(hits), query=query, seconds=time.perf_counter() - started)
        with self._lock:
            parcel = self._parcel(native)
            self._judge(query, fitting, parcel)
            if state.fruitless >= MOST_FRUITLESS:
                return self._stop(fitting, hits, parcel)
            for place, hit in enumerate(hits, 1):
                if self._always_send or "name" in hit.signals or not parcel.is_known(hit.tool):
                    parcel.add(hit.tool, followed_by=len(hits) - place)
                else:
                    parcel.mention(hit.tool)
            self._note_leads(query, hits)
            return self._send(parcel, advice=advice.after_search(bool(hits), bool(fitting)))

    def prefetch(self, text: str, *, native: bool = False) -> Answer | None:
        """The tools that a user's turn needs and the model cannot see yet, if there are any."""
        if not isinstance(text, str):
            raise InputError(f"prefetch takes the user's words as text, not {type(text).__name__}")
        self.end_turn()
        if not text.strip():
            return None
        state, started, text = self.state, time.perf_counter(), encodable(text)
        limit, history = state.settings.limit, tuple(state.turns)
        hits = self.index.select(text, limit=limit, history=history, allow=self._allow)
        self._report("prefetch", _names(hits), query=text, seconds=time.perf_counter() - started)
        with self._lock:
            state.turns = [*state.turns, text[:_LONGEST_TURN_KEPT]][-_TURNS_KEPT:]
            self._note_leads(text, hits)
            return self.offer([hit.tool for hit in hits], native=native)

    def offer(self, tools: Sequence[Tool], *, native: bool = False) -> Answer | None:
        """Delivers, unasked, those of the tools that the model cannot see."""
        with self._lock:
            parcel = self._parcel(native)
            new = [tool for tool in tools if self._always_send or not parcel.is_known(tool)]
            for tool in new:
                parcel.add(tool)
            return self._send(parcel, head={"note": advice.UNASKED}) if new else None

    def resolve(
        self, name: str, arguments: Any, *, id: str = "", read_only: bool = False
    ) -> Answer | ToolCall:
        """Checks a call to a real tool, by its name or alias."""
        view = self.view()
        if (tool := view.find(name)) is None:
            return self._unknown(name[:_LONGEST_NAME_READ], view)
        alias = view.alias(tool)
        if read_only and not tool.read_only:
            return self.refuse(tool.name, "not_read_only", advice.not_read_only(alias))
        if self._setup and (todo := self._setup(tool)):
            return self.refuse(tool.name, "needs_setup", advice.needs_setup(alias, todo))
        try:
            arguments = read_arguments(arguments)
            faults = find_faults(tool.input_schema, arguments)
        except UnreadableArguments as error:
            faults = [Fault("", str(error), None)]
        except BrokenSchema as error:
            _warn(f"the schema of {tool.name!r} cannot be checked, so it was not run: {error}")
            return self.refuse(tool.name, "broken_schema", advice.broken_schema(alias))
        if faults:
            return self._invalid(tool, alias, faults)
        with self._lock:
            self.state.fruitless, self.state.offered = 0, []
        return ToolCall(id, tool.name, arguments)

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
        self._report("call", (call.name,), reason=reason, error=error, seconds=seconds)
        if not reason and (query := self.state.leads.pop(call.name, None)):
            try:
                self.index.learn(query, call.name)
            except ToolscoutError as failure:
                _warn(f"nothing was learned from the call to {call.name!r}: {failure}")

    def end_turn(self) -> None:
        """The user speaks next, so earlier searches no longer count against the model."""
        with self._lock:
            self.state.fruitless, self.state.offered, self.state.leads = 0, [], {}

    def refuse(self, name: str, reason: str, body: Json) -> Answer:
        self._report("miss", (name,), reason=reason)
        return Answer([compact(body)], is_error=True)

    def _start(self, core: Iterable[str], covers: str | None, settings: Settings) -> State:
        view = self.view()
        pinned = {}
        for name in [core] if isinstance(core, str) else _in_order(core):
            if tool := view.find(self.index.catalog.require(name).name):
                schema = plain(tool.input_schema)
                pinned[name] = Definition(view.alias(tool), tool.description, declarable(schema))
        search = search_definition(view.coverage() if covers is None else covers)
        return State(settings, search, call_definition(), pinned, restricted=bool(self._allow))

    def _judge(self, query: str, fitting: list[Hit], parcel: Parcel) -> None:
        """A search bears fruit when a fitting tool is new to this run of searches, or changed."""
        state = self.state
        new = [name for name in _names(fitting) if name not in state.offered]
        changed = any(state.found.get(h.tool.name) and not parcel.is_known(h.tool) for h in fitting)
        state.offered = [*state.offered, *new][-_MOST_REMEMBERED:]
        state.fruitless = 0 if new or changed else state.fruitless + 1
        if state.fruitless:
            self._report("miss", (), query=query, reason="repeated" if fitting else "no_match")

    def _stop(self, fitting: list[Hit], hits: list[Hit], parcel: Parcel) -> Answer:
        """Short, but it still names what was found, and any of that can be called."""
        view = self.view()
        if fitting and self._always_send:
            parcel.add(fitting[0].tool)
        elif fitting:
            parcel.mark(fitting[0].tool)
        nearest = [view.alias(hit.tool) for hit in (fitting or hits)[:_NEAREST]]
        return self._send(parcel, head={"nearest": nearest}, advice=advice.stop(bool(nearest)))

    def _unknown(self, name: str, view: View) -> Answer:
        """A forbidden tool gets the very answer of one that does not exist."""
        nearest = view.spelled_like(name, _NEAREST)
        if len(nearest) < _NEAREST and name.strip():
            try:
                nearest += [h.tool for h in self.index.search(words(name), 3, allow=self._allow)]
            except ToolscoutError as error:
                _warn(f"a search failed: {error}")
        aliases = list(dict.fromkeys(map(view.alias, nearest)))[:_NEAREST]
        state = self.state
        gone = any(view.was_called(name, known) for known in (*state.found, *state.core))
        return self.refuse(name, "gone" if gone else "unknown", advice.unknown(name, gone, aliases))

    def _invalid(self, tool: Tool, alias: str, faults: list[Fault]) -> Answer:
        self._report("miss", (tool.name,), reason="invalid_arguments")
        budget = self.state.settings.budget
        head = advice.invalid(alias, faults, budget, explain=size(tool.input_schema) > budget // 2)
        with self._lock:
            parcel = self._parcel(native=False, spent=size(head))
            parcel.add(tool)
            return self._send(parcel, head=head, advice=advice.CALL_AGAIN, error=True)

    def _parcel(self, native: bool, spent: int = 0) -> Parcel:
        return Parcel(self.state, self.view(), self._setup, native=native, spent=spent)

    def _send(self, parcel: Parcel, **contents: Any) -> Answer:
        if parcel.delivered:
            self._report("delivery", tuple(parcel.delivered), tokens=parcel.tokens)
        return parcel.answer(**contents)

    def _note_leads(self, query: str, hits: list[Hit]) -> None:
        if self.state.settings.learn:
            # A query that names the tool says nothing about how requests are worded.
            leads = {hit.tool.name: query for hit in hits if "name" not in hit.signals}
            self.state.leads = dict(list((self.state.leads | leads).items())[-_MOST_REMEMBERED:])

    def _report(self, kind: Any, tools: tuple[str, ...], **details: Any) -> None:
        if self._on_event:
            try:
                self._on_event(Event(kind=kind, tools=tools, **details))
            except Exception as error:  # A faulty logger must not lose a tool's result.
                _warn(f"on_event raised {error!r}")


def _unwrap(wrapper: Json) -> tuple[str, Any]:
    name = wrapper.get("name")
    if not isinstance(name, str) or not name.strip():
        raise UnreadableArguments('"name" must be the name of a tool')
    if stray := [key for key in wrapper if key not in ("name", "arguments")]:
        raise UnreadableArguments(f'{str(stray[0])[:40]!r} belongs inside "arguments"')
    return name.strip(), wrapper.get("arguments")


def _candidates(fitting: list[Hit], ranked: list[Hit], limit: int) -> list[Hit]:
    """The tools that fit, then the next best: the model asked, and judges better than a score."""
    names = _names(fitting)
    return [*fitting, *(hit for hit in ranked if hit.tool.name not in names)][:limit]


def _in_order(names: Iterable[str]) -> Iterable[str]:
    # A set's order differs from process to process.
    return sorted(names) if isinstance(names, set | frozenset) else names


def _names(hits: Iterable[Hit]) -> tuple[str, ...]:
    return tuple(hit.tool.name for hit in hits)


def _warn(message: str) -> None:
    warnings.warn(message, ToolscoutWarning, stacklevel=2)
