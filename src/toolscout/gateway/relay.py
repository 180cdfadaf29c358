"""A host's request on its way through a server: its deadline, progress and questions."""

import math
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

import anyio
from mcp import MCPError, types

from toolscout.catalog import Json
from toolscout.gateway.callers import ELICIT, Caller
from toolscout.gateway.connection import Connection

MAX_ROUNDS = 100
_POLL_SECONDS = 0.25

current: ContextVar["Relay | None"] = ContextVar("relay", default=None)
"""The SDK's HTTP transport hands this on to whatever arrives on that request's stream."""


class Relay:
    def __init__(self, caller: Caller, seconds: float) -> None:
        self._caller = caller
        self._seconds = seconds
        self._scope = anyio.CancelScope()
        self.questions = 0
        self.begun = False
        """Whether the server has answered one of its rounds, and so may have acted."""

    async def send(
        self, connection: Connection, method: str, params: Json, input_schema: Json | None
    ) -> Json:
        """Raises `TimeoutError` after `seconds` with no progress and no question to the user."""
        caller, token = self._caller, current.set(self)
        params = params | ({"_meta": caller.meta} if caller.meta else {})
        answers: Json = {}
        try:
            with self._scope:
                for _ in range(MAX_ROUNDS):
                    self._restart_clock()
                    result = await connection.request(
                        method,
                        params | answers,
                        on_progress=self._progress if caller.wants_progress else None,
                        capabilities=caller.capabilities,
                        input_schema=input_schema,
                    )
                    if not connection.stateless or result.get("resultType") != "input_required":
                        return result
                    self.begun = True
                    answers = await self._answer(result)
                raise MCPError(
                    types.INTERNAL_ERROR, f"The server asked for input {MAX_ROUNDS} times"
                )
            raise TimeoutError
        finally:
            current.reset(token)

    async def ask(self, method: Any, params: Any) -> Json:
        if method != ELICIT or not isinstance(params, Mapping):
            raise MCPError(types.METHOD_NOT_FOUND, f"The gateway does not relay {method}")
        self.questions += 1
        self._restart_clock()
        try:
            return await self._caller.ask(dict(params))
        finally:
            self.questions -= 1
            self._restart_clock()

    async def _answer(self, result: Json) -> Json:
        state = {"requestState": result["requestState"]} if "requestState" in result else {}
        requests = result.get("inputRequests")
        if not isinstance(requests, dict) or not requests:
            await anyio.sleep(_POLL_SECONDS)
            return state
        responses = {
            key: await self.ask(request.get("method"), request.get("params"))
            for key, request in requests.items()
            if isinstance(request, dict)
        }
        return state | {"inputResponses": responses}

    async def _progress(self, progress: float, total: float | None, message: str | None) -> None:
        self._restart_clock()
        await self._caller.progress(progress, total, message)

    def _restart_clock(self) -> None:
        self._scope.deadline = math.inf if self.questions else anyio.current_time() + self._seconds
