"""Two kinds of chart, as SVG: curves on logarithmic axes, and bars in groups."""
from __future__ import annotations

import math
from dataclasses import dataclass
from html import escape
from typing import Iterator, Mapping, Optional, Sequence

WIDTH, TOP = 720, 64
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float
    high: float


@dataclass(frozen=True)
class Bar:
    series: str
    value: Optional[float]
    text: str


class LogAxis:
    def __init__(self, values: Sequence[float], start: float, end: float) -> None:
        self._least, self._most = min(values) / 1.3, max(values) * 1.3
        self._start, self._end = start, end

    def at(self, value: float) -> float:
        share = math.log(value / self._least) / math.log(self._most / self._least)
        return self._start + share * (self._end - self._start)

    def ticks(self) -> list[float]:
        """The finest round values of which there are at most ten."""
        powers = range(math.floor(math.log10(self._least)), math.ceil(math.log10(self._most)))
        choices = [[tick for power in powers for step in steps
                    if self._least <= (tick := step * 10.0 ** power) <= self._most]
                   for steps in ((1, 1.5, 2, 3, 4, 5, 7), (1, 2, 5), (1,))]
        return next((ticks for ticks in choices if len(ticks) <= 10), choices[-1])


def _text(x: float, y: float, words: str, anchor: str = "start", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{escape(words)}</text>'


def _line(points: Sequence[tuple[float, float]], colour: str, width: float = 1) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _picture(title: str, height: float, colours: Mapping[str, str], body: Sequence[str]) -> str:
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
             f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12">',
             f"<title>{escape(title)}</title>", _box(0, 0, WIDTH, height, "white"),
             _text(16, 24, title, more='font-size="15" font-weight="bold"')]
    for index, (name, colour) in enumerate(colours.items()):
        parts += [_box(16 + 96 * index, 38, 12, 12, colour), _text(33 + 96 * index, 48, name)]
    return "\n".join([*parts, *body, "</svg>\n"])


def _short(count: float) -> str:
    for size, suffix in (1 << 20, "M"), (1 << 10, "K"):
        if count > 4096 and count % size == 0:
            return f"{count // size:.0f}{suffix}"
    return f"{count:g}"


def _curve(points: Sequence[Point], across: LogAxis, up: LogAxis, colour: str) -> Iterator[str]:
    yield _line([(across.at(point.x), up.at(point.y)) for point in points], colour, 2)
    for point in points:
        x = across.at(point.x)
        yield _line([(x, up.at(point.low)), (x, up.at(point.high))], colour)
        yield f'<circle cx="{x:.1f}" cy="{up.at(point.y):.1f}" r="3" fill="{colour}"/>'


def curves(title: str, axes: tuple[str, str], series: Mapping[str, Sequence[Point]],
           colours: Mapping[str, str], notes: Sequence[str]) -> str:
    left, right, bottom = 76, WIDTH - 24, 340
    points = [point for one in series.values() for point in one]
    xs = sorted({point.x for point in points})
    across = LogAxis(xs, left, right)
    up = LogAxis([y for point in points for y in (point.low, point.y, point.high)], bottom, TOP)
    body = [_text((left + right) / 2, bottom + 36, axes[0], "middle"),
            _text(-(TOP + bottom) / 2, 20, axes[1], "middle", 'transform="rotate(-90)"')]
    for tick in up.ticks():
        body += [_line([(left, up.at(tick)), (right, up.at(tick))], "#ddd"),
                 _text(left - 6, up.at(tick) + 4, f"{tick:,g}", "end")]
    for x in xs[::math.ceil(len(xs) / 12)]:
        body += [_line([(across.at(x), TOP), (across.at(x), bottom)], "#ddd"),
                 _text(across.at(x), bottom + 16, _short(x), "middle")]
    for name in reversed(list(series)):  # the first is drawn on top
        body += _curve(series[name], across, up, colours[name])
    body += [_text(16, bottom + 58 + 16 * row, note) for row, note in enumerate(notes)]
    return _picture(title, bottom + 52 + 16 * len(notes), colours, body)


def bars(title: str, groups: Mapping[str, Sequence[Bar]], colours: Mapping[str, str]) -> str:
    """Each group has its own linear scale."""
    left, longest, y = 80, WIDTH - 300, TOP
    body = []
    for label, group in groups.items():
        body.append(_text(16, y + 12, label, more='font-weight="bold"'))
        y += 18
        most = max((bar.value or 0 for bar in group), default=0) or 1
        for bar in group:
            length = 0 if bar.value is None else max(1, bar.value / most * longest)
            body += [_text(left - 6, y + 11, bar.series, "end"),
                     _box(left, y, length, 13, colours[bar.series]),
                     _text(left + length + 6, y + 11, bar.text)]
            y += 16
        y += 8
    return _picture(title, y + 4, colours, body)
