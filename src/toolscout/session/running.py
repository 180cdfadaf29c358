"""Running the user's tools, which may be sync or async, from sync or async code."""

import asyncio
import copy
import functools
import inspect
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from toolscout.catalog import Catalog, Json
from toolscout.errors import InputError
from toolscout.session.events import ToolCall

Execute = Callable[[str, Json], Any]
Job = Callable[[], Any]


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Any
    """What the tool returned or raised."""
    seconds: float | None = None


def job_for(call: ToolCall, execute: Execute | None, catalog: Catalog) -> Job:
    # The originals may be part of the caller's history, which a tool must not be able to edit.
    arguments = copy.deepcopy(call.arguments)
    if execute is not None:
        return functools.partial(execute, call.name, arguments)
    if (tool := catalog.get(call.name)) is None:
        return lambda: LookupError(f"{call.name} is no longer available")
    if tool.function is None:
        raise InputError(
            f"the model called {call.name!r}, which has no function of its own; "
            "pass execute(name, arguments) to respond"
        )
    return functools.partial(tool.function, **arguments)


def run(job: Job) -> Outcome:
    started = time.perf_counter()
    try:
        result = job()
        if inspect.isawaitable(result):
            # In a thread of its own, as this one may have a running loop, as in a notebook.
            with ThreadPoolExecutor(1) as thread:
                result = thread.submit(asyncio.run, _awaited(result)).result()
    except Exception as error:  # Whatever a tool raises is the model's to hear.
        result = error
    return Outcome(result, time.perf_counter() - started)


async def run_async(job: Job) -> Outcome:
    started = time.perf_counter()
    try:
        result = job() if inspect.iscoroutinefunction(job) else await asyncio.to_thread(job)
        if inspect.isawaitable(result):
            result = await result
    except Exception as error:  # As above.
        result = error
    return Outcome(result, time.perf_counter() - started)


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    return await awaitable
