"""Answering searches, prefetching, and stopping a model that searches in circles."""

import time
from collections.abc import Iterable, Sequence

from toolscout.catalog import Tool
from toolscout.errors import ToolscoutError, warn
from toolscout.formats.wire import Answer
from toolscout.search.hits import Hit
from toolscout.search.texts import encodable
from toolscout.session import advice
from toolscout.session.context import Context
from toolscout.session.meta import SEARCH_TOOLS
from toolscout.session.parcel import Parcel
from toolscout.session.state import State

MOST_FRUITLESS = 3
# `select` keeps long shots, which even nonsense finds, so a hopeless run would never be stopped.
_LEAST_CONFIDENCE_TO_FIT = 0.4
_NAMED_WHEN_STOPPING = 3
_TURNS_KEPT = 2
_LONGEST_TURN_KEPT = 500
_MOST_REMEMBERED = 200


def search(context: Context, query: str, *, native: bool) -> Answer:
    state, index, started = context.state, context.index, time.perf_counter()
    query, limit = context.view().unaliased(encodable(query)), state.settings.limit
    try:
        selected = index.select(query, limit=limit, allow=context.allow)
        ranked = index.search(query, limit, allow=context.allow)
    except ToolscoutError as error:
        warn(f"a search failed: {error}")
        return context.refuse(SEARCH_TOOLS, "search_failed", advice.SEARCH_FAILED)
    hits, fitting = _candidates(selected, ranked, limit), list(filter(_fits, selected))
    context.report("search", _names(hits), query=query, seconds=time.perf_counter() - started)
    with context.lock:
        parcel = context.parcel(native=native)
        state.fruitless = 0 if _bears_fruit(state, fitting, parcel) else state.fruitless + 1
        state.offered = list(dict.fromkeys([*state.offered, *_names(fitting)]))[-_MOST_REMEMBERED:]
        if state.fruitless:
            context.report("miss", (), query=query, reason="repeated" if fitting else "no_match")
        if state.fruitless >= MOST_FRUITLESS:
            return _stop(context, fitting, hits, parcel)
        for place, hit in enumerate(hits, 1):
            if context.always_send or _is_named(hit) or not parcel.is_known(hit.tool):
                parcel.add(hit.tool, followed_by=len(hits) - place)
            else:
                parcel.mention(hit.tool)
        _note_leads(state, query, hits)
        return context.send(parcel, advice=advice.after_search(bool(hits), bool(selected)))


def prefetch(context: Context, text: str, *, native: bool) -> Answer | None:
    state, started, text = context.state, time.perf_counter(), encodable(text)
    hits = context.index.select(
        text, limit=state.settings.limit, history=tuple(state.turns), allow=context.allow
    )
    context.report("prefetch", _names(hits), query=text, seconds=time.perf_counter() - started)
    with context.lock:
        state.turns = [*state.turns, text[:_LONGEST_TURN_KEPT]][-_TURNS_KEPT:]
        _note_leads(state, text, hits)
        return offer(context, [hit.tool for hit in hits], native=native)


def offer(context: Context, tools: Sequence[Tool], *, native: bool) -> Answer | None:
    with context.lock:
        parcel = context.parcel(native=native)
        new = [tool for tool in tools if context.always_send or not parcel.is_known(tool)]
        for place, tool in enumerate(new, 1):
            parcel.add(tool, followed_by=min(len(new) - place, context.state.settings.limit))
        return context.send(parcel, head={"note": advice.UNASKED}) if new else None


def _candidates(selected: list[Hit], ranked: list[Hit], limit: int) -> list[Hit]:
    """The selected tools, then the next best: the model asked, and judges better than a score."""
    names = _names(selected)
    return [*selected, *(hit for hit in ranked if hit.tool.name not in names)][:limit]


def _fits(hit: Hit) -> bool:
    return _is_named(hit) or hit.confidence is None or hit.confidence >= _LEAST_CONFIDENCE_TO_FIT


def _bears_fruit(state: State, fitting: list[Hit], parcel: Parcel) -> bool:
    """A tool fits that is new to this run of searches, has changed, or was left out before."""
    return any(
        hit.tool.name not in state.offered
        or (state.found.get(hit.tool.name) and not parcel.is_known(hit.tool))
        or (hit is fitting[0] and _is_named(hit) and hit.tool.name not in state.found)
        for hit in fitting
    )


def _stop(context: Context, fitting: list[Hit], hits: list[Hit], parcel: Parcel) -> Answer:
    """Short, but it still names what was found, and any of that can be called."""
    best = fitting or hits
    if fitting and context.always_send:
        parcel.add(fitting[0].tool)
    elif best:
        parcel.mark(best[0].tool)
    view = context.view()
    nearest = [view.alias(hit.tool) for hit in best[:_NAMED_WHEN_STOPPING]]
    return context.send(parcel, head={"nearest": nearest}, advice=advice.stop(bool(nearest)))


def _note_leads(state: State, query: str, hits: list[Hit]) -> None:
    if state.settings.learn:
        # A tool that was asked for by name says nothing about how requests are worded.
        named = _names(filter(_is_named, hits))
        leads = (state.leads | dict.fromkeys(_names(hits), query)).items()
        state.leads = dict([lead for lead in leads if lead[0] not in named][-_MOST_REMEMBERED:])


def _is_named(hit: Hit) -> bool:
    return "name" in hit.signals


def _names(hits: Iterable[Hit]) -> tuple[str, ...]:
    return tuple(hit.tool.name for hit in hits)
