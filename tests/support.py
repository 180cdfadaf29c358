"""Helpers that tests of every area share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DEMO = ROOT / "src" / "toolscout" / "data" / "demo"


def need(present, what):
    """Skip for a user who lacks `what`; in CI, that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return present


def shared(relative):
    """A path in the public data that is kept beside the checkout."""
    path = ROOT.parent / "shared" / "data" / relative
    need(path.exists(), f"../shared/data/{relative}")
    return path


def toolscout(*arguments, env=None, **options):
    """Run the real command."""
    return subprocess.run(
        [sys.executable, "-m", "toolscout", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "PYTHONIOENCODING": "utf-8", **(env or {})},
        timeout=300,
        **options,
    )


def assert_mistake(result, *fragments):
    """A user's mistake exits 2 with one line."""
    assert result.returncode == 2, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for fragment in fragments:
        assert str(fragment) in result.stderr


def write_json(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")
    return path


def write_lines(path, rows):
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def names(hits):
    return [hit.tool.name for hit in hits]
