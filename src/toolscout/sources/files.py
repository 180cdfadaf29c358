"""Reading the user's files, within limits, with errors that name the place."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolscout.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
MAX_DEPTH = 100


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than {MAX_FILE_BYTES >> 20} MiB; split it")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 or UTF-16; save it as UTF-8") from error
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    return text


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"{path}:{first_line + error.lineno - 1}:{error.colno}"
        raise InputError(f"{place}: not valid JSON: {error.msg}") from error
    except RecursionError as error:
        raise InputError(f"{path}: nested deeper than {MAX_DEPTH} levels") from error


def read_json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Each line's place (`file:line`) and value."""
    # Not splitlines(): JSON strings may hold U+2028 and its kin.
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield f"{path}:{number}", parse_json(line, path, number)


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return
    raise InputError(f"nested deeper than {MAX_DEPTH} levels")
