"""Maps for Nav2's map server: an image and its YAML for each storey."""

from __future__ import annotations

import io
from collections.abc import Callable

import numpy as np
import yaml
from PIL import Image

from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.occupancy import (
    FREE,
    OCCUPIED,
    LevelOccupancy,
    keep_out_mask,
    occupancy_of,
)

BLACK, GREY, WHITE = 0, 205, 254
FREE_BELOW = 0.196
"""Grey is 0.19608 occupied, so the often seen 0.25 would load unknown cells as free."""


def nav2_files(plan: Plan, options: Options) -> Files:
    return _maps(plan, "", lambda level: occupancy_of(level, options.resolution))


def nav2_walls_files(plan: Plan, options: Options) -> Files:
    return _maps(plan, "_walls", lambda one: occupancy_of(one, options.resolution, walls_only=True))


def nav2_keepout_files(plan: Plan, options: Options) -> Files:
    return _maps(plan, "_keepout", lambda level: keep_out_mask(level, options.resolution))


def _maps(plan: Plan, suffix: str, grid_of: Callable[[Level], LevelOccupancy]) -> Files:
    files: Files = {}
    for level in plan.levels:
        grid = grid_of(level)
        shades = np.full(grid.cells.shape, GREY, dtype=np.uint8)
        shades[grid.cells == FREE] = WHITE
        shades[grid.cells == OCCUPIED] = BLACK
        image = io.BytesIO()
        Image.fromarray(shades[::-1]).save(image, "PPM")
        name = f"level_{level.index}{suffix}"
        files[f"{name}.pgm"] = image.getvalue()
        description = {
            "image": f"{name}.pgm",
            "mode": "trinary",
            "resolution": float(grid.resolution),
            "origin": [*grid.origin, 0.0],
            "negate": 0,
            "occupied_thresh": 0.65,
            "free_thresh": FREE_BELOW,
        }
        files[f"{name}.yaml"] = yaml.safe_dump(
            description, sort_keys=False, default_flow_style=None
        )
    return files
