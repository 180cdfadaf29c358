"""`Session`: a conversation on one provider's wire. It only ever gives messages to append."""

import asyncio
import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from toolscout.catalog import Json
from toolscout.errors import InputError
from toolscout.formats.values import all_dumped, walk
from toolscout.formats.wire import Answer, Call
from toolscout.formats.wires import find_wire, read_response
from toolscout.search.index import Index
from toolscout.session import advice
from toolscout.session.context import Allow, Hook
from toolscout.session.entries import digest, trace
from toolscout.session.events import ToolCall
from toolscout.session.meta import CALL_TOOL, SEARCH_TOOLS
from toolscout.session.parcel import Setup
from toolscout.session.results import to_answer
from toolscout.session.running import Execute, Job, Outcome, job_for, run, run_async
from toolscout.session.scout import Scout
from toolscout.session.searches import MOST_FRUITLESS
from toolscout.session.state import Settings, State, Step
from toolscout.session.validation import is_valid_schema

_DEFAULTS = Settings()


class Session:
    """One conversation with one model. Use it for one step at a time; share the index freely."""

    def __init__(
        self,
        index: Index,
        wire: str = "anthropic",
        *,
        core: Iterable[str] = (),
        native: bool = False,
        allow: Allow | None = None,
        setup: Setup | None = None,
        on_event: Hook | None = None,
        covers: str | None = None,
        budget: int = _DEFAULTS.budget,
        limit: int = _DEFAULTS.limit,
        learn: bool = False,
    ) -> None:
        scout = Scout(
            index,
            core=core,
            covers=covers,
            settings=Settings(budget, limit, learn),
            allow=allow,
            setup=setup,
            on_event=on_event,
        )
        for name, definition in scout.state.core.items():
            if not is_valid_schema(definition.input_schema):
                raise InputError(
                    f"the schema of {name!r} is not valid JSON Schema, so the provider would "
                    "refuse every request; correct it or take it out of core"
                )
        self._open(scout, wire, native)

    @classmethod
    def restore(
        cls,
        text: str | bytes,
        index: Index,
        *,
        wire: str | None = None,
        native: bool | None = None,
        allow: Allow | None = None,
        setup: Setup | None = None,
        on_event: Hook | None = None,
    ) -> Self:
        """Continue from `dump`, on another wire if one is given. Pass the callbacks again."""
        state = State.restore(text)
        if state.restricted and allow is None:
            raise InputError("the saved session had an allow rule; pass allow= to restore too")
        wire = wire or state.wire or "anthropic"
        native = state.native and wire == state.wire if native is None else native
        if (wire, native) != (state.wire, state.native):
            state.leave_wire()
        session = cls.__new__(cls)
        scout = Scout(index, allow=allow, setup=setup, on_event=on_event, state=state)
        session._open(scout, wire, native)
        return session

    def _open(self, scout: Scout, wire: str, native: bool) -> None:
        self._wire = find_wire(wire, native=native)
        self._wire_name = wire
        self._scout = scout
        self._state = scout.state
        self._state.wire, self._state.native = wire, bool(native)

    def dump(self) -> str:
        """Versioned JSON text, for `restore`. The messages are not in it."""
        return self._state.dump()

    @property
    def tools(self) -> list[Any]:
        """The request's `tools`. Read it for every request: native delivery appends to it."""
        state = self._state
        if state.native:
            others, loaded = [*state.core.values(), state.call], list(state.loaded.values())
            return list(all_dumped(self._wire.native_tools(state.search, others, loaded)))
        return list(all_dumped(self._wire.tools(self._scout.definitions)))

    @property
    def found(self) -> tuple[str, ...]:
        """The names of the tools delivered so far, the latest last."""
        return tuple(self._state.found)

    def prefetch(self, user_text: str) -> list[Any]:
        """Messages to append after the user's, with the tools that it needs. Often none."""
        self._state.abandon_step()
        return self._aside(self._scout.prefetch(user_text, native=self._loads_unasked))

    async def aprefetch(self, user_text: str) -> list[Any]:
        return await asyncio.to_thread(self.prefetch, user_text)

    def respond(self, reply: Any, execute: Execute | None = None) -> list[Any]:
        """Messages that answer the reply's calls; none when the model has finished its turn.

        `execute(name, arguments)` runs each real tool, in order. Without it, `tool.function` does.
        """
        jobs = self._jobs(reply, execute)
        return self._close({id: run(job) for id, job in jobs.items()})

    async def arespond(self, reply: Any, execute: Execute | None = None) -> list[Any]:
        """`respond`, with the tools running concurrently; sync ones run in threads."""
        jobs = await asyncio.to_thread(self._jobs, reply, execute)
        outcomes = await asyncio.gather(*map(run_async, jobs.values()))
        return await asyncio.to_thread(self._close, dict(zip(jobs, outcomes, strict=True)))

    def begin(self, reply: Any) -> list[ToolCall]:
        """The first half of `respond`: the real calls, for you to run and pass to `finish`."""
        calls, lost_context = read_response(self._wire_name, reply)
        state = self._state
        state.abandon_step()
        if lost_context:
            state.forget(state.found)
        if any(call.dropped for call in calls):
            # Such a fault may come back at every step, so the turn must be able to end.
            state.fruitless += 1
            calls = calls if state.fruitless < MOST_FRUITLESS else []
        if not calls:
            self._scout.end_turn()
        before, fruitless = dict(state.found), state.fruitless
        state.step = step = Step([], [])
        try:
            for call, id in zip(calls, _distinct_ids(calls), strict=True):
                if call.native_search or call.name == SEARCH_TOOLS:
                    # Searches made together count as one: the model saw none of their answers.
                    state.fruitless = min(state.fruitless, fruitless)
                step.calls.append((replace(call, arguments=None), self._handle(call, id)))
        finally:
            step.delivered = [name for name in state.found if state.found[name] != before.get(name)]
        return self.pending

    @property
    def pending(self) -> list[ToolCall]:
        """The calls that `begin` gave and `finish` has not answered yet."""
        calls = self._state.step.calls if self._state.step else []
        # The arguments may be part of the caller's history, which a tool must not be able to edit.
        return [copy.deepcopy(to) for _, to in calls if isinstance(to, ToolCall)]

    def finish(self, results: Mapping[str, Any]) -> list[Any]:
        """The second half of `respond`. `results` has, by call id, each result or exception."""
        if self._state.step is None:
            raise InputError("no reply is waiting for results; call begin(reply) first")
        expected = [call.id for call in self.pending]
        if not isinstance(results, Mapping) or set(results) != set(expected):
            raise InputError(f"finish needs one result for each of the call ids {expected}")
        return self._close({id: Outcome(result) for id, result in results.items()})

    def compacted(self, messages: Iterable[Any]) -> None:
        """Say what is left of the conversation. Schemas that are not in it will be sent again."""
        if not isinstance(messages, Iterable):
            raise InputError("compacted takes the messages that are left; pass [] if none are")
        state, view = self._state, self._scout.view()
        left = self._wire.in_context(
            all_dumped([messages] if isinstance(messages, str) else [*messages])
        )
        text = "\n".join(node for node in walk(left) if isinstance(node, str))
        loaded = self._wire.loaded_names(left)
        on_their_way = state.step.delivered if state.step else []
        for name in state.found.keys() - on_their_way:
            state.found[name] = None
            if tool := view.find(name):
                definition = view.definition(tool)
                is_loaded = definition.name in loaded and state.loaded.get(name) == definition
                if is_loaded or trace(definition) in text:
                    state.found[name] = digest(definition)
        state.forgive_searches()

    def recap(self) -> list[Any]:
        """Messages that bring back found tools that the model cannot see, the latest first."""
        tools = filter(None, map(self._scout.view().find, reversed(self._state.found)))
        return self._aside(self._scout.offer(list(tools), native=self._loads_unasked))

    @property
    def _loads_unasked(self) -> bool:
        return self._state.native and self._wire.loads_unasked

    def _aside(self, answer: Answer | None) -> list[Json]:
        return all_dumped(self._wire.aside(answer)) if answer else []

    def _handle(self, call: Call, id: str) -> Answer | ToolCall:
        name = SEARCH_TOOLS if call.native_search else call.name
        if call.dropped:
            return self._scout.refuse(CALL_TOOL, "invalid_arguments", advice.DROPPED)
        if call.cut_off:
            return self._scout.refuse(name, "cut_off", advice.CUT_OFF)
        # Where the provider has its own kind of search call, only its answer can load tools.
        native = self._state.native and call.native_search == self._wire.loads_unasked
        return self._scout.handle(name, call.arguments, id=id, native=native)

    def _jobs(self, reply: Any, execute: Execute | None) -> dict[str, Job]:
        if execute is not None and not callable(execute):
            raise InputError("execute must be a function of a tool's name and its arguments")
        calls = self.begin(reply)
        return {call.id: job_for(call, execute, self._scout.index.catalog) for call in calls}

    def _close(self, outcomes: Mapping[str, Outcome]) -> list[Json]:
        step, self._state.step = self._state.step, None
        answered = [
            (call, to if isinstance(to, Answer) else self._conclude(to, outcomes[to.id]))
            for call, to in (step.calls if step else ())
        ]
        return all_dumped(self._wire.answers(answered)) if answered else []

    def _conclude(self, call: ToolCall, outcome: Outcome) -> Answer:
        answer = to_answer(outcome.result)
        error = outcome.result if isinstance(outcome.result, BaseException) else None
        self._scout.finished(call, failed=answer.is_error, error=error, seconds=outcome.seconds)
        return answer


def _distinct_ids(calls: Sequence[Call]) -> list[str]:
    """Gemini may give no ids, and some OpenAI-compatible servers repeat one."""
    ids = [call.id for call in calls if call.id]
    return ids if len(set(ids)) == len(calls) else [f"call_{n}" for n in range(len(calls))]
