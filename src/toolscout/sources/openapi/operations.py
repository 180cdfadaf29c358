"""A spec's operations: what each takes, and where each argument goes in the request."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from toolscout.catalog import Json
from toolscout.errors import InputError
from toolscout.sources.openapi.keywords import is_file
from toolscout.sources.openapi.shapes import Shapes
from toolscout.sources.openapi.spec import Spec, as_list, as_object, as_text

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
"""What HTTP allows as a method, or as the name of a header or cookie."""

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_DEFAULT_STYLES = {
    "path": "simple",
    "query": "form",
    "querystring": "form",
    "header": "simple",
    "cookie": "form",
}
_SWAGGER_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_RESERVED_HEADERS = {
    "accept",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "transfer-encoding",
}


@dataclass(frozen=True, slots=True)
class Argument:
    key: str
    """Its name in the request."""
    location: str
    """As in OpenAPI, or "field" for one property of the body."""
    required: bool = False
    style: str = "form"
    """As in OpenAPI, or "json" for a value that travels as JSON text."""
    explode: bool = True


@dataclass(frozen=True, slots=True)
class Operation:
    """All that a call needs. It holds no part of the spec, which can thus be freed."""

    method: str
    path: str
    arguments: dict[str, Argument]
    media_type: str | None
    body_required: bool
    files: frozenset[str]
    """The body's fields that are files; "" stands for the body itself."""


def list_operations(spec: Spec, problems: list[str]) -> Iterator[tuple[str, str, Json]]:
    """Each method, path and operation, with the path's own parameters added."""
    for path, item in as_object(spec.root.get("paths")).items():
        if path.startswith("x-"):
            continue
        try:
            item = spec.follow(item)
        except InputError as error:
            problems.append(f"{path} was left out: {error}")
            continue
        methods = {key: value for key, value in item.items() if key.lower() in _METHODS}
        for method, operation in (methods | as_object(item.get("additionalOperations"))).items():
            operation = as_object(operation)
            parameters = as_list(item.get("parameters")) + as_list(operation.get("parameters"))
            yield method.upper(), path, operation | {"parameters": parameters}


def read_operation(
    spec: Spec,
    shapes: Shapes,
    method: str,
    path: str,
    definition: Json,
    supplied: Collection[tuple[str, str]],
) -> tuple[Operation, Json]:
    """The operation and its arguments' schemas, without the parameters that the user supplies."""
    if not TOKEN.fullmatch(method):
        raise InputError("its method is not a valid HTTP method")
    parameters = _parameters(spec, path, definition)
    arguments: dict[str, Argument] = {}
    schemas: Json = {}

    def add(argument: Argument, schema: Any) -> None:
        name = argument.key
        while name in arguments:
            name += f"_{argument.location}"
        arguments[name], schemas[name] = argument, schema

    for (location, key), parameter in parameters.items():
        reserved = location == "header" and key in _RESERVED_HEADERS
        if location in _DEFAULT_STYLES and not reserved and (location, key) not in supplied:
            add(*_read_parameter(spec, parameter))

    body = spec.follow(definition.get("requestBody")) or _swagger_body(spec, definition, parameters)
    if not as_object(body.get("content")):
        return Operation(method, path, arguments, None, False, frozenset()), schemas
    media_type, media = pick_media(spec, body["content"])
    schema, required = media.get("schema", {}), _is_true(body.get("required"))
    whole = shapes.of(schema).schema
    fields = {
        name: member
        for name, member in whole["properties"].items()
        if shapes.of(member).schema.get("readOnly") is not True
    }
    if fields and _can_spread(whole) and not fields.keys() & arguments.keys():
        needed = set(whole["required"])
        for name, member in fields.items():
            encoding = as_object(as_object(media.get("encoding")).get(name))
            style = as_text(encoding.get("style")) or "form"
            explode = encoding.get("explode", style == "form") is True
            add(Argument(name, "field", name in needed, style, explode), member)
    else:
        add(Argument("body", "body", required), _described(schema, body))
    files = {name for name, member in fields.items() if _holds_files(shapes, member)}
    files |= {""} if is_file(whole) else set()
    return Operation(method, path, arguments, media_type, required, frozenset(files)), schemas


def is_json(media_type: str) -> bool:
    return bool(re.match(r"[^;]*[/+]json\s*(;|$)", media_type, re.IGNORECASE))


def pick_media(spec: Spec, content: Json) -> tuple[str, Json]:
    """The media type that a model's arguments fit best."""

    def rank(media_type: str) -> tuple[bool, ...]:
        kinds = ("application/json", FORM, MULTIPART)
        json, form, multipart = (media_type.lower().startswith(kind) for kind in kinds)
        return json, is_json(media_type), form, multipart, "*" not in media_type

    best = max(content, key=rank)
    media = spec.follow(content[best])
    if "*" not in best:
        return best, media
    binary = is_file(as_object(media.get("schema")))
    return "application/octet-stream" if binary else "application/json", media


def _parameters(spec: Spec, path: str, definition: Json) -> dict[tuple[str, str], Json]:
    placeholders = PLACEHOLDER.findall(path)
    found: dict[tuple[str, str], Json] = {
        ("path", name): {"name": name, "in": "path", "type": "string"} for name in placeholders
    }
    for parameter in map(spec.follow, definition["parameters"]):
        name, location = str(parameter.get("name") or ""), as_text(parameter.get("in"))
        if not name or location not in (*_DEFAULT_STYLES, "body", "formData"):
            raise InputError(f"the parameter {name!r} needs a 'name' and a valid 'in'")
        if location in ("header", "cookie") and not TOKEN.fullmatch(name):
            raise InputError(f"{name!r} is not a valid name for a {location}")
        if location != "path" or name in placeholders:
            key = name.lower() if location == "header" else name
            found[location, key] = parameter | {"name": name, "in": location}
    return found


def _read_parameter(spec: Spec, parameter: Json) -> tuple[Argument, Any]:
    location = parameter["in"]
    style = as_text(parameter.get("style")) or _DEFAULT_STYLES[location]
    explode = parameter.get("explode", style in ("form", "cookie")) is True
    if as_object(parameter.get("content")):
        media_type, media = pick_media(spec, parameter["content"])
        schema, style = media.get("schema", {}), "json" if is_json(media_type) else style
    elif "schema" in parameter:
        schema = parameter["schema"]
    else:  # Swagger 2.0 has the schema's keywords in the parameter itself.
        schema = parameter
        style, explode = _swagger_style(parameter, style)
    required = location == "path" or _is_true(parameter.get("required"))
    argument = Argument(parameter["name"], location, required, style, explode)
    return argument, _described(schema, parameter)


def _swagger_style(parameter: Json, default: str) -> tuple[str, bool]:
    collection = as_text(parameter.get("collectionFormat"))
    return _SWAGGER_STYLES.get(collection, default), collection == "multi"


def _swagger_body(spec: Spec, definition: Json, parameters: dict[tuple[str, str], Json]) -> Json:
    """Swagger 2.0's `body` and `formData` parameters, as a `requestBody`."""
    consumes = [str(t) for t in as_list(definition.get("consumes", spec.root.get("consumes")))]
    for (location, _), parameter in parameters.items():
        if location == "body":
            media = {"schema": parameter.get("schema", {})}
            return parameter | {"content": dict.fromkeys(consumes or ["application/json"], media)}
    fields = {name: p for (location, name), p in parameters.items() if location == "formData"}
    if not fields:
        return {}
    required = [name for name, field in fields.items() if _is_true(field.get("required"))]
    encoding = {
        name: dict(zip(("style", "explode"), _swagger_style(field, "form"), strict=True))
        for name, field in fields.items()
    }
    form = {"schema": {"properties": fields, "required": required}, "encoding": encoding}
    multipart = consumes == [MULTIPART] or any(map(is_file, fields.values()))
    return {"content": {MULTIPART if multipart else FORM: form}}


def _can_spread(body: Json) -> bool:
    """Whether the body is nothing but its properties, which can then stand among the parameters."""
    return (
        not any(body.get(keyword) for keyword in ("oneOf", "anyOf", "patternProperties"))
        and body.get("additionalProperties", False) is False
        and body["type"] != "array"
        and set(body["required"]) <= body["properties"].keys()
    )


def _holds_files(shapes: Shapes, schema: Any) -> bool:
    shape = shapes.of(schema)
    options = [shape.schema, *(shapes.of(member).schema for member in shape.alternatives)]
    return any(is_file(o) or is_file(shapes.of(o.get("items")).schema) for o in options)


def _described(schema: Any, owner: Json) -> Any:
    description = as_text(owner.get("description"))
    return as_object(schema) | {"description": description} if description else schema


def _is_true(value: Any) -> bool:
    return value is True or value == "true"
