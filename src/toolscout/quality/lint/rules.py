"""The rules by name, and what they find."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from toolscout.catalog import Json
from toolscout.errors import InputError, did_you_mean

_NAMED_AT_MOST = 5


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Literal["error", "warning"]
    reason: str
    fix: str


@dataclass(frozen=True)
class Finding:
    rule: Rule
    tool: str | None
    """None when it is about the whole catalog."""
    message: str

    def as_json(self) -> Json:
        return {
            "rule": self.rule.name,
            "severity": self.rule.severity,
            "tool": self.tool,
            "message": self.message,
            "reason": self.rule.reason,
            "fix": self.rule.fix,
        }


RULES = {
    rule.name: rule
    for rule in [
        Rule(
            "unreadable-tool",
            "error",
            "A definition that cannot be read is left out of the catalog.",
            "Correct the definition, or remove it.",
        ),
        Rule(
            "missing-description",
            "error",
            "Search and the model have only the name to go on.",
            "Say what the tool does, to what, and when to use it.",
        ),
        Rule(
            "vague-description",
            "warning",
            "It shares no telling word with the requests that need the tool.",
            "Name the action and its object in the words that people use.",
        ),
        Rule(
            "untyped-parameter",
            "warning",
            "The model guesses between text, a number and a list, and nothing checks its guess.",
            'Give it a "type".',
        ),
        Rule(
            "undescribed-parameter",
            "warning",
            "The model guesses its meaning, unit and form from the name.",
            'Give it a "description", with an example value.',
        ),
        Rule(
            "choices-without-enum",
            "warning",
            "A value outside the list passes validation and fails in the tool.",
            'List the values in "enum".',
        ),
        Rule(
            "date-without-format",
            "warning",
            'The model may send "tomorrow", 03/04 or 2026-04-03.',
            'Set "format" to "date" or "date-time", or show the form in the description.',
        ),
        Rule(
            "unknown-required",
            "error",
            "The model must send a parameter that it is told nothing about.",
            'Define it under "properties", or remove it from "required".',
        ),
        Rule(
            "invalid-schema",
            "error",
            "Values cannot be checked against it, and providers may refuse the whole request.",
            "Make it valid JSON Schema, with every $ref defined inside it.",
        ),
        Rule(
            "refused-name",
            "warning",
            "A provider refuses it, so the model sees an alias that your prompts do not use.",
            "Use up to 64 letters, digits, _ and -, starting with a letter or _.",
        ),
        Rule(
            "refused-schema",
            "warning",
            "Declared as it is, it makes that provider refuse the whole request.",
            'Keep the root a plain object, name parameters plainly, and give arrays "items".',
        ),
        Rule(
            "oversized-definition",
            "warning",
            "It crowds other tools out of a search's reply, and some hosts cut it short.",
            "Shorten the text, drop rarely used parameters, or split the tool.",
        ),
        Rule(
            "missing-examples",
            "warning",
            "Requests in that language find the tool less often, and lose to tools with examples.",
            "Add example requests, or let 'toolscout enrich' write them.",
        ),
        Rule(
            "confusable-tools",
            "warning",
            "A request for one brings up the other, and the model may call the wrong one.",
            "Say in each description what sets it apart, or merge the two.",
        ),
        Rule(
            "unfound-by-examples",
            "warning",
            "New requests of the same kind will miss the tool too.",
            "Use the examples' words in the description, or move mislabelled examples.",
        ),
    ]
}


def enabled_rules(disable: Iterable[str]) -> set[str]:
    enabled = set(RULES)
    for name in disable:
        if name not in RULES:
            raise InputError(
                f"no rule is named {name!r}{did_you_mean(name, RULES)}; "
                "'toolscout lint --rules' lists them"
            )
        enabled.discard(name)
    return enabled


def listed(items: Sequence[str]) -> str:
    more = len(items) - _NAMED_AT_MOST
    return ", ".join(items[:_NAMED_AT_MOST]) + (f" and {more} more" if more > 0 else "")
