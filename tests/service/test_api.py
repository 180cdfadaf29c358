import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service.running import TOOLS, assert_refused, hit_names
from toolscout import Index, load

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize("query", ["공항까지 택시 불러줘", "thanks, that's all", "set_alarm"])
def test_answers_as_the_library_does(api, query):
    with Index(load(TOOLS), store=":memory:") as index:
        expected = {"search": index.search(query), "select": index.select(query)}
    for route, hits in expected.items():
        served = api.post(f"/v1/{route}", json={"query": query}).json()["hits"]
        assert [hit["tool"]["name"] for hit in served] == [hit.tool.name for hit in hits]
        assert [hit["score"] for hit in served] == pytest.approx([hit.score for hit in hits])


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"categories": ["travel"]}, {"get_weather", "book_taxi"}),
        ({"servers": ["mail"]}, {"mail/send.v2"}),
        ({"categories": ["travel"], "allow": ["book_taxi", "set_alarm"]}, {"book_taxi"}),
        ({"allow": []}, set()),
        ({"servers": []}, set()),
    ],
)
def test_filters(api, filters, expected):
    assert set(hit_names(api.post("/v1/search", json={"query": "help", **filters}))) == expected


def test_explain_shows_where_select_cuts(api):
    body = {"query": "book me a taxi"}
    explained = api.post("/v1/explain", json=body)
    cut = explained.json()["selected"]
    assert hit_names(explained)[:cut] == hit_names(api.post("/v1/select", json=body))
    assert 0 < cut < len(hit_names(explained)) == len(TOOLS)
    nothing = api.post("/v1/explain", json=body | {"allow": []}).json()["tokens"]
    assert explained.json()["tokens"]["sent"] > nothing["sent"] > 0


def test_feedback_changes_the_ranking_until_it_is_forgotten(api):
    body = {"query": "the usual, please"}
    before = hit_names(api.post("/v1/search", json=body))
    for _ in range(3):
        assert api.post("/v1/feedback", json=body | {"tool": before[-1]}).status_code == 204
    assert hit_names(api.post("/v1/search", json=body))[0] == before[-1]
    api.delete("/v1/feedback")
    assert hit_names(api.post("/v1/search", json=body)) == before
    assert_refused(api.post("/v1/feedback", json=body | {"tool": "book_taxy"}), 422, "'book_taxi'")


def test_catalog_changes(api):
    pizza = {"type": "function", "function": {"name": "피자/주문", "description": "Order a pizza."}}
    assert api.post("/v1/tools", json={"tools": [pizza]}).json() == {"total": 5}
    assert hit_names(api.post("/v1/search", json={"query": "I want pizza"}))[0] == "피자/주문"
    assert api.get("/v1/tools/피자%2F주문").json()["description"] == "Order a pizza."
    assert api.delete("/v1/tools/피자/주문").json() == {"total": 4}
    assert_refused(api.delete("/v1/tools/피자/주문"), 404, "no tool is named")
    assert_refused(api.get("/v1/tools/book_taxy"), 404, "'book_taxi'")
    assert api.put("/v1/tools", json={"tools": [pizza]}).json() == {"total": 1}


@pytest.mark.parametrize("method", ["POST", "PUT"])
@pytest.mark.parametrize(
    "bad", [{"description": "nameless"}, {"name": "good"}, {"openapi": "3.1.0", "paths": {}}]
)
def test_one_bad_definition_changes_nothing(api, method, bad):
    response = api.request(method, "/v1/tools", json={"tools": [{"name": "good"}, bad]})
    assert_refused(response, 422, "nothing was changed")
    assert api.get("/v1/tools").json()["total"] == len(TOOLS)


def test_a_listing_is_paged_and_can_be_put_back(api):
    page = api.get("/v1/tools?contains=TRAVEL&offset=1&limit=1").json()
    assert ([tool["name"] for tool in page["tools"]], page["total"]) == (["get_weather"], 2)
    listing = api.get("/v1/tools").json()
    api.put("/v1/tools", json=listing).raise_for_status()
    assert api.get("/v1/tools").json() == listing


def test_findings_follow_the_catalog(api):
    def rules():
        findings = api.get("/v1/findings?contains=set_alarm").json()["findings"]
        assert {finding["tool"] for finding in findings} <= {"set_alarm", None}
        return {finding["rule"] for finding in findings}

    assert "missing-description" not in rules()
    api.post("/v1/tools", json={"tools": [{"name": "set_alarm"}]})
    assert "missing-description" in rules()


@pytest.mark.parametrize(
    ("body", "status", "fragment"),
    [
        (b"", 422, "JSON object"),
        (b"[]", 422, "JSON object"),
        (b'{"query": ', 400, "not JSON"),
        (b'{"query": "\xff"}', 400, "not JSON"),
        (b'{"query": "a", "k": NaN}', 400, "not plain JSON"),
        pytest.param(b"[" * 100_000, 400, "nested deeper", id="deep"),
        (b'{"query": "  "}', 422, "the query is empty"),
        (b'{"query": "a", "k": 101}', 422, "k: "),
        (b'{"query": "a", "alow": []}', 422, "alow: there is no such field"),
    ],
)
def test_a_bad_body_is_explained(api, body, status, fragment):
    assert_refused(api.post("/v1/search", content=body, headers=JSON), status, fragment)


@pytest.mark.parametrize("body", [b'\xef\xbb\xbf{"query": "taxi"}', rb'{"query": "taxi \ud83d"}'])
def test_a_byte_order_mark_or_half_an_emoji_does_no_harm(api, body):
    assert hit_names(api.post("/v1/search", content=body, headers=JSON))[0] == "book_taxi"


def test_wrong_routes_and_types_are_explained(api):
    assert_refused(api.get("/search"), 404, "/openapi.json")
    assert_refused(api.get("/v1/search"), 405, "method not allowed")
    assert_refused(api.post("/v1/search", data={"query": "taxi"}), 415, "application/json")


def test_a_large_body_is_refused_whether_or_not_it_says_its_length(api):
    body = b'{"query": "%s"}' % (b"a" * 2**20)
    for content in (body, iter([body])):
        assert_refused(api.post("/v1/search", content=content, headers=JSON), 413, "1 MiB")


def test_metrics(api):
    def value(name, **labels):
        families = text_string_to_metric_families(api.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(each.value for each in samples if (each.name, each.labels) == (name, labels))

    before = value("toolscout_requests_total", operation="get_tool", status="404")
    api.get("/v1/tools/private-name")
    assert value("toolscout_requests_total", operation="get_tool", status="404") == before + 1
    assert value("toolscout_tools") == len(TOOLS)
    assert "private-name" not in api.get("/metrics").text
