"""What a plug-in keeps in a message's own metadata, which applications store with the message."""

from collections.abc import Mapping
from typing import Any

from toolscout.catalog import Json
from toolscout.errors import InputError

MARK = "toolscout"
FORMAT = 1


def marked(metadata: Mapping[str, Any] | None, calls: Mapping[Any, Json]) -> Json:
    """The metadata with a note on each call, by the call's id."""
    return {**(metadata or {}), MARK: {"format": FORMAT, "calls": calls}}


def notes_in(metadata: Mapping[str, Any] | None, kind: str) -> dict[Any, Json]:
    """The notes that hold `kind`: "written" is the model's own `call_tool`, "answer" our reply."""
    if not metadata or MARK not in metadata:
        return {}
    mark = metadata[MARK]
    if not isinstance(mark, dict) or mark.get("format") != FORMAT:
        raise InputError(
            f"a message's {MARK!r} metadata was changed or was written by a newer toolscout; "
            "store it as it is, or upgrade"
        )
    return {call_id: note for call_id, note in mark["calls"].items() if kind in note}
