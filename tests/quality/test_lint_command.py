"""`toolscout lint`: its three outputs, its places and its exit codes."""

import json

import pytest

from tests.support import assert_mistake, toolscout, write_json
from toolscout import load
from toolscout.quality.lint import RULES
from toolscout.quality.lint.places import Places

NO_MODEL = ["--disable", "confusable-tools,unfound-by-examples"]
GOOD = {"name": "book_table", "description": "Reserve a table at a restaurant."}
VAGUE = {"name": "do_it", "description": "Does stuff"}


@pytest.fixture
def tools(tmp_path):
    path = tmp_path / "tools.json"
    path.write_text(json.dumps([GOOD, VAGUE, {"name": "blank"}], indent=2))
    return path


def test_text_gives_place_reason_and_fix(tools):
    result = toolscout("lint", "--tools", tools)
    rule = RULES["missing-description"]
    assert result.returncode == 1
    assert result.stdout.splitlines()[:3] == [
        f"error missing-description: {rule.reason}",
        f"  {tools}:11: blank: it has no description",
        f"  Fix: {rule.fix}",
    ]
    assert result.stdout.endswith("3 tools: 1 error, 1 warning.\n")


def test_warnings_fail_only_when_strict(tools):
    command = ["lint", "--tools", tools, *NO_MODEL, "--disable", "missing-description", "--json"]
    lenient, strict = toolscout(*command), toolscout(*command, "--strict")
    assert (lenient.returncode, strict.returncode) == (0, 1)
    (finding,) = json.loads(lenient.stdout)["findings"]
    assert (finding["rule"], finding["tool"]) == ("vague-description", "do_it")
    assert (finding["file"], finding["line"]) == (str(tools), 7)


def test_annotations_are_escaped_and_start_at_the_repository(tmp_path):
    (tmp_path / "api").mkdir()
    write_json(
        tmp_path / "api" / "a,b.json", [VAGUE | {"name": "50%:\n::x", "description": "TODO 9%"}]
    )
    result = toolscout(
        *["lint", "--tools", "a,b.json", "--format", "github", *NO_MODEL],
        cwd=tmp_path / "api",
        env={"GITHUB_WORKSPACE": str(tmp_path)},
    )
    vague, _, summary = result.stdout.splitlines()
    assert vague.startswith(
        "::warning file=api/a%2Cb.json,line=1,title=vague-description%3A 50%25%3A %3A%3Ax"
        "::'TODO 9%25' is a placeholder%0A"
    )
    assert summary == "1 tool: 0 errors, 2 warnings."


def test_places_tell_apart_namesakes(tmp_path):
    parameter = {"name": "search", "in": "query", "schema": {"type": "string"}}
    spec = {
        "openapi": "3.0.0",
        "info": {"title": "Pets", "version": "1"},
        "paths": {"/pets": {"get": {"parameters": [parameter], "operationId": "search"}}},
    }
    texts = {
        "api.json": json.dumps(spec, indent=1),
        "notes.yaml": "- name: 검색\n  description: x\n- name: 'search'  # ours\n",
        "web.jsonl": '{"name": "\\ub0a0\\uc528"}\r\n\r\n{"name": "search"}\r\n',
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode("utf-16"))
    sources = [str(tmp_path / name) for name in texts]
    places = Places([str(tmp_path)])
    operation = texts["api.json"][: texts["api.json"].index("operationId")].count("\n") + 1
    assert [(place.file.name, place.line) for place in map(places.of, load(*sources))] == [
        ("api.json", operation),
        ("notes.yaml", 1),
        ("notes.yaml", 3),
        ("web.jsonl", 1),
        ("web.jsonl", 3),
    ]


def test_the_rules_are_listed_without_a_catalog():
    result = toolscout("lint", "--rules")
    assert result.returncode == 0
    assert all(rule.fix in result.stdout for rule in RULES.values())


def test_mistakes(tools):
    assert_mistake(toolscout("lint", "--tools", tools, "--disable", "vague"), "--rules")
    assert_mistake(toolscout("lint", "--tools", tools, *NO_MODEL, "--lang", "kr"), "'kr'", "ko")
