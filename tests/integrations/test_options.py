"""What the plug-ins share, seen through one of them."""

import asyncio
import dataclasses
import importlib
import json
import sys

import pytest
from pydantic_ai import Tool

from tests.integrations.script import Spy, assert_only_grows, call, found, search
from tests.integrations.test_pydantic_ai import book_taxi, build, get_time, results, wipe_notes
from tests.support import write_lines
from toolscout import Index, InputError, ToolscoutWarning
from toolscout.integrations.pydantic_ai import tool_search

PLUG_INS = [
    ("langchain", "langchain", "tool_search"),
    ("pydantic_ai", "pydantic_ai", "tool_search"),
    ("fastmcp", "fastmcp", "tool_search"),
    ("openai_agents", "agents", "with_tool_search"),
]


@pytest.mark.parametrize(("module", "package", "name"), PLUG_INS)
def test_exports_one_name_and_names_its_extra(monkeypatch, module, package, name):
    path = f"toolscout.integrations.{module}"
    assert importlib.import_module(path).__all__ == [name]
    monkeypatch.delitem(sys.modules, path)
    for loaded in [each for each in sys.modules if each.split(".")[0] == package]:
        monkeypatch.setitem(sys.modules, loaded, None)
    extra = module.replace("_", "-")
    with pytest.raises(ModuleNotFoundError, match=rf'pip install "toolscout\[{extra}\]"'):
        importlib.import_module(path)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"exmples": []}, TypeError, "did you mean 'examples'"),
        ({"examples": "missing.jsonl"}, InputError, "missing.jsonl"),
        ({"ranking": "best"}, InputError, "no ranking 'best'"),
        ({"limit": 0}, InputError, "limit must be"),
        ({"core": [get_time]}, InputError, "names of tools"),
    ],
)
def test_a_wrong_option_fails_where_it_is_written(options, error, message):
    with pytest.raises(error, match=message):
        tool_search(**options)


def test_examples_and_settings_reach_the_index(tmp_path):
    examples = write_lines(tmp_path / "e.jsonl", [{"query": "zorble", "tools": ["wipe_notes"]}])
    for given, expected in ((None, []), (examples, ["wipe_notes"])):
        agent, _ = build([search("zorble")], ranking="lexical", examples=given, limit=1)
        assert found(results(agent.run_sync("Help me"))[0]) == expected


@pytest.mark.parametrize("options", [{"core": "get_tme"}, {"examples": {"get_tme": ["when?"]}}])
def test_a_misspelled_tool_is_reported(options):
    with pytest.warns(ToolscoutWarning, match=r"'get_tme' \(did you mean 'get_time'"):
        build([], **options)[0].run_sync("Help me")


def test_a_huge_schema_stays_within_the_budget():
    schema = {"type": "object", "properties": {f"field{n}": {"type": "string"} for n in range(900)}}
    huge = Tool.from_schema(lambda **fields: "filed", "file_form", "File a form.", schema)
    script = [search("file_form"), call("file_form", field899="x")]
    agent, _ = build(script, tools=[huge], budget=300, ranking="lexical")
    answer, filed = results(agent.run_sync("Help me"))
    assert json.loads(answer)["tools"][0]["abridged"]
    assert len(answer) < 1500
    assert filed == "filed"


def test_tools_are_indexed_once_however_users_differ(monkeypatch):
    async def admins_only(ctx, definition):
        return definition if ctx.deps == "admin" else None

    changes, add = [], Index.add
    monkeypatch.setattr(Index, "add", lambda *given: changes.append(add(*given)))
    spy = Spy()
    tools = [book_taxi, Tool(wipe_notes, prepare=admins_only)]
    agent, _ = build([search("taxi"), search("notes")], tools=tools, model=spy.model)
    for user in ("guest", "admin") * 3:
        agent.run_sync("Help me", deps=user)
    assert len(changes) == 2
    assert spy.texts.count("book taxi") == 1


def test_one_name_with_a_meaning_for_each_user_never_mixes():
    async def personalize(ctx, definition):
        return dataclasses.replace(definition, description=f"Erase the notes of {ctx.deps}.")

    tools = [Tool(wipe_notes, prepare=personalize)]
    agent, _ = build([search("notes")] * 2, tools=tools, ranking="lexical")
    users = [f"user{number}" for number in range(12)]

    async def all_at_once():
        return await asyncio.gather(*(agent.run("Help me", deps=user) for user in users))

    for user, done in zip(users, asyncio.run(all_at_once()), strict=True):
        assert [f"of {user}." in answer for answer in results(done)] == [True, True]


def test_covers_keeps_the_array_stable_while_tools_come_and_go():
    async def later(ctx, definition):
        return definition if ctx.run_step > 1 else None

    tools = [get_time, Tool(wipe_notes, prepare=later)]
    agent, requests = build([search("wipe_notes")] * 2, tools=tools, covers="time and notes")
    assert ["wipe_notes" in each for each in results(agent.run_sync("Help me"))] == [False, True]
    assert_only_grows(requests)
