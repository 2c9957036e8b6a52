"""Ceilings, windows, columns and stairs of simulated buildings, as walks and as clouds.

python -m benchmarks.heights
"""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.evaluation.clouds import registered_cloud
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.simulation import Simulation, simulate
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.survey import map_recordings

BUILDINGS = ((2.3, 1), (2.7, 2), (3.4, 1), (5.0, 1), (8.0, 1))
"""Each one's ceiling, and its number of storeys."""
FIRST_SEED = 20  # The rules were chosen on lower seeds, but for a cloud's windows.
LEAST_IOU = 0.3


def building(ceiling: float, storeys: int, seed: int) -> Simulation:
    """Six rooms a storey, with a square or a round column in most of the wider ones."""
    rng = np.random.default_rng(seed)
    plan = plan_from_grammar(rooms=6, storeys=storeys, depth=6.0, seed=seed)
    levels = []
    for level in plan.levels:
        spaces = []
        for space in level.spaces:
            middle, radius = space.outline.centroid, rng.uniform(0.17, 0.35)
            if space.kind == "room" and space.outline.exterior.distance(middle) > 1.4:
                column = middle.buffer(
                    radius, 4, cap_style="round" if rng.random() < 0.25 else "square"
                )
                space = replace(space, outline=space.outline - column)
            spaces.append(space)
        levels.append(replace(level, spaces=tuple(spaces), elevation=level.index * (ceiling + 0.4)))
    return simulate(replace(plan, levels=tuple(levels)), ceiling=ceiling, seed=seed)


def write_inputs(simulation: Simulation, folder: Path) -> dict[str, Path]:
    simulation.write(folder)
    points = registered_cloud(simulation.scene, spacing=0.05)
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz") + "end_header\n"
    (folder / "cloud.ply").write_bytes(header.encode() + points.astype("<f4").tobytes())
    return {"walk": folder / "device_1", "cloud": folder / "cloud.ply"}


def _shapes(level: Level, kind: str) -> list[BaseGeometry]:
    if kind == "window":
        measured = (one for one in level.windows if one.status == "measured")
        return [shapely.LineString(one.ends).buffer(0.3, cap_style="flat") for one in measured]
    return [one.outline for one in level.fixtures if one.kind == kind]


def matches(plan: Plan, truth: Plan, kind: str) -> Floats:
    """How many were found rightly, were found, and are there."""
    counts = np.zeros(3)
    for found, true in zip(plan.levels, truth.levels, strict=False):
        ours, theirs = _shapes(found, kind), _shapes(true, kind)
        overlaps = [(a & b).area / (a | b).area for a in ours for b in theirs]
        near = np.reshape(overlaps, (len(ours), len(theirs))) > LEAST_IOU
        counts += min(near.any(axis=0).sum(), near.any(axis=1).sum()), len(ours), len(theirs)
    return counts


def ceiling_errors(plan: Plan, truth: Plan) -> Iterator[float]:
    """One for each true space but the stairwell; NaN if the plan gives it no height."""
    for found, true in zip(plan.levels, truth.levels, strict=False):
        for space in (space for space in true.spaces if space.ceiling_height):
            own = max(found.spaces, key=lambda one: (one.outline & space.outline).area)
            yield abs((own.ceiling_height or math.nan) - (space.ceiling_height or 0))


def joined(plan: Plan) -> set[tuple[int, int | None]]:
    levels = plan.levels
    return {(one.index, f.leads_to) for one in levels for f in one.fixtures if f.kind == "stairs"}


def row(name: str, pairs: Sequence[tuple[Plan, Plan]]) -> str:
    errors = np.array([error for pair in pairs for error in ceiling_errors(*pair)])
    seen = errors[~np.isnan(errors)]
    cells = [name, f"{len(seen)} of {len(errors)}", f"{100 * seen.max(initial=0):.1f} cm"]
    for kind in ("window", "column"):
        right, found, there = sum(matches(*pair, kind) for pair in pairs)
        cells.append(f"{2 * right / (found + there):.2f} of {there:.0f}")
    stairs = [joined(plan) == joined(truth) for plan, truth in pairs]
    return f"| {' | '.join(cells)} | {sum(stairs)} of {len(stairs)} |"


def main() -> None:
    pairs: dict[str, list[tuple[Plan, Plan]]] = {"walk": [], "cloud": []}
    for seed, (ceiling, storeys) in enumerate(BUILDINGS, FIRST_SEED):
        with tempfile.TemporaryDirectory() as scratch:
            inputs = write_inputs(building(ceiling, storeys, seed), Path(scratch))
            truth = read_plan(Path(scratch, "truth.json"))
            for form, path in inputs.items():
                pairs[form].append((map_recordings(path, parallel=False).plan, truth))
    print("| Input | Ceilings measured | Worst error | Window F1 | Column F1 | Stairs right |")
    print("| --- | --- | --- | --- | --- | --- |")
    for form, own in pairs.items():
        print(row(form, own))


if __name__ == "__main__":
    main()
