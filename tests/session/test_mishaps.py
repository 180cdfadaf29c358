"""The application's callbacks, its tools or the provider misbehave, and nothing is lost."""

import asyncio

import pytest
from google.genai.types import GenerateContentResponse

from tests.session.agent import Agent, Told, call
from toolscout import Index, InputError, Session, Tool


async def never(tool):
    return False


@pytest.mark.parametrize("option", ["allow", "setup", "on_event"])
def test_an_async_callback_is_refused(index, option):
    with pytest.raises(InputError, match=f"{option} cannot be async"):
        Session(index, **{option: never})


@pytest.mark.parametrize("asked", [call("notes_wipe"), call("notes_wip")])
def test_an_answer_that_was_never_awaited_permits_nothing(index, asked):
    agent = Agent(index, covers="notes", allow=lambda tool: never(tool))
    with pytest.raises(InputError, match="allow cannot be async"):
        agent.step(asked)
    assert agent.ran == []


def test_a_delivery_that_fails_halfway_counts_as_not_sent(index, mode):
    outcomes = [None, OSError("the database is away")]

    def setup(tool):
        if outcomes and (error := outcomes.pop(0)):
            raise error

    agent = Agent(index, *mode, setup=setup)
    with pytest.raises(OSError, match="away"):
        agent.session.prefetch("notes_read notes_wipe")
    assert agent.prefetch("notes_read notes_wipe").delivered == {"notes_read", "notes_wipe"}
    agent.step()


def yields(fails):
    yield 1
    yield 1 // (not fails)


async def yields_later(fails):
    for number in yields(fails):
        yield number


async def hands_on(fails):
    return asyncio.to_thread(list, yields(fails))


@pytest.mark.parametrize("form", ["sync", "async"])
@pytest.mark.parametrize("work", [yields, yields_later, hands_on])
def test_a_tool_whose_work_is_put_off_is_run_to_its_end(index, work, form):
    agent = Agent(index)
    asked = agent.ask(call("get_time"), call("notes_wipe")), lambda name, _: work("wipe" in name)
    session = agent.session
    [message] = (
        asyncio.run(session.arespond(*asked)) if form == "async" else session.respond(*asked)
    )
    worked, failed = message["content"]
    assert worked["content"][0]["text"] == "[1,1]"
    assert failed["is_error"]
    assert "ZeroDivisionError" in failed["content"][0]["text"]


def test_a_result_that_raises_when_read_costs_no_other_result(index):
    agent = Agent(index)
    agent.results = {"get_time": map({}.__getitem__, "a"), "notes_wipe": "wiped"}
    told = agent.step(call("get_time"), call("notes_wipe"))
    assert "cannot be shown" in told.text
    assert "wiped" in told.texts


@pytest.mark.parametrize("reason", ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"])
def test_a_call_that_gemini_dropped_is_asked_for_again_but_not_for_ever(index, reason):
    agent = Agent(index, "gemini")
    reply = {"candidates": [{"finishReason": reason}]}
    assert "call_tool" in agent.append(agent.session.respond(reply))["next"]
    agent.step(call("get_time"))
    assert agent.ran == [("get_time", {})]

    assert agent.session.begin(GenerateContentResponse.model_validate(reply)) == []
    agent.restart()
    assert "nothing was run" in Told(agent.session.finish({}))["error"]
    assert agent.session.respond(reply) != []
    assert agent.session.respond(reply) == []


def test_a_core_tool_is_declared_in_a_form_that_its_provider_takes():
    parameters = {"$top": {"type": "integer"}, "tags": {"type": ["array", "null"]}}
    schema = {"type": "object", "properties": parameters, "required": ["$top"]}
    index = Index([Tool("list_mail", "List mail.", schema)], ranking="lexical")
    loosened = {"tags": {"type": ["array", "null"], "items": {}}}

    declared = Session(index, "openai-chat", core=["list_mail"]).tools[0]["function"]["parameters"]
    assert declared["properties"] == parameters | loosened

    session = Session(index, "anthropic", core=["list_mail"])
    declared = session.tools[0]["input_schema"]
    assert (declared["properties"], declared["required"]) == (loosened, [])
    assert '"required": ["$top"]' in declared["description"]
    use = {"type": "tool_use", "id": "1", "name": "list_mail", "input": {"$top": 3}}
    assert [call.arguments for call in session.begin({"content": [use]})] == [{"$top": 3}]
