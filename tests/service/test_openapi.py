"""Schemathesis holds the service to its own OpenAPI document."""

import subprocess
import sys

from tests.service.running import ADMIN_TOKEN, TOKENS, serving

OPTIONS = [
    "--checks=all",
    # No schema can say which tool names exist, or what a provider's response holds.
    "--exclude-checks=positive_data_acceptance",
    "--phases=examples,coverage,fuzzing,stateful",
    "--max-examples=8",
    "--seed=1",
    "--generation-database=none",
    "--suppress-health-check=all",
    f"--header=Authorization: Bearer {ADMIN_TOKEN}",
]


def test_schemathesis_finds_nothing(tools_file, tmp_path):
    with serving("--tools", tools_file, "--store", tmp_path, env=TOKENS) as api:
        result = subprocess.run(
            [
                sys.executable,
                "-Xutf8",
                "-m",
                "schemathesis.cli",
                "run",
                f"{api.url}/openapi.json",
                *OPTIONS,
            ],
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            timeout=300,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        assert " passed" in result.stdout
