"""What one conversation's searches and calls share."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from toolscout.catalog import Json, Tool
from toolscout.errors import warn
from toolscout.formats.wire import Answer
from toolscout.search.index import Index
from toolscout.session.events import Event
from toolscout.session.parcel import Parcel, Setup
from toolscout.session.state import State
from toolscout.session.tokens import compact
from toolscout.session.view import View

Allow = Callable[[Tool], bool]
Hook = Callable[[Event], object]


@dataclass(frozen=True, kw_only=True)
class Context:
    index: Index
    state: State
    allow: Allow | None
    setup: Setup | None
    on_event: Hook | None
    always_send: bool
    tools_check_arguments: bool
    name_limit: int
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held while `state` is changed."""

    def view(self) -> View:
        return View(self.index.catalog, self.allow, self.name_limit)

    def parcel(self, *, native: bool = False, spent: int = 0) -> Parcel:
        return Parcel(self.state, self.view(), self.setup, native=native, spent=spent)

    def send(self, parcel: Parcel, **contents: Any) -> Answer:
        if parcel.delivered:
            self.report("delivery", tuple(parcel.delivered), tokens=parcel.tokens)
        return parcel.answer(**contents)

    def refuse(self, name: str, reason: str, body: Json) -> Answer:
        self.report("miss", (name,), reason=reason)
        return Answer([compact(body)], is_error=True)

    def report(self, kind: Any, tools: tuple[str, ...], **details: Any) -> None:
        if self.on_event:
            try:
                self.on_event(Event(kind=kind, tools=tools, **details))
            except Exception as error:  # A faulty logger must not lose a tool's result.
                warn(f"on_event raised {error!r}")
