"""A call's arguments as the parts of an HTTP request.

Every value is escaped for its place, so that it cannot add a path segment, a parameter, a header
or a cookie.
"""

import base64
import json
import mimetypes
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from toolscout.catalog import Json
from toolscout.catalog.tool import well_formed
from toolscout.errors import InputError, did_you_mean
from toolscout.sources.openapi.operations import (
    FORM,
    MULTIPART,
    PLACEHOLDER,
    Argument,
    Operation,
    is_json,
)

Pairs = list[tuple[str, ...]]
"""Each is a key and its value, or a key that stands alone."""

_SEPARATORS = {"spaceDelimited": "%20", "pipeDelimited": "%7C", "tabDelimited": "%09"}
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?(?:;[\w.+=-]+)*;base64,(.*)", re.DOTALL | re.A)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


@dataclass
class Encoded:
    """Path, query and cookies are already percent-encoded."""

    path: str = ""
    query: Pairs = field(default_factory=list)
    cookies: Pairs = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    content: bytes | None = None
    parts: list[tuple[str, tuple[str | None, bytes, str | None]]] = field(default_factory=list)


def escape(value: Any) -> str:
    return quote(_text(value), safe="")


def encode(operation: Operation, values: Json) -> Encoded:
    _check_names(operation, values)
    encoded = Encoded()
    segments = {}
    body: Any = {} if operation.body_required else None
    for name, value in values.items():
        argument = operation.arguments[name]
        if argument.location == "body":
            body = value
        elif argument.location == "field":
            body = (body or {}) | {argument.key: value}
        elif argument.location == "path":
            segments[argument.key] = _segment(name, argument, value)
        elif value is None:
            continue
        elif argument.location == "header":
            encoded.headers[argument.key.lower()] = _header(name, argument, value)
        elif argument.location == "querystring" and not _is_form(argument, value):
            encoded.query.append((escape(_single(argument, value)),))
        else:
            pairs = encoded.cookies if argument.location == "cookie" else encoded.query
            pairs += _pairs(argument, value)
    # Some specs tell two operations on one path apart by a fixed query or a fragment.
    template = PLACEHOLDER.sub(lambda match: segments[match[1]], operation.path.partition("#")[0])
    path, _, fixed = template.partition("?")
    if {".", ".."} & set(path.split("/")):
        raise InputError("the path's arguments must not make a '.' or '..' in it")
    encoded.path = "/" + path.removeprefix("/")
    encoded.query[:0] = [tuple(pair.split("=", 1)) for pair in fixed.split("&") if pair]
    if operation.media_type and body is not None:
        _add_body(encoded, operation, operation.media_type, body)
    return encoded


def _check_names(operation: Operation, values: Json) -> None:
    for name in values:
        if name not in operation.arguments:
            hint = did_you_mean(name, operation.arguments)
            raise InputError(f"there is no argument {name!r}{hint}")
    for name, argument in operation.arguments.items():
        if argument.required and name not in values:
            raise InputError(f"the argument {name!r} is required")


def _text(value: Any) -> str:
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return well_formed(value)


def _items(argument: Argument, value: Any, escaped: Callable[[Any], str]) -> list[str]:
    if isinstance(value, dict) and argument.style != "json":
        glue = "=" if argument.explode else ","
        return [f"{escaped(key)}{glue}{escaped(member)}" for key, member in value.items()]
    several = isinstance(value, list) and argument.style != "json"
    return [escaped(item) for item in (value if several else [_single(argument, value)])]


def _single(argument: Argument, value: Any) -> Any:
    return json.dumps(value, separators=(",", ":")) if argument.style == "json" else value


def _segment(name: str, argument: Argument, value: Any) -> str:
    texts = _items(argument, value, _text)
    # An escaped slash is safe only until a proxy in front of the API unescapes it.
    if value is None or not any(texts) or any(".." in re.split(r"[/\\;]", t) for t in texts):
        raise InputError(f"{name!r} goes into the URL's path, so it cannot be empty or hold '..'")
    items = _items(argument, value, escape)
    if argument.style == "label":
        return "." + ("." if argument.explode else ",").join(items)
    if argument.style != "matrix":
        return ",".join(items)
    return "".join(f";{key}={item}" for key, item in _pairs(argument, value))


def _header(name: str, argument: Argument, value: Any) -> str:
    text = ",".join(_items(argument, value, _text))
    if _CONTROL.search(text):
        raise InputError(f"{name!r} goes into a header, so it cannot hold a line break")
    return text.strip()


def _is_form(argument: Argument, value: Any) -> bool:
    """Whether the value's own keys take the place of the argument's name."""
    return isinstance(value, dict) and argument.explode and argument.style != "json"


def _pairs(argument: Argument, value: Any) -> Pairs:
    key = escape(argument.key)
    if argument.style == "deepObject":
        return list(_bracketed(key, value))
    if _is_form(argument, value):
        return [pair for k, member in value.items() for pair in _bracketed(escape(k), member)]
    items = _items(argument, value, escape)
    if argument.explode or not items:
        return [(key, item) for item in items]
    return [(key, _SEPARATORS.get(argument.style, ",").join(items))]


def _bracketed(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """`filter[size][min]=1`, with the items of a list under one key, or numbered if they nest."""
    if isinstance(value, dict):
        for inner, member in value.items():
            yield from _bracketed(f"{key}%5B{escape(inner)}%5D", member)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            nests = isinstance(item, dict | list)
            yield from _bracketed(f"{key}%5B{position}%5D" if nests else key, item)
    elif value is not None:
        yield key, escape(value)


def _add_body(encoded: Encoded, operation: Operation, media_type: str, body: Any) -> None:
    kind = media_type.partition(";")[0].strip().lower()
    if kind in (FORM, MULTIPART) and not isinstance(body, dict):
        raise InputError("the body is sent as a form, so it must be an object")
    if kind == MULTIPART:
        for key, value in body.items():
            for item in value if isinstance(value, list) else [value]:
                if item is not None:
                    encoded.parts.append((key, _part(key, item, key in operation.files)))
        return
    encoded.headers["content-type"] = media_type
    if kind == FORM:
        fields = {a.key: a for a in operation.arguments.values() if a.location == "field"}
        encoded.content = "&".join(
            f"{key}={item}"
            for name, value in body.items()
            if value is not None
            for key, item in _pairs(fields.get(name, Argument(name, "field")), value)
        ).encode()
    elif is_json(kind):
        encoded.content = json.dumps(body).encode()
    elif not isinstance(body, str):
        raise InputError(f"this operation takes {kind}; only JSON, forms and text can be sent")
    else:
        encoded.content = _file(body)[0] if "" in operation.files else _text(body).encode()


def _part(key: str, value: Any, is_file: bool) -> tuple[str | None, bytes, str | None]:
    """A part's file name, content and media type."""
    if not is_file or not isinstance(value, str):
        nests = isinstance(value, dict | list)
        return None, _text(value).encode(), "application/json" if nests else None
    content, media_type = _file(value)
    return key + (mimetypes.guess_extension(media_type) or ""), content, media_type


def _file(text: str) -> tuple[bytes, str]:
    """The text is the content. It is never taken as a path: a model must not read local files."""
    if not (match := _DATA_URL.fullmatch(text)):
        return _text(text).encode(), "text/plain"
    try:
        content = base64.b64decode("".join(match[2].split()), validate=True)
    except ValueError:
        raise InputError("a file's data: URL is not valid base64") from None
    return content, match[1] or "application/octet-stream"
