"""Which results are drawn, and how."""
from __future__ import annotations

from itertools import cycle
from pathlib import Path
from typing import Iterator, Sequence

import svg
from results import CaseResult, Results
from tables import GROUPS, cell, columns, sizes, title

SCALING = {"launch": "ranks", "ssh": "nodes", "allocation": "nodes"}
Sample = tuple[int, CaseResult, str]  # a place on the x axis, and the case and metric drawn there


def _colours(results: Results, cases: Sequence[CaseResult]) -> dict[str, str]:
    """A launcher has the same colour in every plot."""
    colours = dict(zip(results.versions, cycle(svg.COLOURS)))
    return {name: colours[name] for name in columns(results, cases)}


def _curves(results: Results, heading: str, axes: tuple[str, str],
            samples: Sequence[Sample]) -> str:
    cases = list({case.name: case for _, case, _ in samples}.values())
    colours = _colours(results, cases)
    series = {name: [svg.Point(x, found.median, found.low, found.high)
                     for x, case, metric in samples
                     if (found := case.summary(name, metric)) and x > 0 and found.low > 0]
              for name in colours}
    notes = [f"{name}, {case.description}: {case.mishaps(name)}"
             for case in cases for name in colours if case.mishaps(name)]
    return svg.curves(heading, axes, series, colours, notes) if any(series.values()) else ""


def _bars(results: Results, heading: str, cases: Sequence[CaseResult]) -> str:
    def bar(case: CaseResult, name: str, metric: str) -> svg.Bar:
        found = case.summary(name, metric)
        return svg.Bar(name, found.median if found else None,
                       cell(case, name, metric).replace("**", ""))

    groups = {title(case, metric): [bar(case, name, metric) for name in case.runs]
              for case in cases if case.runs for metric in case.metrics}
    return svg.bars(heading, groups, _colours(results, cases)) if groups else ""


def _pictures(results: Results, group: str) -> Iterator[tuple[str, str]]:
    cases = results.group(group)
    if group in SCALING:
        samples = [(case.ranks, case, "ms") for case in cases if case.name.startswith(group)]
        yield group, _curves(results, GROUPS[group], (SCALING[group], "milliseconds"), samples)
        return
    yield group, _bars(results, GROUPS[group], cases)
    for case in cases:
        for benchmark in "PingPong", "Allreduce", "Alltoall":
            samples = [(size, case, f"{benchmark}/{size}") for size in sizes(case, benchmark)]
            yield f"{case.name}-{benchmark.lower()}", _curves(
                results, f"IMB {benchmark}, {case.description}", ("bytes", "microseconds"), samples)


def draw(results: Results, folder: Path) -> dict[str, list[str]]:
    """Writes folder/plots/*.svg, and returns each group's paths from the folder."""
    (folder / "plots").mkdir(exist_ok=True)
    paths: dict[str, list[str]] = {}
    for group in GROUPS:
        for name, picture in _pictures(results, group):
            if picture:
                path = f"plots/{Path(name).name}.svg"
                (folder / path).write_text(picture, encoding="utf-8")
                paths.setdefault(group, []).append(path)
    return paths
