"""Recall against latency, as an SVG image."""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

_WIDTH, _HEIGHT = 760, 420
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 640, 20, 364
_LINE_HEIGHT = 15
_LABEL_WIDTH = 120
_OURS, _PEERS, _GRID = "#0969da", "#57606a", "#e4e7eb"


class Point(NamedTuple):
    label: str
    milliseconds: float
    recall: float
    ours: bool


def chart(points: Sequence[Point], latency_title: str, recall_title: str) -> str:
    first = math.floor(math.log10(min(point.milliseconds for point in points)))
    last = math.floor(math.log10(max(point.milliseconds for point in points))) + 1
    lowest = math.floor(10 * min(point.recall for point in points))
    highest = math.floor(10 * max(point.recall for point in points)) + 1

    def x(milliseconds: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * (math.log10(milliseconds) - first) / (last - first))

    def y(recall: float) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (10 * recall - lowest) / (highest - lowest))

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        f'width="{_WIDTH}" font-family="sans-serif" font-size="13" fill="{_PEERS}">',
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="#fff"/>',
        _text((_LEFT + _RIGHT) // 2, _HEIGHT - 12, latency_title, 'text-anchor="middle"'),
        _text(
            -(_TOP + _BOTTOM) // 2, 20, recall_title, 'text-anchor="middle" transform="rotate(-90)"'
        ),
    ]
    for tick in (10.0**power for power in range(first, last + 1)):
        parts.append(f'<path d="M{x(tick)} {_TOP}V{_BOTTOM}" stroke="{_GRID}"/>')
        parts.append(_text(x(tick), _BOTTOM + 20, f"{tick:g}", 'text-anchor="middle"'))
    for tick in (tenths / 10 for tenths in range(lowest, highest + 1)):
        parts.append(f'<path d="M{_LEFT} {y(tick)}H{_RIGHT}" stroke="{_GRID}"/>')
        parts.append(_text(_LEFT - 8, y(tick) + 4, f"{tick:.1f}", 'text-anchor="end"'))
    labels: list[tuple[int, int]] = []
    for point in sorted(points, key=lambda point: -point.recall):
        left, top = x(point.milliseconds), y(point.recall)
        crowding = [row + _LINE_HEIGHT for at, row in labels if abs(at - left) < _LABEL_WIDTH]
        labels.append((left, row := max([top + 4, *crowding])))
        colour = f'fill="{_OURS if point.ours else _PEERS}"'
        parts.append(f'<circle cx="{left}" cy="{top}" r="5" {colour}/>')
        parts.append(_text(left + 9, row, point.label, colour))
    return "\n".join([*parts, "</svg>\n"])


def _text(x: int, y: int, text: str, attributes: str) -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(text)}</text>'
