"""All that a conversation must remember, and its stored form."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from toolscout.catalog import Json
from toolscout.errors import InputError
from toolscout.formats.wire import Answer, Call, Definition
from toolscout.session.events import ToolCall

FORMAT = "toolscout-session"
VERSION = 1


@dataclass(frozen=True, slots=True)
class Settings:
    budget: int = 3000
    """The most tokens in one answer to a search."""
    limit: int = 5
    """The most tools in one answer to a search."""
    learn: bool = False

    def __post_init__(self) -> None:
        for name, least in (("budget", 200), ("limit", 1)):
            value = getattr(self, name)
            if not isinstance(value, int) or value < least:
                raise InputError(f"{name} must be a whole number from {least} up, not {value!r}")


@dataclass(slots=True)
class Step:
    """A response whose calls are not all answered yet."""

    calls: list[tuple[Call, Answer | ToolCall]]
    delivered: list[str]
    """What its answers deliver, which the model never sees if the step is abandoned."""


@dataclass(slots=True)
class State:
    """Tools are keyed by the name that the catalog gave."""

    settings: Settings
    search: Definition
    call: Definition
    core: dict[str, Definition]
    """With the two meta-tools, fixed for the whole conversation."""
    wire: str | None = None
    native: bool = False
    restricted: bool = False
    """Whether there was an `allow` rule, which restoring must not drop unnoticed."""
    found: dict[str, str | None] = field(default_factory=dict)
    """Oldest first, each with the digest of its definition while that is in the context."""
    loaded: dict[str, Definition] = field(default_factory=dict)
    """Natively delivered. Never edited, as the history refers to them."""
    offered: list[str] = field(default_factory=list)
    """The tools that searches found fitting since the last call or user turn."""
    fruitless: int = 0
    """Searches in a row that added nothing to `offered`."""
    turns: list[str] = field(default_factory=list)
    """The user's last prefetched turns, for follow-ups."""
    leads: dict[str, str] = field(default_factory=dict)
    """When learning: the query that found each tool in this turn."""
    step: Step | None = None

    def forget(self, names: Iterable[str]) -> None:
        """These tools' definitions are not in the model's context."""
        self.found.update(dict.fromkeys(list(names)))
        self.forgive_searches()

    def forgive_searches(self) -> None:
        self.fruitless, self.offered = 0, []

    def abandon_step(self) -> None:
        if self.step and self.step.delivered:
            self.forget(self.step.delivered)
        self.step = None

    def leave_wire(self) -> None:
        """Text survives a move to another provider; natively loaded tools do not."""
        if self.step:
            raise InputError("the session is waiting for results; finish the step before moving it")
        self.forget(self.loaded)
        self.loaded = {}

    def dump(self) -> str:
        stored = asdict(self)
        if self.step:
            stored["step"]["calls"] = [
                {"call": asdict(call), "answer" if isinstance(to, Answer) else "run": asdict(to)}
                for call, to in self.step.calls
            ]
        return json.dumps({"format": FORMAT, "version": VERSION, **stored}, separators=(",", ":"))

    @staticmethod
    def restore(text: str | bytes) -> "State":
        advice = "pass the text that Session.dump() gave"
        try:
            stored = json.loads(text)
            if stored["format"] != FORMAT:
                raise ValueError(f"its format is {stored['format']!r}")
            if stored["version"] == VERSION:
                return _read(stored)
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"this is not a saved session ({error!r}); {advice}") from error
        raise InputError(
            f"the session was saved in version {stored['version']!r} of the format, "
            f"and this toolscout reads version {VERSION}; upgrade toolscout"
        )


def _read(stored: Json) -> State:
    step = stored["step"]
    return State(
        settings=Settings(**stored["settings"]),
        search=Definition(**stored["search"]),
        call=Definition(**stored["call"]),
        core=_definitions(stored["core"]),
        wire=stored["wire"],
        native=bool(stored["native"]),
        restricted=bool(stored["restricted"]),
        found=dict(stored["found"]),
        loaded=_definitions(stored["loaded"]),
        offered=list(stored["offered"]),
        fruitless=int(stored["fruitless"]),
        turns=list(stored["turns"]),
        leads=dict(stored["leads"]),
        step=Step(list(map(_pair, step["calls"])), list(step["delivered"])) if step else None,
    )


def _definitions(stored: Json) -> dict[str, Definition]:
    return {name: Definition(**definition) for name, definition in stored.items()}


def _pair(stored: Any) -> tuple[Call, Answer | ToolCall]:
    call = Call(**stored["call"])
    if "run" in stored:
        run = stored["run"]
        return call, ToolCall(str(run["id"]), str(run["name"]), dict(run["arguments"]))
    answer = stored["answer"]
    loaded = [Definition(**definition) for definition in answer["loaded"]]
    return call, Answer(list(answer["parts"]), answer["is_error"], loaded)
