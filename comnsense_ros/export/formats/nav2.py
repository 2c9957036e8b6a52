"""Maps for Nav2's map server: an image and its YAML for each storey."""

from __future__ import annotations

import io

import numpy as np
import yaml
from PIL import Image

from comnsense_ros.core.model.plan import Plan
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.occupancy import FREE, OCCUPIED, occupancy_of

BLACK, GREY, WHITE = 0, 205, 254
FREE_BELOW = 0.196
"""Grey is 0.19608 occupied, so the often seen 0.25 would load unknown cells as free."""


def nav2_files(plan: Plan, options: Options) -> Files:
    return _maps(plan, options.resolution, walls_only=False)


def nav2_walls_files(plan: Plan, options: Options) -> Files:
    return _maps(plan, options.resolution, walls_only=True)


def _maps(plan: Plan, resolution: float, walls_only: bool) -> Files:
    files: Files = {}
    for level in plan.levels:
        grid = occupancy_of(level, resolution, walls_only=walls_only)
        shades = np.full(grid.cells.shape, GREY, dtype=np.uint8)
        shades[grid.cells == FREE] = WHITE
        shades[grid.cells == OCCUPIED] = BLACK
        image = io.BytesIO()
        Image.fromarray(shades[::-1]).save(image, "PPM")
        name = f"level_{level.index}{'_walls' if walls_only else ''}"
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
