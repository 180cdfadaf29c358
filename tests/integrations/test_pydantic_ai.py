import asyncio
import json
from dataclasses import replace

import pytest
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunContext,
    Tool,
    UnexpectedModelBehavior,
)
from pydantic_ai.capabilities import Hooks
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from tests.integrations.script import META, Spy, assert_only_grows, call, found, search
from toolscout import InputError
from toolscout.integrations.pydantic_ai import tool_search


def scripted(script, requests):
    def calls(messages, info):
        tools = [(t.name, t.description, t.parameters_json_schema) for t in info.function_tools]
        wire = [
            [getattr(part, field, None) for field in ("tool_name", "args", "content")]
            for message in messages
            for part in message.parts
        ]
        requests.append((tools, json.loads(json.dumps(wire, default=str))))
        step = sum(isinstance(message, ModelResponse) for message in messages)
        return [
            (name, json.dumps(arguments), f"{step}.{place}")
            for place, (name, arguments) in enumerate([*script, []][step])
        ]

    def reply(messages, info):
        parts = [ToolCallPart(*each) for each in calls(messages, info)]
        return ModelResponse(parts or [TextPart("Done")])

    async def stream(messages, info):
        deltas = [DeltaToolCall(n, a, tool_call_id=i) for n, a, i in calls(messages, info)]
        yield dict(enumerate(deltas)) or "Done"

    return FunctionModel(reply, stream_function=stream)


def book_taxi(ctx: RunContext[str], destination: str) -> str:
    """Book a taxi ride."""
    return f"{ctx.deps} to {destination} by {ctx.tool_name}"


def get_time() -> str:
    """Tell the current time."""
    return "noon"


def wipe_notes(folder: str) -> str:
    """Erase all notes in a folder."""
    return f"wiped {folder}"


def build(script, *others, tools=(book_taxi, get_time, wipe_notes), **options):
    requests = []
    agent = Agent(
        scripted(script, requests),
        tools=tools,
        deps_type=str,
        output_type=[str, DeferredToolRequests],
        capabilities=[tool_search(**options), *others],
    )
    return agent, requests


def results(run):
    parts = (part for message in run.all_messages() for part in message.parts)
    return [part.content for part in parts if isinstance(part, ToolReturnPart)]


@pytest.fixture(params=["sync", "streamed", "events"])
def run(request):
    async def streamed(agent, *prompt, **options):
        async with agent.run_stream(*prompt, **options) as stream:
            await stream.get_output()
            return stream

    async def drain(ctx, events):
        async for _ in events:
            pass

    return {
        "sync": lambda agent, *a, **k: agent.run_sync(*a, **k),
        "streamed": lambda agent, *a, **k: asyncio.run(streamed(agent, *a, **k)),
        "events": lambda agent, *a, **k: asyncio.run(
            agent.run(*a, event_stream_handler=drain, **k)
        ),
    }[request.param]


def test_finds_and_calls_with_a_prompt_that_only_grows(run):
    script = [search("공항까지 택시 불러줘"), call("book_taxi", destination="ICN"), search("time")]
    agent, requests = build(script, core=["get_time"])
    answer, ride, _ = results(run(agent, "Help me", deps="Mina"))
    assert found(answer)[0] == "book_taxi"
    assert ride == "Mina to ICN by book_taxi"
    assert_only_grows(requests)
    tools, parts = requests[-1]
    assert [name for name, _, _ in tools] == ["get_time", *META]
    assert "taxi" in tools[-1][1]
    assert parts[3][:2] == ["call_tool", json.dumps(script[1][0][1])]
    assert parts[4][0] == "call_tool"


@pytest.mark.parametrize("approved", [True, False])
def test_approval_judges_the_real_tool_even_in_a_new_process(run, approved):
    script = [call("wipe_notes", folder="all") + call("get_time")]
    tools = [get_time, Tool(wipe_notes, requires_approval=True)]
    agent, requests = build(script, tools=tools)
    paused = run(agent, "Help me")
    assert results(paused) == ["noon"]

    restarted, later = build(script, tools=tools)
    done = run(
        restarted,
        message_history=ModelMessagesTypeAdapter.validate_json(paused.all_messages_json()),
        deferred_tool_results=DeferredToolResults(approvals={"0.0": approved}),
    )
    assert ("wiped all" in results(done)) == approved
    assert_only_grows(requests + later)


def test_an_approval_request_names_the_real_tool():
    tools = [Tool(wipe_notes, requires_approval=True)]
    agent, _ = build([call("wipe_notes", folder="all")], tools=tools)
    [asked] = agent.run_sync("Help me").output.approvals
    assert (asked.tool_name, asked.args) == ("wipe_notes", {"folder": "all"})


def test_other_capabilities_deal_with_the_real_tools():
    hooks, ran = Hooks(), []

    @hooks.on.before_model_request
    def hide(ctx, request):
        parameters = request.model_request_parameters
        tools = [tool for tool in parameters.function_tools if tool.name != "wipe_notes"]
        return replace(request, model_request_parameters=replace(parameters, function_tools=tools))

    @hooks.on.before_tool_execute
    def note(ctx, *, call, tool_def, args):
        ran.append(tool_def.name)
        return args

    agent, _ = build(
        [search("wipe_notes"), call("wipe_notes", folder="x"), call("get_time")], hooks
    )
    answer, refusal, _ = results(agent.run_sync("Help me"))
    assert "wipe_notes" not in answer
    assert "no tool named wipe_notes" in refusal
    assert ran == ["search_tools", "call_tool", "get_time"]


def test_errors_and_retries_are_the_real_tools():
    def pay(how: str) -> str:
        """Pay a bill."""
        raise ModelRetry("declined") if how == "card" else ConnectionError("bank is down")

    tools = [Tool(pay, max_retries=2)]
    agent, requests = build([call("pay", how="card")] * 3, tools=tools)
    with pytest.raises(UnexpectedModelBehavior, match=r"'pay' exceeded .* 2"):
        agent.run_sync("Help me")
    assert requests[-1][1][-1] == ["call_tool", None, "declined"]
    with pytest.raises(ConnectionError, match="bank is down"):
        build([call("pay", how="wire")], tools=tools)[0].run_sync("Help me")


def test_wrong_arguments_get_the_schema_and_spend_no_retries():
    agent, _ = build([call("wipe_notes", folder=7)] * 3 + [call("wipe_notes", folder="7")])
    *refusals, wiped = results(agent.run_sync("Help me"))
    assert [found(refusal) for refusal in refusals] == [["wipe_notes"]] * 3
    assert wiped == "wiped 7"


def test_concurrent_users_get_only_their_own_tools():
    async def admins_only(ctx, definition):
        return definition if ctx.deps == "admin" else None

    spy = Spy()
    script = [
        search("wipe_notes"),
        call("wipe_notes", folder="x"),
        call("book_taxi", destination="A"),
    ]
    agent, _ = build(
        script, tools=[book_taxi, Tool(wipe_notes, prepare=admins_only)], model=spy.model
    )
    users = ["admin", "guest1", "admin", "guest2"]

    async def all_at_once():
        return await asyncio.gather(*(agent.run("Help me", deps=user) for user in users))

    for user, done in zip(users, asyncio.run(all_at_once()), strict=True):
        answer, wiped, ride = results(done)
        assert ("wipe_notes" in answer) == (wiped == "wiped x") == (user == "admin")
        assert ride.startswith(user)
    spy.assert_kept_off_the_loop()


def test_a_private_tool_is_never_called_inside_call_tool():
    agent, requests = build([], tools=[get_time, Tool(wipe_notes, ui_visibility="private")])
    agent.run_sync("Help me")
    assert [name for name, _, _ in requests[0][0]] == ["wipe_notes", *META]


@pytest.mark.filterwarnings("error::toolscout.ToolscoutWarning")
def test_native_is_a_strategy_for_the_frameworks_own_search():
    script = [
        [("search_tools", {"queries": ["택시 불러줘", " ", "메모를 모두 지워"]})],
        [("book_taxi", {"destination": "ICN"})],
    ]
    agent, requests = build(script, native=True, core=["get_time"], limit=2)
    answer, ride = results(agent.run_sync("Help me", deps="Mina"))
    assert [tool["name"] for tool in answer["discovered_tools"]] == ["book_taxi", "wipe_notes"]
    assert ride == "Mina to ICN by book_taxi"
    assert "get_time" in [name for name, _, _ in requests[0][0]]


def test_deferred_tools_point_to_native():
    agent, _ = build([], tools=[Tool(get_time, defer_loading=True)])
    with pytest.raises(InputError, match=r"'get_time' has defer_loading.*native=True"):
        agent.run_sync("Help me")
