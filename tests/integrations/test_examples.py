import runpy
import sys

import pytest

from tests.support import ROOT


@pytest.mark.parametrize(
    "script",
    ["fastmcp_server.py", "langchain_agent.py", "openai_agents_sdk.py", "pydantic_ai_agent.py"],
)
def test_the_example_runs(script, monkeypatch, capsys):
    """In this process, as importing a framework again would take most of the time."""
    monkeypatch.setattr(sys, "argv", [script])
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert capsys.readouterr().out.splitlines()[-2:] == ["book_taxi('airport')", "Done."]
