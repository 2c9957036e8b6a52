"""The paper's figures 8 to 10 for our runs, with its published values in grey."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.paper.motion import Figures
from benchmarks.paper.searches import Run
from benchmarks.peers.cost import WIFI_AMPERES, Cost

COLOURS = {"guided": "#0072b2", "hypothesis": "#d55e00", "everywhere": "#009e73"}
PAPER = "0.6"


def _bars(axes: Axes, title: str, values: Mapping[str, float], paper: float) -> None:
    bars = axes.bar(
        ["paper", *values],
        [paper, *values.values()],
        color=[PAPER, *map(COLOURS.__getitem__, values)],
    )
    axes.bar_label(bars, fmt="%.3g")
    axes.set(title=title)
    axes.margins(y=0.1)
    axes.tick_params("x", labelrotation=20)


def draw(
    path: Path,
    large: Mapping[str, Run],
    baseline: Cost,
    curves: Mapping[str, Sequence[Run]],
    usual: Mapping[str, Run],
    bounds: Mapping[str, Mapping[float, Figures]],
    rules: Figures,
) -> None:
    """`large` is the 256x192 walk, and the other runs are of the demo's bags."""
    figure = Figure(figsize=(16, 7), layout="constrained")
    examined, time, size, energy, recall, absolute, relative, inferred, found, error = (
        figure.subplots(2, 5).flat
    )
    costs = {search: run.cost for search, run in usual.items()}
    _bars(
        examined,
        "Points examined at 256x192, %",
        {k: run.examined for k, run in large.items()},
        0.16,
    )
    _bars(
        time,
        "Time, % of the baseline's",
        {k: 100 * c.cpu / baseline.cpu for k, c in costs.items()},
        172,
    )
    _bars(
        size,
        "Upload, % of the baseline's",
        {k: 100 * c.bytes_up / baseline.bytes_up for k, c in costs.items()},
        15,
    )
    joules = {
        k: 100 * c.joules(WIFI_AMPERES) / baseline.joules(WIFI_AMPERES) for k, c in costs.items()
    }
    _bars(energy, "Energy, % of the baseline's", joules, 44)

    recall.axhspan(0.945, 0.98, color=PAPER, alpha=0.5, label="paper, at 20 cm")
    limits = np.linspace(0, 0.2, 81)
    for search, run in usual.items():
        shares = (run.wall_errors() <= limits[:, None]).mean(axis=1)
        recall.plot(100 * limits, shares, color=COLOURS[search], label=search)
    recall.set(title="Wall recall against error", xlabel="cm")
    recall.legend()

    for axes, name, unit, best in (
        (absolute, "absolute", "m", (0.5, 1.5)),
        (relative, "relative", "%", (4, 6)),
    ):
        own = bounds[f"{name}_error"]
        axes.plot(best, (98, 98), color=PAPER, linewidth=6, label="paper, rooms")
        for in_room, label, style in (True, "rooms", "-o"), (False, "hallways", "--"):
            axes.plot(
                list(own),
                [100 * one.found(in_room) for one in own.values()],
                style,
                color="k",
                label=label,
            )
        axes.set(
            title="Segments classed rightly, %", xlabel=f"{name} error bound, {unit}", ylim=(0, 102)
        )
    absolute.legend()
    widths = sorted(rules.rooms)
    inferred.axhspan(97.7, 100, color=PAPER, alpha=0.5)
    right = [100 * rules.right[width] / rules.rooms[width] for width in widths]
    inferred.bar_label(inferred.bar([f"{w:g} m" for w in widths], right, color="0.2"), fmt="%.0f")
    inferred.set(title="Rules inferred, %", ylim=(0, 108))

    for axes, key, title in (
        (found, "wall_recall", "Wall recall"),
        (error, "wall_error_m", "Wall error, m"),
    ):
        for search, runs in curves.items():
            axes.plot(
                [r.examined for r in runs],
                [r.scores[key] for r in runs],
                "-o",
                color=COLOURS[search],
            )
        axes.set(title=title, xlabel="points examined, %", xscale="log")
    found.set_ylim(0.9, 1.005)
    error.set_ylim(0, 0.03)
    figure.savefig(path, dpi=80)
