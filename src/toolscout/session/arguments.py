"""Reading a call's arguments as the model wrote them."""

import json
import math
from typing import Any

from toolscout.catalog import Json
from toolscout.formats.values import walk

MAX_NESTING = 64


class UnreadableArguments(Exception):
    """The model's mistake: what it wrote is not a JSON object."""


def read_arguments(written: Any) -> Json:
    """Decodes the outer string once; fields that hold strings are left alone."""
    if written is None or (isinstance(written, str) and not written.strip()):
        return {}
    if isinstance(written, str):
        try:
            written = json.loads(written)
        except (ValueError, RecursionError) as error:
            raise UnreadableArguments(f"the arguments are not valid JSON ({error})") from error
    if not isinstance(written, dict):
        raise UnreadableArguments("the arguments must be a JSON object")
    if _is_too_deep(written):
        raise UnreadableArguments(f"the arguments are nested more than {MAX_NESTING} levels deep")
    # NaN passes every bound, and 1e999 is read as infinity.
    if any(isinstance(node, float) and not math.isfinite(node) for node in walk(written)):
        raise UnreadableArguments("the arguments are not valid JSON (a number is not finite)")
    return written


def _is_too_deep(arguments: Json) -> bool:
    level: list[Any] = [arguments]
    for _ in range(MAX_NESTING):
        members = (node.values() if isinstance(node, dict) else node for node in level)
        level = [m for some in members for m in some if isinstance(m, dict | list)]
        if not level:
            return False
    return True
