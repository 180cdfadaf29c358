import json

import pytest
from jsonschema import Draft202012Validator as Validator

from tests.sources.support import body, listed, load_quietly, parameter, ref, spec
from tests.support import write_json
from toolscout import InputError, ToolscoutWarning, load

TEXT = {"type": "string"}


def posted(schema, schemas=None, **operation):
    """The input schema of an operation with this body."""
    paths = {"/a": {"post": {"requestBody": body(schema), **operation}}}
    loaded = load(spec(paths, schemas))["post_a"].input_schema
    Validator.check_schema(loaded)
    return loaded


def test_an_operation_as_a_tool():
    pet = {
        "required": ["id", "name"],
        "properties": {"id": {"type": "integer", "readOnly": True}, "name": TEXT},
    }
    operation = {
        "operationId": "updatePet",
        "summary": "Update a pet",
        "description": "Replaces it.",
        "tags": ["pets", "store"],
        "parameters": [
            parameter("dry", "query", description="Only check.", schema={"type": "boolean"}),
            parameter("Authorization", "header"),
        ],
        "requestBody": body(ref("Pet")),
        "responses": {"200": body(ref("Pet"))},
    }
    item = {"parameters": [parameter("id", "path", schema=TEXT)], "put": operation}
    [tool] = load(spec({"/pets/{id}": item}, {"Pet": pet}))
    assert (tool.name, tool.description) == ("updatePet", "Update a pet\nReplaces it.")
    assert (tool.category, tool.read_only, tool.function) == ("pets", False, None)
    assert tool.input_schema == {
        "type": "object",
        "properties": {
            "id": TEXT,
            "dry": {"type": "boolean", "description": "Only check."},
            "name": TEXT,
        },
        "required": ["id", "name"],
        "additionalProperties": False,
    }
    assert list(tool.output_schema["properties"]) == ["id", "name"]


def test_names_are_unique_and_do_not_depend_on_order():
    paths = {
        "/pets/{id}": {"get": {}, "additionalOperations": {"COPY": {}}},
        "/a-b": {"get": {}},
        "/a/b": {"get": {}, "query": {}},
        "/v1": {"get": {"operationId": "same"}},
        "/v2": {"get": {"operationId": "same"}},
    }
    routes = {tool.name: tool.description for tool in load(spec(paths, version="3.2.0"))}
    assert routes == {
        "get_pets_by_id": "GET /pets/{id}",
        "copy_pets_by_id": "COPY /pets/{id}",
        "get_a_b": "GET /a-b",
        "get_a_b_2": "GET /a/b",
        "query_a_b": "QUERY /a/b",
        "same_get_v1": "GET /v1",
        "same_get_v2": "GET /v2",
    }
    backwards = load(spec(dict(reversed(paths.items()))))
    assert {tool.name: tool.description for tool in backwards} == routes


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array", "items": TEXT},
        {"oneOf": [{"properties": {"a": TEXT}}, {"properties": {"b": TEXT}}]},
        {"properties": {"a": TEXT}, "additionalProperties": TEXT},
        {"properties": {"id": TEXT}},
    ],
)
def test_a_body_that_cannot_stand_among_the_parameters_is_one_argument(schema):
    loaded = posted(schema, parameters=[parameter("id", "query"), parameter("id", "header")])
    assert list(loaded["properties"]) == ["id", "id_header", "body"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {"type": "string", "enum": ["a"], "nullable": True},
            {"type": ["string", "null"], "enum": ["a", None]},
        ),
        ({"anyOf": [TEXT, {"type": "null"}]}, {"type": ["string", "null"]}),
        ({"minimum": 0, "exclusiveMinimum": True}, {"exclusiveMinimum": 0}),
        ({"type": "string", "enum": [0, 1]}, {"enum": [0, 1]}),
        ({"type": "string", "pattern": r"\p{L}+", "maxLength": -9, "x-a": 1, "xml": {}}, TEXT),
        (
            {"maximum": "2.5", "maxLength": 9.0, "multipleOf": 0.01},
            {"maximum": 2.5, "maxLength": 9},
        ),
        ({"const": "a", "example": "a"}, {"enum": ["a"]}),
        ({"allOf": [TEXT, {"example": "a"}]}, TEXT | {"examples": ["a"]}),
        (
            {"enum": list(range(5000))},
            {"description": "One of 5000 values, such as 0, 1, 2, 3, 4."},
        ),
    ],
)
def test_openapis_dialect_becomes_json_schema(given, expected):
    assert posted({"properties": {"x": given}})["properties"]["x"] == expected


def test_a_cycle_travels_with_its_definition():
    comment = {"properties": {"text": TEXT, "replies": {"type": "array", "items": ref("Comment")}}}
    validator = Validator(posted(ref("Comment"), {"Comment": comment}))
    assert validator.is_valid({"replies": [{"replies": [{"text": "deep"}]}]})
    assert not validator.is_valid({"replies": [{"replies": [{"text": 1}]}]})


def test_a_subtype_of_its_own_alternatives_can_be_validated():
    schemas = {
        "Pet": {"oneOf": [ref("Cat"), ref("Dog")]},
        "Cat": {"allOf": [ref("Pet"), {"required": ["purrs"], "properties": {"purrs": {}}}]},
        "Dog": {"allOf": [ref("Pet"), {"required": ["barks"], "properties": {"barks": {}}}]},
    }
    validator = Validator(posted(ref("Pet"), schemas))
    assert validator.is_valid({"body": {"barks": True}})
    assert not validator.is_valid({"body": {"swims": True}})


def test_a_huge_graph_is_cut_to_size_with_the_required_parts_first():
    def level(n):
        return {"properties": {f"p{i}": ref(f"S{n * 7 + i + 1}") for i in range(7)}}

    schemas = {f"S{n}": level(n) if n < 400 else TEXT for n in range(2801)}
    needed = {"required": ["a"], "properties": {"a": {"properties": {"b": TEXT}}}}
    loaded = posted(
        {"properties": {"wide": ref("S0"), "needed": needed}, "required": ["needed"]}, schemas
    )
    assert len(json.dumps(loaded, separators=(",", ":"))) <= 8000
    assert "Details left out" in json.dumps(loaded)
    assert not Validator(loaded).is_valid({"needed": {"a": {"b": 1}}})


def test_a_schema_that_fits_keeps_all_its_prose():
    inner = {"type": "object", "properties": {"a": TEXT | {"description": "Inner."}}}
    properties = {f"p{n}": {"description": "Word. " * 100 + "End."} for n in range(10)}
    properties["inner"] = inner
    assert posted({"properties": properties})["properties"] == properties


def test_long_chains_of_references_end():
    for link in (ref, lambda n: {"allOf": [ref(n)]}, lambda n: {"items": ref(n)}):
        schemas = {str(n): link(str((n + 1) % 5000)) for n in range(5000)}
        assert Validator(posted(ref("0"), schemas)).is_valid({"body": [[[]]]})


def test_references_across_files(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/path.yaml").write_text(
        "post: {requestBody: {content: {application/json: {schema: {$ref: 'my%20pet.yaml'}}}}}"
    )
    (tmp_path / "parts/my pet.yaml").write_text(
        """
        properties:
          age: {$ref: '#/$defs/a~1b'}
          name: {$ref: '../api.json#/components/schemas/Name'}
          mother: {$ref: '#'}
        $defs: {a/b: {type: integer}}
        """
    )
    path = write_json(
        tmp_path / "api.json", spec({"/a": {"$ref": "parts/path.yaml"}}, {"Name": TEXT})
    )
    validator = Validator(load(path)["post_a"].input_schema)
    assert validator.is_valid({"age": 1, "name": "a", "mother": {"mother": {"age": 9}}})
    assert not validator.is_valid({"mother": {"mother": {"name": 9}}})
    assert (load(tmp_path), load(tmp_path).problems) == (load(path), ())


@pytest.mark.parametrize(
    ("reference", "said"),
    [
        ("../outside.json", "leaves the spec's folder"),
        ("%2E%2E/outside.json", "leaves the spec's folder"),
        ("link.json", "leaves the spec's folder"),
        ("{outside}", "leaves the spec's folder|is a URL"),
        ("https://example.invalid/pet.json", "never fetched"),
        ("missing.json", "does not exist"),
        ("#/nowhere", "points to nothing"),
    ],
)
def test_a_reference_that_is_not_followed_is_reported(reference, said, tmp_path):
    outside = write_json(tmp_path / "outside.json", {"description": "private"})
    (tmp_path / "api").mkdir()
    (tmp_path / "api/link.json").symlink_to(outside)
    pointer = {"$ref": reference.format(outside=outside)}
    paths = {
        "/a": {"post": {"requestBody": body({"properties": {"x": pointer}})}},
        "/b": {"get": {"parameters": [pointer]}},
    }
    with pytest.warns(ToolscoutWarning, match=said):
        catalog = load(write_json(tmp_path / "api/api.json", spec(paths)))
    assert [tool.input_schema["properties"] for tool in catalog] == [{"x": {}}]
    assert "'get_b' (GET /b) was left out" in catalog.problems[0]


def test_one_bad_operation_hides_no_other():
    paths = {"/a": {"get": {"parameters": [{"in": "query"}]}}, "/b": {"get": None}, "/c": None}
    assert listed(load_quietly(spec(paths))) == ["get_b"]


@pytest.mark.parametrize(
    ("document", "said"),
    [
        (spec({}), "no operations"),
        (spec({}, webhooks={"a": {"post": {}}}), "only webhooks"),
        ({"swaggerVersion": "1.2"}, "1.2 is not supported"),
    ],
)
def test_a_spec_without_tools_says_why(document, said):
    with pytest.raises(InputError, match=said):
        load(document)
