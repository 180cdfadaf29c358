import asyncio
import json

import pytest
from agents import (
    Agent,
    ModelProvider,
    MultiProvider,
    OpenAIResponsesModel,
    RunConfig,
    RunContextWrapper,
    Runner,
    RunState,
    SQLiteSession,
    ToolGuardrailFunctionOutput,
    UserError,
    function_tool,
    set_tracing_disabled,
    tool_input_guardrail,
    tool_namespace,
)
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from httpx2 import AsyncClient, MockTransport, Response
from openai import AsyncOpenAI

from tests.integrations.script import META, Spy, assert_only_grows, call, found, search
from toolscout import InputError
from toolscout.integrations.openai_agents import with_tool_search

set_tracing_disabled(True)


def next_reply(script, items):
    ids = [item["call_id"] for item in items if item.get("type") == "function_call"]
    step = len({call_id.split(".")[0] for call_id in ids})
    return [
        function_call(name, json.dumps(arguments), call_id=f"{step}.{place}")
        for place, (name, arguments) in enumerate([*script, []][step])
    ] or [assistant_message("Done")]


def scripted(script):
    return ScriptedModel([ModelStep.respond(lambda asked: next_reply(script, asked.input))] * 20)


def requests(model):
    return [
        ([(t.name, t.description, t.params_json_schema) for t in asked.tools], asked.input)
        for asked in model.calls
    ]


@function_tool
def book_taxi(context: RunContextWrapper[str], destination: str) -> str:
    """Book a taxi ride."""
    return f"{context.context} to {destination} by {context.tool_name}"


@function_tool
def get_time() -> str:
    """Tell the current time."""
    return "noon"


def wipe_notes(folder: str) -> str:
    """Erase all notes in a folder."""
    return f"wiped {folder}"


def build(script, tools=(book_taxi, get_time), behavior="run_llm_again", **options):
    model = scripted(script)
    agent = Agent("Helper", model=model, tools=list(tools), tool_use_behavior=behavior)
    return with_tool_search(agent, **options), model


def results(run):
    return [item.output for item in run.new_items if item.type == "tool_call_output_item"]


@pytest.fixture(params=["sync", "streamed"])
def run(request):
    async def streamed(*arguments, **options):
        stream = Runner.run_streamed(*arguments, **options)
        async for _ in stream.stream_events():
            pass
        return stream

    if request.param == "sync":
        return Runner.run_sync
    return lambda *arguments, **options: asyncio.run(streamed(*arguments, **options))


def test_finds_and_calls_with_a_prompt_that_only_grows(run):
    script = [search("공항까지 택시 불러줘"), call("book_taxi", destination="ICN"), search("time")]
    agent, model = build(script, core=["get_time"])
    answer, ride, _ = results(run(agent, "Help me", context="Mina"))
    assert found(answer)[0] == "book_taxi"
    assert ride == "Mina to ICN by book_taxi"
    assert_only_grows(requests(model))
    tools, items = requests(model)[-1]
    assert [name for name, _, _ in tools] == ["get_time", *META]
    assert "taxi" in tools[-1][1]
    assert tools[1][2]["properties"]["arguments"]["additionalProperties"] is True
    assert items[3] == next_reply(script, items[:3])[0].model_dump(exclude_unset=True)


@pytest.mark.parametrize("approved", [True, False])
def test_approval_judges_the_real_tool_even_in_a_new_process(run, approved):
    script = [call("wipe_notes", folder="all")]
    tools = [function_tool(wipe_notes, needs_approval=True)]
    agent, model = build(script, tools)
    paused = run(agent, "Help me")
    [asked] = paused.interruptions
    assert (asked.name, json.loads(asked.arguments)) == ("wipe_notes", {"folder": "all"})
    assert results(paused) == []

    restarted, later = build(script, tools)
    state = asyncio.run(RunState.from_string(restarted, paused.to_state().to_string()))
    (state.approve if approved else state.reject)(state.get_interruptions()[0])
    assert ("wiped all" in results(run(restarted, state))) == approved
    assert_only_grows(requests(model) + requests(later))
    assert later.last_call.input[1]["name"] == "call_tool"


def test_always_approving_one_tool_approves_no_other():
    tools = [function_tool(wipe_notes, name_override=name, needs_approval=True) for name in "ab"]
    agent, _ = build([call("a", folder="x"), call("a", folder="y"), call("b", folder="z")], tools)
    paused = Runner.run_sync(agent, "Help me")
    state = paused.to_state()
    state.approve(paused.interruptions[0], always_approve=True)
    again = Runner.run_sync(agent, state)
    assert results(again) == ["wiped x", "wiped y"]
    assert [asked.name for asked in again.interruptions] == ["b"]


def test_guardrails_see_the_real_tool():
    @tool_input_guardrail
    def refuse(data):
        return ToolGuardrailFunctionOutput.reject_content(f"no {data.context.tool_name}")

    tools = [function_tool(wipe_notes, tool_input_guardrails=[refuse])]
    agent, _ = build([call("wipe_notes", folder="all")], tools)
    assert results(Runner.run_sync(agent, "Help me")) == ["no wipe_notes"]


def test_errors_are_as_without_us():
    def pay() -> str:
        """Pay a bill."""
        raise ConnectionError("bank is down")

    ours, _ = build([call("pay")], [function_tool(pay)])
    theirs = Agent("Helper", model=scripted([[("pay", {})]]), tools=[function_tool(pay)])
    assert results(Runner.run_sync(ours, "Pay")) == results(Runner.run_sync(theirs, "Pay")) != []
    raising, _ = build([call("pay")], [function_tool(pay, failure_error_function=None)])
    with pytest.raises(UserError, match="bank is down"):
        Runner.run_sync(raising, "Pay")


def test_wrong_arguments_get_the_schema():
    agent, _ = build([call("book_taxi", destination=7)])
    [refusal] = results(Runner.run_sync(agent, "Help me"))
    assert json.loads(refusal)["problems"][0]["field"] == "destination"
    assert found(refusal) == ["book_taxi"]


def test_concurrent_users_get_only_their_own_tools():
    spy = Spy()
    admins_only = function_tool(wipe_notes, is_enabled=lambda ctx, agent: ctx.context == "admin")
    script = [
        search("wipe_notes"),
        call("wipe_notes", folder="x"),
        call("book_taxi", destination="A"),
    ]
    agent, _ = build(script, [book_taxi, admins_only], model=spy.model)
    users = ["admin", "guest1", "admin", "guest2"]

    async def all_at_once():
        return await asyncio.gather(*(Runner.run(agent, "Help", context=user) for user in users))

    for user, done in zip(users, asyncio.run(all_at_once()), strict=True):
        answer, wiped, ride = results(done)
        assert ("wipe_notes" in answer) == (wiped == "wiped x") == (user == "admin")
        assert ride.startswith(user)
    spy.assert_kept_off_the_loop()


def test_a_session_keeps_the_history_as_the_model_wrote_it():
    agent, model = build([call("get_time")])
    session = SQLiteSession("one")
    for turn in ("What time is it?", "Thanks"):
        Runner.run_sync(agent, turn, session=session)
    session.close()
    assert_only_grows(requests(model))


def test_a_search_is_not_the_first_tool_to_stop_on():
    agent, _ = build([search("time"), call("get_time")], behavior="stop_on_first_tool")
    assert Runner.run_sync(agent, "Help me").final_output == "noon"


def test_tools_of_one_name_in_two_namespaces_stay_apart():
    def wipe_mail(folder: str) -> str:
        return "wiped mail"

    tools = [
        *tool_namespace(name="notes", description="Notes", tools=[function_tool(wipe_notes)]),
        *tool_namespace(
            name="mail",
            description="Mail",
            tools=[function_tool(wipe_mail, name_override="wipe_notes")],
        ),
    ]
    script = [call(f"{space}.wipe_notes", folder="x") for space in ("mail", "notes")]
    agent, model = build(script, tools)
    assert results(Runner.run_sync(agent, "Help me")) == ["wiped mail", "wiped x"]
    assert "namespace" not in model.last_call.input[1]


def test_a_model_given_by_name_is_sent_the_same_settings_as_without_us():
    bodies = []

    def respond(request):
        bodies.append(body := json.loads(request.content))
        output = [item.model_dump() for item in next_reply([call("get_time")], body["input"])]
        wrapped = body["tools"][-1]["name"] == "search_tools"
        output = output if wrapped else [assistant_message("Done").model_dump()]
        return Response(200, json={"id": "r", "object": "response", "output": output})

    class InProcess(ModelProvider):
        def get_model(self, name):
            transport = AsyncClient(transport=MockTransport(respond))
            return OpenAIResponsesModel(name, AsyncOpenAI(api_key="none", http_client=transport))

    agent = Agent("Helper", model="gpt-5.4", tools=[get_time])
    config = RunConfig(model_provider=InProcess(), group_id="one")
    Runner.run_sync(agent, "Help me", run_config=config)
    Runner.run_sync(
        with_tool_search(agent, model_provider=InProcess()), "Help me", run_config=config
    )
    theirs, ours, last = bodies
    assert {"reasoning", "prompt_cache_key"} <= theirs.keys()
    assert ours | {"tools": []} == theirs | {"tools": []}
    assert last["input"][1]["name"] == "call_tool"
    assert "toolscout" not in json.dumps(last)


def test_a_model_set_on_the_run_is_reported_and_runs_nothing():
    agent, _ = build([])
    with pytest.raises(UserError, match="switches tool search off"):
        Runner.run_sync(agent, "Help", run_config=RunConfig(model=scripted([call("get_time")])))


def test_a_provider_set_on_the_run_alone_is_reported(monkeypatch):
    class Own(ModelProvider):
        def get_model(self, name):
            return scripted([search("time")])

    agent = Agent("Helper", model="ours", tools=[get_time])
    config = RunConfig(model_provider=Own())
    told = with_tool_search(agent, model_provider=Own())
    assert Runner.run_sync(told, "Help", run_config=config).final_output == "Done"

    with pytest.raises(UserError, match="pass model_provider= to with_tool_search"):
        Runner.run_sync(with_tool_search(agent.clone(model="acme/ours")), "Help", run_config=config)

    monkeypatch.setattr(MultiProvider, "get_model", Own.get_model)
    assert Runner.run_sync(with_tool_search(agent), "Help").final_output == "Done"
    with pytest.raises(UserError, match="pass model_provider= to with_tool_search"):
        Runner.run_sync(with_tool_search(agent), "Help", run_config=config)


def test_a_tool_with_a_meta_tools_name_is_refused():
    with pytest.raises(InputError, match="'call_tool' for itself; rename"):
        build([], [function_tool(wipe_notes, name_override="call_tool")])
