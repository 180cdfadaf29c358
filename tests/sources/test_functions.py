import asyncio
import dataclasses
import datetime
import enum
import functools
import inspect
import sqlite3
from typing import Annotated, Literal

import pydantic
import pytest

from tests.sources.support import listed
from toolscout import Index, InputError, Session, ToolscoutWarning, load


class Size(enum.Enum):
    SMALL = "small"
    VAN = "van"


@dataclasses.dataclass
class Place:
    street: str


def book_taxi(to: Place, at: datetime.datetime, size: Size = Size.SMALL) -> Place:
    """Book a taxi.

    It comes to the door.

    Args:
        to: Where to go.
        at: When to leave.

    Returns:
        The pick-up point.
    """
    return Place(f"{to.street} {at.hour} {size.name}")


async def convert(amount: "float", unit: Literal["km", "mi"] = "km") -> float:
    """Convert a distance.

    :param amount: How far.
    """
    return amount * 2


def test_the_schema_comes_from_the_types_and_the_docstring():
    [taxi] = load(book_taxi)
    assert (taxi.name, taxi.description) == ("book_taxi", "Book a taxi.\n\nIt comes to the door.")
    assert taxi.input_schema["required"] == ["to", "at"]
    assert taxi.input_schema["properties"] == {
        "to": {"$ref": "#/$defs/Place", "description": "Where to go."},
        "at": {"type": "string", "format": "date-time", "description": "When to leave."},
        "size": {"$ref": "#/$defs/Size", "default": "small"},
    }
    assert taxi.output_schema["description"] == "The pick-up point."


def test_arguments_arrive_as_their_types_and_results_leave_as_json():
    call = load(book_taxi)["book_taxi"].function
    assert call(to={"street": "Elm"}, at="2030-01-01T09:00", size="van") == {"street": "Elm 9 VAN"}
    with pytest.raises(InputError, match=r"to\.street: Field required; at: "):
        call(to={}, at="soon")


def test_an_async_function_stays_async():
    [loaded] = load([convert])
    assert loaded.input_schema["properties"]["amount"]["description"] == "How far."
    assert inspect.iscoroutinefunction(loaded.function)
    assert asyncio.run(loaded.function(amount=2)) == 4.0


def test_every_kind_of_parameter():
    def odd(
        first: int,
        /,
        schema: Annotated[str, pydantic.Field(description="Its own.")],
        _id=None,
        *rest,
        limit: int = pydantic.Field(5, ge=1),
        **more,
    ):
        return [first, schema, _id, limit, more]

    [loaded] = load(odd)
    assert list(loaded.input_schema["properties"]) == ["first", "schema", "_id", "limit"]
    assert loaded.input_schema["properties"]["schema"]["description"] == "Its own."
    assert loaded.function(first="1", schema="s", self=2) == [1, "s", None, 5, {"self": 2}]


def test_what_a_partial_fixes_is_hidden_from_the_model():
    def query(sql: str, db: sqlite3.Connection, key: str, **options):
        """Run SQL."""
        return key

    [loaded] = load(functools.partial(query, db=None, key="mine"))
    assert (loaded.name, loaded.description) == ("query", "Run SQL.")
    assert list(loaded.input_schema["properties"]) == ["sql"]
    assert loaded.function(sql="x", key="theirs") == "mine"


def test_methods_and_callable_objects():
    class Counter:
        """Count up."""

        def add(self, step: int):
            return step + 1

        async def __call__(self, step: int):
            return step + 2

    catalog = load(Counter().add, Counter())
    assert [(each.description, each.server) for each in catalog] == [
        ("", None),
        ("Count up.", None),
    ]
    assert catalog["add"].function(step=1) == 2
    assert asyncio.run(catalog["Counter"].function(step=1)) == 3


def takes_a_connection(sql: str, db: sqlite3.Connection): ...
def takes_an_unknown(thing: "Missing"): ...  # noqa: F821
def yields():
    yield


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (takes_a_connection, "'takes_a_connection'.*the type of db;"),
        (takes_an_unknown, "'Missing' is not defined"),
        (yields, "generator"),
        (lambda: 0, "lambda has no name"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_reported(function, said):
    with pytest.warns(ToolscoutWarning, match=said):
        assert listed(load([convert, function])) == ["convert"]


def test_functions_need_no_execute():
    call = {"name": "convert", "arguments": {"amount": 21}}
    use = {"type": "tool_use", "id": "t1", "name": "call_tool", "input": call}
    reply = {"role": "assistant", "content": [use], "stop_reason": "tool_use"}
    session = Session(Index(load(convert, book_taxi), ranking="lexical"))
    [answer] = asyncio.run(session.arespond(reply))
    assert "42" in str(answer["content"][0]["content"])
