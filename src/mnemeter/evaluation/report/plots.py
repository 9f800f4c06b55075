"""Charts as inline SVG, which need no script or style sheet. All text is escaped."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle

from markupsafe import Markup

from mnemeter.evaluation.scoring.statistics import Interval

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#888888")
_WIDTH, _ROW = 360, 22  # a phone's width, so that the text is never scaled down by much
_LEGEND_TOP = 276
_MOST_MARKERS = 30


@dataclass(frozen=True, slots=True)
class _Axis:
    ticks: Sequence[float]
    start: float
    end: float
    log: bool = False

    def at(self, value: float) -> float:
        low, high, value = (math.log(v) if self.log else v for v in (self.ticks[0], self.ticks[-1], value))
        return round(self.start + (value - low) / (high - low) * (self.end - self.start), 1)


def _round_ticks(values: Sequence[float]) -> list[float]:
    low, high = min([0, *values]), max([0, *values])
    span = high - low or 1
    unit = 10.0 ** math.floor(math.log10(span / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 6)
    return [step * n for n in range(math.floor(low / step), math.ceil((low + span) / step) + 1)]


def _decades(values: Sequence[float]) -> list[float]:
    first = math.floor(math.log10(min(values, default=1)))
    last = max(first + 1, math.ceil(math.log10(max(values, default=1))))
    return [10.0**power for power in range(first, last + 1)]


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str = "#8884", width: int = 1) -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" stroke="{colour}" stroke-width="{width}"/>'


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>'


def _short(name: str) -> str:
    return name if len(name) <= 36 else f"{name[:17]}…{name[-18:]}"


def _horizontal(axis: _Axis, bottom: float, label: str) -> list[str]:
    parts = [_text((axis.start + axis.end) / 2, bottom + 40, label)]
    for tick in axis.ticks:
        x = axis.at(tick)
        parts += [_line(x, 12, x, bottom), _text(x, bottom + 18, f"{tick:,.10g}")]
    return parts


def _svg(parts: Sequence[str], height: float, title: str) -> Markup:
    return Markup(
        f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{escape(title)}" font-size="13" '
        f'font-family="system-ui, sans-serif" fill="currentColor">{"".join(parts)}</svg>'
    )


def line_chart(
    series: Mapping[str, Sequence[tuple[float, float]]], *, x_label: str, y_label: str, log_x: bool = False
) -> Markup:
    """One line for each name. With `log_x`, every x must be above 0."""
    xs, ys = ([point[axis] for line in series.values() for point in line] for axis in (0, 1))
    x, y = (
        _Axis(_decades(xs) if log_x else _round_ticks(xs), 52, 330, log_x),
        _Axis(_round_ticks(ys), 230, 12),
    )
    parts = _horizontal(x, y.start, x_label)
    parts.append(f'<g transform="translate(12 121) rotate(-90)">{_text(0, 0, y_label)}</g>')
    for tick in y.ticks:
        level = y.at(tick)
        parts += [_line(x.start, level, x.end, level), _text(x.start - 8, level + 4, f"{tick:,.10g}", "end")]
    for row, ((name, line), colour) in enumerate(zip(series.items(), cycle(_COLOURS)), 1):
        points = [(x.at(across), y.at(up)) for across, up in line]
        path = " ".join(f"{across},{up}" for across, up in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        if len(points) <= _MOST_MARKERS:
            parts += [_dot(*point, colour) for point in points]
        level = _LEGEND_TOP + row * _ROW
        parts += [_dot(x.start, level - 4, colour), _text(x.start + 10, level, _short(name), "start")]
    return _svg(parts, _LEGEND_TOP + (len(series) + 1) * _ROW, f"{y_label} against {x_label}")


def interval_chart(intervals: Mapping[str, Interval], *, x_label: str) -> Markup:
    """One row for each name, on a scale from 0 to 1."""
    x, bottom = _Axis(_round_ticks([1]), 10, 350), 2 * len(intervals) * _ROW + 8
    parts = _horizontal(x, bottom, x_label)
    for row, ((name, one), colour) in enumerate(zip(intervals.items(), cycle(_COLOURS)), 1):
        y = 2 * row * _ROW - 6
        parts.append(_text(x.start + 4, y - 10, f"{_short(name)}: {one.mean:.3f}", "start"))
        parts += [_line(x.at(one.low), y, x.at(one.high), y, colour, 2), _dot(x.at(one.mean), y, colour)]
    return _svg(parts, bottom + 50, x_label)
