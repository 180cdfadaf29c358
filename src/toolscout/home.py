"""Where toolscout keeps its files."""

import os
from pathlib import Path

DATA = Path(__file__).parent / "data"
"""What ships with the package. Read-only."""


def home() -> Path:
    if chosen := os.environ.get("TOOLSCOUT_HOME"):
        return Path(chosen).expanduser()
    from platformdirs import user_data_path

    return user_data_path("toolscout", appauthor=False)
