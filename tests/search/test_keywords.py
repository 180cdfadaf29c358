import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import names
from toolscout import Index, Tool

DESCRIPTIONS = {
    "korean": "택시 호출",
    "korean_rain": "비 예보",
    "japanese": "荷物の配達状況を調べる",
    "katakana": "レストランを予約",
    "chinese": "查询快递状态",
    "thai": "ตรวจสอบสภาพอากาศวันนี้",
    "russian": "Отправить счёт",
    "hindi": "मौसम की जानकारी",
    "french": "Réserver un hôtel",
    "getHTTPStatus": "Check a web address",
    "convert_currency": "Exchange money",
}


@pytest.fixture(scope="module")
def index():
    return Index([Tool(*pair) for pair in DESCRIPTIONS.items()], ranking="lexical")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("택시를 불러줘", "korean"),
        ("비가 올까", "korean_rain"),
        ("荷物はどこ", "japanese"),
        ("ﾚｽﾄﾗﾝ", "katakana"),
        ("快递", "chinese"),
        ("อากาศ", "thai"),
        ("счёт", "russian"),
        ("СЧЕТА", "russian"),
        ("मौसम", "hindi"),
        ("hotel", "french"),
        ("http statuses", "getHTTPStatus"),
        ("ｃｕｒｒｅｎｃｉｅｓ", "convert_currency"),
        ("money를 바꿔", "convert_currency"),
    ],
)
def test_matches_in_any_script(index, query, expected):
    assert names(index.search(query, 1)) == [expected]


def test_gives_nothing_when_no_word_matches(index):
    assert index.search("zebra") == []
    assert index.search("?!") == []
    assert index.select("zebra") == []


@given(st.text(st.characters(), min_size=1).filter(str.strip), st.integers(1, 40))
def test_any_text_gives_at_most_k_hits_in_order(index, query, k):
    scores = [hit.score for hit in index.search(query, k)]
    assert len(scores) <= k
    assert scores == sorted(scores, reverse=True)


WORDS = st.lists(st.sampled_from(["red", "blue", "택시", "予約"]), max_size=3).map(" ".join)


@given(st.lists(WORDS, min_size=1, max_size=30), st.randoms())
def test_the_order_of_the_catalog_changes_nothing(descriptions, random):
    tools = [Tool(f"t{n}", text) for n, text in enumerate(descriptions)]
    shuffled = random.sample(tools, len(tools))
    one, other = (Index(each, ranking="lexical", store=":memory:") for each in (tools, shuffled))
    assert one.search("red 택시", 30) == other.search("red 택시", 30)
    assert one.search("red 택시", 3) == one.search("red 택시", 30)[:3]
