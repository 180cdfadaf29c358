"""What in a catalog would make a search miss or a call fail."""

from toolscout.quality.lint.rules import RULES, Finding, Rule
from toolscout.quality.lint.run import lint

__all__ = ["RULES", "Finding", "Rule", "lint"]
