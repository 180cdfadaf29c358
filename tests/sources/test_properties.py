"""Laws of schema conversion, over generated schemas."""

import contextlib
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator as Validator

from tests.sources.support import body, load_quietly, ref, spec
from toolscout import InputError, load
from toolscout.formats.definitions import write_tool
from toolscout.sources.files import read_document
from toolscout.sources.openapi import schemas

KEYS = st.sampled_from("abc")
SCALARS = st.sampled_from([None, True, 0, 3, 2.5, "", "a", "abc"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=4
)
WORDS = (
    "$ref type properties required items prefixItems allOf anyOf oneOf enum const nullable default "
    "additionalProperties patternProperties pattern minimum exclusiveMinimum description example "
    "object array string name in query path body formData schema content application/json style "
    "parameters requestBody responses 200 tags operationId security encoding consumes a ( "
    "#/components/schemas/a #"
)
JUNK = st.recursive(
    SCALARS | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS.split()), inner)
    ),
    max_leaves=15,
)


@st.composite
def schema_and_value(draw, components, depth=3):
    """A schema, with shared and recursive parts in `components`, and a value that it accepts."""
    kinds = ["object", "array", "oneOf", "allOf", "nullable", "shared", "recursive"]
    kind = draw(st.sampled_from(kinds if depth else ["leaf"]))
    if kind == "leaf":
        return draw(
            st.sampled_from(
                [
                    ({"type": "string", "maxLength": 3, "description": "Long. " * 30}, "abc"),
                    ({"type": "integer", "minimum": 1}, 3),
                    ({"enum": ["a", None]}, None),
                ]
            )
        )
    (one, value), (two, other) = (draw(schema_and_value(components, depth - 1)) for _ in "12")
    name = f"S{len(components)}"
    if kind == "object":
        closed = {"additionalProperties": draw(st.booleans()), "required": ["a"]}
        return holding(a=one, b=two) | closed, {"a": value, "b": other}
    if kind == "array":
        return {"type": "array", "prefixItems": [two], "items": one}, [other, value]
    if kind == "oneOf":
        return {"oneOf": [holding(a=one) | {"required": ["a"]}, {"type": "array"}]}, {"a": value}
    if kind == "allOf":
        return {"allOf": [holding(a=one), holding(a={}, b=two)]}, {"a": value, "b": other}
    if kind == "nullable":
        return {"anyOf": [one, {"type": "null"}]}, draw(st.sampled_from([value, None]))
    if kind == "shared":
        components[name] = one
        return holding(a=ref(name), b=ref(name)), {"a": value, "b": value}
    components[name] = holding(a=one, b=ref(name))
    return ref(name), {"b": {"b": {"a": value}}}


def holding(**properties):
    return {"type": "object", "properties": properties}


def convert(schema, components, budget):
    document = spec({"/a": {"post": {"requestBody": body(holding(x=schema))}}}, components, "3.1.0")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schemas, "MAX_INPUT_CHARACTERS", budget)
        return load(document)["post_a"].input_schema


@given(st.data(), st.sampled_from([500, 1000, 8000]))
def test_a_converted_schema_fits_its_budget_and_accepts_what_the_spec_accepts(data, budget):
    components = {}
    schema, value = data.draw(schema_and_value(components))
    converted = convert(schema, components, budget)
    assert len(json.dumps(converted, separators=(",", ":"))) <= budget
    original = Validator(holding(x=schema) | {"components": {"schemas": components}})
    assert original.is_valid({"x": value})
    assert Validator(converted).is_valid({"x": value})


@given(st.data(), st.lists(VALUES, min_size=5, max_size=5))
def test_an_uncut_schema_judges_values_as_the_spec_does(data, values):
    components = {}
    schema, _ = data.draw(schema_and_value(components, depth=2))
    original = Validator(holding(x=schema) | {"components": {"schemas": components}})
    converted = Validator(convert(schema, components, 10**6))
    for value in values:
        assert converted.is_valid({"x": value}) == original.is_valid({"x": value})


@settings(max_examples=120)
@given(JUNK, JUNK, VALUES)
def test_any_junk_in_a_spec_gives_valid_schemas_or_a_message(one, two, value):
    paths = {
        "/a": {"post": {"requestBody": body(one), "responses": {"200": body(two)}}},
        "/b": {"get": one, "put": {"parameters": [two], "requestBody": one}},
        "/c": {"get": {"parameters": [{"name": "a", "in": "query", "schema": two}]}},
    }
    catalog = load_quietly(spec(paths, {"a": two}))
    for tool in catalog:
        Validator.check_schema(tool.input_schema)
        Validator(tool.input_schema).is_valid({"a": value, "body": value})
    assert load([write_tool(tool) for tool in catalog]) == catalog


@given(JUNK)
def test_any_definition_that_loads_is_written_back_the_same(schema):
    with contextlib.suppress(InputError):
        catalog = load_quietly({"name": "a", "inputSchema": schema, "outputSchema": schema})
        assert load_quietly(write_tool(catalog["a"])) == catalog


@given(value=JUNK, flow=st.booleans())
def test_yaml_reads_as_the_json_that_it_was_made_from(value, flow, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "value.yaml"
    path.write_text(yaml.safe_dump([value, value], default_flow_style=flow))
    assert read_document(path) == [value, value]
