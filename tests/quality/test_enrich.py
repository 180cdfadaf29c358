"""`toolscout enrich` against a mock chat model."""

import itertools
import json
import signal
import subprocess
import sys
import threading
import time

import pytest
from click.testing import CliRunner

from tests.mock_endpoint import endpoint, in_turn, refusal
from tests.support import assert_mistake, toolscout, write_json, write_lines
from toolscout import InputError, ModelError, load
from toolscout.cli.enrich import command
from toolscout.quality.enrich.examples_file import ExamplesFile

TOOLS = [
    {"name": "create_alarm", "description": "Set an alarm for a time"},
    {"name": "delete_alarm", "description": "Remove an alarm"},
    {"name": "book_taxi", "description": "Order a cab to an address"},
]
WORDS = {"en": "request", "ko": "요청합니다", "ja": "おねがいします", "es": "quiero"}
NUMBERS = itertools.count()


def task_of(body):
    return json.loads(body["messages"][-1]["content"])


def completion(content):
    content = content if isinstance(content, str) else json.dumps(content)
    return {
        "choices": [{"index": 0, "message": {"role": "assistant", "content": content}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }


def requests_for(body):
    return {
        each["code"]: [f"{WORDS[each['code']]} {next(NUMBERS)}" for _ in range(each["count"])]
        for each in task_of(body)["write"]
    }


def obliging(body):
    return completion(requests_for(body))


class Project:
    def __init__(self, folder, server):
        self.server = server
        self.tools = write_json(folder / "tools.json", TOOLS)
        self.output = folder / "examples.jsonl"

    def arguments(self, *more):
        llm = ["--llm", self.server.url, "--llm-model", "mock"]
        return [*map(str, ["--tools", self.tools, "-o", self.output, "--count", 2, *llm, *more])]

    def enrich(self, *more):
        self.server.posts.clear()
        return CliRunner().invoke(command, self.arguments(*more), catch_exceptions=False)

    def rows(self, name=None):
        rows = map(json.loads, self.output.read_text(encoding="utf-8").splitlines())
        return [row for row in rows if name is None or name in row["tools"]]

    def queries(self, name=None):
        return [row["query"] for row in self.rows(name)]

    def asked(self):
        return sorted(task_of(post.body)["tool"]["name"] for post in self.server.posts)


@pytest.fixture
def project(tmp_path):
    with endpoint(obliging) as server:
        yield Project(tmp_path, server)


def test_it_writes_marked_examples_that_load(project):
    result = toolscout("enrich", *project.arguments(), env={"OPENAI_API_KEY": "sk-not-for-here"})
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("To write: 3 of 3 tools, about ")
    assert "Used 300 input and 30 output tokens" in result.stdout
    assert [row["lang"] for row in project.rows("book_taxi")] == [
        "en",
        "en",
        "ja",
        "ja",
        "ko",
        "ko",
    ]
    assert {(row["source"], row["model"]) for row in project.rows()} == {("model", "mock")}
    assert "요청" in project.output.read_text(encoding="utf-8")
    assert [len(tool.examples) for tool in load(project.tools, examples=project.output)] == [6] * 3
    seen = {(post.path, post.headers["Authorization"]) for post in project.server.posts}
    assert seen == {("/v1/chat/completions", None)}


def test_the_model_sees_the_look_alikes(project, demo_catalog):
    others = [{"name": tool.name, "description": tool.description} for tool in demo_catalog]
    pair = [
        {"name": "polish_mirror", "description": "Polish a telescope mirror"},
        {"name": "align_mirror", "description": "Align a telescope mirror"},
    ]
    write_json(project.tools, [*others[:12], *pair])
    project.enrich("--lang", "en")
    tasks = {
        task_of(post.body)["tool"]["name"]: task_of(post.body) for post in project.server.posts
    }
    similar = tasks["polish_mirror"]["similar_tools"]
    assert similar[0] == pair[1]
    assert pair[0] not in similar


def test_a_dry_run_estimates_and_touches_nothing(project):
    estimate = project.enrich("--dry-run").stdout
    assert (project.asked(), project.output.exists()) == ([], False)
    project.enrich()
    messages = [each for post in project.server.posts for each in post.body["messages"]]
    tokens = int(estimate.split("about ")[1].split()[0].replace(",", ""))
    assert 3 < sum(len(each["content"]) for each in messages) / tokens < 5


def test_bad_requests_are_dropped_and_replaced(project):
    write_json(project.tools, TOOLS[2:])
    write_lines(project.output, [{"query": "Cab, now!", "tools": ["book_taxi"]}])
    poor = {
        "en": [
            "cab now",
            "use book_taxi",
            "order a cab to an address",
            "택시",
            " ",
            "1. a\nride",
            7,
        ],
        "Korean": ["タクシーを呼んで", "call a taxi", "Uber 불러줘", "ＵＢＥＲ 불러 줘!"],
        "ja": ["叫一辆出租车"],
        "es": ["what is the fare", "un taxi por favor"],
    }
    wrapped = f"<think>{{}}</think>Sure {{ok}}:\n```json\n{json.dumps(poor)}\n```"
    project.server.answer = in_turn(completion(wrapped), then=obliging)
    result = project.enrich("--lang", "en,ko", "--lang", "ja,es")
    kept = [query for query in project.queries() if not query[-1].isdigit()]
    assert kept == ["Cab, now!", "a ride", "un taxi por favor", "Uber 불러줘"]
    assert "5 in the wrong language, 2 duplicate, 2 copied" in result.stdout
    again = task_of(project.server.posts[1].body)["write"]
    assert {each["code"]: each["count"] for each in again} == {"en": 1, "ko": 1, "ja": 2, "es": 1}
    assert len(project.rows()) == 9


def test_copies_of_the_prompt_are_dropped(project):
    def parrot(body):
        task = task_of(body)
        sample = json.loads(body["messages"][-2]["content"])["en"]
        return completion({"en": [*sample, *task["similar_tools"][0].values()]})

    project.server.answer = parrot
    with pytest.raises(ModelError, match="no usable request"):
        project.enrich("--lang", "en")
    assert project.rows() == []


def test_only_what_changed_is_redone(project):
    project.enrich("--lang", "en")
    first, taxi, alarm = (
        project.output.read_bytes(),
        *map(project.queries, ["book_taxi", "create_alarm"]),
    )
    assert "up to date" in project.enrich("--lang", "en").stdout
    assert (project.asked(), project.output.read_bytes()) == ([], first)

    write_json(project.tools, [TOOLS[2] | {"description": "Hail a taxi"}, *TOOLS[:2]])
    project.enrich("--lang", "en")
    assert project.asked() == ["book_taxi"]
    assert project.queries("create_alarm") == alarm
    assert len(set(project.queries("book_taxi")) - set(taxi)) == len(project.rows("book_taxi")) == 2

    project.enrich("--lang", "en,ko")
    languages = {each["code"] for p in project.server.posts for each in task_of(p.body)["write"]}
    assert languages == {"ko"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_peoples_edits_stay(project, encoding):
    project.enrich("--lang", "en")
    taxi, _, alarm, _, *others = project.rows()
    edited = json.dumps(taxi | {"query": "edited"})
    added = '{"tools": ["book_taxi"],   "query": "mine", "note": 1}'
    lines = [added, edited, "", *map(json.dumps, [alarm, *others])]
    project.output.write_bytes("\r\n".join(lines).encode(encoding))
    write_json(project.tools, [*TOOLS[:2], TOOLS[2] | {"description": "Hail a taxi"}])
    project.enrich("--lang", "en")
    assert project.asked() == ["book_taxi"]
    assert project.output.read_text(encoding="utf-8").splitlines()[:2] == [added, edited]
    assert len(project.rows("book_taxi")) == 4
    assert project.rows("create_alarm") == [alarm]


def test_rows_of_absent_tools_go_only_when_asked(project):
    project.enrich("--lang", "en")
    first, *others = project.rows()
    write_lines(project.output, [first | {"query": "edited"}, *others])
    write_json(project.tools, TOOLS[:2])
    assert "--prune" in project.enrich("--lang", "en").stderr
    assert len(project.rows("book_taxi")) == 2
    project.enrich("--lang", "en", "--prune")
    assert project.queries("book_taxi") == ["edited"]


def test_tools_are_asked_about_at_once_and_retried(project):
    together = threading.Barrier(3, timeout=60)

    def answer(body):
        together.wait()
        return obliging(body)

    project.server.answer = in_turn(refusal(429, headers={"retry-after-ms": 1}), then=answer)
    assert project.enrich("--concurrency", 3).exit_code == 0
    assert (len(project.rows()), len(project.asked())) == (18, 4)


def test_an_endpoint_without_structured_output_works(project):
    project.server.answer = lambda body: (
        refusal(400) if "response_format" in body else obliging(body)
    )
    assert project.enrich("--concurrency", 1).exit_code == 0
    assert (len(project.rows()), len(project.asked())) == (18, 4)


@pytest.mark.parametrize("reply", [refusal(400, "filtered"), completion("I cannot help.")])
def test_a_tool_that_fails_is_named_and_keeps_its_old_rows(project, reply):
    project.enrich()
    old = project.rows("book_taxi")
    write_json(project.tools, [tool | {"description": "Changed"} for tool in TOOLS])
    project.server.answer = lambda body: (
        reply if task_of(body)["tool"]["name"] == "book_taxi" else obliging(body)
    )
    result = project.enrich()
    assert result.exit_code == 1
    assert "book_taxi has nothing in English or Korean or Japanese" in result.stderr
    assert project.rows("book_taxi") == old


def test_an_endpoint_that_refuses_everything_ends_the_run(project):
    write_json(project.tools, [{"name": f"tool{number}"} for number in range(60)])
    project.server.answer = lambda body: refusal(400, "no such model")
    with pytest.raises(ModelError, match="no such model"):
        project.enrich("--concurrency", 1)
    assert len(set(project.asked())) < 30


def test_a_run_that_loses_its_endpoint_resumes(project):
    project.server.answer = lambda body: (
        refusal(401) if project.server.posts[1:] else obliging(body)
    )
    with pytest.raises(ModelError, match="401"):
        project.enrich("--concurrency", 1)
    project.server.answer = obliging
    project.enrich()
    assert project.asked() == ["book_taxi", "delete_alarm"]


@pytest.mark.parametrize("how", ["kill", "interrupt"])
def test_a_stopped_run_resumes(project, how):
    if how == "interrupt" and sys.platform == "win32":
        pytest.skip("needs SIGINT")
    over = threading.Event()

    def first_only(body):
        if project.server.posts[1:]:
            over.wait(120)
        return obliging(body)

    project.server.answer = first_only
    arguments = [
        sys.executable,
        "-m",
        "toolscout",
        "enrich",
        *project.arguments("--concurrency", 1),
    ]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        try:
            while not (project.server.posts[1:] and project.output.stat().st_size):
                assert process.poll() is None
                time.sleep(0.05)
            with (
                pytest.raises(InputError, match="another enrich"),
                ExamplesFile(project.output).writing(),
            ):
                pass
            if how == "interrupt":
                process.send_signal(signal.SIGINT)
                assert process.wait(30) == 130
        finally:
            process.kill()
            over.set()
    project.server.answer = obliging
    project.enrich()
    assert project.asked() == ["book_taxi", "delete_alarm"]
    assert len(project.rows()) == 18


def recall_at_one(result):
    _, requests, before, after, *_ = result.stdout.splitlines()[-1].split()
    return int(requests), float(before), float(after)


def test_recall_rises_with_examples_that_tell(project):
    topics = ["pizza", "rain", "football", "mortgage", "guitar", "dentist", "passport", "puppy"]
    write_json(project.tools, [{"name": f"op{number}"} for number in range(len(topics))])

    def on_topic(body):
        topic = topics[int(task_of(body)["tool"]["name"][2:])]
        return completion({"en": [f"{topic} help", f"my {topic}", f"{topic} today"]})

    project.server.answer = on_topic
    requests, before, after = recall_at_one(project.enrich("--lang", "en", "--count", 3))
    assert requests == 8
    assert before <= 0.5 < after
    again = project.enrich("--lang", "en", "--examples", project.output)
    assert recall_at_one(again) == (requests, before, after)


def test_held_back_requests_are_not_in_the_index(project):
    """Unrelated words would find their tools only by being there."""
    words = iter(
        "pizza glacier violin mortgage dentist passport puppy volcano "  # noqa: SIM905
        "sweater algebra harbour tulip compiler senator omelette comet".split()
    )
    write_json(project.tools, [{"name": f"op{number}"} for number in range(8)])
    project.server.answer = lambda body: completion({"en": [next(words), next(words)]})
    assert recall_at_one(project.enrich("--lang", "en", "--concurrency", 1))[2] <= 0.5


def test_mistakes_cost_no_tokens_and_no_rows(project, tmp_path):
    assert_mistake(toolscout("enrich", "--tools", project.tools, cwd=tmp_path), "--llm")
    broken = '{"query": "a", "tools": []}\n{"query": "b", "tools": [}\n'
    project.output.write_text(broken)
    for arguments, fragment in [
        ([], r"examples\.jsonl:2"),
        (["-o", project.tools], "JSON Lines"),
        (["-o", tmp_path / "nowhere" / "a.jsonl"], "nowhere"),
        (["-o", write_json(tmp_path / "list.jsonl", [])], "one request a line"),
        (["--lang", "klingon"], "klingon"),
    ]:
        with pytest.raises(InputError, match=fragment):
            project.enrich(*arguments)
        assert project.asked() == []
    assert project.output.read_text() == broken
