"""Cost by turn, drawn for a terminal and as SVG."""

import math
from collections.abc import Sequence
from statistics import fmean

from toolscout.quality.simulate.report import Outcome

TITLE = "Mean cost of each turn"
_MARKS = "WSTP"
_ROWS, _COLUMNS = 12, 60
# Colours that colour-blind readers can tell apart, with dashes for print.
_STROKES = (("#555555", "none"), ("#d55e00", "6 4"), ("#0072b2", "none"), ("#009e73", "2 3"))
_WIDTH, _HEIGHT = 760, 380
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 610, 50, 325


def text_chart(outcomes: Sequence[Outcome]) -> str:
    turns = len(outcomes[0].cost_by_turn)
    per_column = math.ceil(turns / _COLUMNS)
    starts = range(0, turns, per_column)
    series = [[fmean(o.cost_by_turn[s : s + per_column]) for s in starts] for o in outcomes]
    top = max(map(max, series)) or 1.0
    spacing = min(_COLUMNS // len(starts), 8)
    width = len(starts) * spacing
    grid = [[" "] * width for _ in range(_ROWS + 1)]
    for mark, costs in zip(_MARKS, series, strict=True):
        for place, cost in enumerate(costs):
            row, column = grid[round(cost / top * _ROWS)], (place + 1) * spacing - 1
            row[column] = mark if row[column] == " " else "*"
    lines = [TITLE]
    for level in range(_ROWS, -1, -1):
        label = f"${top * level / _ROWS:.3f}" if level % 4 == 0 else ""
        lines.append(f"{label:>8} |{''.join(grid[level])}".rstrip())
    last = f"{turns:>{width - spacing}}" if turns > 1 else ""
    legend = (f"{mark} {outcome.strategy}" for mark, outcome in zip(_MARKS, outcomes, strict=True))
    lines += [
        f"{'':>8} +{'-' * width}",
        f"{'turn':>8}  {1:>{spacing}}{last}",
        f"{'':>10}{'   '.join(legend)}   * several",
    ]
    return "\n".join(lines)


def svg_chart(outcomes: Sequence[Outcome]) -> str:
    turns = len(outcomes[0].cost_by_turn)
    dearest = max(max(outcome.cost_by_turn) for outcome in outcomes) or 1.0
    tick = _round_step(dearest / 5)
    ticks = math.ceil(dearest / tick)

    def x(turn: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (turn - 0.5) / turns, 1)

    def y(cost: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * cost / (ticks * tick), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        f"<title>{TITLE}</title>",
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="#fff"/>',
        f'<text x="{_LEFT}" y="28" font-size="16">{TITLE}</text>',
        _label((_LEFT + _RIGHT) / 2, _BOTTOM + 42, "turn", "middle"),
    ]
    for cost in (tick * level for level in range(ticks + 1)):
        parts.append(f'<path d="M{_LEFT} {y(cost)}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(_label(_LEFT - 8, y(cost) + 4, f"${cost:.4g}", "end"))
    every = max(round(_round_step(turns / 10)), 1)
    for turn in sorted({1, *range(every, turns + 1, every)}):
        parts.append(_label(x(turn), _BOTTOM + 20, str(turn), "middle"))
    for place, (outcome, (colour, dashes)) in enumerate(zip(outcomes, _STROKES, strict=True)):
        stroke = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        points = [(x(turn), y(cost)) for turn, cost in enumerate(outcome.cost_by_turn, 1)]
        level = _TOP + 10 + 22 * place
        parts += [
            f'<polyline points="{" ".join(f"{a},{b}" for a, b in points)}" {stroke}/>',
            f'<circle cx="{points[-1][0]}" cy="{points[-1][1]}" r="3" fill="{colour}"/>',
            f'<path d="M{_RIGHT + 12} {level}h24" {stroke}/>',
            _label(_RIGHT + 42, level + 4, outcome.strategy, "start"),
        ]
    return "\n".join([*parts, "</svg>\n"])


def _round_step(least: float) -> float:
    """The next 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def _label(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{text}</text>'
