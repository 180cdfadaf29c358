"""Each rule finds its fault and spares what only looks like it."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ROOT, names, shared
from toolscout import Catalog, Index, InputError, Tool, ToolscoutWarning, load
from toolscout.quality.languages import script_of
from toolscout.quality.lint import RULES, lint

ABOUT = "Reserve a table at a restaurant."
TEXT = {"type": "string", "description": "Who is coming"}


def tool(name="book_table", description=ABOUT, /, *, root=None, **properties):
    return Tool(name, description, {"type": "object", "properties": properties, **(root or {})})


def text(description, **keywords):
    return {"type": "string", "description": description, **keywords}


def found(source, rule, **settings):
    return {each.tool: each.message for each in lint(source, **settings) if each.rule.name == rule}


FAULTY = [
    ("missing-description", tool("a", " "), "no description"),
    ("vague-description", tool("a", "TODO: write this"), "placeholder"),
    ("vague-description", tool("a", "This tool does various things."), "any tool"),
    ("vague-description", tool("a", "Processes the data"), "any tool"),
    ("vague-description", tool("getUser", "Gets user."), "repeats the name"),
    ("untyped-parameter", tool(guests={"description": "How many"}), "'guests'"),
    ("undescribed-parameter", tool(duration={"type": "integer"}), "'duration'"),
    ("choices-without-enum", tool(seat=text("One of: inside, terrace, bar")), "terrace"),
    ("choices-without-enum", tool(seat=text("Where, 'inside' or 'bar'.")), "'bar'"),
    ("choices-without-enum", tool(seat=text("Where: inside, terrace or bar")), "terrace"),
    ("choices-without-enum", tool(seat=text("Options are:\n- `in`: warm\n- `out`: cold")), "`out`"),
    ("date-without-format", tool(startDate=text("When to come")), "'startDate'"),
    ("date-without-format", tool(day=text("The date of the visit")), "'day'"),
    (
        "date-without-format",
        tool(visits={"type": "array", "items": {"properties": {"date": text("When")}}}),
        "'visits[].date'",
    ),
    ("unknown-required", tool(guest=TEXT, root={"required": ["guests"]}), "did you mean 'guest'"),
    ("unknown-required", tool(a={"properties": {"b": TEXT}, "required": ["c"]}), "'a.c'"),
    ("invalid-schema", tool(guest=TEXT | {"type": "text"}), "properties.guest.type"),
    ("invalid-schema", tool(guest=TEXT | {"required": True}), "properties.guest.required"),
    ("invalid-schema", tool(guest=TEXT | {"$ref": "#/$defs/Gone"}), "#/$defs/Gone"),
    ("invalid-schema", replace(tool(), output_schema={"type": 3}), "output schema"),
    ("refused-name", tool("table.book"), "by Anthropic, OpenAI"),
    ("refused-name", tool("3d_print"), "by Gemini"),
    ("refused-name", tool("a" * 65), "by OpenAI"),
    ("refused-schema", tool(a=TEXT, root={"anyOf": [{"required": ["a"]}]}), "'anyOf'"),
    ("refused-schema", tool(**{"filter[id]": TEXT}), "filter[id]"),
    ("refused-schema", tool(guests=TEXT | {"type": "array"}), "without 'items'"),
    ("oversized-definition", tool("a", "식당 예약 " * 200), "2,800 bytes"),
    ("oversized-definition", tool(city=TEXT | {"enum": [*map(str, range(3000))]}), "definition"),
]
SOUND = [
    tool("add_todo", "Todo items are added to the list."),
    tool("weather", "날씨 조회"),
    tool("star_repository", "Star a GitHub repository"),
    tool(repo_path={"type": "string"}, seat={"enum": ["in", "out"]}),
    tool("a", "Reserve a table.\n\nArgs:\n  guests (int): how many", guests={"type": "integer"}),
    tool(seat=text("One of: inside, bar", enum=["inside", "bar"])),
    tool(city=text("A city, such as 'Seoul' or 'Osaka'")),
    tool(owner=text("Repository owner (username or organization)")),
    tool(item=text("The id. Take it from 'list_items' or 'add_item'.")),
    tool(date=text("When", format="date"), end_date=text("As YYYY-MM-DD"), update=text("News")),
    tool(guest={"anyOf": [{"type": "string"}, {"type": "null"}], "description": "Who"}),
    tool(guest={"$ref": "#/$defs/a~1b"}, root={"$defs": {"a/b": TEXT}}),
    tool(reply={"$ref": "#"}),
    tool(guest=TEXT | {"pattern": r"^\p{L}+$"}),
    tool(a=TEXT, root={"if": {"required": ["a"]}, "then": {"required": ["a"]}}),
    tool(
        size={"type": "number", "description": "Guests", "minimum": 0, "exclusiveMinimum": True},
        root={"$schema": "http://json-schema.org/draft-04/schema#"},
    ),
]


@pytest.mark.parametrize(("rule", "faulty", "fragment"), FAULTY)
def test_a_rule_finds_its_fault_and_can_be_switched_off(rule, faulty, fragment):
    catalog = Catalog([faulty])
    (finding,) = lint(catalog)
    assert (finding.rule.name, finding.tool) == (rule, faulty.name)
    assert fragment in finding.message
    assert lint(catalog, disable=[rule]) == []


@pytest.mark.parametrize("sound", SOUND)
def test_sound_tools_pass(sound):
    assert lint(Catalog([sound])) == []


def test_a_tool_that_was_left_out_is_an_error():
    with pytest.warns(ToolscoutWarning):
        catalog = load([{"name": "a", "description": ABOUT}, {"name": "b", "inputSchema": 3}])
    assert [(each.rule.name, each.rule.severity) for each in lint(catalog)] == [
        ("unreadable-tool", "error")
    ]


def test_a_misspelt_rule_is_refused():
    with pytest.raises(InputError, match="did you mean 'vague-description'"):
        lint(Catalog(), disable=["vague-descriptions"])


KEYWORDS = st.sampled_from(
    "type properties items required anyOf allOf $ref $defs $schema $id description enum".split()  # noqa: SIM905
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.sampled_from(["string", "#", "#/$defs/type", "//["]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=4),
)


@given(st.dictionaries(KEYWORDS, VALUES), st.text())
def test_any_schema_is_judged_without_a_crash(schema, description):
    catalog = Catalog([Tool("a", description, schema), tool("b", description, a=schema)])
    findings = [(each.tool, each.rule.name) for each in lint(catalog)]
    assert len(findings) == len(set(findings))


@pytest.mark.parametrize(
    ("request_", "script"),
    [
        ("get me a cab", "Latin"),
        ("¿Dónde está mi pedido?", "Latin"),
        ("Translate 안녕하세요 into English", "Latin"),
        ("Kubernetes deployment 재시작", "Hangul"),
        ("東京都港区の天気", "Japanese"),
        ("ﾀｸｼｰ", "Japanese"),
        ("查询快递状态", "Han"),
        ("Отправить счёт в Slack", "Cyrillic"),
        ("42 🙂", None),
    ],
)
def test_scripts(request_, script):
    assert script_of(request_) == script


def with_examples(count, *examples):
    return [replace(tool(f"t{len(examples)}_{n}"), examples=examples) for n in range(count)]


def test_a_catalog_without_examples_is_not_flooded():
    catalog = Catalog(with_examples(40))
    assert lint(catalog) == []
    (finding,) = lint(catalog, languages=["ko"])
    assert finding.tool is None
    assert "40 of 40 tools have no example in Korean" in finding.message


def test_a_tool_that_lacks_what_the_others_have_is_named():
    catalog = Catalog([*with_examples(9, "a table", "자리 예약"), *with_examples(1, "a table")])
    assert found(catalog, "missing-examples") == {"t1_0": "it has no example in Korean"}
    assert found(catalog, "missing-examples", languages=["EN"]) == {}


def test_twins_are_reported_once(demo_catalog, tmp_path):
    twins = [
        Tool("fetch_parcel", "Show where a telescope parcel is. Unlike get_time, it is slow."),
        Tool("parcel_lookup", "Shows where the telescope parcel is; unlike get_time it is slow."),
    ]
    others = [replace(each, examples=()) for each in list(demo_catalog)[:30]]
    with Index([*others, *twins], store=tmp_path) as index:
        assert found(index, "confusable-tools") == {
            "fetch_parcel": "search hardly tells it from 'parcel_lookup'"
        }


@pytest.mark.parametrize("ranking", ["hybrid", "lexical"])
def test_examples_are_held_out_when_they_are_tried(demo_catalog, ranking):
    stray = Tool("zz9", "Calibrate a spectrometer", examples=["jot down my errands"])
    sound = Tool("zz8", "Polish a telescope mirror", examples=["polish my telescope"])
    with Index([*list(demo_catalog)[:30], stray, sound], ranking=ranking) as index:
        before = index.catalog
        assert "zz9" in names(index.search(stray.examples[0]))
        unfound = found(index, "unfound-by-examples")
        assert index.catalog is before
    assert "1 of 1 held-out" in unfound["zz9"]
    assert "zz8" not in unfound


def test_good_catalogs_come_out_nearly_quiet():
    live = sorted(shared("catalogs/mcp/live").glob("*.json"))
    assert len(live) > 5
    for path in [shared("sets/github_mcp/tools.json"), *live]:
        with Index(load(path)) as index:
            findings = lint(index)
        assert len(findings) <= 4, path
        assert all(each.rule.severity == "warning" for each in findings)


def test_the_manual_lists_every_rule():
    manual = (ROOT / "docs" / "enrich-and-lint.md").read_text(encoding="utf-8")
    for rule in RULES.values():
        assert f"| `{rule.name}` | {rule.severity} |" in manual
