"""A plan drawn over the true one."""

from __future__ import annotations

import io

import shapely
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from shapely.plotting import patch_from_polygon

from comnsense_ros.core.model.plan import Plan
from comnsense_ros.evaluation.building.shapes import polygons_in
from comnsense_ros.evaluation.scoring.features import Truth, features_of_plan
from comnsense_ros.evaluation.scoring.lines import SampledFaces
from comnsense_ros.evaluation.scoring.support import fit_to_returns

CAPTION = (
    "Truth in grey, darker where entered. Measured spaces blue, inferred orange, "
    "walls black, doors red."
)


def comparison_png(plan: Plan, truth: Truth) -> bytes:
    found, true = features_of_plan(plan), truth.features
    if truth.own_frame:
        found = fit_to_returns(found, true)
    left, _, right, _ = true.merged.bounds
    found, true = (each.side_by_side(1.1 * (right - left)) for each in (found, true))
    figure = Figure(figsize=(15, 9), layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlabel="m", ylabel="m", title=CAPTION)
    layers = (
        (true.where("room", "hallway", "space", entered=True), "#d0d0d0", "none"),
        (true.where("room", "hallway", "space", entered=False), "#f0f0f0", "none"),
        (found.where("room", "hallway", status="measured"), "#2b6cb022", "#2b6cb0"),
        (found.where("room", "hallway", status="inferred"), "#dd6b2022", "#dd6b20"),
    )
    for spaces, fill, edge in layers:
        for polygon in (part for outline in spaces.shapes for part in polygons_in(outline)):
            axes.add_patch(patch_from_polygon(polygon, facecolor=fill, edgecolor=edge))
    for lines, colour, width in (
        (true.where("wall"), "#a0a0a0", 2.0),
        (found.where("wall", status="measured"), "black", 0.7),
        (found.where("door"), "red", 2.0),
    ):
        axes.add_collection(LineCollection(list(SampledFaces(lines).ends), colors=colour, lw=width))
    returns = shapely.get_coordinates(true.where("returns").shapes)
    axes.plot(*returns.T, ",", color="#808080", zorder=0)
    axes.autoscale()
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return png.getvalue()
