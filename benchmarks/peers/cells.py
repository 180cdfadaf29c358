"""Saved results, one JSON file for each engine and catalog."""

import json
from pathlib import Path

from benchmarks.peers.engines import Engine, Json

FORMAT = 1

Place = int | str
"""A catalog's size for speed, a set's name for recall, or "install"."""


class Cells:
    """A cell holds figures, or `projected_s` if it was left out, or `failed`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / f"v{FORMAT}"
        self._folder.mkdir(parents=True, exist_ok=True)

    def get(self, engine: Engine, place: Place) -> Json:
        path = self._path(engine, place)
        return json.loads(path.read_bytes()) if path.exists() else {}

    def put(self, engine: Engine, place: Place, cell: Json) -> None:
        path = self._path(engine, place)
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(cell, indent=1), encoding="utf-8")
        draft.replace(path)

    def figure(self, engine: Engine, place: Place, key: str) -> float | None:
        return self.get(engine, place).get(key)

    def measured(self, engine: Engine) -> list[Json]:
        cells = (
            json.loads(path.read_bytes()) for path in self._folder.glob(f"{engine.name}.*.json")
        )
        return [cell for cell in cells if "build_s" in cell]

    def projected_seconds(self, engine: Engine, tools: int, queries: int) -> float | None:
        """Building and querying, scaled from the largest catalog measured that is no larger."""
        known = [cell for cell in self.measured(engine) if cell["tools"] <= tools]
        if not known:
            return None
        nearest = max(known, key=lambda cell: cell["tools"])
        growth = tools / nearest["tools"]
        # Most of a semantic query is its encoding, which does not grow with the catalog.
        query_s = nearest["p50_ms"] / 1000 * (1 if engine.semantic else growth)
        return float(growth * nearest["build_s"] + queries * query_s)

    def _path(self, engine: Engine, place: Place) -> Path:
        return self._folder / f"{engine.name}.{place}.json"
